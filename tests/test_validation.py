import numpy as np
import pandas as pd
import pytest
from samples import B_CSV, B_ID, B_KM, at, b, cut, north, track, write

import haulwatch
from haulwatch import InputError
from haulwatch.quality.filling import FillingParams, Fills


def assert_is_b(result, **set_aside):
    assert result.trips[["trip_id", "fixes", "distance_km"]].to_numpy().tolist() == [
        [B_ID, 4, B_KM]
    ]
    quality = result.quality
    assert quality.rows_set_aside == set_aside
    assert (
        quality.rows_read
        == quality.rows_kept + len(result.set_aside)
        == 4 + sum(set_aside.values())
    )


@pytest.mark.parametrize("time", ["16:01:00+08:00", "08:01:00.000000000Z"])
def test_one_time_spelled_differently(tmp_path, time):
    assert_is_b(haulwatch.check(write(tmp_path / "b.csv", B_CSV.replace("08:01:00Z", time))))


@pytest.mark.parametrize("order", [[3, 2, 1, 0], [2, 0, 3, 1]])
def test_row_order_does_not_matter(order):
    assert_is_b(haulwatch.check(b().iloc[order]))


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("T1,2026-03-02T08:01:00Z,30.01,114.00", "duplicate"),
        ("T1,2026-03-02T08:02:00Z,31.0,114.00", "another position at the same time"),
        ("T1,2026-03-02T08:00:00Z,29.0,114.00", "another position at the same time"),
        ("T1,2026-03-02T08:01:30Z,0,0", "no fix"),
        ("T1,2026-03-02T08:01:30Z,,114.00", "no fix"),
        ("T1,2026-03-02T08:01:30Z,95,114.00", "lat outside -90..90"),
        ("T1,noon,30,114.00", "no usable time"),
        (",2026-03-02T08:01:30Z,30,114.00", "no usable vehicle_id"),
        ("T1,2006-07-17T08:01:30Z,30.015,114.00", "GPS week rollover"),
    ],
)
def test_a_bad_row_is_set_aside_with_its_reason(tmp_path, row, reason):
    path = write(tmp_path / "b.csv", B_CSV.replace("lon\n", f"lon\n{row}\n"))
    result = haulwatch.check(path)
    assert_is_b(result, **{reason: 1})
    assert result.set_aside[["file", "row"]].to_numpy().tolist() == [
        [str(path), 4 if reason == "duplicate" else 2]
    ]


def test_a_fix_that_the_device_calls_invalid():
    fixes = pd.concat([b(valid=True), track([30.5], start=at(1.5), valid=False)])
    assert_is_b(haulwatch.check(fixes), **{"no fix": 1})


def test_duplicates_do_not_break_a_feed():
    assert_is_b(haulwatch.check(pd.concat([b()] * 5)), duplicate=16)


def test_a_second_export_of_the_same_rows_is_not_broken_by_one_bad_row(tmp_path):
    write(tmp_path / "a.csv", B_CSV)
    write(tmp_path / "b.csv", B_CSV + "T1,2026-03-02T08:01:30Z,0,0")
    assert_is_b(haulwatch.check(tmp_path), **{"duplicate": 4, "no fix": 1})


@pytest.mark.parametrize(
    ("fixes", "cause"),
    [
        (
            b().rename(columns={"lat": "lon", "lon": "lat"}),
            r"first: row 1, lat is 114\.0\)\. Are lat and lon swapped",
        ),
        (b().assign(time="today"), "4 of 4 rows are unusable.*time is 'today'"),
        (b().assign(time=at(0)), "lost their seconds"),
        (b()[:0], "no rows"),
    ],
)
def test_a_broken_feed_stops_the_run(fixes, cause):
    with pytest.raises(InputError, match=cause):
        haulwatch.check(fixes)


def test_an_impossible_reading_is_blanked_and_filled_but_a_strange_one_passes():
    result = haulwatch.check(b(speed_kmh=[60, -1, 250, 60]))
    assert_is_b(result)
    (failed,) = (check for check in result.quality.expectations if not check.success)
    assert (failed.column, failed.unexpected_count, failed.samples[0].row) == ("speed_kmh", 1, 2)
    assert result.quality.values_filled == {"speed_kmh": 1}


def test_each_result_is_one_that_great_expectations_gave_and_says_what_it_judged():
    fixes = north((9, 1), speed_kmh=[60, -1, 61, -1, 60, -1, 60, 60, 60, 60])
    outcomes = {o.plain_words: o for o in haulwatch.check(fixes).quality.expectations}
    speed, lat = (
        outcomes[f"{name} is within {span}"]
        for name, span in (("speed_kmh", "0..500 km/h"), ("lat", "-90..90 deg"))
    )
    assert (speed.element_count, speed.unexpected_count, lat.element_count) == (10, 3, 10)
    assert speed.expectation == "expect_column_values_to_be_between"
    assert [
        (
            given.judged,
            given.success,
            given.result["element_count"],
            given.result["unexpected_count"],
        )
        for given in (*speed.results, *lat.results)
    ] == [
        ("distinct values of one partition", False, 3, 1),
        ("bounds of all values", True, 2, 0),
    ]


@pytest.mark.parametrize(
    ("column", "values", "fill"),
    [
        ("speed_kmh", [10, 20, 32, 38], 25),
        ("speed_kmh", [10, 11, 13, 90], 12),
        ("heading_deg", [350, 20, 355, 15], 5),
    ],
)
def test_gaps_take_the_mean_the_median_or_the_circular_mean(column, values, fill):
    _, trips = cut(north((4, 1), **{column: [*values, np.nan]}))
    filled = Fills.fit(trips, FillingParams()).apply(trips)
    assert filled[column][-1] == pytest.approx(fill)
    assert np.isnan(filled.reported(column)).tolist() == [False] * 4 + [True]


def test_fills_are_per_vehicle_and_invent_no_column():
    loads = {"A": [10, 10, 10, np.nan], "B": [30, np.nan, np.nan, np.nan], "C": np.nan}
    _, trips = cut(pd.concat(b(vehicle=name, load_t=load) for name, load in loads.items()))
    filled = Fills.fit(trips, FillingParams(min_rows=3, max_skewness=9)).apply(trips)
    last = dict(
        zip(trips.table["vehicle_id"], filled["load_t"][trips.offsets[1:] - 1], strict=True)
    )
    assert last == pytest.approx({"A": 10, "B": 15, "C": np.nan}, nan_ok=True)


def test_devices_are_graded_worst_first():
    poor = north((20, 1), vehicle="poor").drop(range(6, 15))
    poor.loc[2, "lat"] = 35
    poor.loc[18, "lat"] = np.nan
    grades = haulwatch.check(pd.concat([b(), poor])).devices
    assert grades["vehicle_id"].tolist() == ["poor", "T1"]
    shares = grades[["valid_share", "completeness", "drift_share"]].to_numpy()
    assert shares == pytest.approx(np.array([[11 / 12, 10 / 20, 1 / 11], [1, 1, 0]]), abs=1e-3)


def test_a_stuck_odometer_gets_a_note():
    result = haulwatch.check(b(odometer_km=500))
    assert_is_b(result)
    assert "odometer of T1 was stuck" in result.quality.notes[0]
