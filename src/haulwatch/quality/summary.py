"""The account of every row read, as `quality.json` holds it."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from haulwatch.quality.validation import Outcome
from haulwatch.readers.source import Source


class Quality(BaseModel):
    rows_read: int
    rows_kept: int = 0
    rows_set_aside: dict[str, int] = {}
    device_faults: int = 0
    values_filled: dict[str, int] = {}
    notes: list[str] = []
    sources: list[Source]
    waybill_sources: list[Source] = []
    expectations: list[Outcome] = []

    def write(self, folder: Path) -> None:
        (folder / "quality.json").write_text(self.model_dump_json(indent=1), "utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / "quality.json").read_bytes())
