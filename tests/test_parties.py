"""Carriers, drivers and customers: how they are read, masked and carried into the results."""

import json
import re
import zipfile

import pandas as pd
import pytest
from samples import at, drive, north, write

import haulwatch
from haulwatch import InputError
from haulwatch.report.language import in_english
from haulwatch.sources.masking import MASK, masked
from haulwatch.sources.settings import InputParams
from haulwatch.sources.waybills import read_waybills

ROLES = ["carrier", "driver", "customer"]
# These numbers have the right form, and belong to nobody.
NATIONAL_ID, PHONE = "99010119900307123X", "19900005678"


def waybill(waybill_id="W1", vehicle="T1", minutes=(0, 60), **more):
    times = {"depart_time": at(minutes[0]), "arrive_time": at(minutes[1])}
    return {"waybill_id": waybill_id, "vehicle_id": vehicle} | times | more


def read(*rows):
    frame = pd.DataFrame([waybill(f"W{k}", **row) for k, row in enumerate(rows)])
    return read_waybills(frame, InputParams())[0]


@pytest.mark.parametrize(
    "headers",
    [
        ROLES,
        ["transporter_name", "Driver Name", "Client"],
        ["承运商", "司机姓名", "客户名称"],
        ["actualCarrierId", "driverName", "consignor"],
    ],
)
def test_the_usual_headers(headers):
    names = ["Carrier 1", "D-014", "007"]
    assert read(dict(zip(headers, names, strict=True)))[ROLES].iloc[0].tolist() == names


def test_the_ministry_calls_the_platform_the_carrier():
    assert read({"carrier": "Platform", "actualCarrierName": "C1"})["carrier"][0] == "C1"


@pytest.mark.parametrize(
    "number",
    [
        *(NATIONAL_ID, "990101900307123", PHONE, "199 0000 5678", "+86 199-0000-5678"),
        *("(555) 010-0199", "555.0199", "0000 1111 2222", "000-12-3456", "MH99 20110012345"),
        *("ZZZZZ1234Z", "QQ 12 34 56 C", "S0000001Z", "000.111.222-33", "१९९००००५६७८"),
    ],
)
def test_a_number_is_masked_wherever_it_stands(number):
    mask = masked(number)
    assert MASK.fullmatch(mask)
    assert masked(f"司机甲{number}, D-014") == f"司机甲{mask}, D-014"
    assert masked(f"Driver ({number})") == f"Driver ({mask})"
    assert masked(mask) == mask


@pytest.mark.parametrize("name", ["D-014", "Carrier 10", "C-100234", "24/7 Freight 2000", "=1+1"])
def test_other_text_stays_as_it_is(name):
    assert read({"carrier": name})["carrier"][0] == name


def test_masks_keep_different_people_apart_and_one_person_together():
    alike = [f"199{k:04d}5678" for k in range(10_000)]
    assert len(set(map(masked, alike))) == len(alike)
    spelled = [PHONE, "199-0000-5678", "１９９００００５６７８"]  # noqa: RUF001
    assert read(*({"driver": phone} for phone in spelled))["driver"].nunique() == 1
    assert read({"driver": int(PHONE)}, {})["driver"][0] == masked(PHONE)


def test_namesakes_are_told_apart_by_their_licences():
    licences = [NATIONAL_ID, "98" + NATIONAL_ID[2:], "B072RRE2I55", "D-014", None]
    drivers = read(*({"driverName": "甲", "drivingLicense": n} for n in licences))["driver"]
    assert drivers.nunique() == 5
    shapes = [MASK.sub("MASK", driver) for driver in drivers]
    assert shapes == [*["甲 MASK"] * 3, "甲 D-014", "甲"]


def test_an_address_loses_its_phone_number_and_keeps_its_postal_code():
    (row,) = read({"origin": f"Plot 12, 400001, tel {PHONE}"}).itertuples()
    assert row.origin_place == f"Plot 12, 400001, tel {masked(PHONE)}"


def test_placeholders_name_nobody():
    assert read(*({"driver": d} for d in ["N/A", "Unknown", "待定", "---"]))["driver"].count() == 0


def test_a_rounded_id_is_left_out_with_a_note_that_does_not_quote_it():
    frame = pd.DataFrame([waybill(driverName="甲", drivingLicense="1.9900005678E+10")])
    waybills, (source,) = read_waybills(frame, InputParams())
    notes = " ".join(map(in_english, source.notes))
    assert (waybills["driver"][0], "lost" in notes, "5678" in notes) == ("甲", True, False)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("no header.csv", f"W1,T1,{PHONE},{NATIONAL_ID}\nW2,T1,{PHONE},{NATIONAL_ID}\n"),
        (
            "shifted.csv",
            "waybill_id,vehicle_id,depart_time,arrive_time,driver,amount,created_time\n"
            f"W1,T1,2026-03-02T08:00Z,2026-03-02T09:00Z,A,tel {PHONE},id {NATIONAL_ID}\n",
        ),
    ],
)
def test_no_message_about_a_broken_file_quotes_a_number(tmp_path, name, text):
    try:
        _, (source,) = read_waybills([write(tmp_path / name, text)], InputParams())
        said = " ".join(map(in_english, source.notes))
    except InputError as error:
        said = str(error)
    assert "****5678" in said
    assert not re.search(f"{PHONE}|{NATIONAL_ID}", said)


def test_every_result_has_the_parties_and_no_whole_number(tmp_path):
    fixes = pd.concat([drive().drop(range(90, 150)), drive(1, "T2", at(600))])
    named = {"carrier": f"Firm {PHONE}", "driver": NATIONAL_ID, "customer": f"Shop/{PHONE}"}
    waybills = pd.DataFrame([waybill(**named)])
    model = haulwatch.train(north((60, 0)), waybills=waybills)
    model.save(tmp_path / "model")
    results = model.score(fixes, waybills=waybills, out=(out := tmp_path / "out"))

    shown = [masked(name) for name in named.values()]
    (feature, *_) = json.loads((out / "findings.geojson").read_text("utf-8"))["features"]
    frames = [results.trips, results.findings, pd.DataFrame([feature["properties"]])]
    frames += [pd.read_csv(out / name) for name in ("trips.csv", "findings.csv")]
    frames.append(haulwatch.check(fixes, waybills=waybills).trips)
    for sheet in ("Queue", "Findings"):
        frames.append(pd.read_excel(out / "review.xlsx", sheet, engine="calamine"))
    for frame in frames:
        assert frame.rename(columns=str.lower)[ROLES].iloc[0].tolist() == shown
    assert results.trips[ROLES].iloc[1].isna().all()
    assert shown[1] in (out / "report.html").read_text("utf-8")

    zipfile.ZipFile(out / "review.xlsx").extractall(tmp_path / "workbook")
    for file in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert not re.search(f"{PHONE}|{NATIONAL_ID}".encode(), file.read_bytes()), file


def test_results_have_no_column_for_a_party_that_no_waybill_names():
    trips = haulwatch.check(drive(), waybills=pd.DataFrame([waybill(carrier="C1")])).trips
    assert list(trips.filter(ROLES)) == ["carrier"]
