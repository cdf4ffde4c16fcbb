"""Legs are joined into hauls. Each journey is a list of places in km, with the stop after each."""

import inboxes
import numpy as np
import pandas as pd
import pytest
import samples
from samples import START, at
from workspaces import assert_as_if_at_once, trips, update

import haulwatch
from haulwatch.tracks.geodesy import from_local_m

NIGHT, LUNCH, DAYS = 11, 1, 50


def journey(*stops, vehicle="T1", start=START, sleeps=False):
    """Drive at 60 km/h from (0, 0) to each (east, north), and stand there for so many hours."""
    points, is_heard = [np.zeros(2)], [True]
    for east, north, hours in stops:
        minutes = round(np.hypot(*(points[-1] - (east, north))))
        points += [*np.linspace(points[-1], (east, north), minutes + 1)[1:]]
        points += [points[-1]] * round(60 * hours)
        is_heard += [True] * minutes + [
            not sleeps or k % 600 == 0 for k in range(round(60 * hours))
        ]
        is_heard[-1] = True
    lat, lon = from_local_m(1000 * np.array(points), 0, 30).T
    return samples.track(lat, lon, vehicle=vehicle, start=start)[is_heard]


def hauls_km(fixes, **settings):
    return samples.trips_of(fixes, **settings)["distance_km"].round().tolist()


@pytest.mark.parametrize("sleeps", [False, True])
@pytest.mark.parametrize(
    ("stops", "expected_km"),
    [
        ([(200, 0, LUNCH), (500, 0, NIGHT), (900, 0, NIGHT), (1000, 0, 2)], [1000]),
        ([(200, 0, NIGHT), (300, 0, 2), (200, 0, LUNCH), (0, 0, 2)], [300, 300]),
        ([(280, 0, NIGHT), (300, 0, 1), (290, 0, 3), (0, 0, 2)], [300, 300]),
        ([(200, 0, NIGHT), (200, 200, 2)], [400]),
        ([(200, 0, 0), (200, 8, LUNCH), (200, 0, 0), (400, 0, 2)], [416]),
        ([(200, 0, DAYS), (400, 0, 2)], [200, 200]),
        ([(8, 0, 1), (0, 0, 1), (8, 0, 1), (0, 0, 1)], [8] * 4),
        ([(20, 0, 1), (20, 20, 1), (0, 20, 1), (0, 0, NIGHT), (-60, 0, 2)], [80, 60]),
        ([(60, 0, 0), (0, 0, NIGHT), (-60, 0, 0), (0, 0, 2)], [120, 120]),
    ],
    ids=[
        *("rests", "there and back", "stops around the turn", "a bend", "a side trip"),
        *("days off", "a shuttle", "a delivery round", "round trips from a base"),
    ],
)
def test_a_haul_runs_from_one_end_to_the_next(stops, expected_km, sleeps):
    assert hauls_km(journey(*stops, sleeps=sleeps)) == pytest.approx(expected_km, abs=1)


def test_a_shuffle_in_a_yard_is_no_trip():
    assert hauls_km(samples.north((50, 1), (60, 0), (7, 0.1), (60, 0))) == [50]


def test_a_move_between_two_legs_belongs_to_the_haul():
    fixes = journey((100, 0, 3), (179, 0, 3), (300, 0, 1))
    (trip,) = samples.trips_of(fixes.drop(range(200, 450))).itertuples()
    assert (trip.distance_km, trip.unobserved_km) == pytest.approx((300, 79), abs=0.1)


@pytest.mark.parametrize("with_waybill", [False, True])
def test_a_tracker_that_is_on_only_while_loaded_leaves_its_hauls_whole(with_waybill, tmp_path):
    fixes = pd.concat(samples.north((20, 1.2), start=at(1440 * day)) for day in range(3))
    waybill = {"waybill_id": ["W1"], "vehicle_id": "T1", "depart_time": at(1440)}
    waybills = pd.DataFrame(waybill).assign(arrive_time=at(1460)) if with_waybill else None
    found = haulwatch.check(fixes, waybills=waybills, out=tmp_path).trips
    assert found["distance_km"].tolist() == [24] * 5
    assert found["unobserved_km"].tolist() == [0, 24, 0, 24, 0]
    assert len(pd.read_parquet(tmp_path / "fixes.parquet")) == len(fixes)


def test_legs_stay_apart_if_joining_is_switched_off():
    assert hauls_km(journey((200, 0, 1), (300, 0, 1)), joining={"enabled": False}) == [200, 100]


