"""The real DVC and the real Prefect."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import samples
import yaml

import haulwatch
from haulwatch import InputError, api
from haulwatch.params import from_file, resolve
from haulwatch.pipeline.folders import Folders
from haulwatch.quality.summary import Quality
from haulwatch.workspace import documents
from haulwatch.workspace.dvc import dvc
from haulwatch.workspace.graph import STAGES
from haulwatch.workspace.paths import RELATIVE
from haulwatch.workspace.workspace import Workspace

REPOSITORY = Path(__file__).parents[1]
DATA = Folders(RELATIVE.data)
SETTINGS = samples.QUICK | {"simulation": samples.SMALL_FLEET | {"when_inbox_is_empty": True}}


def stages_run(output):
    return re.findall(r"Running stage '(\w+)'", output)


def set_params(root, *layers):
    (root / "params.yaml").write_text(documents.params_text(resolve(*layers)), "utf-8")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """After the flows have run the whole pipeline on the simulated fleet."""
    root = tmp_path_factory.mktemp("workspace")
    Workspace(root).initialize(git=True)
    set_params(root, SETTINGS)
    environment = samples.prefect_environment(tmp_path_factory.mktemp("prefect"))
    subprocess.run(
        [sys.executable, "-m", "haulwatch", "flow"], cwd=root, env=environment, check=True
    )
    return root


def test_the_server_heard_the_end_of_the_flows_before_it_stopped(workspace):
    with closing(sqlite3.connect(workspace / RELATIVE.server / "prefect.db")) as database:
        states = dict(database.execute("SELECT name, state_name FROM task_run"))
        ((last_words,),) = database.execute(
            "SELECT message FROM log ORDER BY timestamp DESC LIMIT 1"
        )
    assert {states[stage] for stage in STAGES} == {"Completed"}
    assert last_words == "Finished in state Completed()"


def test_the_repository_s_workspace_files_follow_the_code():
    """After a change to a stage or to a parameter, run `make workspace`."""
    assert (REPOSITORY / "dvc.yaml").read_text("utf-8") == documents.graph_text(RELATIVE.source)
    assert (REPOSITORY / "prefect.yaml").read_text("utf-8") == documents.deployments_text()
    assert (REPOSITORY / "params.yaml").read_text("utf-8") == documents.params_text(
        resolve({"simulation": {"when_inbox_is_empty": True}})
    )
    assert resolve(from_file(REPOSITORY / "params.yaml")).trips == resolve().trips


def test_the_flows_the_cli_and_python_agree(workspace, tmp_path):
    gps = workspace / RELATIVE.simulated / "gps"
    waybills = workspace / RELATIVE.simulated / "waybills.csv"
    api.run([gps], [waybills], None, tmp_path, SETTINGS, gps.with_name("sites.csv"))
    for name in ("trips.csv", "findings.csv"):
        assert (tmp_path / name).read_text() == (workspace / RELATIVE.scored / name).read_text()
    # A command has Great Expectations in a process of its own, and Python has it in this one.
    judged = [Quality.read(out).expectations for out in (tmp_path, workspace / RELATIVE.scored)]
    assert not all(outcome.success for outcome in judged[0])
    for ours, theirs in zip(*judged, strict=True):
        assert ours.model_dump(exclude={"samples"}) == theirs.model_dump(exclude={"samples"})
    from_python = haulwatch.load(workspace / DATA.model).score(gps, waybills=waybills).trips
    assert from_python["score"].tolist() == pytest.approx(
        pd.read_csv(tmp_path / "trips.csv")["score"].tolist()
    )


def test_a_second_repro_does_nothing(workspace):
    assert "Data and pipelines are up to date" in dvc(workspace, "repro")
    assert "overall.roc_auc" in dvc(workspace, "metrics", "show")
    assert "roc.csv" in dvc(workspace, "plots", "show", "--json")


def test_a_training_parameter_reruns_only_training_and_what_follows(workspace, tmp_path):
    copy = shutil.copytree(workspace, tmp_path / "copy", symlinks=True)
    set_params(copy, SETTINGS, {"bilstm_svdd": {"max_epochs": 1}})
    # With no environment on PATH, as when `.venv/bin/dvc` is called without activating it.
    done = subprocess.run(
        [sys.executable, "-m", "dvc", "repro"], cwd=copy, env=os.environ | {"PATH": os.defpath},
        capture_output=True, text=True, check=True,
    )  # fmt: skip
    assert stages_run(done.stdout) == ["assemble", "score"]


def test_real_files_replace_the_simulated_fleet_and_never_reach_git(workspace, tmp_path):
    copy = shutil.copytree(workspace, tmp_path / "copy", symlinks=True)
    samples.write(copy / RELATIVE.gps / "b.csv", samples.B_CSV)
    samples.write(copy / RELATIVE.labels, f"trip_id,label\n{samples.B_ID},0")
    dvc(copy, "repro", "cut")
    assert pd.read_parquet(copy / DATA.trips / "trips.parquet")["trip_id"].tolist() == [
        samples.B_ID
    ]
    untracked = subprocess.check_output(
        ["git", "ls-files", "--others", "--exclude-standard", "data"], cwd=copy, text=True
    )
    assert {Path(name).name for name in untracked.split()} == {
        ".gitignore",
        ".gitkeep",
        "history.txt",
    }


def test_a_new_workspace_refuses_an_empty_inbox(tmp_path):
    Workspace(tmp_path).initialize(git=None)
    assert not (tmp_path / ".git").exists()
    assert "analytics = false" in (tmp_path / ".dvc" / "config").read_text()
    with pytest.raises(InputError, match="holds no files"):
        dvc(tmp_path, "repro")


def test_init_keeps_what_is_there(tmp_path):
    samples.write(tmp_path / "params.yaml", "trips: {long_stop_s: 900}")
    Workspace(tmp_path).initialize(git=False)
    assert (
        yaml.safe_load((tmp_path / "params.yaml").read_text("utf-8"))["trips"]["long_stop_s"] == 900
    )
    samples.write(tmp_path / "dvc.yaml", "stages: {}")
    with pytest.raises(InputError, match="another pipeline"):
        Workspace(tmp_path).initialize(git=False)


def test_dvc_notices_a_file_of_sites_and_refuses_a_broken_one(workspace, tmp_path):
    copy = shutil.copytree(workspace, tmp_path / "copy", symlinks=True)
    samples.write(copy / RELATIVE.inbox / "sites.csv", "name,lat,lon\nDepot,114,30\n")
    with pytest.raises(InputError, match="swapped"):
        dvc(copy, "repro", "cut")
