"""A real Dask scheduler with two workers, one of which is killed."""

import logging
from threading import Timer

import pandas as pd
import pytest
from clusters import local_cluster

import haulwatch
from haulwatch.pipeline import partitions


def test_a_cluster_that_loses_a_worker_gives_the_same_results(
    model, fleet, tmp_path, monkeypatch, caplog
):
    original = fleet[0][fleet[0]["vehicle_id"] == "HW-001"][:400]
    copy = original.assign(vehicle_id="other", time=original["time"] + pd.Timedelta(days=30))
    fixes = pd.concat([fleet[0], copy])
    alone = model.score(fixes)
    assert "reused_track" in set(alone.findings["kind"][alone.findings["vehicle_id"] == "other"])

    monkeypatch.setattr(partitions, "PARTITION_ROWS", 2000)
    with local_cluster(2) as (address, workers), caplog.at_level(logging.INFO, "haulwatch"):

        def kill_while_scoring(record):
            if record.getMessage() == "Scoring":
                Timer(2, workers[0].kill).start()
            return True

        caplog.handler.addFilter(kill_while_scoring)
        cluster = {"scheduler": address, "shared_folder": tmp_path}
        spread = model.score(fixes, params={"cluster": cluster})
        caplog.handler.removeFilter(kill_while_scoring)
        assert workers[0].poll() is not None
    pd.testing.assert_frame_equal(spread.trips, alone.trips, atol=1e-4)
    pd.testing.assert_frame_equal(spread.findings, alone.findings, atol=1e-4)
    assert spread.quality == alone.quality
    assert list(tmp_path.iterdir()) == []


def test_a_cluster_needs_a_shared_folder(fleet):
    with pytest.raises(haulwatch.InputError, match="shared_folder"):
        haulwatch.check(fleet[0], params={"cluster": {"scheduler": "tcp://127.0.0.1:1"}})
