"""From ingested rows to trips: validate, then cut."""

import logging
import shutil
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from haulwatch.params import Params
from haulwatch.pipeline import partitions
from haulwatch.pipeline.folders import Folders
from haulwatch.pipeline.ingesting import EXTREME_ROWS, PLATES, WAYBILLS
from haulwatch.pipeline.store import TRACKLESS, TripStore, fixes_file
from haulwatch.pipeline.workers import spread
from haulwatch.quality import devices
from haulwatch.quality.outcomes import Outcome, added_up
from haulwatch.quality.summary import Quality
from haulwatch.quality.validation import Validator, broken_feeds
from haulwatch.runtime.arrays import Array
from haulwatch.runtime.errors import InputError
from haulwatch.trips import hauls, table
from haulwatch.trips.cut import cut
from haulwatch.trips.sites import Haul

NO_DAYS = np.array([], "datetime64[D]")
_Made = TypeVar("_Made")
_Cut = tuple[pd.DataFrame, pd.DataFrame, dict[int, Haul]]

log = logging.getLogger(__name__)


def validate(folders: Folders, params: Params) -> None:
    """The usable rows, and the others with their reasons."""
    log.info("Validating")
    _split_rows(folders, params, NO_DAYS, partial(_keep, folders.validated))
    if (waybills := _waybills(folders)) is not None:
        waybills.to_parquet(folders.validated / WAYBILLS)


def cut_trips(folders: Folders, params: Params) -> None:
    """Marked fixes, a table of trips, and a tally of each vehicle's days."""
    log.info("Cutting trips")
    papers = folders.validated / WAYBILLS
    waybills = pd.read_parquet(papers) if papers.exists() else None
    work = partial(_from_file, partial(_cut, waybills, folders, params))
    cuts = spread(params, work, sorted((folders.validated / "fixes").iterdir()))
    _list_trips(cuts, waybills, folders, params)


def validate_and_cut(folders: Folders, params: Params, other_days: Array = NO_DAYS) -> None:
    """Both stages in one pass, for a job that keeps neither the ingested nor the usable rows.

    `other_days` are those of the fleet's rows that are not among these.
    """
    log.info("Validating and cutting trips")
    waybills = _waybills(folders)
    cuts = _split_rows(folders, params, other_days, partial(_cut, waybills, folders, params))
    _list_trips(cuts, waybills, folders, params)
    shutil.rmtree(folders.ingested / "fixes")


def count_rows(folders: Folders, params: Params) -> None:
    """As `validate`, without keeping the usable rows."""
    _split_rows(folders, params, NO_DAYS, _drop)


def complaints(folders: Folders, params: Params) -> dict[int, str]:
    """What is wrong with each source that validation found to be broken."""
    set_aside = pd.read_parquet(folders.validated / "set_aside.parquet")
    return broken_feeds(set_aside, Quality.read(folders.validated).sources, params.validation)


def require_sound_feeds(folders: Folders, params: Params) -> None:
    for complaint in complaints(folders, params).values():
        raise InputError(complaint)
    quality = Quality.read(folders.validated)
    if not quality.rows_kept:
        raise InputError(f"{quality.sources[0].name}: no row is usable. Export it again.")


def _split_rows(
    folders: Folders, params: Params, other_days: Array, then: Callable[[int, pd.DataFrame], _Made]
) -> Sequence[_Made]:
    """`then` is given the number and the usable rows of each partition."""
    quality = Quality.read(folders.ingested)
    extreme_rows = pd.read_parquet(folders.ingested / EXTREME_ROWS)
    validator = Validator.of(extreme_rows, other_days, quality.sources, params.validation)
    numbered = enumerate(partitions.partitions(folders.ingested / "fixes"))
    asides, outcomes, made = zip(
        *spread(params, partial(_split, validator, then), numbered), strict=True
    )
    set_aside: pd.DataFrame = pd.concat(asides).sort_values(["source", "row"], ignore_index=True)
    folders.validated.mkdir(exist_ok=True)
    set_aside.to_parquet(folders.validated / "set_aside.parquet")
    quality.account_for(set_aside)
    quality.expectations = added_up(outcome for some in outcomes for outcome in some)
    quality.write(folders.validated)
    return made


def _split(
    validator: Validator,
    then: Callable[[int, pd.DataFrame], _Made],
    partition: tuple[int, list[Path]],
) -> tuple[pd.DataFrame, list[Outcome], _Made]:
    number, files = partition
    kept, aside, outcomes = validator.split(partitions.read(files))
    return aside, outcomes, then(number, kept)


def _keep(folder: Path, partition: int, kept: pd.DataFrame) -> None:
    partitions.save(kept, fixes_file(folder, partition))


def _drop(partition: int, kept: pd.DataFrame) -> None:
    pass


def _waybills(folders: Folders) -> pd.DataFrame | None:
    if not (folders.ingested / WAYBILLS).exists():
        return None
    plates = pd.read_parquet(folders.ingested / PLATES)["vehicle_id"]
    return hauls.with_plates(pd.read_parquet(folders.ingested / WAYBILLS), plates)


def _from_file(work: Callable[[int, pd.DataFrame], _Cut], file: Path) -> _Cut:
    return work(int(file.stem), partitions.read([file]))


def _cut(
    waybills: pd.DataFrame | None,
    folders: Folders,
    params: Params,
    partition: int,
    kept: pd.DataFrame,
) -> _Cut:
    # Waybills take the first numbers, and each partition has a range of its own.
    fixes = cut(kept, params.trips, first_number=(partition + 1) << 32)
    days = devices.tally_days(fixes, params.input.zone)
    found: dict[int, Haul] = {}
    if waybills is not None:
        fixes, found = hauls.assign(fixes, waybills, params.hauls)
    partitions.save(fixes.drop(columns=["trip_id", "jump"]), fixes_file(folders.trips, partition))
    return table.describe(fixes).assign(partition=partition), days, found


def _list_trips(
    cuts: Iterable[_Cut], waybills: pd.DataFrame | None, folders: Folders, params: Params
) -> None:
    tables, days, found = zip(*cuts, strict=True)
    trips = pd.concat(tables)
    if waybills is not None:
        every_haul = {number: haul for some in found for number, haul in some.items()}
        trips = hauls.with_waybills(trips, waybills, every_haul, params.hauls)
    trips["partition"] = trips["partition"].where(trips["fixes"] > 0, TRACKLESS)
    TripStore(folders.trips, table.name(trips.rename(columns={"trip_id": "given_id"}))).save_table()
    pd.concat(days).to_parquet(folders.trips / "days.parquet")
