import numpy as np
import pandas as pd
import pytest
from samples import at, north, write

import haulwatch
from haulwatch import InputError
from haulwatch.pipeline import ingesting
from haulwatch.sources.waybills import read_waybills
from haulwatch.tracks.geodesy import METRES_PER_DEGREE
from haulwatch.trips.waybills import PLACES


def lat_at(km):
    return 30 + km * 1000 / METRES_PER_DEGREE


def day(**columns):
    """An hour at km 0, 30 km north, an hour there, 30 km more, and two hours at km 60."""
    fixes = north((60, 0), (30, 1), (60, 0), (30, 1), (120, 0), **columns)
    return fixes.assign(lon=114 + np.random.default_rng(0).normal(0, 2e-4, len(fixes)))


def bill(waybill_id="W1", kms=(0, 60), minutes=(55, 185), **changes):
    sites = {
        "origin_lat": lat_at(kms[0]),
        "origin_lon": 114,
        "dest_lat": lat_at(kms[1]),
        "dest_lon": 114,
    }
    times = {"depart_time": at(minutes[0]), "arrive_time": at(minutes[1]), "created_time": at(-60)}
    billed = {"distance_km": abs(kms[1] - kms[0]), "weight_t": 20, "amount": 900}
    return {"waybill_id": waybill_id, "vehicle_id": "T1"} | sites | times | billed | changes


NO_SITES = dict.fromkeys(["origin_lat", "origin_lon", "dest_lat", "dest_lon"])


@pytest.fixture(scope="module")
def priced():
    """A model that knows the price: 0.75 for each tonne and km."""
    history = [bill(f"H{k}", distance_km=20 + 7 * k, weight_t=10 + k % 9) for k in range(30)]
    bills = pd.DataFrame(history).assign(
        vehicle_id="T9", amount=lambda b: 0.75 * b["distance_km"] * b["weight_t"]
    )
    bills.loc[:2, "amount"] *= 5
    return haulwatch.train(north((60, 0)), waybills=bills)


def judge(model, *bills, fixes=None):
    result = model.score(day() if fixes is None else fixes, waybills=pd.DataFrame(bills))
    return result.trips.set_index("trip_id"), sorted(
        zip(result.findings["trip_id"], result.findings["kind"], strict=True)
    )


def test_a_waybill_is_one_trip_from_dwell_to_dwell(priced):
    trips, findings = judge(priced, bill())
    assert findings == []
    assert trips[["verdict", "start", "end", "amount_at_risk"]].to_dict("index") == {
        "W1": {"verdict": "clear", "start": at(60), "end": at(180), "amount_at_risk": 0}
    }
    assert trips["distance_km"].iloc[0] == pytest.approx(60, abs=0.2)


@pytest.mark.parametrize(
    ("false", "kind"),
    [
        (bill(kms=(-20, 60), distance_km=60), "origin_not_visited"),
        (bill(kms=(0, 80), distance_km=60), "destination_not_visited"),
        (bill(kms=(0, 45), distance_km=60), "destination_not_visited"),
        (bill(kms=(60, 0)), "wrong_direction"),
        (bill(minutes=(200, 290), **NO_SITES) | {"distance_km": None, "amount": None}, "no_haul"),
        (bill(created_time=at(600)), "created_after_haul"),
        (bill(distance_km=90), "distance_overbilled"),
        (bill(distance_km=90, **NO_SITES), "distance_overbilled"),
        (bill(amount=2000), "amount_out_of_line"),
    ],
)
def test_each_waybill_fraud(priced, false, kind):
    trips, findings = judge(priced, false)
    assert findings == [("W1", kind)]
    assert trips.loc["W1", "verdict"] == "suspicious"
    assert trips["amount_at_risk"].sum() == (false["amount"] or 0)


def test_two_hauls_that_cannot_both_be_true(priced):
    _, findings = judge(priced, bill(), bill("W2", kms=(900, 960)))
    assert ("W2", "double_haul") in findings
    assert {trip_id for trip_id, _ in findings} == {"W2"}


@pytest.mark.parametrize(
    "bills",
    [
        pytest.param(
            [
                bill(),
                bill("W2", (0, 30), (55, 95), amount=450),
                bill("W3", (30, 60), (145, 185), amount=450),
            ],
            id="part loads",
        ),
        pytest.param([bill(minutes=(55, 1500))], id="a late sign-off"),
        pytest.param([bill(minutes=(75, 160))], id="signed on the road"),
        pytest.param([bill(minutes=(-200, 185))], id="an early sign-off"),
        pytest.param([bill(vehicle_id="t-1")], id="the plate spelled otherwise"),
        pytest.param([bill(origin_lon=114.01)], id="a rough address"),
        pytest.param([bill(minutes=(65, 170), **NO_SITES)], id="no coordinates"),
    ],
)
def test_innocent_waybills(priced, bills):
    trips, findings = judge(priced, *bills)
    assert findings == []
    assert trips["verdict"].to_dict() == {b["waybill_id"]: "clear" for b in bills}


