"""A habit of a vehicle is one case, and the queue begins with what most deserves a call."""

import numpy as np
import pandas as pd
import pytest
from samples import at, drive, north

import haulwatch
from haulwatch.detectors.registry import DETECTORS
from haulwatch.schema.findings import FINDINGS
from haulwatch.scoring.cases import as_cases
from haulwatch.scoring.thresholds import VerdictParams

PHYSICS = {name: {"enabled": name in ("motion", "copies")} for name in DETECTORS}


@pytest.fixture(scope="module")
def naive():
    return haulwatch.train(north((60, 0)), params=PHYSICS)


def days(count, vehicle="T1", seed=0):
    return [
        drive(seed + day, vehicle, at(1440 * day)).assign(trip_id=f"{vehicle}-{day:02}")
        for day in range(count)
    ]


def padded(fixes, share=0.4):
    km = fixes["odometer_km"]
    return fixes.assign(odometer_km=km + share * (km - km.iloc[0]))


def test_an_odometer_that_is_padded_on_most_trips_is_one_case():
    fixes = pd.concat(padded(f) if day % 4 != 1 else f for day, f in enumerate(days(16)))
    result = haulwatch.train(fixes, params=PHYSICS).score(fixes)
    trips = result.trips.set_index("trip_id")
    assert trips["verdict"].value_counts().to_dict() == {
        "unverifiable": 11, "clear": 4, "suspicious": 1,
    }  # fmt: skip
    assert trips["case"].value_counts().to_dict() == {"T1-00": 11}
    assert result.queue["trip_id"].tolist() == ["T1-00"]
    reasons = result.findings.set_index("kind")["reason"]
    assert sorted(reasons.index) == ["habit", "odometer_mismatch"]
    assert "the odometer outran the track on 12 of its 16 trips" in reasons["habit"]


def test_a_few_frauds_among_many_trips_stay_cases_of_their_own(naive):
    fixes = pd.concat(padded(f) if day % 5 == 0 else f for day, f in enumerate(days(16)))
    assert naive.score(fixes).findings["kind"].tolist() == ["odometer_mismatch"] * 4


def test_two_plates_that_always_ride_together_are_one_case(naive):
    rng, first = np.random.default_rng(0), pd.concat(days(5), ignore_index=True)
    second = first.assign(
        vehicle_id="T2",
        trip_id="2" + first["trip_id"],
        lat=first["lat"] + rng.normal(0, 5e-5, len(first)),
    )
    result = naive.score(pd.concat([first, second]))
    assert result.count("suspicious") == len(result.queue) == 1
    reasons = result.findings.set_index("kind")["reason"]
    assert sorted(reasons.index) == ["plates_together", "twin_trackers"]
    assert reasons["plates_together"].startswith("T1 and T2 keep riding together")


@pytest.mark.parametrize("is_known", [False, True])
def test_a_tracker_that_always_fails_is_one_case_for_the_workshop(naive, is_known):
    fixes = pd.concat(days(6)).assign(heading_deg=180.0)
    result = (haulwatch.train(fixes, params=PHYSICS) if is_known else naive).score(fixes)
    (finding,) = result.findings.itertuples()
    assert (finding.kind, result.count("suspicious")) == ("faulty_tracker", 0)
    assert "on 6 of its 6 trips" in finding.reason
    assert result.queue["trip_id"].tolist() == [finding.trip_id]


def test_of_two_sure_findings_the_longer_one_comes_first(naive):
    short, long = (drive(k, f"T{k}", at(1440 * k)) for k in range(2))
    short.loc[60:85, "heading_deg"] += 120
    long.loc[20:160, "heading_deg"] += 70
    fixes = pd.concat([short, long])
    trips = naive.score(fixes.assign(heading_deg=fixes["heading_deg"] % 360)).trips
    assert trips["vehicle_id"].tolist() == ["T1", "T0"]
    assert trips["score"].is_monotonic_increasing


def test_money_raises_a_priority_even_where_most_waybills_state_an_amount_of_zero():
    trips = pd.DataFrame({"trip_id": list("abcde"), "waybill_amount": [0, 0, 0, 100, 300.0]})
    trips = trips.assign(verdict="suspicious", score=0.6, flagged_km=0.0)
    priority = as_cases(trips, FINDINGS.empty(), VerdictParams())[0]["priority"]
    # The usual amount is 200, so the shares are a third and three fifths.
    assert priority.tolist() == pytest.approx([0.6, 0.6, 0.6, 0.8, 0.96])
