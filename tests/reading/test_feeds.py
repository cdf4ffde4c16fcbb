"""One small export for each kind of feed, and for each format."""

import json
import os
from datetime import datetime

import pandas as pd
import pytest
import xlsxwriter
from samples import B_CSV, START, b, notes, read, write

from haulwatch import InputError
from haulwatch.schema.columns import WAYBILLS
from haulwatch.tracks.geodesy import distance_m


def first(path, *columns, **settings):
    return read(path, **settings).loc[0, list(columns)].tolist()


def workbook(path, **tabs):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        for name, rows in tabs.items():
            tab = book.add_worksheet(name)
            for number, row in enumerate(rows):
                tab.write_row(number, 0, row)
    return path


def test_chinese_platform(tmp_path):
    text = "车辆轨迹明细\n导出时间：2026-03-03\n车牌号,定位时间,经度,纬度,速度,方向,海拔,里程\n京A12345,2026-03-02 16:00:00,116.410244,39.916404,60,90,45,1200\n"
    path = write(tmp_path / "t.csv", text, "gbk")
    row = read(path, timezone="Asia/Shanghai", datum="gcj02").iloc[0]
    assert row[
        ["vehicle_id", "time", "speed_kmh", "heading_deg", "altitude_m", "odometer_km"]
    ].tolist() == ["京A12345", START, 60, 90, 45, 1200]
    assert distance_m(row["lat"], row["lon"], 39.915, 116.404) < 1


def test_jt808(tmp_path):
    rows = [
        f"013800138000,26030216{k:02d}00,114000000,{30_000_000 + k * 10_000},667" for k in range(4)
    ]
    path = write(tmp_path / "t.csv", "\n".join(["终端手机号,时间,经度,纬度,速度", *rows]))
    found = first(path, "vehicle_id", "time", "lat", "lon", "speed_kmh", timezone="Asia/Shanghai")
    assert found == ["013800138000", START, 30, 114, pytest.approx(66.7)]


def test_traccar_json(tmp_path):
    record = {
        "id": 1, "attributes": {"vin": "V", "odometer": 5000}, "deviceId": 12, "serverTime": "2026-03-02T09:00:00.000+00:00",
        "deviceTime": "2026-03-02T08:30:00.000+00:00", "fixTime": "2026-03-02T08:00:00.000+00:00", "valid": False,
        "latitude": 30.0, "longitude": 114.0, "altitude": 5, "speed": 10, "course": 7,
    }  # fmt: skip
    path = write(tmp_path / "t.json", json.dumps([record]))
    assert first(path, "vehicle_id", "time", "speed_kmh", "valid") == ["12", START, 18.52, 0]
    assert first(path, "odometer_km") == [5]


def test_traccar_csv(tmp_path):
    text = "deviceId,serverTime,fixTime,valid,latitude,longitude,speed\n12,2026-03-02 10:00:00,2026-03-02 09:00:00,true,30,114,10"
    path = write(tmp_path / "t.csv", text)
    assert first(path, "time", "speed_kmh", timezone="Europe/Berlin") == [START, 18.52]


def test_traccar_workbook(tmp_path):
    def tab(device):
        header = ["Valid", "Time", "Latitude", "Longitude", "Altitude", "Speed"]
        row = [True, datetime(2026, 3, 2, 8), 30.0, 114.0, "12 m", "54.0 km/h"]
        return [[], ["Report type:", "Route"], [], ["Device:", device], [], [], [], header, row]

    both = workbook(
        tmp_path / "t.xlsx", Alpha=tab("Alpha"), About=[["Made by Traccar"]], Beta=tab("Beta")
    )
    assert read(both)[
        ["vehicle_id", "row", "time", "altitude_m", "speed_kmh"]
    ].to_numpy().tolist() == [
        ["Alpha", 9, START, 12, 54],
        ["Beta", 9, START, 12, 54],
    ]
    assert "Sheet 'About' holds no table" in notes(both)
    assert first(workbook(tmp_path / "one.xlsx", Alpha=tab("Alpha")), "vehicle_id") == ["Alpha"]


