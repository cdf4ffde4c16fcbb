import numpy as np
import pandas as pd
import pytest
from samples import b, north, notes, read, write

from haulwatch import InputError
from haulwatch.readers.datums import to_wgs84
from haulwatch.tracks.geodesy import distance_m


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
