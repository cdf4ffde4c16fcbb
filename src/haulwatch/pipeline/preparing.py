"""Validate the ingested rows and cut them into trips, one partition at a time."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from haulwatch import engine
from haulwatch.params import Params
from haulwatch.pipeline import ingesting, partitions
from haulwatch.pipeline.folders import Storage
from haulwatch.pipeline.ingesting import Ingested
from haulwatch.pipeline.partitions import Piece
from haulwatch.pipeline.store import TripStore
from haulwatch.pipeline.workers import spread
from haulwatch.quality import devices, judging
from haulwatch.quality.summary import Quality
from haulwatch.quality.validation import Validation, Validator, broken_feeds
from haulwatch.runtime.arrays import Array
from haulwatch.runtime.errors import InputError
from haulwatch.schema.columns import WaybillTable
from haulwatch.schema.fixes import DeviceDayTable, FixTable, SetAsideTable, StayTable
from haulwatch.sources.read import Data
from haulwatch.sources.source import Source
from haulwatch.tracks.geodesy import distance_m
from haulwatch.trips.sites import Sites
from haulwatch.trips.stays import find_stays

NO_DAYS = np.array([], "datetime64[D]")
_Legs = tuple[FixTable, Validation | None]
"""The fixes of a partition with their legs, and its validation if that was done on the way."""
_LegsOf = Callable[[list[Piece]], _Legs]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    """A fleet's trips, the rows that were set aside, and the grades of its trackers."""

    store: TripStore
    validation: Validation
    devices: DeviceDayTable


def prepare_files(
    gps: Data,
    waybills: Data | None,
    storage: Storage,
    params: Params,
    sites: Sites | None = None,
    leave: Sequence[Path] = (),
) -> tuple[Prepared, Quality]:
    """Read, validate and cut. Raise an error if most rows of any file are unusable."""
    ingested, quality = ingesting.ingest(gps, waybills, storage, params, leave)
    prepared = prepare(ingested, quality.sources, storage, params, sites)
    judging.stop_process()
    require_sound_feeds(prepared.validation.set_aside, quality, params)
    return prepared, quality.after(prepared.validation)


def prepare(
    ingested: Ingested,
    sources: Sequence[Source],
    storage: Storage,
    params: Params,
    sites: Sites | None = None,
    other_days: Array = NO_DAYS,
) -> Prepared:
    """Validate and cut, and then delete the ingested rows.

    Without the `sites` of a model, they are learned from these rows, which takes a second pass.
    If the fleet has more rows than these, `other_days` are the days on which those lie.
    """
    log.info("Validating and cutting trips")
    distance_m(0, 0, 0, 0)  # numba is slow to load its first kernel, and validation has to wait.
    validator = Validator.of(ingested.extreme_rows, other_days, sources, params.validation)
    legs_of: _LegsOf = partial(_prepare, validator, params)
    rows, validations = ingested.partitions, ()
    stays: Sequence[StayTable | None] = [None] * len(rows)
    if learns_sites := sites is None and params.joining.enabled:
        work = partial(_keep_legs, legs_of, params, storage.fixes("legs"))
        kept, validations, found = zip(*spread(params, work, enumerate(rows)), strict=True)
        storage.remove("ingested")
        sites = Sites.fit(found, params.joining)
        legs_of, rows, stays = _read_legs, [[piece] for piece in kept], found
    sites, waybills = sites or Sites(), ingested.waybills
    joining = partial(_keep_trips, legs_of, sites, waybills, params, storage.fixes("trips"))
    tasks = zip(range(len(rows)), rows, stays, strict=True)
    pieces, checked, cuts = zip(*spread(params, joining, tasks), strict=True)
    storage.remove("legs" if learns_sites else "ingested")

    validation = Validation.concat(validations or checked)
    store = TripStore(engine.list_trips(cuts, waybills, params), list(pieces), sites)
    days = pd.concat(part.days for part in cuts)
    return Prepared(store, validation, devices.grade(days, validation.set_aside, params.input.zone))


def validate(ingested: Ingested, sources: Sequence[Source], params: Params) -> Validation:
    """Only validate."""
    log.info("Validating")
    validator = Validator.of(ingested.extreme_rows, NO_DAYS, sources, params.validation)
    parts = spread(params, partial(_validate, validator), ingested.partitions)
    return Validation.concat(list(parts))


def require_sound_feeds(set_aside: SetAsideTable, quality: Quality, params: Params) -> None:
    for complaint in broken_feeds(set_aside, quality.sources, params.validation).values():
        raise InputError(complaint)
    if len(set_aside) == quality.rows_read:
        raise InputError(f"{quality.sources[0].name}: no row is usable. Export it again.")


def _validate(validator: Validator, pieces: list[Piece]) -> Validation:
    return validator.split(partitions.read(pieces))[1]


def _prepare(validator: Validator, params: Params, pieces: list[Piece]) -> _Legs:
    return engine.prepare(partitions.read(pieces), validator, params)


def _read_legs(pieces: list[Piece]) -> _Legs:
    return partitions.read(pieces), None


def _keep_legs(
    legs_of: _LegsOf, params: Params, folder: Path | None, partition: tuple[int, list[Piece]]
) -> tuple[Piece, Validation | None, StayTable]:
    number, pieces = partition
    fixes, validation = legs_of(pieces)
    stays = find_stays(fixes, params.joining)
    return partitions.keep(fixes, folder, number), validation, stays


def _keep_trips(
    legs_of: _LegsOf,
    sites: Sites,
    waybills: WaybillTable | None,
    params: Params,
    folder: Path | None,
    partition: tuple[int, list[Piece], StayTable | None],
) -> tuple[Piece, Validation | None, engine.Cut]:
    number, pieces, stays = partition
    fixes, validation = legs_of(pieces)
    fixes, found = engine.make_trips(fixes, sites, waybills, params, number, stays)
    return partitions.keep(fixes, folder, number), validation, found
