"""The report in a real browser, the workbook and the GeoJSON."""

import json
import re
import shutil
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
import samples
from playwright.sync_api import expect, sync_playwright
from samples import at, drive

import haulwatch
from haulwatch import api
from haulwatch.sources.labels import read_labels
from haulwatch.sources.settings import InputParams

MARKUP = "</script><img src=x onerror=alert(1)>\"'"
FORMULA = "=1+1"
DARK, LATER = "007-20260302T080000Z", f"{FORMULA}-20260305T080000Z"
ZONE = {"input": {"timezone": "Asia/Shanghai"}}


def scored(folder, settings, labels=None):
    """Trucks that go dark, lie about their heading, copy a track, and drive honestly."""
    fixes = [
        drive(0, "007").drop(range(90, 150)),
        drive(1, FORMULA, at(3 * 1440)).assign(heading_deg=180.0),
        drive(2, "__proto__", at(1440)),
        drive(2, MARKUP, at(2 * 1440)),
    ]
    pd.concat(fixes).to_csv(folder / "gps.csv", index=False)
    off = {name: {"enabled": False} for name in samples.QUICK}
    api.run([folder / "gps.csv"], None, labels, folder / "out", off | ZONE | settings)
    return folder / "out"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return scored(tmp_path_factory.mktemp("report"), {})


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no chromium on PATH, so the report was not tested in a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@contextmanager
def opened(browser, out, width=1440):
    """Fails on any error in the console, any dialog, and any request."""
    address, trouble = (out / "report.html").as_uri(), []
    with browser.new_context(viewport={"width": width, "height": 900}) as context:
        page = context.new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, trouble.append)
        page.on("request", lambda request: request.url == address or trouble.append(request.url))
        page.goto(address)
        yield page
    assert trouble == []


@pytest.fixture
def page(browser, out):
    with opened(browser, out) as page:
        yield page


def listed(page):
    return page.locator("#queue td.vehicle").all_text_contents()


def download(page, path):
    with page.expect_download() as event:
        page.click("#download")
    event.value.save_as(path)
    return read_labels([path], InputParams()).set_index("trip_id")


def test_search_filters_and_sorting(page):
    assert set(listed(page)) == {"007", FORMULA, MARKUP}
    page.select_option("#kind", "dark_tracker")
    assert listed(page) == ["007"]
    page.click("[data-status=all]")
    page.click("#queue th.when button")
    assert listed(page) == ["007", "__proto__", MARKUP, FORMULA]
    page.fill("#from", "2026-03-03")
    page.fill("#to", "2026-03-04")
    assert listed(page) == ["__proto__", MARKUP]
    page.fill("#search", "REPEATS onerror")
    assert listed(page) == [MARKUP]
    page.select_option("#vehicle", "007")
    expect(page.locator("#empty")).to_be_visible()

    page.click("nav [data-view=vehicles]")
    page.click("#vehicles-table td:text-is('__proto__')")
    assert listed(page) == ["__proto__"]


def test_a_case_shows_its_reason_rows_and_linked_map(page, out):
    page.click("#queue td:text-is('007')")
    expect(page.locator("#case")).to_have_attribute("data-trip", DARK)
    expect(page.locator("#reasons")).to_contain_text("dark for 20 min (16:29 to 16:50)")
    expect(page.locator("#case-facts")).to_contain_text("2026-03-02 16:00")
    expect(page.locator("#sources")).to_contain_text("gps.csv, rows 91 to 92")
    expect(page.locator("#sources")).to_contain_text(
        haulwatch.load(out / "model").manifest.model_id
    )
    expect(page.locator("#parts .part").first).to_contain_text("motion")

    page.hover("#timeline", position={"x": 34, "y": 40})
    expect(page.locator("#readout")).to_contain_text(re.compile("16:00:00 · 30.00.*row 2$"))
    canvas = page.locator("#map canvas")
    scale, centre = canvas.get_attribute("data-scale"), page.evaluate("caseView.map.centre")
    canvas.drag_to(canvas, target_position={"x": 20, "y": 20})
    assert page.evaluate("caseView.map.centre") > centre
    page.click("#map button >> nth=0", click_count=3)
    expect(canvas).not_to_have_attribute("data-scale", scale)
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 1

    page.fill("#search", "repeats")
    expect(page.locator("#legend")).to_contain_text("Original")


def test_decisions_survive_a_reload_and_download_as_labels(page, browser, tmp_path):
    page.click("#queue th.when button")
    page.click("#queue td:text-is('007')")
    page.keyboard.type(f"xn{FORMULA}, {MARKUP}\njc")
    page.reload()
    assert sorted(page.locator("#queue .decision").all_text_contents()) == ["Cleared", "Confirmed"]
    labels = download(page, tmp_path / "labels.csv")
    assert labels["label"].to_dict() == {DARK: 0, f"{MARKUP}-20260304T080000Z": 1}
    assert labels["note"][DARK] == f"{FORMULA}, {MARKUP}"
    assert "\"'=1+1" in (tmp_path / "labels.csv").read_text("utf-8")

    with opened(browser, scored(tmp_path, {}, [tmp_path / "labels.csv"])) as later:
        assert listed(later) == [FORMULA]
        later.click("#confirm")
        again = download(later, tmp_path / "again.csv")
    pd.testing.assert_frame_equal(again.drop(LATER), labels)
    assert again["kind"][LATER] == "heading_mismatch"


