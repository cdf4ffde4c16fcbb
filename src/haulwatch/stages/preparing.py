"""From users' files to trips."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from haulwatch.cutting import table
from haulwatch.cutting.cut import cut
from haulwatch.errors import InputError
from haulwatch.params import Params
from haulwatch.quality import devices, rules
from haulwatch.quality.summary import Quality
from haulwatch.quality.validation import Validator
from haulwatch.readers.read import Data, Reader
from haulwatch.stages.folders import Folders
from haulwatch.tracks import partitions
from haulwatch.tracks.columns import FIXES

log = logging.getLogger(__name__)


def ingest(gps: Data, folders: Folders, params: Params, leave: Sequence[Path] = ()) -> None:
    """Every row, usable or not, in the canonical columns."""
    log.info("Reading")
    reader = Reader(FIXES, params.input)
    for part, fixes in enumerate(_pooled(reader.frames(gps, leave))):
        partitions.write(fixes, folders.ingested / "fixes", part)
    rows = sum(source.rows for source in reader.sources)
    if not rows:
        raise InputError(f"{reader.sources[0].name}: has a header but no rows. Export it again.")
    notes = [f"{path} is not a data file and was not read." for path in reader.passed_over]
    Quality(rows_read=rows, sources=reader.sources, notes=notes).write(folders.ingested)


def validate(folders: Folders, params: Params) -> None:
    """The usable rows, and the others with their reasons."""
    log.info("Validating")
    quality, ingested = Quality.read(folders.ingested), folders.ingested / "fixes"
    days = [
        pd.unique(rules.days_of(times).view(np.int64))
        for times in partitions.batches(ingested, ["time"])
    ]
    early_days = rules.rolled_over_days(np.unique(np.concatenate(days)).view("datetime64[D]"))
    validator = Validator(quality.sources, early_days, params.validation)
    asides = []
    for part, fixes in enumerate(partitions.batches(ingested)):
        kept, aside = validator.split(fixes)
        partitions.write(kept, folders.validated / "fixes", part)
        asides.append(aside)
    set_aside = pd.concat(asides).sort_values(["source", "row"], ignore_index=True)
    validator.check_feeds(set_aside)
    set_aside.to_parquet(folders.validated / "set_aside.parquet")
    quality.rows_kept = quality.rows_read - len(set_aside)
    quality.rows_set_aside = dict(Counter(set_aside["reason"]).most_common())
    quality.expectations = validator.results()
    quality.write(folders.validated)


def cut_trips(folders: Folders, params: Params) -> None:
    """Marked fixes, a table of trips, and a tally of each vehicle's days."""
    log.info("Cutting trips")
    store = folders.store
    tables: list[pd.DataFrame] = []
    days = []
    for part, valid in enumerate(partitions.batches(folders.validated / "fixes")):
        fixes = cut(valid, params.trips, first_number=sum(map(len, tables)))
        store.add_fixes(fixes, part)
        tables.append(table.describe(fixes))
        days.append(devices.tally_days(fixes, params.input.zone))
    table.name(pd.concat(tables)).to_parquet(store.table_file)
    pd.concat(days).to_parquet(folders.trips / "days.parquet")


def _pooled(frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Many small files make one part, not many."""
    pool: list[pd.DataFrame] = []
    rows = 0
    for frame in frames:
        pool.append(frame)
        rows += len(frame)
        if rows >= partitions.BATCH_ROWS:
            yield pd.concat(pool, ignore_index=True)
            pool, rows = [], 0
    if pool:
        yield pd.concat(pool, ignore_index=True)