def test_a_total_row_is_no_waybill():
    result = haulwatch.check(
        day(), waybills=pd.DataFrame([bill(), {"waybill_id": "Total", "amount": 900}])
    )
    assert result.trips["trip_id"].tolist() == ["W1"]
    assert "Row 2 has no times and is no waybill" in result.quality.waybill_sources[0].notes[-1]


def test_what_cannot_be_checked_is_said(priced):
    trips, _ = judge(priced, bill(created_time=None, **NO_SITES))
    assert "waybill: could not check its origin, destination, date." in trips.loc["W1", "note"]


@pytest.mark.parametrize(
    ("named", "verdict"),
    [
        (bill(origin="Gate 7", destination="Gate 9", **NO_SITES), "unverifiable"),
        (bill(receiptCountrySubdivisionCode=350102, dest_lat=None), "unverifiable"),
        (bill(origin="Graz", destination="Linz"), "clear"),
        (bill(placeOfLoading="Gate 7", distance_km=90, **NO_SITES), "suspicious"),
    ],
)
def test_a_place_that_cannot_be_found_is_not_taken_as_visited(priced, named, verdict):
    trips, _ = judge(priced, named)
    assert trips.loc["W1", "verdict"] == verdict
    assert ("names a place" in trips.loc["W1", "note"]) == (verdict != "clear")


def test_stored_waybills_may_lack_the_columns_of_places(priced, monkeypatch):
    def as_stored_earlier(*arguments):
        bills, sources = read_waybills(*arguments)
        return bills.drop(columns=PLACES), sources

    monkeypatch.setattr(ingesting, "read_waybills", as_stored_earlier)
    assert judge(priced, bill())[0].loc["W1", "verdict"] == "clear"


def test_a_track_that_ends_on_the_road_accuses_nobody(priced):
    trips, findings = judge(priced, bill(), fixes=day()[:165])
    assert findings == []
    assert "could not check its destination" in trips.loc["W1", "note"]
    assert trips.loc["W1", "verdict"] == "unverifiable"


@pytest.mark.parametrize(
    "lost",
    [
        bill(vehicle_id="T2"),
        bill(minutes=(9000, 9100)),
        bill(depart_time=None),
        bill(minutes=(185, 55)),
    ],
)
def test_a_waybill_with_no_track_is_unverifiable(priced, lost):
    trips, findings = judge(priced, lost)
    assert findings == []
    assert trips.loc["W1", ["verdict", "fixes"]].tolist() == ["unverifiable", 0]
    assert len(trips) == 2


def test_a_given_trip_id_names_its_waybill(priced):
    trips, findings = judge(priced, bill(), fixes=day(trip_id="W1"))
    assert (trips["fixes"].to_dict(), findings) == ({"W1": 301}, [])


def test_files_hold_each_fix_once_and_every_waybill(command, tmp_path):
    write(tmp_path / "in" / "gps.csv", day().to_csv(index=False))
    bills = [
        bill(),
        bill("W2", (0, 30), (55, 95)),
        bill("W3", depart_time=None),
        bill("W4", created_time=at(900), vehicle_id="T2"),
    ]
    write(tmp_path / "in" / "bills.csv", pd.DataFrame(bills).to_csv(index=False))
    code, said = command("run", "in", "--waybills", "in/bills.csv", "--out", "out")
    assert code == 0
    assert "Amount at risk: 900.00" in said
    assert sorted(pd.read_parquet("out/fixes.parquet")["row"]) == list(range(2, 303))
    assert sorted(pd.read_csv("out/trips.csv")["trip_id"]) == ["W1", "W2", "W3", "W4"]


@pytest.mark.parametrize(
    ("bills", "cause"),
    [
        ([bill(None)], "row 1: has no waybill_id"),
        ([bill(), bill(amount=1)], "row 2: repeats a waybill_id"),
        ([bill(dest_lat=114)], "swapped"),
    ],
)
def test_bad_waybills(bills, cause):
    with pytest.raises(InputError, match=cause):
        haulwatch.check(day(), waybills=pd.DataFrame(bills))
