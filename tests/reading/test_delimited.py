import gzip

import pandas as pd
import pytest
from samples import B_CSV, b, north, notes, read, write

from haulwatch import InputError
from haulwatch.sources import delimited

CANONICAL = ["vehicle_id", "time", "lat", "lon"]
HEADER, *ROWS = B_CSV.splitlines()


def assert_is_b(frame):
    pd.testing.assert_frame_equal(frame[CANONICAL], b(), check_dtype=False)


SAVED = {
    "clean": B_CSV,
    "semicolons": B_CSV.replace(",", ";"),
    "tabs": B_CSV.replace(",", "\t"),
    "pipes": B_CSV.replace(",", "|"),
    "single spaces": B_CSV.replace(",", " "),
    "decimal commas": B_CSV.replace(",", ";").replace(".", ","),
    "quoted decimal commas": "\n".join(
        '"' + line.replace(",", '","').replace(".", ",") + '"' for line in B_CSV.splitlines()
    ),
    "windows line ends": B_CSV.replace("\n", "\r\n"),
    "old mac line ends": B_CSV.replace("\n", "\r"),
    "title rows": "Fleet report\nMarch, all trucks,,,,\n\n" + B_CSV,
    "excel's separator line": "sep=;\n" + B_CSV.replace(",", ";"),
    "empty rows": B_CSV.replace("\n", "\n\n,,,\n  \n"),
    "upper case": B_CSV.upper(),
    "stray spaces": B_CSV.replace(",", " , "),
    "trailing separators": "\n".join([HEADER, *(row + "," for row in ROWS)]),
    "cells padded with NUL": B_CSV.replace(",", "\0" * 5 + ","),
    "a margin column": "\n".join("," + line for line in B_CSV.splitlines()),
    "other names": B_CSV.replace(HEADER, "License Plate,GPS Time,Latitude (deg),LNG"),
    "hemispheres": B_CSV.replace(",114.00", "°N,114°00'00''E"),
    "date and time apart": B_CSV.replace("time", "date,time").replace("T08", ",08"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_as_people_save_it(tmp_path, text):
    assert_is_b(read(write(tmp_path / "b.csv", text)))


@pytest.mark.parametrize(
    ("encoding", "header", "vehicle"),
    [
        ("utf-8", "车牌号,定位时间,纬度,经度", "鄂A12345"),
        ("utf-8-sig", HEADER, "Müller"),
        ("utf-16", "车牌号,定位时间,纬度,经度", "鄂A12345"),
        ("gbk", "车牌号,定位时间,纬度,经度", "鄂A12345"),
        ("gbk", HEADER, "鄂A12345"),
        ("cp1252", HEADER, "Müller"),
    ],
)
def test_encodings(tmp_path, encoding, header, vehicle):
    text = B_CSV.replace(HEADER, header).replace("T1", vehicle)
    frame = read(write(tmp_path / "b.csv", text, encoding))
    assert set(frame["vehicle_id"]) == {vehicle}
    assert_is_b(frame.assign(vehicle_id="T1"))


@pytest.mark.parametrize(
    ("vehicle", "encoding"),
    [("京A00001", "gbk"), ("鲁B12345", "gbk"), ("豫A12345", "gbk"), ("Жигули-1", "cp1251")],
)
def test_an_id_is_never_garbled_by_a_weak_guess_at_the_encoding(tmp_path, vehicle, encoding):
    text = north((200, 1), vehicle=vehicle).to_csv(index=False)
    path = write(tmp_path / "b.csv", text, encoding)
    with pytest.raises(InputError, match=r"input\.encoding"):
        read(path)
    assert set(read(path, encoding=encoding)["vehicle_id"]) == {vehicle}


def test_a_weak_guess_does_no_harm_where_it_touches_no_id(tmp_path):
    text = north((200, 1), street="MÜ").to_csv(index=False)
    assert set(read(write(tmp_path / "b.csv", text, "cp1252"))["vehicle_id"]) == {"T1"}


def test_a_long_gbk_file_under_chinese_headers(tmp_path):
    text = north((5000, 0.1), vehicle="鲁B12345").to_csv(index=False)
    path = write(tmp_path / "b.csv", text.replace(HEADER, "车牌号,定位时间,纬度,经度"), "gbk")
    assert set(read(path)["vehicle_id"]) == {"鲁B12345"}


def test_gzip_and_the_file_name_as_vehicle(tmp_path):
    path = tmp_path / "T1.csv.gz"
    path.write_bytes(gzip.compress(B_CSV.replace("vehicle_id,", "").replace("T1,", "").encode()))
    assert_is_b(read(path))
    assert "every row is vehicle 'T1'" in notes(path)


def test_a_mapping_names_unknown_headers(tmp_path):
    text = "\n".join(["lorry,seen,lat,lon,sent", *(f"{row},{row[3:23]}" for row in ROWS)])
    path = write(tmp_path / "b.csv", text)
    with pytest.raises(InputError, match=r"b\.csv: no column for time .*input\.columns\.time"):
        read(path)
    assert_is_b(read(path, columns={"time": "Seen", "vehicle_id": "lorry"}))


def test_no_header(tmp_path):
    path = write(tmp_path / "b.csv", "\n".join(ROWS).replace(",", "|"))
    with pytest.raises(InputError, match=r"input\.header"):
        read(path)
    with pytest.raises(InputError, match="List every column"):
        read(path, header=["time", "lat", "lon"])
    frame = read(path, header=CANONICAL)
    assert_is_b(frame)
    assert frame["row"].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("chunk_bytes", [1, 1000])
def test_row_numbers_are_those_of_the_file(tmp_path, monkeypatch, chunk_bytes):
    monkeypatch.setattr(delimited, "CHUNK_BYTES", chunk_bytes)
    lines = [
        "Title",
        HEADER + ",speed_kmh",
        ROWS[0] + ",1",
        "",
        ROWS[1],
        "a,b,c,d,e,f",
        ROWS[2] + ",3",
        ROWS[3] + ",4",
    ]
    frame = read(write(tmp_path / "b.csv", "\n".join(lines))).set_index("row").sort_index()
    assert frame["lat"].dropna().to_dict() == {3: 30.0, 5: 30.01, 7: 30.02, 8: 30.03}
    assert frame.loc[6, ["reason", "detail"]].tolist() == ["malformed row", "a,b,c,d,e,f"]


def test_a_file_of_several_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_BYTES", 1)
    rows = [f'T1,{1772438400 + k},30,114,"two\nlines"' for k in range(90_000)]
    rows[70_000] = "T1,1772508400,n/a,114"
    frame = read(write(tmp_path / "b.csv", "\r\n".join([HEADER + ",note", *rows])))
    seconds = (frame["time"] - frame["time"].min()).dt.total_seconds()
    assert (frame["row"] == seconds + 2).all()
    assert (len(frame), frame["lat"].count()) == (90_000, 89_999)


def test_an_encoding_that_shows_only_late(tmp_path):
    path = write(
        tmp_path / "b.csv", B_CSV + (ROWS[0] + "\n") * 40_000 + "Müller" + ROWS[0][2:], "cp1252"
    )
    with pytest.raises(InputError, match=r"input\.encoding"):
        read(path)
    assert read(path, encoding="cp1252")["vehicle_id"].iloc[-1] == "Müller"


def test_ids_stay_text(tmp_path):
    ids = ["007", "07", "7", "NA", "1234567890123456788", "1234567890123456789"]
    text = "\n".join([HEADER, *(ROWS[0].replace("T1", name) for name in ids)])
    assert read(write(tmp_path / "b.csv", text))["vehicle_id"].tolist() == ids


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (B_CSV.replace("T1", "1.23457E+18"), "lost its last digits"),
        (
            B_CSV.replace("lon", "lon,lat").replace("114.00", "114.00,1"),
            "two columns are called 'lat'",
        ),
        (B_CSV.replace(".", ","), "row 2 has 6 cells but the header has 4"),
        (B_CSV.replace("T1,2026-03-02T08:01", '"T1,2026-03-02T08:01'), "row 3 opens a quote"),
        (
            B_CSV.replace("lon", "lon,note")
            .replace("114.00", "114.00,x")
            .replace("30.01,114.00,x", '30.01,114.00,"x'),
            "row 3 opens a quote",
        ),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"b\.csv: .*{cause}"):
        read(write(tmp_path / "b.csv", text))
