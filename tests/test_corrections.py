"""Wrong files and their corrections, withdrawn files, and models that knew too little."""

import shutil

import inboxes
import pandas as pd
import pytest
import samples
from inboxes import drop
from samples import at, b, drive, north, write
from workspaces import assert_as_if_at_once, dark, findings, quality, trips, update

from haulwatch import InputError
from haulwatch.report.tables import read_csv
from haulwatch.workspace.graph import STAGES
from haulwatch.workspace.paths import RELATIVE, Paths
from haulwatch.workspace.store import journal
from haulwatch.workspace.workspace import Workspace

pytestmark = pytest.mark.usefixtures("without_versioning")
NO_NETWORKS = {name: {"enabled": False} for name in samples.QUICK}


def fixes(root):
    return pd.read_parquet(root / RELATIVE.results / "fixes.parquet").sort_values("time")


@pytest.mark.parametrize(
    "wrong",
    [
        lambda right: right.assign(lon=right["lon"] - 1),
        lambda right: right.assign(speed_kmh=right["speed_kmh"] + 0.5),
        lambda right: right.assign(vehicle_id="T7"),
        lambda right: right[:-1].assign(lon=113.0, time=right["time"] + pd.Timedelta(seconds=7)),
    ],
    ids=["positions", "speeds", "plate", "another truck's track"],
)
def test_a_file_that_is_exported_again_replaces_the_rows_that_it_contradicts(root, wrong):
    update(root, night=wrong(drive()))
    update(root, night=drive())
    assert_as_if_at_once(root)
    assert "has replaced" in quality(root)["sources"][0]["notes"][-1]
    assert findings(root).empty


def test_a_nightly_export_keeps_the_nights_before_and_corrects_only_its_overlap(root):
    monday, tuesday = drive(), drive(seed=1, start=at(1440))
    other = drive(seed=2, vehicle="T2").assign(lon=lambda f: f["lon"] + 1)
    update(root, export=pd.concat([monday.assign(lon=monday["lon"] + (monday.index > 169)), other]))
    update(root, export=pd.concat([monday[160:], tuesday]))
    assert trips(root).groupby("vehicle_id")["fixes"].sum().tolist() == [362, 180]
    assert (quality(root)["device_faults"], quality(root)["rows_set_aside"]) == (
        0,
        {"duplicate": 10},
    )


def test_rows_without_a_position_and_a_cut_off_row_correct_nothing(root):
    right = b(lon=114.25)
    update(root, night=right)
    write(root / RELATIVE.gps / "night.csv", right.to_csv(index=False).removesuffix("5\n"))
    update(root)
    assert "ends in the middle of a line" in quality(root)["refused_files"][0]
    update(root, night=right.assign(lat=[30, 0, 30.02, 30.03], lon=[114.25, 0, 114.25, 114.25]))
    assert fixes(root)["lon"].tolist() == [114.25] * 4


def test_the_right_file_can_be_put_back_after_a_wrong_one(root):
    for rows in (b(), b(lon=113.0), b()):
        update(root, night=rows)
    assert fixes(root)["lon"].tolist() == [114.0] * 4


def test_a_corrected_plate_is_no_copy_of_the_track_that_the_model_learned(tmp_path):
    root = inboxes.new_workspace(tmp_path, NO_NETWORKS)
    other = drive(seed=1, vehicle="T2").assign(lon=lambda f: f["lon"] + 1)
    update(root, other=other, night=drive(vehicle="T7"))
    assert update(root, night=drive()) == []
    assert trips(root)[["vehicle_id", "verdict", "model"]].nunique().tolist() == [2, 1, 1]
    assert len(list((root / RELATIVE.models).iterdir())) == 1


def test_an_accusation_goes_when_its_original_is_withdrawn(root):
    assert len(update(root, original=drive(), copy=drive(vehicle="T2", start=at(20_000)))) == 1
    withdrawal = Workspace(root).withdraw(root / RELATIVE.gps / "original.csv")
    assert (withdrawal.rows, trips(root)["verdict"].tolist()) == (180, ["clear"])


def test_a_withdrawn_file_stays_out_until_that_is_undone(root, command):
    update(root, right=b(), wrong=dark(vehicle="T2"))
    code, said = command("withdraw", "wrong.csv", "--workspace", root)
    assert (code, "no longer count: 120" in said) == (0, True)
    write(root / RELATIVE.params, "input: {timezone: Asia/Shanghai}")
    update(root, again=dark(vehicle="T2"))
    assert (trips(root)["vehicle_id"].tolist(), quality(root)["rows_read"]) == (["T1"], 4)
    assert Workspace(root).reproduce("T2-20260302T080000Z", root / "again").is_as_recorded

    assert "nothing to withdraw" in command("withdraw", "wrong.csv", "--workspace", root)[1]
    assert "Did you mean" in command("withdraw", "rihgt.csv", "--workspace", root)[1]
    assert command("withdraw", "wrong.csv", "--undo", "--workspace", root)[0] == 0
    assert trips(root)["vehicle_id"].tolist() == ["T1", "T2"]


