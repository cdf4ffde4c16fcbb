"""Put what Haulwatch says into the analyst's language.

Results are kept in English. A catalogue maps each English message to its translation, with
`{names}` for the parts that vary. A part named `{_so}` is a message itself, and is translated too.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import pandas as pd
import yaml

_PART = re.compile(r"\{(\w+)\}")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z0-9]|[a-z_, ]+: )")


@dataclass(frozen=True)
class Language:
    code: str
    catalogue: dict[str, str]
    page: dict[str, str]
    """The messages that the report's scripts fill in themselves."""

    @staticmethod
    @cache
    def named(code: str) -> "Language":
        if code == "en":
            return Language(code, {}, {})
        text = files(__package__).joinpath("catalogues", f"{code}.yaml").read_text("utf-8")
        sections = yaml.safe_load(text)
        return Language(code, sections["page"] | sections["results"], sections["page"])

    def __call__(self, message: str, **values: object) -> str:
        return self.catalogue.get(message, message).format(**values)

    def written(self, text: str) -> str:
        """For finished English text. What the catalogue lacks stays as it is."""
        if not self.catalogue:
            return text
        sentences = _SENTENCE_END.split(text)
        if len(sentences) > 1 and all(map(self._matched, sentences)):
            return "".join(map(self.written, sentences))
        return self._matched(text) or text

    def each(self, texts: pd.Series) -> pd.Series:
        if not self.catalogue:
            return texts
        return texts.map({text: self.written(text) for text in texts.dropna().unique()}).astype(
            "str"
        )

    def _matched(self, text: str) -> str | None:
        if text in self.catalogue:
            return self.catalogue[text]
        for pattern, translation in self._patterns:
            if found := pattern.fullmatch(text):
                parts = found.groupdict().items()
                return translation.format_map(
                    {name: self.written(part) if name[0] == "_" else part for name, part in parts}
                )
        return None

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[str], str]]:
        """The most particular first."""
        messages = [m for m in self.catalogue if _PART.search(m) and m not in self.page]
        messages.sort(key=lambda message: -len(_PART.sub("", message)))
        return [(_pattern(message), self.catalogue[message]) for message in messages]


def _pattern(message: str) -> re.Pattern[str]:
    pieces = enumerate(_PART.split(message))
    parts = (f"(?P<{piece}>.{{1,400}}?)" if k % 2 else re.escape(piece) for k, piece in pieces)
    return re.compile("".join(parts), re.DOTALL)


def title_of(kind: str) -> str:
    """A kind of finding, or a column, as it is shown."""
    return kind.replace("_", " ").capitalize()