def test_the_legs_of_a_haul_can_be_taken_apart():
    _, hauls = samples.cut(journey((200, 0, LUNCH), (300, 0, NIGHT), (450, 0, LUNCH)))
    legs = hauls.legs()
    assert len(hauls) == 1 and legs.table["vehicle_id"].tolist() == ["T1"] * 3
    assert legs.sizes.tolist() == pytest.approx([200, 100, 150], abs=2)


def passing(hours, vehicle="T9"):
    return journey((200, 0, hours), (400, 0, 2), vehicle=vehicle, start=at(9000))


def test_a_site_is_learned_where_trucks_turn_back_and_is_kept_in_the_model(tmp_path):
    fleet = [journey((200, 0, 4), (0, 0, 1), vehicle=name) for name in ("T1", "T2")]
    off = {name: {"enabled": False} for name in samples.QUICK}
    haulwatch.train(pd.concat(fleet), params=off).save(tmp_path)
    model = haulwatch.load(tmp_path)
    assert len(model.score(passing(3)).trips) == 2
    assert len(model.score(passing(LUNCH)).trips) == 1
    assert hauls_km(passing(3)) == [400]


def test_a_truck_stop_is_no_site_however_many_trucks_sleep_there():
    fleet = [passing(hours, f"T{k}") for k, hours in enumerate([NIGHT] * 6 + [21] * 2)]
    assert hauls_km(pd.concat(fleet)) == [400] * 8


def test_a_rest_where_other_trucks_only_pass_is_no_finding():
    fleet = [journey((400, 0, 2), vehicle=f"T{k}", start=at(700 * k)) for k in range(5)]
    off = {name: {"enabled": False} for name in (*samples.QUICK, "copies")}
    findings = haulwatch.train(pd.concat(fleet), params=off).score(passing(NIGHT)).findings
    assert "unusual_stop" not in set(findings["kind"])


def test_a_given_site_ends_a_haul_and_moves_inside_it_are_no_trip():
    lat, lon = from_local_m(np.array([201_000.0, 0]), 0, 30).tolist()
    sites = {"given": [{"name": "Port", "lat": lat, "lon": lon, "radius_m": 4000}]}
    fixes = journey((200, 0, 1), (203, 0, 1), (400, 0, 1))
    assert hauls_km(fixes, sites=sites) == [200, 197]


def test_the_labels_of_legs_follow_them_into_their_haul(command, tmp_path):
    journey((200, 0, 1), (300, 0, 1), (0, 0, 1)).to_csv(tmp_path / "gps.csv", index=False)
    legs = samples.trips_of(tmp_path / "gps.csv", joining={"enabled": False})
    legs[["trip_id"]][1:2].assign(label=1).to_csv(tmp_path / "labels.csv", index=False)
    off = [f"--set={name}.enabled=false" for name in samples.QUICK]
    assert command("run", "gps.csv", "--labels", "labels.csv", "--out", "out", *off)[0] == 0
    assert inboxes.table(tmp_path / "out")["decision"].fillna("").tolist() == ["confirmed", ""]


@pytest.mark.usefixtures("without_versioning")
def test_a_haul_under_way_keeps_its_id_as_it_grows(root):
    days = inboxes.daily(journey(*[(400 * day, 0, 17) for day in range(1, 8)]))
    for number, rows in enumerate(days):
        update(root, **{f"day{number}": rows})
        assert trips(root)["trip_id"].tolist() == [samples.B_ID]
    assert_as_if_at_once(root)


@pytest.mark.usefixtures("without_versioning")
@pytest.mark.parametrize("seed", range(2))
def test_shuffled_days_of_long_hauls_give_the_same_trips_as_one_score(root, seed):
    rng = np.random.default_rng(seed)
    east = 500 * np.array([1, 2, 3, 4, 5, 4, 3, 2, 1, 0, 1, 2, 1, 0, 1, 2])
    hours = rng.choice([2, NIGHT, 20, 30, DAYS], len(east), p=[0.1, 0.4, 0.2, 0.2, 0.1])
    days = inboxes.daily(journey(*zip(east, 0 * east, hours, strict=True), sleeps=bool(seed)))
    groups = np.array_split(rng.permutation(len(days)), 6)
    for number, group in enumerate(groups):
        update(root, **{f"part{number}": pd.concat(days[k] for k in group)})
        assert_as_if_at_once(root)
