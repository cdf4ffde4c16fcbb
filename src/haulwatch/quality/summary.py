"""The account of every row read, as `quality.json` holds it."""

from collections import Counter
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from haulwatch.quality.outcomes import Outcome
from haulwatch.quality.validation import Validation
from haulwatch.quality.watching import Watch
from haulwatch.schema.messages import Message, Text
from haulwatch.sources.source import Source


class Quality(BaseModel):
    rows_read: int
    rows_kept: int = 0
    rows_set_aside: dict[str, int] = {}
    device_faults: int = 0
    values_filled: dict[str, int] = {}
    notes: list[Text] = []
    refused_files: list[Text] = []
    """In a workspace: each file that could not be used, with the cause."""
    watch: Watch | None = None
    """In a workspace: how the latest days compare with those before."""
    sources: list[Source]
    waybill_sources: list[Source] = []
    expectations: list[Outcome] = []

    @property
    def warnings(self) -> list[Message]:
        return self.watch.warnings if self.watch else []

    def after(self, validation: Validation) -> Self:
        """Return this account of what was read, together with what validation made of it."""
        counted = self.with_set_aside(Counter(validation.set_aside["reason"].tolist()))
        return counted.model_copy(update={"expectations": validation.outcomes})

    def with_set_aside(self, reasons: Counter[str]) -> Self:
        kept, set_aside = self.rows_read - reasons.total(), dict(reasons.most_common())
        return self.model_copy(update={"rows_kept": kept, "rows_set_aside": set_aside})

    def write(self, folder: Path) -> None:
        (folder / "quality.json").write_text(self.model_dump_json(indent=1), "utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / "quality.json").read_bytes())
