"""Find the header row, and which of its cells holds which field."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple, Self

from haulwatch.runtime.errors import InputError
from haulwatch.schema.table import Kind, Schema
from haulwatch.sources.masking import quotable
from haulwatch.sources.settings import SourceParams
from haulwatch.sources.vocabulary import FEEDS, FIELDS, UNITS, WRAPPERS, Feed, squash

PAIRS = ("lat_lon", "lon_lat", "position")
"""These fields hold both coordinates in one cell."""
HEMISPHERES = ("lat_hemisphere", "lon_hemisphere")
_BRACKETS = re.compile(r"(.+?)[(\[【](.*)[)\]】]\s*")


@dataclass(frozen=True)
class Heading:
    position: int
    text: str
    remark: str
    """The text that follows the name, which may be a unit or a zone."""


class HeaderScore(NamedTuple):
    """How well a row serves as the header. The better of two scores compares as the greater."""

    is_complete: bool
    fields: int


@dataclass(frozen=True)
class Wanted:
    """The columns that a file is read for, and the user's settings for that file."""

    schema: Schema
    params: SourceParams

    @property
    def numeric_names(self) -> list[str]:
        return [column.name for column in self.schema.columns if column.is_numeric]

    def names_of(self, kind: Kind) -> list[str]:
        return [column.name for column in self.schema.columns if column.kind == kind]

    def match(self, header: Sequence[str]) -> dict[str, Heading]:
        """Return the heading of each field that this row names.

        A column that the params or a known feed name comes first. After that, a key that is less
        deeply nested wins, then the earlier alias in the vocabulary, and then the earlier column.
        """
        fields = self.schema.names
        if "lat" in fields:  # Fixes may split their time, or join their coordinates.
            fields = [*fields, "date", *PAIRS, *HEMISPHERES]
        feed = feed_of(header)
        mapped = feed.columns | self.params.columns
        ranked = []
        for position, text in enumerate(header):
            name, remark = _split(text)
            for field in fields:
                if field in mapped and squash(mapped[field]) == squash(text):
                    ranked.append((-1, -1, position, field, remark))
                elif text.lower() not in feed.ignored:
                    for depth, inner in enumerate((name, *_unwrapped(text))):
                        if found := _spellings(field).get(inner):
                            ranked.append((depth, found[0], position, field, found[1] or remark))
        headings: dict[str, Heading] = {}
        for _, _, position, field, remark in sorted(ranked):
            if all(position != taken.position for taken in headings.values()):
                headings.setdefault(field, Heading(position, header[position].strip(), remark))
        if "date" in headings and "time" not in headings:
            headings["time"] = headings.pop("date")
        if "lat" in headings and "lon" in headings:
            return {field: heading for field, heading in headings.items() if field not in PAIRS}
        return headings

    def with_columns(self, columns: dict[str, str]) -> Self:
        """Return a copy that reads these fields from these headers, as `input.columns` would."""
        named = {"columns": self.params.columns | columns}
        return replace(self, params=self.params.model_copy(update=named))

    def numeric_positions(self, header: Sequence[str]) -> list[int]:
        return [h.position for name, h in self.match(header).items() if name in self.numeric_names]

    def date_positions(self, header: Sequence[str]) -> list[int]:
        """Return the positions of the columns with dates, and not of a bare time of day."""
        headings = self.match(header)
        names = ["date"] if "date" in headings else self.names_of("time")
        return [headings[name].position for name in names if name in headings]

    def _missing(self, headings: dict[str, Heading]) -> list[str]:
        paired = ("lat", "lon") if any(pair in headings for pair in PAIRS) else ()
        return [name for name in self.schema.required if name not in (*headings, *paired)]

    def header_score(self, row: Sequence[str]) -> HeaderScore:
        headings = self.match(row)
        return HeaderScore(not self._missing(headings), len(headings))

    def find_header(self, rows: Sequence[Sequence[str]]) -> tuple[int, list[str]]:
        """Return the number of rows above the data, and the header, which may be incomplete."""
        for index, row in enumerate(rows):
            if self.header_score(row).is_complete:
                return index + 1, list(row)
        if self.params.header:
            return 0, self.params.header
        index = max(range(len(rows)), key=lambda k: (self.header_score(rows[k]), any(rows[k])))
        return index + 1, list(rows[index])

    def match_or_refuse(self, header: Sequence[str]) -> dict[str, Heading]:
        headings = self.match(header)
        if missing := self._missing(headings):
            # In a file that has no header, these cells are a record.
            cells = map(quotable, header[:20]) if self.schema.is_personal else header[:20]
            shown = ", ".join(repr(text[:30]) for text in cells)
            remedy = f"If it has another name, pass --set input.columns.{missing[0]}=NAME"
            if not headings:
                remedy += "; if there is no header, list the columns in input.header"
            raise InputError(f"no column for {' or '.join(missing)} among {shown}. {remedy}.")
        for heading in headings.values():
            if sum(squash(text) == squash(heading.text) for text in header) > 1:
                raise InputError(f"two columns are called {heading.text!r}. Rename or remove one.")
        return headings


def feed_of(header: Sequence[str]) -> Feed:
    names = {squash(text) for text in header}
    known = (feed for feed in FEEDS.values() if names >= {squash(h) for h in feed.headers})
    return next(known, Feed([]))


@lru_cache(maxsize=4096)
def _split(text: str) -> tuple[str, str]:
    """Return the squashed name in a header, and the text that it has in brackets."""
    text = unicodedata.normalize("NFKC", text[:200])
    bracketed = _BRACKETS.fullmatch(text)
    return (squash(bracketed[1]), bracketed[2].strip()) if bracketed else (squash(text), "")


@lru_cache(maxsize=4096)
def _unwrapped(text: str) -> tuple[str, ...]:
    """Return what is left of a key such as `data.gps.speed` as each wrapper is taken off."""
    keys = text[:200].split(".")
    wrappers = list(takewhile(lambda key: squash(key) in WRAPPERS, keys[:-1]))
    return tuple(_split(".".join(keys[depth + 1 :]))[0] for depth in range(len(wrappers)))


@lru_cache
def _spellings(field: str) -> dict[str, tuple[int, str]]:
    """Return every squashed header for a field, with its rank and the suffix that it carries."""
    suffixes = ["utc", "gmt", "local", "ms", "s"] if field == "time" else UNITS.get(field, [])
    return {
        alias + suffix: (rank, suffix)
        for rank, alias in reversed(list(enumerate(FIELDS[field])))
        for suffix in (*suffixes, "")
    }
