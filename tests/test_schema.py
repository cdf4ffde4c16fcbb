"""The tables that the code makes have the columns and types that `schema/` declares."""

import pandas as pd
import pytest
import samples
from samples import at, drive

import haulwatch
from haulwatch.detectors.registry import DETECTORS
from haulwatch.params import resolve
from haulwatch.pipeline.folders import Storage
from haulwatch.pipeline.preparing import prepare_files
from haulwatch.schema import fixes, trips


def types(frame):
    return {name: str(dtype) for name, dtype in frame.dtypes.items()}


@pytest.fixture(scope="module")
def prepared():
    rows = pd.concat([drive(), drive()[:3], drive(seed=1, vehicle="T2")])
    waybill = {
        "waybill_id": ["W1"],
        "vehicle_id": "T1",
        "depart_time": at(0),
        "arrive_time": at(60),
    }
    with Storage() as storage:
        return prepare_files(rows, pd.DataFrame(waybill), storage, resolve())[0]


def test_rows_as_they_are_read(tmp_path):
    assert (
        types(samples.read(samples.write(tmp_path / "b.csv", samples.B_CSV))) == fixes.ROWS.dtypes
    )


def test_rows_set_aside_and_device_days(prepared):
    assert types(prepared.validation.set_aside) == fixes.SET_ASIDE.dtypes
    assert types(prepared.devices) == fixes.DEVICE_DAYS.dtypes


def test_cut_fixes(prepared):
    assert types(prepared.store.partitions()[0].fixes()).items() <= fixes.CUT_FIXES.dtypes.items()


def test_trips_with_their_waybills(prepared):
    declared = trips.TRIPS.dtypes | trips.TRIP_WAYBILLS.dtypes
    assert types(prepared.store.table) == declared


def test_what_training_adds(monkeypatch):
    seen = {}
    waybill = DETECTORS["waybill"]
    fit = waybill.fit
    monkeypatch.setattr(
        waybill, "fit", lambda *given: seen.update(types(given[0].table)) or fit(*given)
    )
    haulwatch.train(drive(), params={name: {"enabled": False} for name in samples.QUICK})
    groups = (trips.TRIPS, trips.MODELLED, trips.TRAINING)
    assert seen == {name: dtype for group in groups for name, dtype in group.dtypes.items()}
