"""What the simulated fleet holds beyond its shuttles."""

import pandas as pd
import pytest

from haulwatch.simulation.fleet import simulate, write_fleet
from haulwatch.simulation.settings import SHUTTLES_ONLY, SimulationParams
from haulwatch.tracks.geodesy import distance_m

FLEET = {"vehicles": 4, "trips_per_vehicle": 30, "step_s": 60, "long_haul_vehicles": 3}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    write_fleet(SimulationParams(**FLEET, incomplete_share=0.3, cheating_share=0.7), folder)
    return folder


@pytest.fixture(scope="module")
def hauls(folder):
    labels = pd.read_csv(folder / "labels.csv", parse_dates=["start", "end"])
    waybills = pd.read_csv(folder / "waybills.csv", index_col="waybill_id")
    return labels.join(waybills.drop(columns="vehicle_id"), on="trip_id")


def fixes_of(folder, vehicle):
    fixes = pd.read_csv(folder / "gps" / f"{vehicle}.csv", parse_dates=["time"])
    return fixes[fixes["lat"] != 0]


def test_the_further_trucks_and_the_paperwork_change_no_shuttle():
    small = {"vehicles": 4, "trips_per_vehicle": 4}
    alone = list(simulate(SimulationParams(**small | SHUTTLES_ONLY)))
    assert len(alone) == 4
    for plain, among_others in zip(alone, simulate(SimulationParams(**small)), strict=False):
        pd.testing.assert_frame_equal(plain.fixes, among_others.fixes)


def test_a_long_haul_has_one_label_and_rests_on_the_way(folder, hauls):
    longest_silences = []
    for haul in hauls[hauls["distance_km"] > 500].itertuples():
        fixes = fixes_of(folder, haul.vehicle_id).query("@haul.start <= time <= @haul.end")
        assert fixes["time"][fixes["speed_kmh"] > 0].diff().max() > pd.Timedelta(hours=9)
        longest_silences.append(fixes["time"].diff().max() > pd.Timedelta(hours=8))
    assert longest_silences == [False] * 4 + [True] * 2


def test_a_shuffle_stays_in_the_yard_and_a_round_ends_where_it_began(folder, hauls):
    out, back = hauls[hauls["vehicle_id"] == "HW-005"].itertuples()
    between = fixes_of(folder, "HW-005")
    between = between[between["time"].between(out.end, back.start)]
    yard = pd.read_csv(folder / "sites.csv", index_col="name").loc[out.destination]
    assert (
        500 < distance_m(between["lat"], between["lon"], yard.lat, yard.lon).max() < yard.radius_m
    )

    day = next(hauls[hauls["vehicle_id"] == "HW-008"].itertuples())
    fixes = fixes_of(folder, "HW-008")
    fixes = fixes[fixes["time"] <= day.end]
    away_m = distance_m(fixes["lat"], fixes["lon"], *fixes[["lat", "lon"]].iloc[0])
    assert away_m[-1] < 100 < 5000 < away_m.max()


def test_the_waybills_name_sites_and_parties_and_some_are_incomplete(folder, hauls):
    billed = hauls.dropna(subset="carrier")
    assert set(billed["origin"]) <= set(pd.read_csv(folder / "sites.csv")["name"])
    assert billed.groupby("carrier")["label"].mean().idxmax() == "Carrier D"
    shared = billed[billed["kind"] == "driver_in_two_trucks"]
    assert (shared["vehicle_id"].nunique(), set(shared["driver"])) == (2, {"D-005"})
    for blank in ("origin_lat", "arrive_time"):
        assert set(billed["kind"][billed[blank].isna()]) == {"honest"}
