"""From users' files to canonical rows, partitioned by vehicle."""

import logging
import shutil
from collections.abc import Iterable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from threading import Thread

import pandas as pd
import pyarrow as pa

from haulwatch.params import Params
from haulwatch.pipeline import partitions
from haulwatch.pipeline.folders import Folders
from haulwatch.pipeline.workers import spread
from haulwatch.quality import rules
from haulwatch.quality.summary import Quality
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.parallel import mapped
from haulwatch.schema.columns import FIXES
from haulwatch.schema.messages import Message, Text
from haulwatch.sources.canonical import no_rows
from haulwatch.sources.read import Data, Reader
from haulwatch.sources.source import check_zones
from haulwatch.sources.waybills import read_waybills

WAYBILLS, EXTREME_ROWS, PLATES = "waybills.parquet", "witnesses.parquet", "plates.parquet"

log = logging.getLogger(__name__)


def ingest(
    gps: Data,
    waybills: Data | None,
    folders: Folders,
    params: Params,
    leave: Sequence[Path] = (),
    root: Path | None = None,
) -> None:
    """Every row, usable or not, in the canonical columns."""
    log.info("Reading")
    # The next stage needs it, and it takes seconds, in which Arrow can be parsing.
    Thread(target=import_module, args=["haulwatch.quality.expectations"]).start()
    reader = Reader(FIXES, params.input, root)
    partition(map(partitions.as_table, reader.frames(gps, leave)), folders, params)
    rows = sum(source.rows for source in reader.sources)
    if not rows:
        raise InputError(f"{reader.sources[0].name}: has a header but no rows. Export it again.")
    notes: list[Text] = [Message("file.not_data", path=str(path)) for path in reader.passed_over]
    quality = Quality(rows_read=rows, sources=reader.sources, notes=notes)
    if waybills is not None:
        bills, quality.waybill_sources = read_waybills(waybills, params.input, root)
        check_zones([*quality.sources, *quality.waybill_sources])
        if len(bills):
            bills.to_parquet(folders.ingested / WAYBILLS)
    quality.write(folders.ingested)


def ingest_rows(
    rows: Iterable[pa.Table],
    waybills: pd.DataFrame | None,
    quality: Quality,
    folders: Folders,
    params: Params,
) -> None:
    """As `ingest`, for rows that were read before."""
    partition(rows, folders, params)
    if waybills is not None and len(waybills):
        waybills.to_parquet(folders.ingested / WAYBILLS)
    quality.write(folders.ingested)


def partition(rows: Iterable[pa.Table], folders: Folders, params: Params) -> None:
    """The fixes of `ingested/`, from canonical rows in any order."""
    shards = folders.ingested / "fixes"
    parts = enumerate(partitions.pooled(filter(len, rows)))
    seen = list(mapped(partial(_scatter, shards), parts))
    seen = seen or [_scatter(shards, (0, partitions.as_table(no_rows(FIXES))))]
    for name, frames in zip((EXTREME_ROWS, PLATES), zip(*seen, strict=True), strict=True):
        pd.concat(frames).drop_duplicates().to_parquet(folders.ingested / name, index=False)
    for shard in spread(params, partitions.subdivide, partitions.overfull(shards)):
        shutil.rmtree(shard)


def _scatter(shards: Path, part: tuple[int, pa.Table]) -> tuple[pd.DataFrame, pd.DataFrame]:
    number, rows = part
    plates = partitions.scatter(rows, shards, number)
    return rules.extreme_rows(partitions.as_frame(rows)), plates.to_frame(
        False, "vehicle_id"
    ).dropna()
