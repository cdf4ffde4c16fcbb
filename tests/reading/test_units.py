import numpy as np
import pandas as pd
import pytest
from samples import b, north, notes, read, track, write

from haulwatch import InputError
from haulwatch.sources.datums import to_wgs84
from haulwatch.tracks.geodesy import distance_m, from_local_m


def saved(tmp_path, frame, **options):
    return write(tmp_path / "t.csv", frame.to_csv(index=False, **options))


@pytest.mark.parametrize(
    ("unit", "size"),
    [("km/h", 1), ("mph", 1.609344), ("knots", 1.852), ("m/s", 3.6), ("0.1 km/h", 0.1)],
)
def test_an_undeclared_speed_is_settled_by_the_positions(tmp_path, unit, size):
    path = saved(tmp_path, north((10, 1), speed=60 / size))
    assert read(path)["speed_kmh"].to_numpy() == pytest.approx(60)
    assert f"speed_kmh is read in {unit}, which agrees with the positions" in notes(path)


def test_one_falsified_trip_does_not_get_a_unit_of_its_own(tmp_path):
    trucks = [
        north((10, 1), speed=speed, vehicle=f"T{k}") for k, speed in enumerate([60, 60, 60 / 1.852])
    ]
    speeds = read(saved(tmp_path, pd.concat(trucks))).groupby("vehicle_id")["speed_kmh"].mean()
    assert speeds.tolist() == pytest.approx([60, 60, 60 / 1.852])


def town_driving(step_s):
    """Fixes on a grid of streets, with a turn every 300 m or so, and the speed in m/s."""
    rng = np.random.default_rng(0)
    speed = np.repeat(rng.uniform(11, 13, 1500), 25)
    bearing = np.repeat(np.cumsum(rng.integers(-1, 2, 1500)), 25) * np.pi / 2
    metres = np.cumsum(speed[:, None] * np.column_stack([np.sin(bearing), np.cos(bearing)]), axis=0)
    lat, lon = from_local_m(metres[::step_s], 30, 114).T
    return track(lat, lon, step_s, speed=speed[::step_s], odometer=np.cumsum(speed)[::step_s])


@pytest.mark.parametrize("step_s", [10, 60, 120, 240])
@pytest.mark.parametrize("size", [1.609344, 1.852, 3.6])
def test_cut_corners_never_settle_the_wrong_unit(tmp_path, step_s, size):
    fixes = town_driving(step_s)
    path = saved(tmp_path, fixes.assign(speed=fixes["speed"] * 3.6 / size))
    found = read(path)
    if step_s == 10 or found["speed_kmh"].notna().any():
        assert found["speed_kmh"].to_numpy() == pytest.approx(3.6 * fixes["speed"].to_numpy())
    else:
        assert "The unit of speed_kmh cannot be settled" in notes(path)
    assert found["odometer_km"].to_numpy() == pytest.approx(fixes["odometer"].to_numpy() / 1000)


def test_a_declared_unit_is_not_second_guessed(tmp_path):
    assert read(saved(tmp_path, north((10, 1), speed_kmh=32.4)))["speed_kmh"][0] == 32.4
    assert (
        read(saved(tmp_path, north((10, 1), speed=60)), units={"speed_kmh": "m/s"})["speed_kmh"][0]
        == 216
    )


def test_an_undeclared_odometer_is_settled_by_the_positions(tmp_path):
    path = saved(tmp_path, north((30, 1), odometer=np.arange(31) * 1000))
    assert read(path)["odometer_km"].iloc[-1] == 30


@pytest.mark.parametrize(
    ("header", "cell", "column", "value"),
    [
        ("Speed (mph)", "10", "speed_kmh", 16.09344),
        ("speed_knots", "10", "speed_kmh", 18.52),
        ("速度（米/秒）", "10", "speed_kmh", 36),
        ("Speed", "54.0 km/h", "speed_kmh", 54),
        ("Speed", "10 kn", "speed_kmh", 18.52),
        ("Altitude [ft]", "1000", "altitude_m", 304.8),
        ("Load", "12,500 kg", "load_t", 12.5),
        ("Odometer", "1,234.5", "odometer_km", 1234.5),
        ("Odometer", "1.234,5", "odometer_km", 1234.5),
        ("Odometer", "1 234", "odometer_km", 1234),
        ("Heading", "90°", "heading_deg", 90),
    ],
)
def test_units_and_marks_in_headers_and_cells(tmp_path, header, cell, column, value):
    assert read(saved(tmp_path, b(**{header: cell})))[column][0] == pytest.approx(value)


