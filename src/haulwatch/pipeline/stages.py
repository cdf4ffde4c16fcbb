"""Keep the result of each step in a folder, so that DVC can run the steps one at a time."""

from pathlib import Path

import pandas as pd

from haulwatch.params import Params
from haulwatch.pipeline import partitions, preparing
from haulwatch.pipeline.folders import Folders, Storage
from haulwatch.pipeline.ingesting import Ingested
from haulwatch.pipeline.preparing import Prepared
from haulwatch.pipeline.store import TripStore
from haulwatch.quality.summary import Quality
from haulwatch.quality.validation import Validation
from haulwatch.schema.columns import WaybillTable
from haulwatch.trips.sites import Sites

_EXTREME_ROWS = "extreme_rows.parquet"
_WAYBILLS = "waybills.parquet"
_SET_ASIDE = "set_aside.parquet"
_TRIPS = "trips.parquet"
_SITES = "sites.json"
_DEVICES = "devices.parquet"


def write_ingested(ingested: Ingested, quality: Quality, folders: Folders) -> None:
    """Write what is still in memory. The partitions are in their folder already."""
    ingested.extreme_rows.to_parquet(folders.ingested / _EXTREME_ROWS)
    _write_waybills(ingested.waybills, folders.ingested)
    quality.write(folders.ingested)


def validate(folders: Folders, params: Params) -> tuple[Validation, Quality]:
    shards = {shard.name: _files(shard) for shard in _files(folders.ingested / "fixes")}
    extreme_rows = pd.read_parquet(folders.ingested / _EXTREME_ROWS)
    ingested = Ingested(partitions.grouped(shards), extreme_rows)
    quality = Quality.read(folders.ingested)
    validation = preparing.validate(ingested, quality.sources, params, folders.validated / "fixes")
    validation.set_aside.to_parquet(folders.validated / _SET_ASIDE)
    _write_waybills(_read_waybills(folders.ingested), folders.validated)
    quality.after(validation).write(folders.validated)
    return validation, quality


def cut(folders: Folders, params: Params) -> None:
    valid, waybills = _files(folders.validated / "fixes"), _read_waybills(folders.validated)
    validation = _read_validation(folders)
    prepared = preparing.cut(valid, validation, waybills, Storage(root=folders.root), params)
    (folders.trips / _SITES).write_text(prepared.store.sites.model_dump_json(), "utf-8")
    prepared.store.table.to_parquet(folders.trips / _TRIPS)
    prepared.devices.to_parquet(folders.trips / _DEVICES)


def read_store(folders: Folders) -> TripStore:
    sites = Sites.model_validate_json((folders.trips / _SITES).read_bytes())
    return TripStore(
        pd.read_parquet(folders.trips / _TRIPS), _files(folders.trips / "fixes"), sites
    )


def read_prepared(folders: Folders) -> tuple[Prepared, Quality]:
    devices = pd.read_parquet(folders.trips / _DEVICES)
    prepared = Prepared(read_store(folders), _read_validation(folders), devices)
    return prepared, Quality.read(folders.validated)


def _read_validation(folders: Folders) -> Validation:
    set_aside = pd.read_parquet(folders.validated / _SET_ASIDE)
    return Validation(set_aside, Quality.read(folders.validated).expectations)


def _write_waybills(waybills: WaybillTable | None, folder: Path) -> None:
    if waybills is not None:
        waybills.to_parquet(folder / _WAYBILLS)


def _read_waybills(folder: Path) -> WaybillTable | None:
    return pd.read_parquet(folder / _WAYBILLS) if (folder / _WAYBILLS).exists() else None


def _files(folder: Path) -> list[Path]:
    return sorted(folder.iterdir())
