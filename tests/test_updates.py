"""Nightly exports that come late, overlapping and broken."""

import errno
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import inboxes
import numpy as np
import pandas as pd
import pytest
import samples
from inboxes import drop
from samples import at, b, drive, north, write
from workspaces import assert_as_if_at_once, dark, findings, quality, trips, update

from haulwatch import InputError
from haulwatch.quality.watching import Watch, WatchParams
from haulwatch.report import workbook
from haulwatch.report.language import in_english
from haulwatch.scoring.comparison import ModelComparison, PromotionParams
from haulwatch.simulation.fleet import simulate
from haulwatch.simulation.settings import SimulationParams
from haulwatch.workspace.paths import RELATIVE
from haulwatch.workspace.store import journal
from haulwatch.workspace.workspace import Workspace

pytestmark = pytest.mark.usefixtures("without_versioning")


def test_shuffled_overlapping_days_and_late_waybills_end_as_if_all_came_at_once(model, tmp_path):
    fleet = {"vehicles": 3, "trips_per_vehicle": 30, "anomalous_share": 0.25}
    trucks = list(simulate(SimulationParams(**samples.SMALL_FLEET | fleet)))
    fixes, bills = (pd.concat(getattr(t, part) for t in trucks) for part in ("fixes", "waybills"))
    root = inboxes.new_workspace(tmp_path, model=model)
    exports = [(RELATIVE.gps, rows) for rows in inboxes.daily(fixes, overlap_h=4)]
    exports += [(RELATIVE.waybills, bills[::2]), (RELATIVE.waybills, bills[1::2])]
    announced = []
    for number, (folder, rows) in enumerate(inboxes.shuffled(exports)):
        drop(root, f"{number}.csv", rows, folder)
        announced += [line.split()[1] for line in update(root)]
    assert_as_if_at_once(root)
    assert sorted(announced) == sorted(set(announced)) == sorted(inboxes.announced(root))
    assert set(findings(root)["finding_id"]) <= set(announced)
    assert len(findings(root)) > 10


def test_a_trip_of_many_days_and_a_given_id_that_returns(root):
    week = north((24 * 6, 0.02), step_s=3600, trip_id="long").assign(
        lon=lambda f: 114 + f.index / 9
    )
    days = inboxes.daily(week)
    update(root, early=pd.concat(days[:3]), first=b(vehicle="T2", trip_id="route 7"))
    update(root, late=pd.concat(days[4:]))
    update(root, middle=days[3], second=b(vehicle="T2", trip_id="route 7", start=at(20_000)))
    assert trips(root)["trip_id"].str[:10].tolist() == ["long", "route 7@T2", "route 7@T2"]
    assert_as_if_at_once(root)


def test_a_finding_keeps_its_id_when_late_fixes_rename_its_trip(root):
    (announced,) = update(root, late=dark()[30:])
    assert update(root, early=dark()[:40]) == []
    (finding,) = findings(root).itertuples()
    assert (finding.trip_id, finding.finding_id) == (samples.B_ID, announced.split()[1])

    shutil.rmtree(root / RELATIVE.results)
    assert update(root) == []
    assert findings(root)["finding_id"].tolist() == [finding.finding_id]
    update(root, missing=drive()[80:160])
    assert findings(root).empty


def test_files_are_known_by_content(root):
    update(root, export=b())
    assert Workspace(root).update().status == "nothing new"
    update(root, renamed=b())
    update(root, export=b(vehicle="T2", start=at(1440)))
    assert (quality(root)["rows_read"], len(list((root / RELATIVE.batches).iterdir()))) == (8, 2)
    assert trips(root)["vehicle_id"].tolist() == ["T1", "T2"]


def test_rows_that_change_no_trip_score_none(root, model):
    inboxes.serve_model(root, model)
    update(root, export=drive())
    update(root, again=drive()[:50], parked=north((60, 0), vehicle="T2"))
    assert pd.read_csv(root / RELATIVE.results / "trips.csv")["batch"].tolist() == [1]
    assert quality(root)["rows_set_aside"] == {"duplicate": 50}


