"""The engine works in memory, and the pipeline uses the disk only for several partitions."""

import os
import tempfile

import pandas as pd
import pytest
from samples import B_ID, SMALL_FLEET, account, b

import haulwatch
from haulwatch import engine
from haulwatch.detectors.context import Context
from haulwatch.params import resolve
from haulwatch.pipeline import partitions
from haulwatch.pipeline.preparing import NO_DAYS
from haulwatch.quality.validation import Validator
from haulwatch.schema.columns import FIXES
from haulwatch.simulation.fleet import simulate
from haulwatch.simulation.settings import SimulationParams
from haulwatch.sources.read import read_whole
from haulwatch.tracks.trips import Trips
from haulwatch.trips.sites import Sites


def test_the_engine_alone_takes_rows_to_verdicts(model):
    params = resolve()
    rows, sources = read_whole(pd.concat([b(), b()[:1]]), FIXES, params.input)
    validator = Validator.of(rows, NO_DAYS, sources, params.validation)
    fixes, validation = engine.prepare(rows, validator, params)
    fixes, cut = engine.make_trips(fixes, Sites(), None, params)
    trips = Trips.gather(engine.list_trips([cut], None, params), fixes)
    scored = engine.score(trips, Context.build(trips, model.detector_params), model)
    assert validation.set_aside["reason"].tolist() == ["duplicate"]
    assert scored.trips["trip_id"].tolist() == [B_ID]
    assert scored.trips["verdict"].tolist() == model.score(b()).trips["verdict"].tolist()


@pytest.mark.parametrize("job", ["check", "score"])
def test_one_partition_writes_no_file_and_gives_the_results_of_many(
    job, model, tmp_path, monkeypatch
):
    trucks = list(simulate(SimulationParams(**SMALL_FLEET | {"vehicles": 3})))
    fixes, waybills = (
        pd.concat(getattr(t, part) for t in trucks) for part in ("fixes", "waybills")
    )
    trackless = waybills[:1].assign(waybill_id="trackless", vehicle_id="unknown")
    waybills = pd.concat([waybills, trackless])
    run = haulwatch.check if job == "check" else model.score
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    os.utime(tmp_path, (0, 0))  # Making any file or folder in it changes this time.

    in_memory = run(fixes, waybills=waybills)
    assert tmp_path.stat().st_mtime == 0

    monkeypatch.setattr(partitions, "PARTITION_ROWS", len(fixes) // 4)
    on_disk = run(fixes, waybills=waybills)
    assert tmp_path.stat().st_mtime > 0
    assert list(tmp_path.iterdir()) == []

    assert account(on_disk) == account(in_memory)
    for name in ("trips", "set_aside", "devices", *(["findings"] if job == "score" else [])):
        pd.testing.assert_frame_equal(getattr(on_disk, name), getattr(in_memory, name), atol=1e-4)
