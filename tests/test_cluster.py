"""A real Dask scheduler with two workers, one of which is killed."""

import os
import signal
from contextlib import suppress

import pandas as pd
import pytest
from clusters import local_cluster
from samples import account

import haulwatch
from haulwatch import engine
from haulwatch.pipeline import partitions, scoring


def test_a_cluster_that_loses_a_worker_gives_the_same_results(model, fleet, tmp_path, monkeypatch):
    original = fleet[0][fleet[0]["vehicle_id"] == "HW-001"][:400]
    copy = original.assign(vehicle_id="other", time=original["time"] + pd.Timedelta(days=30))
    fixes = pd.concat([fleet[0], copy])
    alone = model.score(fixes)
    assert "reused_track" in set(alone.findings["kind"][alone.findings["vehicle_id"] == "other"])

    def die_once_and_then_score(context, model, partition):
        with suppress(FileExistsError):
            (tmp_path / "died").touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
        return engine.score(partition.trips(), context, model)

    monkeypatch.setattr(partitions, "PARTITION_ROWS", 2000)
    monkeypatch.setattr(scoring, "_score", die_once_and_then_score)
    (shared := tmp_path / "shared").mkdir()
    with local_cluster(2) as (address, workers):
        cluster = {"scheduler": address, "shared_folder": shared}
        spread = model.score(fixes, params={"cluster": cluster})
        assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
    pd.testing.assert_frame_equal(spread.trips, alone.trips, atol=1e-4)
    pd.testing.assert_frame_equal(spread.findings, alone.findings, atol=1e-4)
    assert account(spread) == account(alone)
    assert list(shared.iterdir()) == []


def test_a_cluster_needs_a_shared_folder(fleet):
    with pytest.raises(haulwatch.InputError, match="shared_folder"):
        haulwatch.check(fleet[0], params={"cluster": {"scheduler": "tcp://127.0.0.1:1"}})
