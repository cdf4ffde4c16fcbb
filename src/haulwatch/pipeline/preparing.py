"""Validate the ingested rows and cut them into trips, one partition at a time."""

import logging
from collections.abc import Sequence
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
from haulwatch.quality import devices
from haulwatch.quality.summary import Quality
from haulwatch.quality.validation import Validation, Validator, broken_feeds
from haulwatch.runtime.arrays import Array
from haulwatch.runtime.errors import InputError
from haulwatch.schema.columns import WaybillTable
from haulwatch.schema.fixes import DeviceDayTable, SetAsideTable
from haulwatch.sources.read import Data
from haulwatch.sources.source import Source

NO_DAYS = np.array([], "datetime64[D]")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    """A fleet's trips, the rows that were set aside, and the grades of its trackers."""

    store: TripStore
    validation: Validation
    devices: DeviceDayTable


def prepare_files(
    gps: Data, waybills: Data | None, storage: Storage, params: Params, leave: Sequence[Path] = ()
) -> tuple[Prepared, Quality]:
    """Read, validate and cut. Raise an error if most rows of any file are unusable."""
    ingested, quality = ingesting.ingest(gps, waybills, storage, params, leave)
    prepared = prepare(ingested, quality.sources, storage, params)
    require_sound_feeds(prepared.validation.set_aside, quality, params)
    return prepared, quality.after(prepared.validation)


def prepare(
    ingested: Ingested,
    sources: Sequence[Source],
    storage: Storage,
    params: Params,
    other_days: Array = NO_DAYS,
) -> Prepared:
    """Validate and cut in one pass, and then delete the ingested rows.

    If the fleet has more rows than these, `other_days` are the days on which those lie.
    """
    log.info("Validating and cutting trips")
    validator = Validator.of(ingested.extreme_rows, other_days, sources, params.validation)
    work = partial(_prepare, validator, ingested.waybills, params, storage.fixes("trips"))
    results = spread(params, work, enumerate(ingested.partitions))
    pieces, validations, cuts = zip(*results, strict=True)
    storage.remove("ingested")
    return _joined(pieces, cuts, Validation.concat(validations), ingested.waybills, params)


def validate(
    ingested: Ingested, sources: Sequence[Source], params: Params, folder: Path | None = None
) -> Validation:
    """Only validate. With a `folder`, write the usable rows of each partition to it."""
    log.info("Validating")
    validator = Validator.of(ingested.extreme_rows, NO_DAYS, sources, params.validation)
    work = partial(_validate, validator, folder)
    return Validation.concat(list(spread(params, work, enumerate(ingested.partitions))))


def cut(
    valid: Sequence[Piece],
    validation: Validation,
    waybills: WaybillTable | None,
    folder: Path,
    params: Params,
) -> Prepared:
    """Only cut the usable rows that `validate` wrote, and write the fixes to `folder`."""
    log.info("Cutting trips")
    results = spread(params, partial(_cut, waybills, params, folder), enumerate(valid))
    pieces, cuts = zip(*results, strict=True)
    return _joined(pieces, cuts, validation, waybills, params)


def require_sound_feeds(set_aside: SetAsideTable, quality: Quality, params: Params) -> None:
    for complaint in broken_feeds(set_aside, quality.sources, params.validation).values():
        raise InputError(complaint)
    if len(set_aside) == quality.rows_read:
        raise InputError(f"{quality.sources[0].name}: no row is usable. Export it again.")


def _prepare(
    validator: Validator,
    waybills: WaybillTable | None,
    params: Params,
    folder: Path | None,
    partition: tuple[int, list[Piece]],
) -> tuple[Piece, Validation, engine.Cut]:
    number, pieces = partition
    fixes, validation, found = engine.prepare(
        partitions.read(pieces), validator, waybills, params, number
    )
    return partitions.keep(partitions.as_table(fixes), folder, number), validation, found


def _validate(
    validator: Validator, folder: Path | None, partition: tuple[int, list[Piece]]
) -> Validation:
    number, pieces = partition
    fixes, validation = validator.split(partitions.read(pieces))
    if folder:
        partitions.keep(partitions.as_table(fixes), folder, number)
    return validation


def _cut(
    waybills: WaybillTable | None, params: Params, folder: Path, partition: tuple[int, Piece]
) -> tuple[Piece, engine.Cut]:
    number, piece = partition
    fixes, found = engine.cut(partitions.read([piece]), waybills, params, number)
    return partitions.keep(partitions.as_table(fixes), folder, number), found


def _joined(
    pieces: Sequence[Piece],
    cuts: Sequence[engine.Cut],
    validation: Validation,
    waybills: WaybillTable | None,
    params: Params,
) -> Prepared:
    store = TripStore(engine.list_trips(cuts, waybills, params), list(pieces))
    days = pd.concat(part.days for part in cuts)
    return Prepared(store, validation, devices.grade(days, validation.set_aside, params.input.zone))