def test_withdrawing_the_last_version_brings_back_what_it_replaced(root):
    for lon in (114.0, 113.0):
        update(root, night=b(lon=lon))
    file = root / RELATIVE.gps / "night.csv"
    file.unlink()
    assert Workspace(root).withdraw(file).versions_left == 1
    assert fixes(root)["lon"].tolist() == [114.0] * 4
    assert Workspace(root).withdraw(file, every_version=True).update.status == "no fixes"
    assert not (root / RELATIVE.results / "trips.csv").exists()


def test_waybills_can_be_withdrawn(root):
    bill = {"waybill_id": ["W1"], "vehicle_id": "T1", "depart_time": at(0), "arrive_time": at(60)}
    file = drop(root, "bills.csv", pd.DataFrame(bill), RELATIVE.waybills)
    update(root, export=drive())
    assert trips(root)["trip_id"].tolist() == ["W1"]
    Workspace(root).withdraw(file)
    assert trips(root)["trip_id"].tolist() == [samples.B_ID]


@pytest.mark.parametrize("together", [True, False])
def test_the_same_bytes_under_two_names_are_two_vehicles_if_the_name_is_the_vehicle(root, together):
    rows = drive().drop(columns="vehicle_id")
    drop(root, "T1.csv", rows)
    if not together:
        update(root)
    update(root, T2=rows)
    assert findings(root)["kind"].tolist() == ["reused_track"] * 2
    assert_as_if_at_once(root)


def test_renaming_such_a_file_renames_its_vehicle_and_moving_it_changes_nothing(root):
    update(root, T7=drive().drop(columns="vehicle_id"))
    gps = root / RELATIVE.gps
    (gps / "T7.csv").rename(gps / "T1.csv")
    update(root)
    (gps / "done").mkdir()
    shutil.copy(gps / "T1.csv", gps / "done")
    update(root)
    assert (trips(root)["vehicle_id"].tolist(), quality(root)["rows_read"]) == (["T1"], 180)


def test_a_model_from_a_trial_file_is_replaced_and_its_verdicts_stay_on_record(fleet, tmp_path):
    root = inboxes.new_workspace(tmp_path, NO_NETWORKS)
    update(root, trial=fleet[0][:400])
    trial = trips(root)
    drop(root, "fleet.csv", fleet[0])
    outcome = Workspace(root).update()
    assert (outcome.replaced, outcome.trained.trips) == (trial["model"][0], len(trips(root)))
    assert set(trips(root)["model"]) == {outcome.trained.model_id}
    assert_as_if_at_once(root)

    first = trial["trip_id"][0]
    recorded = journal.verdicts(Paths(root)).query("trip_id == @first")
    assert recorded["model"].tolist() == [outcome.replaced, outcome.trained.model_id]
    assert Workspace(root).reproduce(first, tmp_path / "again", batch=1).is_as_recorded
    update(root, more=north((600, 1), vehicle="T9"))
    assert trips(root)["model"].nunique() == 1


def test_the_checks_forget_a_batch_of_which_no_row_stands(root):
    update(root, good=b(speed_kmh=60))
    before = quality(root)["expectations"]
    update(root, bad=b(vehicle="T2", speed_kmh=[60, -1, 60, 60]))
    assert not all(check["success"] for check in quality(root)["expectations"])
    Workspace(root).withdraw(root / RELATIVE.gps / "bad.csv")
    assert quality(root)["expectations"] == before


def test_results_that_are_empty_after_a_withdrawal_do_not_count_as_damaged(root):
    update(root, only=b())
    assert Workspace(root).withdraw(root / RELATIVE.gps / "only.csv").update.status == "no fixes"
    assert Workspace(root).update().status == "nothing new"


def test_a_file_with_only_a_header_does_not_stop_an_update(root):
    update(root, empty=b()[:0], good=b())
    assert trips(root)["trip_id"].tolist() == [samples.B_ID]


def test_a_refused_run_neither_trains_nor_writes(command, tmp_path, monkeypatch):
    monkeypatch.setattr("haulwatch.pipeline.training.learn", None)
    write(tmp_path / "b.csv", samples.B_CSV)
    write(tmp_path / "out" / "trips.csv", "the user's own")
    code, said = command("run", "b.csv", "--out", "out")
    assert (code, "already exists" in said) == (2, True)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["trips.csv"]


def test_the_pipeline_uses_the_stored_labels_if_those_in_the_inbox_are_bad(root):
    write(root / RELATIVE.labels, f"trip_id,label\n{samples.B_ID},0\n")
    update(root, export=drive())
    write(root / RELATIVE.labels, f"trip_id,label\n{samples.B_ID},perhaps\n")
    for stage in STAGES:
        Workspace(root).run_stage(stage)
    assert read_csv(root / RELATIVE.scored / "trips.csv")["decision"].tolist() == ["cleared"]
    (root / RELATIVE.stored_labels).unlink()
    with pytest.raises(InputError, match=r"labels.csv: is missing"):
        Workspace(root).run_stage("cut")