def test_traccar_csv_with_unquoted_addresses_and_rare_attributes(tmp_path):
    header = (
        "id,deviceId,fixTime,valid,latitude,longitude,speed,address,accuracy,alarm,odometer,vin"
    )
    tails = [
        '1 Main St, "Old" Town, AT,0.0,,5000,VIN1',
        ",0.0,,6000,",
        "2 Main St, AT,0.0,,7000,",
        "2 Main St, AT,0.0,sos,door,8000,",
    ]
    rows = [f"{k},12,2026-03-02 08:0{k}:00,true,30,114,0.0,{tail}" for k, tail in enumerate(tails)]
    found = read(write(tmp_path / "t.csv", "\r\n".join([header, *rows])))
    assert found[["vehicle_id", "lat"]].to_numpy().tolist() == [["12", 30]] * 4
    assert found["odometer_km"].fillna(-1).tolist() == [5, 6, 7, -1]


def traccar_days(tmp_path, days, period="", saved="2030-01-01"):
    header = ["Valid", "Time", "Latitude", "Longitude", "Altitude", "Speed"]
    rows = [[True, f"{day} 08:00:00", 30, 114, "12 m", "54.0 km/h"] for day in days]
    path = workbook(tmp_path / "t.xlsx", Alpha=[["Period:", period], header, *rows])
    os.utime(path, (pd.Timestamp(saved).timestamp(),) * 2)
    return read(path)["time"].dt.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(
    ("printed", "evidence", "true"),
    [
        (
            ["2025-12-27", "2026-12-28", "2026-01-01"],
            {},
            ["2025-12-27", "2025-12-28", "2026-01-01"],
        ),
        (["2026-12-31", "2026-01-01"], {}, ["2025-12-31", "2026-01-01"]),
        (["2026-01-01", "2026-01-04"], {}, ["2026-01-01", "2026-01-04"]),
        (["2026-01-02", "2027-01-04"], {}, ["2027-01-02", "2027-01-04"]),  # by ISO weeks
        (["2025-12-20", "2025-12-30"], {}, ["2025-12-20", "2025-12-30"]),
        (["2026-12-30"], {"saved": "2025-12-31"}, ["2025-12-30"]),
        (["2026-12-30"], {"period": "2025-12-01 00:00:00 - 2026-12-31 00:00:00"}, ["2025-12-30"]),
    ],
)
def test_traccars_week_year_is_put_right(tmp_path, printed, evidence, true):
    assert traccar_days(tmp_path, printed, **evidence) == true


def test_a_week_year_that_nothing_settles_is_refused(tmp_path):
    with pytest.raises(InputError, match="is in 2025 or 2026"):
        traccar_days(tmp_path, ["2026-12-30"])


def test_a_workbook_that_counts_days_from_1904_in_plain_numbers(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"date_1904": True}) as book:
        tab = book.add_worksheet()
        tab.write_row(0, 0, ["time", "lat", "lon", "odometer_km"])
        tab.write_row(1, 0, [44621 + 1 / 3, 30, 114, 44621])
    assert first(tmp_path / "t.xlsx", "time", "odometer_km") == [START, 44621]


