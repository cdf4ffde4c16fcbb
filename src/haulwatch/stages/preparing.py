"""From users' files to trips."""

import logging
import shutil
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from haulwatch.arrays import Array
from haulwatch.cutting import hauls, table
from haulwatch.cutting.cut import cut
from haulwatch.cutting.sites import Haul
from haulwatch.errors import InputError
from haulwatch.overlap import mapped
from haulwatch.params import Params
from haulwatch.quality import devices, rules
from haulwatch.quality.outcomes import Outcome, added_up
from haulwatch.quality.summary import Quality
from haulwatch.quality.validation import Validator, broken_feeds
from haulwatch.readers.canonical import no_rows
from haulwatch.readers.read import Data, Reader
from haulwatch.readers.source import check_zones
from haulwatch.readers.waybills import read_waybills
from haulwatch.stages.folders import Folders
from haulwatch.stages.workers import spread
from haulwatch.tracks import partitions
from haulwatch.tracks.columns import FIXES
from haulwatch.tracks.store import TRACKLESS, TripStore, fixes_file

WAYBILLS = "waybills.parquet"
NO_DAYS = np.array([], "datetime64[D]")

log = logging.getLogger(__name__)


def ingest(
    gps: Data, waybills: Data | None, folders: Folders, params: Params, leave: Sequence[Path] = ()
) -> None:
    """Every row, usable or not, in the canonical columns."""
    log.info("Reading")
    reader = Reader(FIXES, params.input)
    partition(map(partitions.as_table, reader.frames(gps, leave)), folders, params)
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
    witnesses = list(mapped(partial(_scatter, shards), parts))
    witnesses = witnesses or [_scatter(shards, (0, partitions.as_table(no_rows(FIXES))))]
    pd.concat(witnesses, ignore_index=True).to_parquet(folders.ingested / "witnesses.parquet")
    for shard in spread(params, partitions.subdivide, partitions.overfull(shards)):
        shutil.rmtree(shard)


def validate(folders: Folders, params: Params) -> None:
    """The usable rows, and the others with their reasons. A broken feed is an error."""
    for complaint in split_rows(folders, params).values():
        raise InputError(complaint)
    quality = Quality.read(folders.validated)
    if not quality.rows_kept:
        raise InputError(f"{quality.sources[0].name}: no row is usable. Export it again.")


def split_rows(folders: Folders, params: Params, other_days: Array = NO_DAYS) -> dict[int, str]:
    """As `validate`, but returns what is wrong with each broken source."""
    log.info("Validating")
    quality = Quality.read(folders.ingested)
    witnesses = pd.read_parquet(folders.ingested / "witnesses.parquet")
    validator = Validator.of(witnesses, other_days, quality.sources, params.validation)
    portions = enumerate(partitions.portions(folders.ingested / "fixes"))
    asides, outcomes, plates = zip(
        *spread(params, partial(_split, validator, folders), portions), strict=True
    )
    set_aside: pd.DataFrame = pd.concat(asides).sort_values(["source", "row"], ignore_index=True)
    set_aside.to_parquet(folders.validated / "set_aside.parquet")
    quality.account_for(set_aside)
    quality.expectations = added_up(outcome for some in outcomes for outcome in some)
    quality.write(folders.validated)
    if (folders.ingested / WAYBILLS).exists():
        waybills = hauls.with_plates(
            pd.read_parquet(folders.ingested / WAYBILLS), pd.concat(plates)
        )
        waybills.to_parquet(folders.validated / WAYBILLS)
    return broken_feeds(set_aside, quality.sources, params.validation)


def cut_trips(folders: Folders, params: Params) -> None:
    """Marked fixes, a table of trips, and a tally of each vehicle's days."""
    log.info("Cutting trips")
    papers = folders.validated / WAYBILLS
    waybills = pd.read_parquet(papers) if papers.exists() else None
    files = sorted((folders.validated / "fixes").iterdir())
    tables, days, found = zip(
        *spread(params, partial(_cut, waybills, folders, params), files), strict=True
    )
    trips = pd.concat(tables)
    if waybills is not None:
        every_haul = {number: haul for some in found for number, haul in some.items()}
        trips = hauls.papers(trips, waybills, every_haul, params.hauls)
    trips["portion"] = trips["portion"].where(trips["fixes"] > 0, TRACKLESS)
    TripStore(folders.trips, table.name(trips.rename(columns={"trip_id": "given_id"}))).save_table()
    pd.concat(days).to_parquet(folders.trips / "days.parquet")


def discard_fixes(folder: Path) -> None:
    """Of a stage whose output the next one has read, where nothing else will."""
    shutil.rmtree(folder / "fixes")


def _scatter(shards: Path, part: tuple[int, pa.Table]) -> pd.DataFrame:
    number, rows = part
    partitions.scatter(rows, shards, number)
    return rules.witnesses(partitions.as_frame(rows))


def _split(
    validator: Validator, folders: Folders, portion: tuple[int, list[Path]]
) -> tuple[pd.DataFrame, list[Outcome], pd.Series]:
    number, files = portion
    kept, aside, outcomes = validator.split(partitions.read(files))
    partitions.save(kept, fixes_file(folders.validated, number))
    return aside, outcomes, kept["vehicle_id"].drop_duplicates()


def _cut(
    waybills: pd.DataFrame | None, folders: Folders, params: Params, file: Path
) -> tuple[pd.DataFrame, pd.DataFrame, dict[int, Haul]]:
    portion = int(file.stem)
    # Waybills take the first numbers, and each portion has a range of its own.
    fixes = cut(partitions.read([file]), params.trips, first_number=(portion + 1) << 32)
    days = devices.tally_days(fixes, params.input.zone)
    found: dict[int, Haul] = {}
    if waybills is not None:
        fixes, found = hauls.assign(fixes, waybills, params.hauls)
    partitions.save(fixes, fixes_file(folders.trips, portion))
    return table.describe(fixes).assign(portion=portion), days, found
