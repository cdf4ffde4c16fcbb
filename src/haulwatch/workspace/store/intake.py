"""Write new files and pulled rows as one batch. A broken file is recorded, and the rest go on."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from haulwatch.params import Params, from_file, resolve
from haulwatch.pipeline import ingesting, partitions, preparing
from haulwatch.pipeline.folders import Storage
from haulwatch.pipeline.ingesting import Ingested
from haulwatch.pipeline.partitions import Piece
from haulwatch.quality.validation import broken_feeds
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.parallel import mapped
from haulwatch.schema.columns import FIXES
from haulwatch.sources.read import Reader
from haulwatch.sources.source import Source, check_zones
from haulwatch.sources.waybills import read_waybills
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.spans import DAY_S
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.store import batches
from haulwatch.workspace.store.arrivals import SETTLED_ROWS, Arrival
from haulwatch.workspace.store.batches import Store
from haulwatch.workspace.store.catalog import count_days
from haulwatch.workspace.store.corrections import find_corrections
from haulwatch.workspace.store.erased import ErasedVehicles, without_names
from haulwatch.workspace.store.inbox import Inbox
from haulwatch.workspace.store.pulls import Delivery
from haulwatch.workspace.store.records import KINDS, Batch, Reading, Withdrawal
from haulwatch.workspace.store.register import Register

ROW_GROUP = 32_768
"""A batch is sorted by day, so that an update reads only the groups of the days that it needs."""

log = logging.getLogger(__name__)


def write_batch(
    new: list[Arrival],
    inbox: Inbox,
    store: Store,
    params: Params,
    folder: Path,
    pulled: Sequence[Delivery] = (),
) -> None:
    """Write the batch that follows the `store`.

    If a file turns out to be bad after some of its rows were taken, a new attempt leaves it out.
    """
    log.info("Reading %d new files", len(new))
    erased, refusals = ErasedVehicles(Register.read(inbox.paths).erased), dict[str, str]()
    while True:
        with Storage(inbox.paths.data) as storage:
            attempt = _Attempt(inbox, store, params, erased, refusals)
            ingested = attempt.read(new, pulled, storage)
            if attempt.is_clean:
                return attempt.write(ingested, folder)
        refusals |= {file.name: file.refusal for file in attempt.batch.files if file.refusal}
        new = [arrival for arrival in new if not inbox.has_changed(arrival.file.name)]


def write_batch_again(paths: Paths, number: int, folder: Path) -> None:
    """Write a stored batch once more, from those of its files that are still in the inbox."""
    inbox, store = Inbox(paths), Store.open(paths)
    batch = store.batches[number - 1]
    files = [file for file in batch.files if file.is_accepted and file.name in inbox.stats]
    params = resolve(from_file(paths.params))
    write_batch(list(map(Arrival, files)), inbox, store.up_to(number - 1), params, folder)


def write_fixes(fixes: pa.Table, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    counting = dict.fromkeys(("time", "row"), "DELTA_BINARY_PACKED")
    pq.write_table(
        fixes,
        file,
        ROW_GROUP,
        compression="zstd",
        use_dictionary=[name for name in fixes.column_names if name not in counting],
        column_encoding=counting,
        write_statistics=["time", "source"],
    )


def write_record(batch: Batch, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / batches.RECORD).write_text(batch.model_dump_json(indent=1), "utf-8")


@dataclass
class _Attempt:
    inbox: Inbox
    store: Store
    params: Params
    erased: ErasedVehicles
    refusals: dict[str, str]
    """The cause for each file that an earlier attempt refused."""
    waybills: list[pd.DataFrame] = field(default_factory=list)
    erased_ids: set[str] = field(default_factory=set)
    is_clean: bool = True
    """Whether only the rows of sound files were taken."""

    def __post_init__(self) -> None:
        self.root = self.inbox.paths.root
        self.batch = Batch(number=len(self.store) + 1, received=datetime.now(UTC))
        self.sources = {kind: self.store.sources(kind) for kind in KINDS}
        self.zone_example: list[Source] = []

    def read(self, new: list[Arrival], pulled: Sequence[Delivery], storage: Storage) -> Ingested:
        again = [list(delivery.withdrawals(self.store)) for delivery in pulled]
        withdrawals = chain(*(arrival.withdrawals for arrival in new), *again)
        replaced = {(withdrawal.kind, withdrawal.source) for withdrawal in withdrawals}
        for kind, sources in self.sources.items():
            standing = [s for k, s in enumerate(sources) if s.rows and (kind, k) not in replaced]
            self._check_zones(standing)
        rows = chain(*map(self._rows, new), *map(self._pulled_rows, pulled, again))
        ingested = ingesting.partition(rows, storage, self.params)
        if self.is_clean and self.batch.sources["gps"]:
            self._refuse_broken_feeds(ingested)
        return ingested

    def _refuse_broken_feeds(self, ingested: Ingested) -> None:
        validation = preparing.validate(ingested, self.sources["gps"], self.params)
        self.batch.expectations = validation.outcomes
        broken = broken_feeds(validation.set_aside, self.sources["gps"], self.params.validation)
        for file in self.batch.files:
            if file.kind != "gps" or not (own := broken.keys() & set(file.sources)):
                continue
            if not file.pull:
                file.refusal, self.is_clean = broken[min(own)], False
            # A database cannot be exported again, so its usable rows are always taken.
            elif (source := self.sources["gps"][min(own)]).rows >= SETTLED_ROWS:
                source.notes.insert(0, broken[min(own)])

    def write(self, ingested: Ingested, folder: Path) -> None:
        write_record(self.batch, folder)
        store_partition = partial(_store_partition, folder / batches.FIXES)
        days = pd.concat(mapped(store_partition, enumerate(ingested.partitions)))
        days.assign(batch=self.batch.number).to_parquet(folder / batches.DAYS, index=False)
        if self.waybills:
            pd.concat(self.waybills).to_parquet(folder / batches.WAYBILLS, index=False)

        found = find_corrections(self.store.plus(folder), self.params.trips)
        corrections = [rows for rows in found if len(rows)]
        if corrections:
            rows = pd.concat(corrections).astype(batches.CORRECTION_COLUMNS)
            rows.to_parquet(folder / batches.CORRECTIONS, index=False)
            self.batch.has_corrections = True
        write_record(without_names(self.batch, self.erased_ids), folder)

    def _rows(self, arrival: Arrival) -> Iterator[pa.Table]:
        file, has_given_rows = arrival.file.model_copy(), False
        if arrival.is_twin and not any(
            other.sha256 == file.sha256 and other.vehicle_from_path for other in self.batch.files
        ):
            return
        try:
            if file.name in self.refusals:
                raise InputError(self.refusals[file.name])
            if arrival.is_cut_short:
                raise InputError(
                    f"{file.name}: has shrunk, and ends in the middle of a line. Copy it again "
                    "or, if it is whole, end it with a line break."
                )
            if file.kind == "gps":
                for rows in self._fixes(arrival, file):
                    has_given_rows = True
                    yield rows
            else:
                self._waybills(arrival, file)
        except InputError as error:
            file.refusal = str(error)
            self.is_clean &= not has_given_rows
        self.is_clean &= not self.inbox.has_changed(file.name)
        self.batch.files.append(file)

    def _pulled_rows(self, delivery: Delivery, again: list[Withdrawal]) -> Iterator[pa.Table]:
        file, source = delivery.reading(), delivery.source()
        self.batch.files.append(file)
        try:
            self._accept(Arrival(file), file, [source])
        except InputError as error:
            file.refusal = str(error)
            return
        self.batch.withdrawals += again
        for chunk in delivery.chunks:
            rows = partitions.as_frame(delivery.spool.rows(chunk)).assign(source=file.sources[0])
            if file.kind == "gps":
                is_erased = self._is_erased(rows, "time")
                source.rows -= int(is_erased.sum())
                yield partitions.as_table(rows[~is_erased] if is_erased.any() else rows)
            elif len(waybills := rows[~self._is_erased(rows, "depart_time")]):
                self.waybills.append(waybills)

    def _fixes(self, arrival: Arrival, file: Reading) -> Iterator[pa.Table]:
        reader, first = Reader(FIXES, self.params.input, self.root), len(self.sources["gps"])
        left_out, times_s = Counter[int](), list[float]()
        for frame in reader.frames([self.root / file.name]):
            file.last_row = max(file.last_row, int(frame["row"].max()))
            is_left_out = (frame["row"] < file.first_row) | self._is_erased(frame, "time")
            if is_left_out.any():
                left_out.update(frame["source"][is_left_out].tolist())
                frame = frame[~is_left_out]
            if frame["time"].count():
                times_s += [frame["time"].min().timestamp(), frame["time"].max().timestamp()]
            yield partitions.as_table(frame.assign(source=frame["source"] + first))
        for number, count in left_out.items():
            reader.sources[number].rows -= count
        file.span_s = (min(times_s), max(times_s)) if times_s else None
        file.vehicle_from_path = any(source.vehicle_from_path for source in reader.sources)
        self._accept(arrival, file, reader.sources)

    def _waybills(self, arrival: Arrival, file: Reading) -> None:
        waybills, sources = read_waybills([self.root / file.name], self.params.input, self.root)
        self._accept(arrival, file, sources)
        waybills = waybills[~self._is_erased(waybills, "depart_time")]
        if len(waybills):
            self.waybills.append(waybills.assign(source=file.sources[0]))

    def _is_erased(self, rows: pd.DataFrame, time: str) -> pd.Series:
        is_erased = self.erased.covers(rows["vehicle_id"], rows[time])
        self.erased_ids.update(rows["vehicle_id"][is_erased].unique())
        return is_erased

    def _accept(self, arrival: Arrival, file: Reading, sources: list[Source]) -> None:
        self._check_zones(sources)
        first = len(self.sources[file.kind])
        before = arrival.replaces.sources if arrival.replaces and file.first_row else []
        file.sources = [*before, *range(first, first + len(sources))]
        self.sources[file.kind] += sources
        self.batch.sources[file.kind] += sources
        self.batch.withdrawals += arrival.withdrawals

    def _check_zones(self, sources: list[Source]) -> None:
        """Refuse sources that disagree with the files so far on whether times have a zone."""
        telling = [s for s in sources if s.zoned_example or s.zoneless_example]
        check_zones([*self.zone_example, *telling[-1:]])
        self.zone_example = telling[-1:] or self.zone_example


def _store_partition(folder: Path, partition: tuple[int, list[Piece]]) -> pd.DataFrame:
    """Write the rows of a partition in the order of their days, and return the counts by day."""
    number, pieces = partition
    fixes = partitions.read(pieces)
    time_s = seconds(fixes["time"])
    if len(fixes):
        by_day = partitions.as_table(fixes).take(
            np.argsort(np.floor(time_s / DAY_S), kind="stable")
        )
        write_fixes(by_day, folder / f"{number:05d}.parquet")
    return count_days(fixes["vehicle_id"], time_s)