def test_int96_times_are_utc(tmp_path):
    b().to_parquet(tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert first(tmp_path / "t.parquet", "time", timezone="Asia/Shanghai") == [START]


def test_owntracks(tmp_path):
    path = write(tmp_path / "t.csv", "tst,lat,lon,vel,cog\n1772438400,30,114,54,90")
    assert first(path, "time", "speed_kmh", "heading_deg") == [START, 54, 90]


def test_a_workbook_with_numeric_ids_and_plain_sheet_names(tmp_path):
    rows = [["time", "lat", "lon", "trip"], [46083 + 1 / 3, 30, 114, 1001]]
    assert first(workbook(tmp_path / "T1.xlsx", Data=rows), "vehicle_id", "trip_id", "time") == [
        "T1",
        "1001",
        START,
    ]
    with pytest.raises(InputError, match=r"\[Sheet2\]: no column for time"):
        read(workbook(tmp_path / "T1.xlsx", Sheet1=rows, Sheet2=[row[1:] for row in rows]))


def test_a_plate_merged_down_its_column(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        tab = book.add_worksheet()
        tab.write_row("A1", ["plate", "time", "lat", "lon"])
        tab.merge_range("A2:A3", "T1")
        for cell in ("B2", "B3"):
            tab.write_row(cell, ["2026-03-02 08:00", 30, 114])
    assert read(tmp_path / "t.xlsx")["vehicle_id"].tolist() == ["T1", "T1"]


def test_samsara(tmp_path):
    record = {
        "time": "2026-03-02T08:00:00Z",
        "latitude": 30,
        "longitude": 114,
        "headingDegrees": 9,
        "speedMilesPerHour": 10,
    }
    path = write(tmp_path / "t.json", json.dumps({"data": [record], "pagination": {}}))
    assert first(path, "heading_deg", "speed_kmh") == [9, 16.09344]


def test_geotab(tmp_path):
    path = write(
        tmp_path / "t.csv",
        "DeviceId,DateTime,Latitude,Longitude,Speed\nb1,2026-03-02T08:00:00.000Z,30,114,72",
    )
    assert first(path, "vehicle_id", "time", "speed_kmh") == ["b1", START, 72]


def test_teltonika_in_json_lines(tmp_path):
    line = '{"imei": 1234567890123456789, "timestamp": 1772438400000, "lat": 30, "lng": 114, "angle": 5}\n'
    frame = read(write(tmp_path / "t.jsonl", line + "\n" + line + line[:30]))
    assert frame.loc[1, ["vehicle_id", "time", "heading_deg", "row"]].tolist() == [
        "1234567890123456789",
        START,
        5,
        3,
    ]
    assert frame.loc[2, ["row", "reason"]].tolist() == [4, "malformed row"]


def test_baidu_and_amap_each_with_its_datum(tmp_path):
    write(
        tmp_path / "baidu" / "a.csv",
        "loc_time,latitude,longitude,direction,height\n1772438400,39.922700,116.416627,5,40",
    )
    write(
        tmp_path / "amap" / "b.csv",
        'locatetime,location,direction,height\n1772438400000,"116.410244,39.916404",5,40',
    )
    frame = read(tmp_path, sources={"baidu/*": {"datum": "bd09"}, "amap/*": {"datum": "gcj02"}})
    assert (distance_m(frame["lat"], frame["lon"], 39.915, 116.404) < 1).all()
    assert frame[["time", "heading_deg", "altitude_m"]].to_numpy().tolist() == [[START, 5, 40]] * 2


def test_a_pair_of_coordinates_in_an_unknown_order(tmp_path):
    path = write(tmp_path / "t.csv", 'time,location\n1772438400,"48.1, 11.6"')
    with pytest.raises(InputError, match="lat or lon first"):
        read(path)
    assert first(path, "lat", "lon", columns={"lat_lon": "location"}) == [48.1, 11.6]


def test_gpx(tmp_path):
    point = '<trkpt lat="30" lon="114"><ele>7</ele><time>2026-03-02T08:00:00</time><speed>10</speed></trkpt>'
    gpx = f'<gpx xmlns="http://www.topografix.com/GPX/1/0"><time>2020-01-01T00:00:00Z</time><trk><trkseg/><trkseg>{point}</trkseg></trk></gpx>'
    path = write(tmp_path / "T1.gpx", gpx)
    assert first(
        path, "vehicle_id", "time", "altitude_m", "speed_kmh", timezone="Asia/Shanghai"
    ) == ["T1", START, 7, 36]
    with pytest.raises(InputError, match="have no times"):
        read(write(path, '<gpx><rte><rtept lat="30" lon="114"/></rte></gpx>'))


def test_ministry_waybills(tmp_path):
    rows = [
        [
            "shippingNoteNumber",
            "vehicleNumber",
            "consignmentDateTime",
            "despatchActualDateTime",
            "goodsReceiptDateTime",
            "totalMonetaryAmount",
            "goodsItemGrossWeight",
            "placeOfLoading",
        ],
        [
            "0042",
            "京A12345",
            20260302150000,
            20260302160000,
            "20260302180000",
            1800.5,
            31000,
            "南昌",
        ],
    ]
    row = read(workbook(tmp_path / "w.xlsx", Sheet1=rows), WAYBILLS, timezone="Asia/Shanghai").iloc[
        0
    ]
    assert row[["waybill_id", "depart_time", "amount"]].tolist() == ["0042", START, 1800.5]
    assert row[["weight_t", "origin_place"]].tolist() == [31, "南昌"]
    assert row["arrive_time"] - row["created_time"] == pd.Timedelta(hours=3)


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_parquet_in_any_time_unit(tmp_path, unit):
    frame = b(trip_id=7.0).astype({"time": f"datetime64[{unit}, UTC]", "vehicle_id": "category"})
    frame.to_parquet(tmp_path / "t.parquet")
    assert first(tmp_path / "t.parquet", "vehicle_id", "trip_id", "time") == ["T1", "7", START]


def test_a_folder_of_mixed_formats(tmp_path):
    write(tmp_path / "a.csv", B_CSV)
    write(tmp_path / "deeper" / "b.json", b().to_json(orient="records", date_format="iso"))
    b().to_parquet(tmp_path / "c.parquet")
    write(tmp_path / ".DS_Store", "\0")
    assert len(read(tmp_path)) == 12
    write(tmp_path / "d.xlsx", "not a workbook")
    with pytest.raises(InputError, match=r"d\.xlsx: cannot be read"):
        read(tmp_path)


def gpx_track(name, minutes, lon=114, extra=""):
    points = "".join(
        f'<trkpt lat="{30 + m / 100}" lon="{lon}"><time>2026-03-02T08:{m:02d}:00Z</time>{extra}</trkpt>'
        for m in minutes
    )
    return f"<trk><name>{name}</name><trkseg>{points}</trkseg></trk>"


@pytest.mark.parametrize(
    ("second", "vehicles"),
    [
        (gpx_track("京B2", range(5), lon=115), {"京A1", "京B2"}),
        (gpx_track("", range(5), lon=115), {"京A1", "T1 2"}),
        (gpx_track("A copy", range(5)), {"T1"}),
        (gpx_track("After a leap", range(5, 9), lon=115), {"T1"}),
    ],
)
def test_gpx_tracks_are_vehicles_only_if_they_are_apart_at_once(tmp_path, second, vehicles):
    gpx = f'\n<?xml version="1.0" encoding="GBK"?><gpx>{gpx_track("京A1", range(5))}{second}</gpx>'
    (tmp_path / "T1.gpx").write_bytes(gpx.encode("gbk"))
    assert set(read(tmp_path / "T1.gpx", encoding="gbk")["vehicle_id"]) == vehicles


@pytest.mark.parametrize("speed", [18.5, 66.6])
def test_a_gpx_extension_adds_readings_in_any_unit_and_overrides_nothing(tmp_path, speed):
    extra = f"<ele>7</ele><extensions><x:a><x:speed>{speed}</x:speed><x:time>12</x:time><x:ele>9</x:ele></x:a></extensions>"
    path = write(tmp_path / "T1.gpx", f"<gpx>{gpx_track('', range(6), extra=extra)}</gpx>")
    assert first(path, "time", "altitude_m", "speed_kmh") == [START, 7, pytest.approx(66.6)]


def test_a_gpx_extensions_speed_is_in_metres_a_second(tmp_path):
    extra = "<extensions><x:speed>10</x:speed></extensions>"
    path = write(tmp_path / "T1.gpx", f"<gpx>{gpx_track('', range(2), extra=extra)}</gpx>")
    assert first(path, "speed_kmh") == [36]


def test_a_gpx_point_may_have_had_no_fix(tmp_path):
    tracks = (gpx_track("", [k], extra=f"<fix>{fix}</fix>") for k, fix in enumerate(["none", "3d"]))
    path = write(tmp_path / "T1.gpx", f"<gpx>{''.join(tracks)}</gpx>")
    assert read(path)["valid"].tolist() == [0, 1]


def test_a_workbook_as_other_programs_write_it(tmp_path):
    """With the 1904 calendar, a time cut to seven decimals, and a hidden sheet of lists."""
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"date_1904": True}) as book:
        fixes, lists = book.add_worksheet(), book.add_worksheet("Lists")
        fixes.write_row(0, 0, ["lat", "lon", "time"])
        fixes.write_row(1, 0, [30, 114])
        fixes.write(1, 2, 44621.3333333, book.add_format({"num_format": "yyyy-mm-dd hh:mm"}))
        lists.write_row(0, 0, ["vehicle_id", "time"])
        lists.hide()
    assert read(tmp_path / "t.xlsx")["time"].tolist() == [START]


def test_a_workbook_with_a_password_is_named_as_such(tmp_path):
    (tmp_path / "t.xlsx").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(512))
    with pytest.raises(InputError, match="has a password"):
        read(tmp_path / "t.xlsx")
