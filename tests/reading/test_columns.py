"""Fields that lie in a second column, in a folder's name, or under an unknown header."""

import pandas as pd
import pytest
from samples import START, b, notes, read, write

from haulwatch import InputError
from haulwatch.schema.columns import FIXES
from haulwatch.sources.read import read_whole
from haulwatch.sources.settings import InputParams


def saved(tmp_path, frame):
    return write(tmp_path / "t.csv", frame.to_csv(index=False))


@pytest.mark.parametrize(
    "header",
    ["LATITUDE,N/S,LONGITUDE,E/W", "lat,lat_dir,lon,lon_dir", "lat,h1,lon,h2",
     "Latitude,Latitude N/S,Longitude,Longitude E/W"],
)  # fmt: skip
def test_hemisphere_columns(tmp_path, header):
    rows = ["23.4,S,47.6,W", "-23.4,S,-47.6,W", "23.4,N,47.6,E"]
    text = "\n".join([f"time,{header}", *(f"1772438400,{row}" for row in rows)])
    found = read(write(tmp_path / "t.csv", text))[["lat", "lon"]].to_numpy().tolist()
    assert found == [[-23.4, -47.6], [-23.4, -47.6], [23.4, 47.6]]


def test_a_loggers_words_for_a_fix(tmp_path):
    path = saved(tmp_path, b(VALID=["No fix", "SPS", "DGPS", "3D"]))
    assert read(path)["valid"].tolist() == [0, 1, 1, 1]


def test_a_logger_that_pads_its_cells(tmp_path):
    header = "INDEX,TAG,DATE,TIME,LATITUDE N/S,LONGITUDE E/W,HEIGHT,SPEED,HEADING,VOX\r\n"
    row = "1_____,T,260302,080000,23.400000S,047.600000W,712__,54__,90_,_________\r\n"
    found = read(write(tmp_path / "t.csv", header + row.replace("_", "\0") * 50)).iloc[-1]
    assert found[["time", "lat", "lon", "speed_kmh"]].tolist() == [START, -23.4, -47.6, 54]


def test_hive_folders_name_the_vehicle_and_the_trip(tmp_path):
    fixes = pd.concat([b(vehicle="007", trip_id="a/1"), b(vehicle="京A1", trip_id="b")])
    fixes.assign(day="2026-03-02").to_parquet(
        tmp_path, partition_cols=["vehicle_id", "trip_id", "day"], index=False
    )
    write(tmp_path / "_common_metadata", "PAR1")
    found, sources = read_whole([tmp_path], FIXES, InputParams())
    assert set(zip(found["vehicle_id"], found["trip_id"], strict=True)) == {
        ("007", "a/1"),
        ("京A1", "b"),
    }
    assert found["time"].min() == START
    assert all(source.vehicle_from_path for source in sources)


@pytest.mark.parametrize("folder", ["date=2026-03-02", "year=2026/month=3/day=2"])
def test_hive_folders_give_a_time_of_day_its_date(tmp_path, folder):
    write(tmp_path / "plate=T9" / folder / "0.csv", "vehicle,time,lat,lon\nT1,08:00:00,30,114")
    found, sources = read_whole([tmp_path], FIXES, InputParams())
    assert found.loc[0, ["vehicle_id", "time"]].tolist() == ["T1", START]
    assert not sources[0].vehicle_from_path


def test_the_files_name_counts_as_its_path(tmp_path):
    fixes = b().drop(columns="vehicle_id")
    assert read_whole([saved(tmp_path, fixes)], FIXES, InputParams())[1][0].vehicle_from_path
    assert not read_whole(fixes, FIXES, InputParams())[1][0].vehicle_from_path


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet", "xlsx"])
def test_the_only_column_of_times_and_of_plates_is_used(tmp_path, suffix):
    fixes = (
        b()
        .drop(columns=["time", "vehicle_id"])
        .assign(
            tis=range(1772438400, 1772438640, 60), sim=1772438400, count=46083, xyz="MH12AB1234"
        )
    )
    path = tmp_path / f"t.{suffix}"
    if suffix == "json":
        fixes.to_json(path, orient="records")
    else:
        getattr(fixes, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)
    assert read(path).loc[0, ["vehicle_id", "time"]].tolist() == ["MH12AB1234", START]
    assert "time is read from the column 'tis'" in notes(path)
    assert "vehicle_id is read from the column 'xyz'" in notes(path)


@pytest.mark.parametrize(
    ("columns", "vehicle"),
    [
        ({"lic_plate_no": "T1", "plate_colour": "yellow"}, "T1"),
        ({"a": "京A12345"}, "京A12345"),
        ({"model": "FMB920", "road": "G45", "driver": "DRV001", "template": "T1"}, "t"),
        ({"a": "京A12345", "b": "京B1234挂"}, "t"),
    ],
)
def test_a_plate_is_inferred_only_where_it_can_be_nothing_else(tmp_path, columns, vehicle):
    path = saved(tmp_path, b(**columns).drop(columns="vehicle_id"))
    assert set(read(path)["vehicle_id"]) == {vehicle}


def test_a_column_of_bare_dates_is_not_taken_for_the_time(tmp_path):
    fixes = b(born=["2020-01-01", "2020-01-02"] * 2).drop(columns="time")
    with pytest.raises(InputError, match="no column for time"):
        read(saved(tmp_path, fixes))


def test_a_mostly_blank_vehicle_column_gives_way_to_a_full_one(tmp_path):
    fixes = b(vin=["VIN1", None, None, None], imei="35").drop(columns="vehicle_id")
    assert set(read(saved(tmp_path, fixes))["vehicle_id"]) == {"35"}
