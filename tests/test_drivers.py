"""One driver in two trucks at once."""

import pandas as pd
import pytest
from inboxes import drop
from samples import at, north
from workspaces import assert_as_if_at_once, findings, update

import haulwatch
from haulwatch.workspace.paths import RELATIVE

KIND = "driver_in_two_trucks"
LICENCE = "99010119900307123X"


def truck(vehicle, lon, *legs):
    return north(*(legs or [(120, 1)]), vehicle=vehicle, lon=lon)


def waybill(vehicle, **named):
    times = {"depart_time": at(0), "arrive_time": at(120)}
    return {"waybill_id": f"W-{vehicle}", "vehicle_id": vehicle, "driver": "D-1"} | times | named


@pytest.fixture(scope="module")
def clashes():
    model = haulwatch.train(north((60, 0)))

    def found(fixes, *waybills):
        results = model.score(pd.concat(fixes), waybills=pd.DataFrame(waybills))
        return results.findings.query("kind == @KIND").set_index("trip_id").sort_index()

    return found


def test_both_hauls_are_flagged_for_the_time_in_which_both_trucks_drove(clashes):
    fixes = [truck("T1", 114), truck("T2", 115, (20, 0), (100, 1)), truck("T3", 116)]
    found = clashes(fixes, waybill("T1"), waybill("T2"), waybill("T3", driver="D-2"))
    assert found["detector"].to_dict() == {"W-T1": "waybill", "W-T2": "waybill"}
    assert found["reason"]["W-T1"] == (
        "Driver D-1 is also named on trip W-T2 of T2. Both trucks were driving for 100 min "
        "(08:20 to 09:55), up to 98 km apart."
    )


@pytest.mark.parametrize(
    "fixes",
    [
        [truck("T1", 114, (55, 1), (65, 0)), truck("T2", 115, (65, 0), (55, 1))],
        [truck("T1", 114, (65, 1), (55, 0)), truck("T2", 115, (55, 0), (65, 1))],
        [truck("T1", 114), truck("T2", 114.001)],
        [truck("T1", 114), truck("T2", 115).drop(range(5, 115))],
        [truck("T1", 114)],
    ],
    ids=["in turns", "a short overlap", "one cab", "one is not observed", "one has no track"],
)
def test_overlapping_waybills_alone_prove_nothing(clashes, fixes):
    assert clashes(fixes, waybill("T1"), waybill("T2")).empty


@pytest.mark.parametrize(
    ("one", "other", "count"),
    [
        ({"carrier": "A"}, {"carrier": "B"}, 0),
        ({"carrier": "A"}, {"carrier": "A"}, 2),
        ({"driver": "unknown"}, {"driver": "unknown"}, 0),
        ({"drivingLicense": LICENCE}, {"drivingLicense": "98" + LICENCE[2:]}, 0),
        (
            {"carrier": "A", "drivingLicense": LICENCE},
            {"carrier": "B", "drivingLicense": LICENCE, "driver": "D-9"},
            2,
        ),
        ({}, {"vehicle_id": "T1"}, 0),
    ],
    ids=["two carriers", "one carrier", "nobody", "namesakes", "one licence", "part loads"],
)
def test_who_counts_as_the_same_driver(clashes, one, other, count):
    fixes = [truck("T1", 114), truck("T2", 115)]
    assert len(clashes(fixes, waybill("T1", **one), waybill("T2", **other))) == count


def test_the_check_leaves_a_record(tmp_path):
    fixes = pd.concat([truck("T1", 114), truck("T2", 115), truck("T3", 116), truck("T4", 117)])
    named = [waybill("T1"), waybill("T2"), waybill("T3", driver="D-2"), waybill("T4", driver=None)]
    haulwatch.train(north((60, 0))).score(fixes, waybills=pd.DataFrame(named), out=tmp_path)
    checks = pd.read_parquet(tmp_path / "checks.parquet")
    outcomes = checks.query("check == 'driver'").set_index("trip_id")["outcome"]
    assert outcomes.to_dict() == {"W-T1": "failed", "W-T2": "failed", "W-T3": "passed"}


@pytest.mark.usefixtures("without_versioning")
@pytest.mark.parametrize("last", ["waybill of T1", "track of T2"])
def test_a_workspace_flags_both_whichever_comes_last_and_follows_a_correction(root, last):
    files = {
        "track of T1": (truck("T1", 114), RELATIVE.gps),
        "track of T2": (truck("T2", 115, (20, 0), (100, 1)), RELATIVE.gps),
        "waybill of T1": (pd.DataFrame([waybill("T1", driver=LICENCE)]), RELATIVE.waybills),
        "waybill of T2": (pd.DataFrame([waybill("T2", driver=LICENCE)]), RELATIVE.waybills),
    }
    for names in (files.keys() - {last}, [last]):
        for name in names:
            drop(root, f"{name}.csv", *files[name])
        announced = " ".join(update(root))
    assert sorted(findings(root).query("kind == @KIND")["trip_id"]) == ["W-T1", "W-T2"]
    assert ("****123X" in announced, LICENCE in announced) == (True, False)
    assert_as_if_at_once(root)

    drop(root, "corrected.csv", pd.DataFrame([waybill("T2", driver="D-2")]), RELATIVE.waybills)
    update(root)
    assert KIND not in findings(root)["kind"].tolist()
    assert set(pd.read_csv(root / RELATIVE.results / "rankings.csv")["name"]) > {"D-2"}
