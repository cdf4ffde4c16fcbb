"""The account of every row read, as `quality.json` holds it."""

from collections import Counter
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import BaseModel

from haulwatch.quality.outcomes import Outcome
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

    def account_for(self, set_aside: pd.DataFrame) -> None:
        self.rows_kept = self.rows_read - len(set_aside)
        self.rows_set_aside = dict(Counter(set_aside["reason"].tolist()).most_common())

    def write(self, folder: Path) -> None:
        (folder / "quality.json").write_text(self.model_dump_json(indent=1), "utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / "quality.json").read_bytes())