def test_the_coordinates_settle_a_lone_mark(tmp_path):
    assert (
        read(saved(tmp_path, b(odometer="1.234"), sep=";", decimal=","))["odometer_km"][0] == 1234
    )
    whole_degrees = saved(tmp_path, b(odometer="1,234").assign(lat=30, lon=114))
    with pytest.raises(InputError, match=r"input\.decimal"):
        read(whole_degrees)
    assert read(whole_degrees, decimal=",")["odometer_km"][0] == 1.234


def test_an_unreadable_reading_is_blank_and_reported(tmp_path):
    path = saved(tmp_path, b(speed_kmh=["60", "fast", "N/A", "60 parsecs"]))
    assert read(path)["speed_kmh"].isna().tolist() == [False, True, True, True]
    assert (
        "2 cells of speed_kmh could not be read and are left blank (first: row 3, 'fast')"
        in notes(path)
    )


@pytest.mark.parametrize(
    ("datum", "shifted"),
    [("gcj02", (39.91640428, 116.41024450)), ("bd09", (39.92269955, 116.41662724))],
)
def test_datums(datum, shifted):
    lat, lon = to_wgs84(*np.array([shifted, (0, 0), (48.1, 11.6)]).T, datum)
    assert distance_m(lat[0], lon[0], 39.915, 116.404) < 1
    assert (lat[1:].tolist(), lon[1:].tolist()) == ([0, 48.1], [0, 11.6])


ABROAD = {
    "Hanoi": (21.03, 105.85), "Lang Son": (21.85, 106.76), "Lao Cai": (22.48, 103.97),
    "Seoul": (37.57, 126.98), "Pyongyang": (39.03, 125.75), "Fukuoka": (33.59, 130.4),
    "Delhi": (28.61, 77.21), "Leh": (34.16, 77.58), "Gangtok": (27.33, 88.61),
    "Kathmandu": (27.71, 85.32), "Thimphu": (27.47, 89.64), "Dhaka": (23.81, 90.41),
    "Islamabad": (33.68, 73.05), "Bishkek": (42.87, 74.59), "Almaty": (43.24, 76.89),
    "Zharkent": (44.16, 80.0), "Ulaanbaatar": (47.92, 106.92), "Zamyn-Uud": (43.72, 111.9),
    "Chita": (52.03, 113.5), "Blagoveshchensk": (50.29, 127.53), "Khabarovsk": (48.48, 135.07),
    "Vladivostok": (43.12, 131.89), "Bangkok": (13.76, 100.5), "Vientiane": (17.97, 102.6),
    "Myitkyina": (25.38, 97.4), "Lashio": (22.93, 97.75), "Manila": (14.6, 120.98),
    "Singapore": (1.35, 103.82), "Taipei": (25.03, 121.57), "Hong Kong": (22.32, 114.17),
    "Macau": (22.19, 113.545),
}  # fmt: skip
MAINLAND = {
    "Dandong": (40.125, 124.38), "Ji'an": (41.125, 126.19), "Tumen": (42.97, 129.84),
    "Hunchun": (42.86, 130.37), "Suifenhe": (44.41, 131.15), "Fuyuan": (48.36, 134.29),
    "Heihe": (50.245, 127.49), "Mohe": (52.97, 122.54), "Manzhouli": (49.6, 117.43),
    "Erenhot": (43.65, 111.98), "Altay": (47.85, 88.13), "Tacheng": (46.75, 82.98),
    "Alashankou": (45.17, 82.57), "Khorgos": (44.21, 80.42), "Kashgar": (39.47, 75.99),
    "Tashkurgan": (37.77, 75.23), "Burang": (30.29, 81.18), "Zhangmu": (27.99, 85.98),
    "Yadong": (27.48, 88.91), "Lhasa": (29.65, 91.14), "Ruili": (24.01, 97.85),
    "Mohan": (21.2, 101.69), "Hekou": (22.52, 103.96), "Pingxiang": (22.1, 106.76),
    "Dongxing": (21.55, 107.97), "Sanya": (18.25, 109.51), "Zhuhai": (22.27, 113.58),
    "Shenzhen": (22.54, 114.06), "Xiamen": (24.48, 118.09), "Zhoushan": (30.0, 122.2),
    "Weihai": (37.51, 122.12), "Dalian": (38.91, 121.61),
}  # fmt: skip


@pytest.mark.parametrize("datum", ["gcj02", "bd09"])
def test_only_positions_in_mainland_china_are_moved(datum):
    places = ABROAD | MAINLAND
    lat, lon = np.array([*places.values(), (np.nan, np.nan)]).T
    moved_m = distance_m(lat, lon, *to_wgs84(lat, lon, datum))[:-1]
    assert {name for name, m in zip(places, moved_m, strict=True) if m > 0} == set(MAINLAND)
