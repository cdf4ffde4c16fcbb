"""Keep a fleet's prepared trips in a folder, from which DVC's later stages read them."""

from pathlib import Path

import pandas as pd

from haulwatch.pipeline.preparing import Prepared
from haulwatch.pipeline.store import TripStore
from haulwatch.quality.summary import Quality
from haulwatch.quality.validation import Validation
from haulwatch.trips.sites import Sites

_SET_ASIDE = "set_aside.parquet"
_TRIPS = "trips.parquet"
_SITES = "sites.json"
_DEVICES = "devices.parquet"


def write_prepared(prepared: Prepared, quality: Quality, folder: Path) -> None:
    """Write what is still in memory. The partitions are in the folder already."""
    (folder / _SITES).write_text(prepared.store.sites.model_dump_json(), "utf-8")
    prepared.store.table.to_parquet(folder / _TRIPS)
    prepared.devices.to_parquet(folder / _DEVICES)
    prepared.validation.set_aside.to_parquet(folder / _SET_ASIDE)
    quality.after(prepared.validation).write(folder)


def read_store(folder: Path) -> TripStore:
    sites = Sites.model_validate_json((folder / _SITES).read_bytes())
    return TripStore(pd.read_parquet(folder / _TRIPS), [*sorted(folder.glob("fixes/*"))], sites)


def read_prepared(folder: Path) -> tuple[Prepared, Quality]:
    quality = Quality.read(folder)
    validation = Validation(pd.read_parquet(folder / _SET_ASIDE), quality.expectations)
    return Prepared(read_store(folder), validation, pd.read_parquet(folder / _DEVICES)), quality
