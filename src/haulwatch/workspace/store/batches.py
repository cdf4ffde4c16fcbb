"""Every row that an update has taken in, in batches that never change."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
from pydantic import BaseModel

from haulwatch.arrays import Array, Bools
from haulwatch.params import Params
from haulwatch.quality.outcomes import Outcome, added_up
from haulwatch.quality.summary import Quality
from haulwatch.readers.source import Source
from haulwatch.stages import ingesting
from haulwatch.stages.folders import Folders
from haulwatch.workspace import layout
from haulwatch.workspace.store.register import Register

Kind = Literal["gps", "waybills"]
RECORD, FIXES, DAYS, WAYBILLS = "batch.json", "fixes", "days.parquet", "waybills.parquet"
"""In a batch's folder."""


class File(BaseModel):
    """One reading of one inbox file."""

    name: str
    kind: Kind
    sha256: str
    size: int
    settings: str
    """A digest of the params that it was read with."""
    refusal: str | None = None
    sources: list[int] = []
    """Numbers among all sources of its kind, including those of the readings that it continues."""
    last_row: int = 0


class Withdrawal(BaseModel):
    """Rows of an earlier reading that a better one replaces."""

    kind: Kind
    source: int
    from_row: int


class Batch(BaseModel):
    number: int
    received: datetime
    files: list[File] = []
    sources: dict[Kind, list[Source]] = {"gps": [], "waybills": []}
    withdrawals: list[Withdrawal] = []
    expectations: list[Outcome] = []


@dataclass(frozen=True)
class Store:
    batches: list[Batch]
    folders: list[Path]

    @classmethod
    def open(cls) -> Self:
        Register.read()  # Refuses a newer format.
        return cls([], []).plus(*sorted(layout.BATCHES.glob("[0-9]*")))

    def plus(self, *folders: Path) -> Self:
        more = [Batch.model_validate_json((folder / RECORD).read_bytes()) for folder in folders]
        return type(self)([*self.batches, *more], [*self.folders, *folders])

    def up_to(self, number: int) -> Self:
        return type(self)(self.batches[:number], self.folders[:number])

    def __len__(self) -> int:
        return len(self.batches)

    @cached_property
    def files(self) -> list[File]:
        return [file for batch in self.batches for file in batch.files]

    def sources(self, kind: Kind) -> list[Source]:
        """With `rows` less those withdrawn: all of them, or the last one."""
        sources = [source for batch in self.batches for source in batch.sources[kind]]
        for number, from_row in self._withdrawn(kind).items():
            rows = sources[number].rows - 1 if from_row else 0
            sources[number] = sources[number].model_copy(update={"rows": rows})
        return sources

    def quality(self) -> Quality:
        sources = self.sources("gps")
        latest = {(file.kind, file.name): file for file in self.files}.values()
        usable = {file.sha256 for file in self.files if not file.refusal}
        return Quality(
            rows_read=sum(source.rows for source in sources),
            refused_files=[f.refusal for f in latest if f.refusal and f.sha256 not in usable],
            sources=sources,
            waybill_sources=self.sources("waybills"),
            expectations=added_up(o for batch in self.batches for o in batch.expectations),
        )

    def stands(self, kind: Kind, source: Array, row: Array) -> Bools:
        """Which rows have not been withdrawn."""
        from_row = pd.Series(self._withdrawn(kind), dtype=float)
        return np.asarray(~(row >= from_row.reindex(source).to_numpy()))

    def stored_rows(self, number: int, where: Any = None) -> Iterator[pa.Table]:
        """The fixes of one batch, withdrawn or not."""
        for file in sorted((self.folders[number - 1] / FIXES).glob("*.parquet")):
            yield ds.dataset(file).to_table(filter=where)

    def rows(self, number: int, where: Any = None) -> Iterator[pa.Table]:
        for rows in self.stored_rows(number, where):
            yield rows.filter(self.stands("gps", rows["source"].to_numpy(), rows["row"].to_numpy()))

    def frames(self, name: str, after: int = 0) -> list[pd.DataFrame]:
        """One of the small tables, from each later batch that has it."""
        files = (folder / name for folder in self.folders[after:])
        return [pd.read_parquet(file) for file in files if file.exists()]

    def current_waybills(self, rows: Iterable[pd.DataFrame]) -> pd.DataFrame | None:
        """A later row for one waybill_id corrects the earlier one."""
        if not (frames := [frame for frame in rows if len(frame)]):
            return None
        bills = pd.concat(frames)
        bills = bills[self.stands("waybills", bills["source"].to_numpy(), np.zeros(len(bills)))]
        bills = bills.drop_duplicates("waybill_id", keep="last").drop(columns="source")
        return bills.reset_index(drop=True) if len(bills) else None

    def ingest(self, folders: Folders, params: Params) -> None:
        """The whole history, as the stage of that name leaves it."""
        rows = (rows for number in range(len(self)) for rows in self.rows(number + 1))
        waybills = self.current_waybills(self.frames(WAYBILLS))
        ingesting.ingest_rows(rows, waybills, self.quality(), folders, params)

    def _withdrawn(self, kind: Kind) -> dict[int, int]:
        withdrawals = (w for batch in self.batches for w in batch.withdrawals if w.kind == kind)
        return {w.source: w.from_row for w in withdrawals}
