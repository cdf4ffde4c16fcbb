"""A faulty tracker costs only its bad fixes, and its trip is not accused."""

import itertools

import numpy as np
import pandas as pd
import pytest
from samples import drive, north, track

import haulwatch
from haulwatch.tracks.geodesy import METRES_PER_DEGREE
from haulwatch.trips import jumps
from haulwatch.trips.cut import cut
from haulwatch.trips.settings import TripParams
from haulwatch.trips.table import describe

MINUTES = 120
COLUMNS = ["vehicle_id", "time", "lat", "lon", "speed_kmh", "heading_deg"]


def honest(seed, step_s):
    """Two hours of driving west of Greenwich, between two stands of ten minutes."""
    moving = drive(seed, minutes=MINUTES, step_s=step_s)
    count = 600 // step_s
    rows = np.arange(-count, len(moving) + count)
    fixes = moving.iloc[rows.clip(0, len(moving) - 1)].reset_index(drop=True)
    parked = (rows < 0) | (rows >= len(moving))
    noise = np.random.default_rng(seed).normal(0, 2e-5, (2, len(rows))) * parked
    return fixes.assign(
        time=moving["time"][0] + pd.to_timedelta(rows * step_s, unit="s"),
        lat=fixes["lat"] + noise[0],
        lon=fixes["lon"] + noise[1] - 180,
        speed_kmh=fixes["speed_kmh"].mask(parked, 0),
        odometer_km=np.nan,
    )


