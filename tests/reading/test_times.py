import pandas as pd
import pytest
from samples import read, write

from haulwatch import InputError
from haulwatch.schema.columns import WAYBILLS
from haulwatch.sources.dates import DateReader

MOMENT = pd.Timestamp("2026-03-22 15:04:05", tz="UTC")


def times(tmp_path, *cells, header="time", **settings):
    text = "\n".join([f"{header};lat;lon", *(f"{cell};30.5;114.5" for cell in cells)])
    return read(write(tmp_path / "t.csv", text), **settings)["time"].tolist()


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-22 15:04:05", "2026-03-22T15:04:05.000000000Z", "2026-03-22T23:04:05+08:00",
        "2026-03-22 10:04:05 -0500", "2026-03-22 15:04:05 UTC", "2026-03-22 23:04:05 GMT+8",
        "2026/3/22 15:04:05", "2026.03.22 15:04:05", "22/03/2026 15:04:05", "3/22/2026 3:04:05 PM",
        "03/22/26 3:04:05 p.m.", "22.03.2026 15:04:05", "22.03.26, 15:04:05", "22-Mar-26 15:04:05",
        "22 March 2026 15:04:05", "Mar 22nd, 2026 3:04:05 PM", "Sun, 22 Mar 2026 15:04:05 GMT",
        "Sun Mar 22 15:04:05 UTC 2026", "Sun Mar 22 2026 23:04:05 GMT+0800 (China Standard Time)",
        "2026年3月22日 15时04分05秒", "2026/3/22 下午3:04:05", "15:04:05 22/03/2026",
        "2026-03-22 15.04.05", "2026-03-22 15:04:05,000", "20260322150405", "20260322T150405Z",
        "260322150405", "1774191845", "1774191845.0", "1774191845000", "1774191845000000",
        "1774191845000000000", "46103.62783565", "46103,62783565",
    ],
)  # fmt: skip
def test_spellings(tmp_path, cell):
    assert times(tmp_path, cell) == [MOMENT]


@pytest.mark.parametrize(
    "cells",
    [
        "22/03/2026;15:04:05",
        "2026-03-22 00:00:00;3:04:05 PM",
        "20260322;150405",
        "46103;0.62783565",
        "1.1.2000;2026-03-22 15:04:05",
    ],
)
def test_date_and_time_in_two_columns(tmp_path, cells):
    assert times(tmp_path, cells, header="date;time") == [MOMENT]


def test_twelve_o_clock(tmp_path):
    found = times(tmp_path, "3/22/2026 12:30 AM", "3/22/2026 12:30 PM", "3/22/2026")
    assert [f"{time:%H:%M}" for time in found] == ["00:30", "12:30", "00:00"]


def test_the_order_of_day_and_month_is_never_guessed(tmp_path):
    with pytest.raises(InputError, match=r"'03/04/2026' is dmy or mdy.*input\.date_order"):
        times(tmp_path, "03/04/2026 08:00")
    with pytest.raises(InputError, match="mix dmy and mdy"):
        times(tmp_path, "13/04/2026 08:00", "04/13/2026 08:00")
    assert times(tmp_path, "03/04/2026 08:00", date_order="mdy")[0].month == 3
    assert times(tmp_path, "03/04/2026 08:00", "13/04/2026 08:00")[0].month == 4


def waybills(tmp_path, depart, arrive):
    text = f"waybill_id,vehicle_id,depart_time,arrive_time\nW1,T1,{depart} 08:00,{arrive} 09:00"
    row = read(write(tmp_path / "w.csv", text), WAYBILLS).iloc[0]
    return f"{row['depart_time']:%b %d} to {row['arrive_time']:%b %d}"


def test_a_date_that_fits_both_orders_settles_nothing(tmp_path):
    assert waybills(tmp_path, "03/03/2026", "03/03/2026") == "Mar 03 to Mar 03"
    assert waybills(tmp_path, "03/03/2026", "03/14/2026") == "Mar 03 to Mar 14"
    with pytest.raises(InputError, match=r"input\.date_order"):
        waybills(tmp_path, "03/03/2026", "03/04/2026")


def test_a_later_column_settles_the_order_for_an_earlier_one(tmp_path):
    assert waybills(tmp_path, "03/12/2026", "03/13/2026") == "Mar 12 to Mar 13"


def test_the_order_is_not_settled_by_an_earlier_block_that_fits_both():
    calendar = DateReader()
    calendar.read(["03/03/2026"])
    with pytest.raises(InputError, match=r"input\.date_order"):
        calendar.read(["03/04/2026"])
    calendar.read(["03/14/2026"])
    assert calendar.read(["03/04/2026"])[0].month == 3


@pytest.mark.parametrize(("day", "order"), [("260322", "ymd"), ("220326", "dmy")])
def test_a_date_of_six_digits_needs_its_order(tmp_path, day, order):
    with pytest.raises(InputError, match=r"input\.date_order"):
        times(tmp_path, f"{day};150405.00", header="date;time")
    assert times(tmp_path, f"{day};150405.00", header="date;time", date_order=order) == [MOMENT]


def test_zones(tmp_path):
    assert times(tmp_path, "2026-03-22 23:04:05", timezone="Asia/Shanghai") == [MOMENT]
    assert times(tmp_path, "1774191845", timezone="Asia/Shanghai") == [MOMENT]
    assert times(
        tmp_path, "2026-03-22 15:04:05", header="Time (UTC)", timezone="Asia/Shanghai"
    ) == [MOMENT]
    assert times(tmp_path, "2026-03-22 23:04:05", header="时间（UTC+8）") == [MOMENT]


def test_zoned_and_zoneless_files_need_a_timezone(tmp_path):
    write(tmp_path / "a.csv", "time,lat,lon\n2026-03-22 23:04:05,30,114")
    write(tmp_path / "b.csv", "time,lat,lon\n2026-03-22T15:04:05Z,30,114")
    with pytest.raises(InputError, match=r"a\.csv: .*no zone.*b\.csv.*--timezone"):
        read(tmp_path)
    assert read(tmp_path, timezone="Asia/Shanghai")["time"].tolist() == [MOMENT] * 2
    assert (
        read(tmp_path, sources={"a.*": {"timezone": "Asia/Shanghai"}})["time"].tolist()
        == [MOMENT] * 2
    )


@pytest.mark.parametrize("order", [1, -1])
def test_the_repeated_hour_is_resolved_by_row_order(tmp_path, order):
    clock = ["01:50", "02:20", "02:50", "02:20", "02:50", "03:20"][::order]
    found = times(tmp_path, *(f"2026-10-25 {time}" for time in clock), timezone="Europe/Berlin")
    assert set(pd.Series(found[::order]).diff().dropna()) == {pd.Timedelta(minutes=30)}


def test_times_that_a_clock_change_leaves_open_are_reported(tmp_path):
    text = "time,lat,lon\n2026-03-29 02:30,30,114\n2026-10-25 02:30,30,114\n2026-10-25 03:30,30,114"
    frame = read(write(tmp_path / "t.csv", text), timezone="Europe/Berlin")
    assert frame["reason"].str.contains("clock change").tolist() == [True, True, False]


@pytest.mark.parametrize(
    "cell", ["soon", "2026-13-45 08:00", "2026-03-22 25:61", "0", "1970-01-01", "15:04:05"]
)
def test_what_is_no_time_is_left_blank(tmp_path, cell):
    assert times(tmp_path, cell, "2026-03-22 15:04:05") == [pd.NaT, MOMENT]
