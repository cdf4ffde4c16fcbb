"""Read the inbox's new files into one batch. A broken file is recorded, and the others go on."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from haulwatch.errors import InputError
from haulwatch.overlap import mapped
from haulwatch.params import Params
from haulwatch.quality.summary import Quality
from haulwatch.readers.read import Reader
from haulwatch.readers.source import Source, check_zones
from haulwatch.readers.waybills import read_waybills
from haulwatch.scratch import scratch
from haulwatch.stages import ingesting, preparing
from haulwatch.stages.folders import Folders
from haulwatch.tracks import partitions
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.columns import FIXES
from haulwatch.workspace.store import batches
from haulwatch.workspace.store.arrivals import Arrival
from haulwatch.workspace.store.batches import Batch, File, Kind, Store
from haulwatch.workspace.store.catalog import count_days
from haulwatch.workspace.store.inbox import Inbox

ROW_GROUP = 32_768
"""A batch is sorted by time, so that an update reads only the groups of the days it needs."""

log = logging.getLogger(__name__)


def write_batch(
    new: list[Arrival], inbox: Inbox, store: Store, params: Params, folder: Path
) -> None:
    """A file that turns out bad after some of its rows were taken is left out in a new attempt."""
    log.info("Reading %d new files", len(new))
    refusals: dict[str, str] = {}
    while True:
        with scratch(folder.parent) as work:
            attempt = _Attempt(inbox, store, params, refusals)
            if attempt.read(new, Folders(work)):
                return attempt.write(Folders(work), folder)
        new = [arrival for arrival in new if not inbox.has_changed(Path(arrival.file.name))]


@dataclass
class _Attempt:
    inbox: Inbox
    store: Store
    params: Params
    refusals: dict[str, str]
    waybills: list[pd.DataFrame] = field(default_factory=list)
    is_clean: bool = True

    def __post_init__(self) -> None:
        self.batch = Batch(number=len(self.store) + 1, received=datetime.now(UTC))
        kinds: tuple[Kind, ...] = ("gps", "waybills")
        self.sources = {kind: self.store.sources(kind) for kind in kinds}
        self.zones: list[Source] = []

    def read(self, new: list[Arrival], folders: Folders) -> bool:
        """Whether only rows of sound files were taken."""
        replaced = {(w.kind, w.source) for arrival in new for w in arrival.withdrawals}
        for kind, sources in self.sources.items():
            self._agree([s for k, s in enumerate(sources) if s.rows and (kind, k) not in replaced])
        ingesting.partition((t for a in new for t in self._rows(a)), folders, self.params)
        if not self.is_clean or not self.batch.sources["gps"]:
            return self.is_clean
        Quality(rows_read=0, sources=self.sources["gps"]).write(folders.ingested)
        preparing.count_rows(folders, self.params)
        broken = preparing.complaints(folders, self.params)
        self.batch.expectations = Quality.read(folders.validated).expectations
        for file in self.batch.files:
            if file.kind == "gps" and (bad := broken.keys() & set(file.sources)):
                self.refusals[file.name] = broken[min(bad)]
        return not broken

    def write(self, folders: Folders, folder: Path) -> None:
        (folder / batches.FIXES).mkdir(parents=True)
        portions = enumerate(partitions.portions(folders.ingested / "fixes"))
        days = pd.concat(mapped(partial(_store_portion, folder / batches.FIXES), portions))
        days.assign(batch=self.batch.number).to_parquet(folder / batches.DAYS, index=False)
        if self.waybills:
            pd.concat(self.waybills).to_parquet(folder / batches.WAYBILLS, index=False)
        (folder / batches.RECORD).write_text(self.batch.model_dump_json(indent=1), "utf-8")

    def _rows(self, arrival: Arrival) -> Iterator[pa.Table]:
        file, has_given_rows = arrival.file.model_copy(), False
        try:
            if file.name in self.refusals:
                raise InputError(self.refusals[file.name])
            if file.kind == "gps":
                for rows in self._fixes(arrival, file):
                    has_given_rows = True
                    yield rows
            else:
                self._waybills(arrival, file)
        except InputError as error:
            file.refusal = self.refusals[file.name] = str(error)
            self.is_clean &= not has_given_rows
        self.is_clean &= not self.inbox.has_changed(Path(file.name))
        self.batch.files.append(file)

    def _fixes(self, arrival: Arrival, file: File) -> Iterator[pa.Table]:
        reader, first, known = Reader(FIXES, self.params.input), len(self.sources["gps"]), 0
        for frame in reader.frames([Path(file.name)]):
            file.last_row = max(file.last_row, int(frame["row"].max()))
            fresh = frame[frame["row"] >= arrival.from_row] if arrival.from_row else frame
            known += len(frame) - len(fresh)
            yield partitions.as_table(fresh.assign(source=fresh["source"] + first))
        reader.sources[0].rows -= known
        self._accept(arrival, file, reader.sources)

    def _waybills(self, arrival: Arrival, file: File) -> None:
        bills, sources = read_waybills([Path(file.name)], self.params.input)
        self._accept(arrival, file, sources)
        self.waybills += [bills.assign(source=file.sources[0])] * bool(len(bills))

    def _accept(self, arrival: Arrival, file: File, sources: list[Source]) -> None:
        self._agree(sources)
        first = len(self.sources[file.kind])
        before = arrival.replaces.sources if arrival.replaces and arrival.from_row else []
        file.sources = [*before, *range(first, first + len(sources))]
        self.sources[file.kind] += sources
        self.batch.sources[file.kind] += sources
        self.batch.withdrawals += arrival.withdrawals

    def _agree(self, sources: list[Source]) -> None:
        """With the files so far, on whether times have a zone. One of them stands for all."""
        telling = [s for s in sources if s.zoned_example or s.zoneless_example]
        check_zones([*self.zones, *telling[-1:]])
        self.zones = telling[-1:] or self.zones


def _store_portion(folder: Path, portion: tuple[int, list[Path]]) -> pd.DataFrame:
    number, files = portion
    fixes = partitions.read(files)
    time_s = seconds(fixes["time"])
    if len(fixes):
        by_day = partitions.as_table(fixes).take(np.argsort(time_s // 86400, kind="stable"))
        pq.write_table(by_day, folder / f"{number:05d}.parquet", ROW_GROUP, compression="zstd")
    return count_days(fixes["vehicle_id"], time_s)