def chosen(fixes, share, in_runs, rng):
    """A share of the fixes taken on the move: scattered, or in three runs."""
    moving = np.flatnonzero(fixes["speed_kmh"] > 0)
    margin = max(3, len(moving) // 300)  # By then the truck has left the noise around its depot.
    moving = moving[margin:-margin]
    if not in_runs:
        return np.sort(rng.choice(moving, max(2, int(share * len(moving))), replace=False))
    size = max(2, int(share * len(moving) / 3))
    starts = [rng.integers(part[2], part[-2] - size) for part in np.array_split(moving, 3)]
    return np.concatenate([np.arange(start, start + size) for start in starts])


def displaced(fixes, rng, least_m, most_m):
    degrees = rng.uniform(least_m, most_m, len(fixes)) / METRES_PER_DEGREE
    angle = rng.uniform(0, 2 * np.pi, len(fixes))
    east = degrees * np.sin(angle) / np.cos(np.radians(fixes["lat"]))
    return fixes.assign(lat=fixes["lat"] + degrees * np.cos(angle), lon=fixes["lon"] + east)


def at_nearest_tower(fixes, rng):
    towers = displaced(fixes.iloc[:: len(fixes) // 40], rng, 600, 1500)
    nearest = towers.reindex(fixes.index, method="nearest")
    return fixes.assign(lat=nearest["lat"], lon=nearest["lon"], speed_kmh=0, heading_deg=0)


FAULTS = {
    "the nearest tower": at_nearest_tower,
    "cell towers": lambda f, rng: displaced(f, rng, 300, 1500).assign(speed_kmh=0, heading_deg=0),
    "wild positions": lambda f, rng: displaced(f, rng, 20_000, 100_000),
    "a lost sign": lambda f, rng: f.assign(lon=-f["lon"]),
    "swapped coordinates": lambda f, rng: f.assign(lat=f["lon"], lon=f["lat"]),
    "a stale position": lambda f, rng: f.assign(lat=f["lat"][0], lon=f["lon"][0]),
    "a day late": lambda f, rng: f.assign(time=f["time"] + pd.Timedelta(days=1)),
    "a day early": lambda f, rng: f.assign(time=f["time"] - pd.Timedelta(days=1)),
}


def faulty(kind, step_s, share, in_runs, with_speed, seed=0):
    """The fixes with a column `bad`, and the good ones alone."""
    rng = np.random.default_rng(seed)
    fixes = honest(seed, step_s)
    bad = fixes.index.isin(chosen(fixes, share, in_runs, rng))
    fixes = pd.concat([fixes[~bad], FAULTS[kind](fixes, rng)[bad]]).sort_index().assign(bad=bad)
    if not with_speed:
        fixes = fixes.assign(speed_kmh=np.nan, heading_deg=np.nan)
    return fixes.assign(trip_id=pd.Series(index=fixes.index, dtype="str"))


def marked(fixes):
    lacking = {"speed_kmh", "heading_deg", "odometer_km"} - set(fixes)
    no_id = pd.Series(index=fixes.index, dtype="str")
    return cut(fixes.assign(trip_id=no_id, **dict.fromkeys(lacking, np.nan)), TripParams())


def faults(fixes):
    return np.flatnonzero(marked(fixes)["device_fault"]).tolist()


def trips_km(fixes):
    return describe(fixes.assign(trip=fixes["leg"], altitude_m=np.nan, load_t=np.nan))[
        "distance_km"
    ].tolist()


STEPS_S = (1, 10, 30, 120)
SHARES = list(itertools.product((0.02, 0.15, 0.48), (False, True)))
TOWERS = ("cell towers", "the nearest tower")


@pytest.mark.parametrize("step_s", STEPS_S)
@pytest.mark.parametrize(
    ("kind", "with_speed"),
    [(kind, speed) for kind in FAULTS for speed in (True, False) if speed or kind not in TOWERS],
)
def test_the_bad_fixes_and_only_they_are_faults(kind, with_speed, step_s):
    for seed, (share, in_runs) in enumerate(SHARES):
        fixes = faulty(kind, step_s, share, in_runs, with_speed, seed)
        result = marked(fixes)
        assert not result.loc[~result["bad"], "device_fault"].any()
        # A wrong position that happens to lie beside the truck cannot be told from a right one.
        assert result.loc[result["bad"], "device_fault"].mean() > 0.99
        assert not result["frozen"].any()
        assert trips_km(result) == pytest.approx(trips_km(marked(fixes[~fixes["bad"]])), rel=0.01)


@pytest.mark.parametrize(("step_s", "least_found"), [(1, 0.95), (10, 0.85), (30, 0.5)])
@pytest.mark.parametrize("share", [0.15, 0.48])
@pytest.mark.parametrize("kind", TOWERS)
def test_without_speed_scattered_towers_are_found_by_their_swerve(kind, share, step_s, least_found):
    fixes = faulty(kind, step_s, share, in_runs=False, with_speed=False)
    result = marked(fixes)
    assert result.loc[result["bad"], "device_fault"].mean() > least_found
    assert result.loc[~result["bad"], "device_fault"].mean() < 0.08
    assert trips_km(result) == pytest.approx(trips_km(marked(honest(0, step_s))), rel=0.1)


@pytest.fixture(scope="module")
def naive():
    """A model that has learned nothing. All the tracks here follow one road, and are no copies."""
    return haulwatch.train(north((60, 0)), params={"copies": {"enabled": False}})


def parked_with_last_speed(step_s, minutes, drift_deg):
    """A drive that is broken after half an hour, while the tracker repeats its last readings."""
    moving = drive(step_s=step_s).drop(columns="odometer_km")
    halt, count = 1800 // step_s, minutes * 60 // step_s
    rows = np.sort(np.append(np.arange(len(moving)), np.full(count, halt)))
    fixes = moving.iloc[rows].reset_index(drop=True)
    drift = np.random.default_rng(0).normal(0, drift_deg, len(rows)) * (rows == halt)
    time = moving["time"][0] + pd.to_timedelta(fixes.index * step_s, unit="s")
    return fixes.assign(time=time, lat=fixes["lat"] + drift)


def scored_apart(model, tracks):
    """Give each track its own truck and day, as trucks that go dark together are excused."""
    fleet = [
        fixes.assign(vehicle_id=f"T{k:02}", time=fixes["time"] + pd.Timedelta(days=3 * k))
        for k, fixes in enumerate(tracks)
    ]
    return model.score(pd.concat(fleet).filter(COLUMNS))


@pytest.mark.parametrize("kind", FAULTS)
def test_a_faulty_tracker_is_not_accused(naive, kind):
    cases = list(itertools.product((5, 30, 120), SHARES, (True, False)))
    tracks = [
        faulty(kind, step_s, share, in_runs, with_speed, seed)
        for seed, (step_s, (share, in_runs), with_speed) in enumerate(cases)
    ]
    result = scored_apart(naive, tracks)
    assert len(result.trips) == len(cases)
    assert result.findings.empty


@pytest.mark.parametrize("minutes", [20, 120])
def test_a_speed_that_is_held_while_parked_is_a_stop(naive, minutes):
    cases = list(itertools.product(STEPS_S, (0, 3e-5)))
    tracks = [parked_with_last_speed(step_s, minutes, drift) for step_s, drift in cases]
    result = scored_apart(naive, tracks).trips
    assert result["verdict"].tolist() == ["clear"] * len(cases)
    assert result["device_faults"].sum() == 0
    whole_km = [trips_km(marked(drive(step_s=step_s)))[0] for step_s, _ in cases]
    found_km = result.groupby("vehicle_id")["distance_km"].sum()
    assert found_km.tolist() == pytest.approx(whole_km, rel=0.02)


def falsified(kind, step_s, with_speed):
    fixes = honest(0, step_s)
    inside = (fixes.index * step_s // 1800) == 2
    if kind == "frozen_position":
        fixes.loc[inside, ["lat", "lon"]] = fixes.loc[inside, ["lat", "lon"]].to_numpy()[0]
    elif kind == "shifted_stretch":
        fixes.loc[inside, "lon"] += 0.15
    else:
        fixes = fixes[~inside]
    return fixes if with_speed else fixes.assign(speed_kmh=np.nan, heading_deg=np.nan)


@pytest.mark.parametrize("kind", ["frozen_position", "shifted_stretch", "dark_tracker"])
def test_real_frauds_stay_found(naive, kind):
    tracks = [falsified(kind, *case) for case in itertools.product(STEPS_S, (True, False))]
    findings = scored_apart(naive, tracks).findings
    assert findings["kind"].tolist() == [kind] * len(tracks)
    assert findings["vehicle_id"].is_unique


@pytest.mark.parametrize("degrees", [0.05, 0.2])
def test_a_jump_between_two_long_drives_costs_no_fix(degrees):
    fixes = north((200, 1))
    fixes.loc[100:, "lon"] += degrees
    assert faults(fixes) == []


def test_a_sign_that_is_lost_for_hours_is_still_a_fault():
    fixes = north((900, 1), lon=-8.0)
    fixes.loc[300:599, "lon"] = 8.0
    assert faults(fixes) == list(range(300, 600))


def test_a_tracker_that_zeroes_its_heading_at_every_halt_is_believed():
    speeds = np.array([60.0] * 5 + [0] + [60] * 5)
    assert faults(north((4, 1), (2, 0.5), (4, 1), speed_kmh=speeds, heading_deg=speeds / 60)) == []


def test_a_short_drive_on_the_next_day_is_not_misdated():
    today = north((30, 1))
    tomorrow = today[10:20].assign(time=today["time"] + pd.Timedelta(days=1, seconds=30))
    assert faults(pd.concat([today, tomorrow])) == []


def test_a_misdated_fix_of_a_given_trip_is_no_second_trip():
    fixes = north((30, 1), trip_id="X")
    fixes.loc[10, "time"] += pd.Timedelta(days=1)
    assert haulwatch.check(fixes).trips["distance_km"].tolist() == [30]


def test_a_route_that_is_driven_twice_is_not_stale():
    there_and_back = [30, 30.01, 30.02, 30.03, 30.02, 30.01]
    assert faults(track(there_and_back * 3)) == []


def test_swerves_by_hand():
    """North at 10 m/s, then a halt. In steps of 10 s, 15 + 5 + 20 m/s are explained."""
    lat = 30 + np.array([0, 100, 200, 200]) / METRES_PER_DEGREE
    first = np.array([True, False, False, False])
    swerves = jumps.swerves(first, np.arange(4) * 10.0, lat, np.full(4, 114.0), 100.0)
    assert swerves == pytest.approx([0, 0, (10 / 40) ** 2, 0])


def test_a_displacement_crosses_the_date_line():
    way_m = jumps.displacement_m(60.0, 179.5, 61.0, -179.5)
    assert way_m / METRES_PER_DEGREE == pytest.approx(0.5 + 1j)


@pytest.mark.parametrize(
    ("lat", "lon", "garbled"),
    [(40, 8, True), (-40, -8, True), (-8, 40, True), (40, -8, False), (41, -8, False)],
)
def test_garbled_places_by_hand(lat, lon, garbled):
    assert jumps.is_garbled(40.0, -8.0, float(lat), float(lon), 1000.0) == garbled