def test_chinese_on_a_phone_says_what_it_left_out(browser, tmp_path):
    out = scored(tmp_path, {"report": {"language": "zh", "max_trips": 3, "max_maps": 1}})
    assert pd.read_csv(out / "findings.csv")["reason"].str.contains("分钟").all()
    assert "待审队列" in pd.read_excel(out / "review.xlsx", None, engine="calamine")
    with opened(browser, out, width=390) as page:
        expect(page.locator("#left-out")).to_contain_text("共 4 个行程，此处列出 3 个，其中 1 个")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.click("#queue td.trip >> nth=0")
        expect(page.locator("#map")).to_be_visible()
        page.click("#back")
        expect(page.locator("#case")).to_be_hidden()


def test_tiles_are_fetched_only_from_the_server_that_was_named(browser, tmp_path):
    out = scored(tmp_path, {"report": {"tiles": "http://127.0.0.1:9/{z}/{x}/{y}.png"}})
    with browser.new_page() as page:
        page.route(
            "http://127.0.0.1:9/**",
            lambda route: route.fulfill(path=Path(__file__).parents[1] / "docs/report.png"),
        )
        with page.expect_response(re.compile(r":9/\d+/\d+/\d+\.png")):
            page.goto((out / "report.html").as_uri())


def test_a_report_without_a_model_opens_on_the_data(browser, out, tmp_path):
    api.check(out.parent / "gps.csv", out=tmp_path)
    with opened(browser, tmp_path) as page:
        expect(page.locator("#quality-view")).to_contain_text("Every row read")
        page.click("nav [data-view=trips]")
        expect(page.locator("#map")).to_be_visible()
        assert len(listed(page)) == 4


def test_the_workbook_keeps_ids_as_text(out):
    sheets = pd.read_excel(out / "review.xlsx", None, engine="calamine", dtype=object)
    assert set(sheets["Queue"]["Vehicle"]) == {"007", FORMULA, MARKUP}
    assert sheets["Findings"].set_index("Trip")["Start"][DARK] == pd.Timestamp(
        "2026-03-02 16:29:40"
    )
    assert sheets["Data quality"].set_index("Item")["Count"]["Rows read"] == 660
    with zipfile.ZipFile(out / "review.xlsx") as book:
        queue = book.read("xl/worksheets/sheet1.xml")
    assert b"<autoFilter" in queue
    assert b"<f>" not in queue


def test_an_id_that_looks_like_the_workbook_s_own_markup_stays_text(tmp_path):
    drive(vehicle="<r><t>x</t></r>").drop(range(90, 150)).to_csv(tmp_path / "gps.csv")
    off = {name: {"enabled": False} for name in samples.QUICK}
    api.run([tmp_path / "gps.csv"], None, None, tmp_path / "out", off)
    queue = pd.read_excel(tmp_path / "out" / "review.xlsx", engine="calamine")
    assert queue["Vehicle"].tolist() == ["<r><t>x</t></r>"]


def test_the_geojson_has_each_stretch_as_lon_and_lat(out):
    features = json.loads((out / "findings.geojson").read_bytes())["features"]
    by_vehicle = {feature["properties"]["vehicle_id"]: feature for feature in features}
    assert set(by_vehicle) == {"007", FORMULA, MARKUP}
    ends = drive().loc[[89, 150], ["lon", "lat"]].to_numpy()
    assert by_vehicle["007"]["geometry"]["coordinates"] == pytest.approx(ends, abs=1e-5)


def test_places_are_named_in_the_queue_the_case_and_the_map(browser, tmp_path):
    yard = [[[113.99, 29.99], [114.01, 29.99], [114.01, 30.01], [113.99, 30.01]]]
    out = scored(tmp_path, {"sites": {"given": [{"name": MARKUP, "polygon": yard}]}})
    with opened(browser, out) as page:
        page.fill("#search", "onerror dark")
        assert listed(page) == ["007"]
        expect(page.locator("#case")).to_have_attribute("data-trip", DARK)
        expect(page.locator("#queue td.trip")).to_contain_text(f"{MARKUP} to ")
        expect(page.locator("#case-facts")).to_contain_text(f"{MARKUP} to ")
        named = page.evaluate("caseView.map.zoom(0.4), caseView.map.draw(), caseView.map.named")
        assert named["sites"] == [MARKUP]
        assert "Wuhan" in named["towns"]
