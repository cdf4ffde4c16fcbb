"""From users' files to trips."""

import logging
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from haulwatch.cutting import hauls, table
from haulwatch.cutting.cut import cut
from haulwatch.cutting.sites import Haul
from haulwatch.errors import InputError
from haulwatch.params import Params
from haulwatch.quality import devices, rules
from haulwatch.quality.summary import Quality
from haulwatch.quality.validation import Validator
from haulwatch.readers.read import Data, Reader
from haulwatch.readers.source import check_zones
from haulwatch.readers.waybills import read_waybills
from haulwatch.stages.folders import Folders
from haulwatch.tracks import partitions
from haulwatch.tracks.columns import FIXES

WAYBILLS = "waybills.parquet"

log = logging.getLogger(__name__)


def ingest(
    gps: Data, waybills: Data | None, folders: Folders, params: Params, leave: Sequence[Path] = ()
) -> None:
    """Every row, usable or not, in the canonical columns."""
    log.info("Reading")
    reader = Reader(FIXES, params.input)
    for part, fixes in enumerate(_pooled(reader.frames(gps, leave))):
        partitions.write(fixes, folders.ingested / "fixes", part)
    rows = sum(source.rows for source in reader.sources)
    if not rows:
        raise InputError(f"{reader.sources[0].name}: has a header but no rows. Export it again.")
    notes = [f"{path} is not a data file and was not read." for path in reader.passed_over]
    quality = Quality(rows_read=rows, sources=reader.sources, notes=notes)
    if waybills is not None:
        bills, quality.waybill_sources = read_waybills(waybills, params.input)
        check_zones([*quality.sources, *quality.waybill_sources])
        if len(bills):
            bills.to_parquet(folders.ingested / WAYBILLS)
    quality.write(folders.ingested)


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
    if (folders.ingested / WAYBILLS).exists():
        shutil.copy(folders.ingested / WAYBILLS, folders.validated)


def cut_trips(folders: Folders, params: Params) -> None:
    """Marked fixes, a table of trips, and a tally of each vehicle's days."""
    log.info("Cutting trips")
    store, valid_fixes = folders.store, folders.validated / "fixes"
    waybills = _waybills(folders)
    tables, days = [], []
    found: dict[int, Haul] = {}
    number = 0 if waybills is None else len(waybills)  # Waybills take the first numbers.
    for part, valid in enumerate(partitions.batches(valid_fixes)):
        fixes = cut(valid, params.trips, first_number=number)
        number = max(number, fixes["trip"].max() + 1)
        days.append(devices.tally_days(fixes, params.input.zone))
        if waybills is not None:
            fixes, more = hauls.assign(fixes, waybills, params.hauls)
            found |= more
        store.add_fixes(fixes, part)
        tables.append(table.describe(fixes))
    trips = pd.concat(tables)
    if waybills is not None:
        trips = hauls.papers(trips, waybills, found, params.hauls)
    table.name(trips).to_parquet(store.table_file)
    pd.concat(days).to_parquet(folders.trips / "days.parquet")


def _waybills(folders: Folders) -> pd.DataFrame | None:
    if not (folders.validated / WAYBILLS).exists():
        return None
    plates = partitions.batches(folders.validated / "fixes", ["vehicle_id"])
    vehicles = pd.concat(some["vehicle_id"].drop_duplicates() for some in plates)
    return hauls.with_plates(pd.read_parquet(folders.validated / WAYBILLS), vehicles)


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
