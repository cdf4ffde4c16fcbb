"""Retraining, versioning and kills, with the real DVC and git."""

import shutil
import subprocess
import sys

import inboxes
import kills
import pandas as pd
import pytest
import samples

import haulwatch
from haulwatch import InputError
from haulwatch.params import resolve
from haulwatch.workspace import layout, operations
from haulwatch.workspace.documents import params_text
from haulwatch.workspace.runner import dvc


def git(root, *arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.test"]
    return subprocess.check_output(["git", *author, *arguments], cwd=root, text=True)


def test_retrain_roll_back_and_reproduce_in_a_fresh_clone(fleet, tmp_path, monkeypatch):
    monkeypatch.setenv("SHELL", "/usr/sbin/nologin")  # As for a service account.
    root = inboxes.new_workspace(tmp_path / "fleet", samples.QUICK, git=True)
    first = inboxes.daily(fleet[0])[0]
    first = first[first["vehicle_id"] == "HW-001"]
    inboxes.drop(root, "first.csv", first)
    assert "Trained" in operations.update(root, print)[0]
    inboxes.drop(root, "rest.csv", fleet[0].drop(first.index))
    operations.update(root, print)
    early = inboxes.table(root / layout.RESULTS)
    for file in (root / layout.GPS).glob("*.csv"):
        file.unlink()

    said = operations.retrain(root)
    assert f"on {len(early)} trips" in said[0]
    assert said[-1].startswith("Promoted")
    blind = {name: {"enabled": False} for name in ("motion", "copies")}
    (root / layout.PARAMS).write_text(params_text(resolve(samples.QUICK, blind)), "utf-8")
    assert operations.retrain(root)[-1].startswith("The new model is worse")
    inboxes.drop(root, "new.csv", samples.drive())
    operations.update(root, print)
    models = inboxes.table(root / layout.RESULTS).set_index("trip_id")["model"]
    assert models[samples.B_ID] in said[-1]
    assert set(models.drop(samples.B_ID)) == set(early["model"])

    assert early["model"][0] in operations.roll_back(root)[0]
    with pytest.raises(InputError, match="no earlier model"):
        operations.roll_back(root)

    dvc(root, "remote", "add", "--default", "shelf", str(tmp_path / "shelf"))
    dvc(root, "push")
    git(root, "add", "--all")
    git(root, "commit", "--message", "Version the store")
    assert "HW-00" not in git(root, "log", "--patch")
    git(tmp_path, "clone", "--quiet", "fleet", "clone")
    shutil.rmtree(root)
    worst = early.nlargest(1, "score").iloc[0]
    with pytest.raises(InputError, match="dvc pull"):
        operations.reproduce(tmp_path / "clone", worst["trip_id"], None, tmp_path / "again")
    dvc(tmp_path / "clone", "pull")
    assert operations.reproduce(tmp_path / "clone", worst["trip_id"], None, tmp_path / "again")[0]
    again = inboxes.table(tmp_path / "again").iloc[0]
    pd.testing.assert_series_equal(again, worst, check_names=False, atol=1e-4)


@pytest.mark.parametrize("damage", ["", "outs:\n- md5: 12", "outs:\n- [md5"])
def test_a_pointer_that_was_cut_short_is_made_anew(tmp_path, damage):
    root = inboxes.new_workspace(tmp_path)
    samples.write(root / layout.REGISTER, "{}")
    pointer = samples.write(root / layout.DATA / "store.dvc", damage)
    dvc(root, "add", str(layout.STORE))
    assert "path: store" in pointer.read_text()


def test_kills_lose_and_repeat_nothing(tmp_path):
    naive = haulwatch.train(samples.north((60, 0)))
    assert kills.run(tmp_path, update_kills=3, retrain_kills=0, model=naive) > 0


def test_two_updates_at_once_announce_a_finding_once(tmp_path):
    root = inboxes.new_workspace(tmp_path, model=haulwatch.train(samples.north((60, 0))))
    inboxes.drop(root, "dark.csv", samples.drive().drop(range(90, 150)))
    both = [kills.start(root, "update") for _ in range(2)]
    said = "".join(process.communicate()[0] for process in both)
    assert (said.count("New findings: 1"), said.count("Nothing is new")) == (1, 1)


def test_an_update_with_nothing_new_imports_nothing_heavy():
    code = "import haulwatch.workspace.operations, sys; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
