"""Read users' files into canonical rows, and partition those by vehicle."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Self

import pandas as pd
import pyarrow as pa

from haulwatch.params import Params
from haulwatch.pipeline import partitions
from haulwatch.pipeline.folders import Storage
from haulwatch.pipeline.partitions import Piece, Shards
from haulwatch.pipeline.workers import spread
from haulwatch.quality import judging, rules
from haulwatch.quality.summary import Quality
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.parallel import mapped
from haulwatch.schema.columns import FIXES, WaybillTable
from haulwatch.schema.fixes import RowTable
from haulwatch.schema.messages import Message, Text
from haulwatch.sources.canonical import no_rows
from haulwatch.sources.read import Data, Reader
from haulwatch.sources.source import check_zones
from haulwatch.sources.waybills import read_waybills
from haulwatch.trips.waybills import with_plates

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ingested:
    """Every row that was read, whether it is usable or not."""

    partitions: list[list[Piece]]
    extreme_rows: RowTable
    """These rows, which are few in a large fleet, break every rule that any row breaks."""
    plates: pd.Series = field(default_factory=pd.Series)
    """The vehicles that have rows. Waybills must spell their plates in the same way."""
    waybills: WaybillTable | None = None

    def with_waybills(self, waybills: WaybillTable | None) -> Self:
        if waybills is None or waybills.empty:
            return self
        return replace(self, waybills=with_plates(waybills, self.plates))


def ingest(
    gps: Data,
    waybills: Data | None,
    storage: Storage,
    params: Params,
    leave: Sequence[Path] = (),
    root: Path | None = None,
) -> tuple[Ingested, Quality]:
    """Read the files, apart from those in `leave`. With a `root`, name them relative to it."""
    log.info("Reading")
    judging.import_in_background()
    reader = Reader(FIXES, params.input, root)
    ingested = partition(map(partitions.as_table, reader.frames(gps, leave)), storage, params)
    rows = sum(source.rows for source in reader.sources)
    if not rows:
        raise InputError(f"{reader.sources[0].name}: has a header but no rows. Export it again.")
    notes: list[Text] = [Message("file.not_data", path=str(path)) for path in reader.passed_over]
    quality = Quality(rows_read=rows, sources=reader.sources, notes=notes)
    if waybills is None:
        return ingested, quality
    table, quality.waybill_sources = read_waybills(waybills, params.input, root)
    check_zones([*quality.sources, *quality.waybill_sources])
    return ingested.with_waybills(table), quality


def partition(rows: Iterable[pa.Table], storage: Storage, params: Params) -> Ingested:
    """Partition canonical rows that come in any order."""
    pools = partitions.pooled(map(partitions.compact, filter(len, rows)))
    first = next(pools, None) or partitions.as_table(no_rows(FIXES))
    # Only the last pool can be smaller than two partitions, so this one shows whether all rows fit.
    if len(first) > partitions.PARTITION_ROWS:
        storage.use_disk()
    if not (folder := storage.fixes("ingested")):
        frame = partitions.as_frame(first)
        return Ingested([[frame]], frame, _plates(frame).dropna())

    scattered = mapped(partial(_scatter, folder), enumerate(chain([first], pools)))
    several, extreme_rows, plates = zip(*scattered, strict=True)

    shards = partitions.joined(several)
    overfull = {name: shard for name, shard in shards.items() if partitions.is_overfull(shard)}
    subdivide = partial(partitions.subdivide, folder)
    for name, smaller in zip(overfull, spread(params, subdivide, overfull.items()), strict=True):
        storage.remove("ingested", name)
        del shards[name]
        shards |= smaller
    return Ingested(
        partitions.grouped(shards),
        pd.concat(extreme_rows).drop_duplicates(ignore_index=True),
        pd.concat(plates).drop_duplicates().dropna(),
    )


def _scatter(folder: Path, pool: tuple[int, pa.Table]) -> tuple[Shards, RowTable, pd.Series]:
    number, rows = pool
    frame = partitions.as_frame(rows)
    return partitions.scatter(rows, folder, number), rules.extreme_rows(frame), _plates(frame)


def _plates(rows: RowTable) -> pd.Series:
    return pd.Series(rows["vehicle_id"].unique())