def test_a_fleet_that_has_not_moved_yet(root):
    update(root, parked=north((60, 0)))
    assert (len(trips(root)), quality(root)["rows_kept"]) == (0, 61)
    update(root, export=drive(start=at(61)))
    assert_as_if_at_once(root)


@pytest.mark.parametrize("minutes", [60, 900])
def test_a_half_copied_file_is_not_half_read_for_good(root, minutes):
    text = north((minutes, 1)).assign(lon=114.25).to_csv(index=False)
    file = write(root / RELATIVE.gps / "export.csv", text[: text.index(".25", len(text) * 9 // 10)])
    update(root)
    write(file, text)
    update(root)
    assert quality(root)["rows_read"] == minutes + 1
    assert_as_if_at_once(root)


def test_a_long_file_that_grows_is_stored_once(root):
    fixes = north((1500, 0.5))
    update(root, log=fixes[:1200])
    update(root, log=fixes)
    stored = [
        len(pd.read_parquet(batch / "fixes"))
        for batch in sorted((root / RELATIVE.batches).iterdir())
    ]
    assert stored == [1200, 302]
    assert_as_if_at_once(root)


def test_a_broken_file_is_recorded_and_the_others_go_on(root):
    write(root / RELATIVE.gps / "empty.csv", "")
    write(root / RELATIVE.gps / "coming.csv.part", "time,lat,lon\n")
    assert Workspace(root).update().status == "no fixes"
    with pytest.raises(InputError, match=r"no usable fixes.*is empty"):
        Workspace(root).run_stage("cut")
    swapped = b(vehicle="T3").rename(columns={"lat": "lon", "lon": "lat"})
    update(root, good=b(), swapped=swapped)
    assert [cause.split(": ")[0] for cause in quality(root)["refused_files"]] == [
        "data/inbox/gps/empty.csv",
        "data/inbox/gps/swapped.csv",
    ]
    assert (quality(root)["rows_read"], len(trips(root))) == (4, 1)
    update(root, swapped=b(vehicle="T3"))
    assert (len(quality(root)["refused_files"]), len(trips(root))) == (1, 2)


def test_a_corrected_zone_reads_the_files_again(root):
    update(root, export=b().assign(time=lambda f: f["time"].dt.tz_localize(None)))
    write(root / RELATIVE.params, "input: {timezone: Asia/Shanghai}")
    update(root)
    assert trips(root)["trip_id"].tolist() == ["T1-20260302T000000Z"]
    assert (
        quality(root)["rows_read"]
        == len(pd.read_parquet(root / RELATIVE.results / "fixes.parquet"))
        == 4
    )


@pytest.mark.parametrize("order", [["original", "copy"], ["copy", "original"]])
def test_a_copy_is_found_whichever_comes_first(root, order):
    exports = {"original": drive(), "copy": drive(vehicle="T2", start=at(20_000))}
    assert update(root, first=exports[order[0]]) == []
    (announced,) = update(root, second=exports[order[1]])
    assert f"Repeats trip {samples.B_ID}" in announced
    assert findings(root)["vehicle_id"].tolist() == ["T2"]


def test_a_silence_is_excused_once_other_trucks_turn_out_to_share_it(root):
    assert len(update(root, one=dark())) == 1
    update(root, two=dark(seed=1, vehicle="T2").assign(lon=lambda f: f["lon"] + 1))
    assert findings(root).empty


def test_a_decided_trip_leaves_the_queue_and_bad_labels_lose_nothing(root):
    update(root, export=pd.concat([dark(), dark(seed=1, vehicle="T2", start=at(600))]))
    write(root / RELATIVE.labels, f"trip_id,label\n{samples.B_ID},0\n")
    update(root)
    write(root / RELATIVE.labels, f"trip_id,label\n{samples.B_ID},perhaps\n")
    update(root)
    assert trips(root)["decision"].fillna("").tolist() == ["cleared", ""]
    assert pd.read_excel(root / RELATIVE.results / "review.xlsx", engine="calamine")[
        "Vehicle"
    ].tolist() == ["T2"]
    assert "labels.csv: row 2" in quality(root)["refused_files"][0]


@pytest.mark.parametrize("step", ["results", "moving", "journal"])
def test_after_a_full_disk_the_next_update_completes(root, monkeypatch, step):
    update(root, first=b(vehicle="T0"))
    replace = Path.replace

    def full(*arguments):
        if step == "moving" and Path(arguments[1]).name != "findings.csv":
            return replace(*arguments)
        raise OSError(errno.ENOSPC, "No space left on device")

    places = {
        "results": (workbook, "write"),
        "moving": (Path, "replace"),
        "journal": (journal, "record"),
    }
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(*places[step], full)
        update(root, second=dark())
    assert trips(root)["vehicle_id"][0] == "T0"
    assert len(update(root)) == len(inboxes.announced(root)) == 1
    assert_as_if_at_once(root)


def test_a_newer_store_is_refused(root):
    write(root / RELATIVE.register, '{"format_version": 99}')
    with pytest.raises(InputError, match=r"store has format 99.*Upgrade"):
        update(root, export=b())


def test_drift_and_silence_are_reported():
    now = datetime(2026, 4, 1, tzinfo=UTC)
    end = pd.Series(pd.date_range(end=now, periods=400, freq="h"))
    table = pd.DataFrame(
        {"end": end, "fixes": 101, "driving_s": 3000.0, "distance_km": 50.0}
    ).assign(standing_s=0, unobserved_km=0, device_faults=0, lane=1, verdict="clear")
    table.loc[370:, "verdict"] = "suspicious"
    table.loc[328:, "fixes"] = 51
    days = pd.DataFrame({"vehicle_id": [*"ABC"], "day": ["2026-03-31", "2026-03-25", "2025-01-01"]})
    watch = Watch.of(table, days.assign(rows_kept=9), now - timedelta(days=2), now, WatchParams())
    assert list(map(in_english, watch.warnings)) == [
        "The feed is silent: no fixes have arrived since 2026-03-30 00:00 (UTC).",
        "Vehicles that have gone silent: 1 (B).",
        "The share of suspicious trips (%) has drifted from 0 to 41.67.",
        "The time between fixes (s) has drifted from 30 to 60.",
    ]


@pytest.mark.parametrize(
    ("label", "planted", "serving", "new", "is_no_worse"),
    [
        (None, True, [1, 1, 1, 0], [1, 1, 0, 1], True),
        (None, True, [1, 1, 1, 1], [1, 1, 1, 0], True),
        (None, True, [1, 1, 1, 1], [1, 0, 0, 0], False),
        (None, False, [0, 0, 0, 0], [0, 0, 1, 1], False),
        (1, False, [1, 1, 1, 1], [1, 1, 1, 0], False),
    ],
)
def test_a_new_model_may_trail_by_chance_but_not_on_labels(
    label, planted, serving, new, is_no_worse
):
    flags = pd.DataFrame({"serving": serving, "new": new}, dtype=bool)
    contest = ModelComparison.of(flags.assign(label=label, planted=planted), PromotionParams())
    assert contest.is_no_worse == is_no_worse


@pytest.mark.parametrize(("alarms", "is_no_worse"), [(8, False), (40, True)])
def test_fewer_alarms_make_up_for_misses_only_if_they_were_too_many_to_be_real(alarms, is_no_worse):
    unlabelled = pd.DataFrame({"serving": np.arange(100) < alarms, "new": False, "planted": False})
    forged = pd.DataFrame({"serving": True, "new": np.arange(50) < 30, "planted": True})
    trips = pd.concat([unlabelled, forged], ignore_index=True).assign(label=None)
    assert ModelComparison.of(trips, PromotionParams()).is_no_worse == is_no_worse
