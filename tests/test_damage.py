"""Damaged and missing files, the growth of DVC's cache, and erasure, with the real DVC."""

import json
import shutil

import inboxes
import pandas as pd
import pytest
import samples
from inboxes import drop
from samples import at, b, drive, write
from workspaces import dark, findings, quality, trips, update

import haulwatch
from haulwatch import InputError
from haulwatch.runtime import atomic
from haulwatch.workspace import updating
from haulwatch.workspace.dvc import dvc
from haulwatch.workspace.paths import RELATIVE, Paths
from haulwatch.workspace.store import journal
from haulwatch.workspace.workspace import Workspace

SETTINGS = {name: {"enabled": False} for name in samples.QUICK} | {
    "input": {"timezone": "Asia/Shanghai"}
}
PRIVATE = "PRIVATE-77"


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A workspace with two batches, two models, a correction, waybills, labels and a copy."""
    root = inboxes.new_workspace(tmp_path_factory.mktemp("filled"), SETTINGS)
    private = drive(seed=1, vehicle=PRIVATE, start=at(600))
    bills = {"waybill_id": ["W1"], "vehicle_id": PRIVATE.lower(), "depart_time": at(600)}
    drop(root, "bills.csv", pd.DataFrame(bills).assign(arrive_time=at(660)), RELATIVE.waybills)
    drop(root, f"{PRIVATE}.csv", drive(seed=3, start=at(2000)).drop(columns="vehicle_id"))
    write(
        root / RELATIVE.labels, f"trip_id,label\n{samples.B_ID},1\n{PRIVATE}-20260303T172000Z,0\n"
    )
    update(root, night=pd.concat([dark(), dark()[:3], private.assign(vehicle_id="TYPO-77")]))
    inboxes.serve_model(root, haulwatch.train(drive(seed=5), params=SETTINGS))
    copy = drive(seed=1, vehicle="T3", start=at(20_000))
    update(root, night=pd.concat([dark(), private]), copy=copy)
    assert (trips(root)["model"].nunique(), len(findings(root))) == (2, 2)
    return root


@pytest.fixture
def copy(filled, tmp_path):
    return shutil.copytree(filled, tmp_path / "copy", symlinks=True)


def damage(file, how):
    content = file.read_bytes()
    file.unlink()
    if how == "truncated":
        file.write_bytes(content[: len(content) // 2])


def results(root):
    folder = root / RELATIVE.results
    tables = [(folder / name).read_text() for name in ("trips.csv", "findings.csv")]
    assert (folder / "report.html").read_text("utf-8").rstrip().endswith("</html>")
    return tables, len(pd.read_parquet(folder / "fixes.parquet")), inboxes.announced(root)


def one_file_of_each_kind(root):
    """Files count as one kind if they have the same name in folders of the same sort."""
    kinds = {}
    for name in atomic.names(root):
        if not name.startswith((".dvc/cache", ".bin/haulwatch")):
            parts = name.split("/")
            is_index = "indexes" in parts and name.endswith(".npy")
            kinds.setdefault((*parts[:-1][:3], len(parts), is_index or parts[-1]), name)
    return list(kinds.values())


@pytest.mark.parametrize("how", ["truncated", "deleted"])
def test_any_one_damaged_file_gives_the_same_results_or_a_remedy(
    filled, tmp_path, monkeypatch, how
):
    monkeypatch.setattr(updating, "track_store", lambda paths: [])
    expected, messages = results(filled), {}
    for name in one_file_of_each_kind(filled):
        # The ledger treats both kinds of damage alike in the hidden state of the results.
        if how == "deleted" and name.endswith((".parquet", ".npy")) and "results/.state/" in name:
            continue
        root = shutil.copytree(filled, tmp_path / "copy", symlinks=True)
        damage(root / name, how)
        try:
            assert update(root) == [], name
        except InputError as error:
            messages[name] = str(error)
        else:
            assert results(root) == expected, name
        shutil.rmtree(root)
    assert set(messages) == {"params.yaml", *(["dvc.yaml"] if how == "deleted" else [])}
    assert all("haulwatch init" in message for message in messages.values())


def test_damage_is_seen_even_if_nothing_is_new(copy):
    update(copy)
    file = next((copy / RELATIVE.batches).glob("*/fixes/*"))
    sound = file.read_bytes()
    file.write_bytes(sound[::-1])
    outcome = Workspace(copy).update()
    assert (outcome.status, outcome.restored) == ("nothing new", [Paths(copy).name(file)])
    assert file.read_bytes() == sound


def test_without_the_cache_a_batch_comes_from_the_inbox_or_else_is_named(copy):
    shutil.rmtree(copy / ".dvc" / "cache")
    (copy / RELATIVE.batches / "000002" / "fixes" / "00000.parquet").unlink()
    assert len(Workspace(copy).update().restored) == 1
    for name in ("batches/000001/fixes/00000.parquet", "journal/000002/trips.csv", "store.json"):
        shutil.rmtree(copy / ".dvc" / "cache", ignore_errors=True)
        (file := copy / RELATIVE.store / name).rename(copy / "backup")
        with pytest.raises(InputError, match=rf"{name}: is missing.*dvc fetch.*backup"):
            update(copy)
        (copy / "backup").rename(file)


@pytest.mark.parametrize("name", ["config", "tmp/rwlock", "../data/store.dvc", "cache"])
def test_the_store_is_versioned_although_a_file_of_dvc_is_cut_short(copy, name):
    place = copy / ".dvc" / name
    for file in [f for f in place.rglob("*") if f.is_file()] if place.is_dir() else [place]:
        damage(file, "truncated") if file.exists() else write(file, "{")
    assert Workspace(copy).update().warnings == []
    stored = atomic.written_in(copy / RELATIVE.store)
    shutil.rmtree(copy / RELATIVE.store)
    dvc(copy, "checkout", "data/store.dvc")
    assert {n: atomic.checksum(copy / RELATIVE.store / n) for n in stored} == stored


def test_retrain_mends_a_damaged_model(copy):
    shutil.rmtree(copy / ".dvc" / "cache")
    serving = json.loads((copy / RELATIVE.register).read_bytes())["served"][-1]
    damage(copy / RELATIVE.models / serving / "motion" / "state.json", "truncated")
    with pytest.raises(InputError, match=r"state.json: is damaged.*haulwatch retrain"):
        update(copy)
    write(copy / RELATIVE.labels, "trip_id,label\nW1,perhaps\n")
    retraining = Workspace(copy).retrain()
    assert (retraining.decision, "row 2" in retraining.warnings[0]) == ("promoted", True)
    assert serving not in set(trips(copy)["model"])
    assert Workspace(copy).update().status == "nothing new"


def test_the_cache_holds_each_file_once_and_only_one_listing(root):
    for day in range(4):
        update(root, **{f"day{day}": b(start=at(1440 * day))})
    cached = {f.parent.name + f.name for f in (root / ".dvc" / "cache").rglob("*") if f.is_file()}
    stored = atomic.written_in(root / RELATIVE.store)
    others = sorted(name.endswith(".dir") for name in cached - set(stored.values()))
    assert others == [False, True]  # These are the ledger and the listing.


def traces(root, text):
    """Return the files outside of the inbox that hold the text, once they are unpacked."""
    found = []
    for name in atomic.names(root):
        content = (root / name).read_bytes()
        if content.startswith(b"PAR1"):
            content = pd.read_parquet(root / name).to_csv().encode()
        if text.lower().encode() in content.lower() or text in name:
            found.append(name)
    return [name for name in found if not name.startswith(("data/inbox", "data/.last-update"))]


def test_an_erased_vehicle_leaves_no_trace_and_does_not_come_back(copy, command, tmp_path):
    dvc(copy, "remote", "add", "shelf", str(tmp_path / "shelf"))
    Workspace(copy).run_stage("cut")
    shutil.copytree(copy / RELATIVE.stages.trips, copy / RELATIVE.data / "validated")  # Format 1.
    before = trips(copy).query("vehicle_id == 'T1'")
    assert {name.split("/")[0] for name in traces(copy, PRIVATE)} == {".dvc", "data"}
    assert command("erase", "--vehicle", "T99", "--workspace", copy)[0] == 2

    code, said = command("erase", "--vehicle", PRIVATE, "--workspace", copy)
    assert (code, "Fixes: 540. Waybills: 1." in said) == (0, True), said
    assert all(place in said for place in ("remote shelf", "night.csv", "bills.csv", "labels.csv"))
    assert traces(copy, PRIVATE) == traces(copy, "TYPO-77") == []
    assert trips(copy)["vehicle_id"].tolist() == ["T1", "T3"]
    assert trips(copy)[["verdict", "decision"]].iloc[0].tolist() == ["suspicious", "confirmed"]
    assert before["model"].item() in set(journal.verdicts(Paths(copy))["model"])
    read = quality(copy)
    assert read["rows_read"] - sum(read["rows_set_aside"].values()) == read["rows_kept"] == 300
    assert len(pd.read_parquet(copy / RELATIVE.results / "fixes.parquet")) == 300

    write(copy / RELATIVE.params, "input: {timezone: UTC}")
    update(copy)
    assert traces(copy, PRIVATE) == []
