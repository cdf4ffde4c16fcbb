"""Properties that must hold for any input. The examples are seeded, so every run is the same."""

import tempfile
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pandas as pd
import samples
from hypothesis import given, settings
from hypothesis import strategies as st

import haulwatch
from haulwatch.detectors.windows import Windows
from haulwatch.params import resolve
from haulwatch.report.tables import write_csv
from haulwatch.runtime.arrays import offsets_from_sizes
from haulwatch.tracks.clock import from_seconds
from haulwatch.tracks.spans import DAY_S, Spans
from haulwatch.workspace.store.catalog import CONTEXT_ROWS, Catalog


def examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


LEGS = st.lists(st.tuples(st.integers(1, 50), st.sampled_from([0, 0.5, 1])), min_size=1, max_size=4)
FAULTS = {
    "no fix": {"lat": 0.0, "lon": 0.0},
    "no time": {"time": pd.NaT},
    "off the Earth": {"lat": 95.0},
    "jump": {"lon": 115.0},
}


@st.composite
def exports(draw):
    """Two trucks that drive and rest, with a few bad rows and repeated rows."""
    rows = pd.concat(
        [samples.north((20, 1), *draw(LEGS), vehicle=name) for name in ("T1", "T2")],
        ignore_index=True,
    )
    some_rows = st.integers(0, len(rows) - 1)
    repeats = rows.iloc[draw(st.lists(some_rows, max_size=5))]
    for row, fault in draw(st.lists(st.tuples(some_rows, st.sampled_from([*FAULTS])), max_size=5)):
        for name, value in FAULTS[fault].items():
            rows.loc[row, name] = value
    return pd.concat([rows, repeats], ignore_index=True)


@examples(15)
@given(exports(), st.integers(1, 3), st.integers(0, 99))
def test_any_order_and_split_of_the_rows_gives_the_same_trips(rows, files, seed):
    shuffled = rows.sample(frac=1, random_state=seed)
    with tempfile.TemporaryDirectory() as folder:
        for number in range(files):
            shuffled[number::files].to_csv(Path(folder, f"{number}.csv"), index=False)
        pd.testing.assert_frame_equal(haulwatch.check(folder).trips, haulwatch.check(rows).trips)


@examples(15)
@given(exports())
def test_every_row_is_either_kept_or_set_aside(rows):
    results = haulwatch.check(rows)
    kept = samples.cut(rows)[0]
    numbers = sorted([*kept["row"], *results.set_aside["row"]])
    assert numbers == list(range(numbers[0], numbers[0] + len(rows)))
    assert (results.quality.rows_read, results.quality.rows_kept) == (len(rows), len(kept))
    assert sum(results.quality.rows_set_aside.values()) == len(results.set_aside)


def read_back(text, **settings):
    with tempfile.TemporaryDirectory() as folder:
        return samples.read(samples.write(Path(folder, "T1.csv"), text), **settings)


TIMES = st.datetimes(datetime(2002, 1, 1), datetime(2099, 1, 1), timezones=st.just(UTC))
ZONES = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
SPELLINGS = {
    "%Y-%m-%d %H:%M:%S": None,
    "%Y/%m/%d %H:%M:%S": None,
    "%Y%m%d%H%M%S": None,
    "%Y年%m月%d日 %H:%M:%S": None,
    "%d.%m.%Y %H:%M:%S": None,
    "%d %b %Y %H:%M:%S": None,
    "%d/%m/%Y %H:%M:%S": "dmy",
    "%m/%d/%Y %I:%M:%S %p": "mdy",
}


@examples(100)
@given(st.lists(TIMES, min_size=1, max_size=3), st.sampled_from([*SPELLINGS]))
def test_a_time_in_any_usual_spelling_is_read_back(times, spelling):
    text = "time,lat,lon\n" + "".join(f"{time:{spelling}},30.5,114.5\n" for time in times)
    order = {"date_order": SPELLINGS[spelling]} if SPELLINGS[spelling] else {}
    read = read_back(text, **order)["time"]
    assert read.tolist() == [time.replace(microsecond=0) for time in times]


@examples(60)
@given(TIMES, ZONES, st.floats(-90, 90), st.floats(-180, 180), st.floats(0, 500))
def test_a_time_and_numbers_that_haulwatch_writes_are_read_back(time, zone, lat, lon, speed_kmh):
    row = {"time": [time.astimezone(zone)], "lat": lat, "lon": lon, "speed_kmh": speed_kmh}
    with tempfile.TemporaryDirectory() as folder:
        write_csv(pd.DataFrame(row), file := Path(folder, "T1.csv"))
        (read,) = samples.read(file).itertuples()
    assert (read.time, read.lat, read.lon, read.speed_kmh) == (time, lat, lon, speed_kmh)


@examples(60)
@given(st.integers(0, 10**8), st.sampled_from([".", ",", ".,", ",.", ", ", ".'"]))
def test_a_number_is_read_back_with_any_decimal_and_thousands_mark(tenths, marks):
    def spelled(number):
        return number.translate(str.maketrans({".": marks[0], ",": marks[1:]}))

    row = ";".join(map(spelled, ["30.5", "114.5", f"{tenths / 10:,.1f}"]))
    read = read_back(f"time;lat;lon;odometer_km\n2026-03-02 08:00:00;{row}\n")
    assert read["odometer_km"].tolist() == [tenths / 10]


SPANS = st.lists(
    st.tuples(st.sampled_from("AB"), st.integers(0, 20), st.integers(1, 6)), max_size=6
)


def as_rows(spans, unit_s=1):
    rows = [(name, start * unit_s, (start + size) * unit_s) for name, start, size in spans]
    types = {"vehicle_id": "str", "start_s": float, "end_s": float}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def moments(spans):
    return {(name, start + k) for name, start, size in spans for k in range(size)}


@examples(100)
@given(SPANS, SPANS)
def test_spans_behave_as_the_sets_of_their_moments(ours, theirs):
    spans = Spans.of(as_rows(ours))
    merged = [(name, int(start), int(end - start)) for name, start, end in spans.frame.to_numpy()]
    assert moments(merged) == moments(ours)
    assert sum(size for *_, size in merged) == len(moments(ours))
    met = [bool(moments([span]) & moments(ours)) for span in theirs]
    assert spans.meet(as_rows(theirs)).tolist() == met
    starts = as_rows(theirs).assign(time=lambda rows: from_seconds(rows["start_s"].to_numpy()))
    assert spans.hold(starts).tolist() == [span[:2] in moments(ours) for span in theirs]
    assert spans.cover(Spans.of(as_rows(theirs))) == (moments(theirs) <= moments(ours))


@examples(100)
@given(st.lists(st.integers(0, 30), min_size=1, max_size=4), *[st.integers(0, 5)] * 3)
def test_windows_own_each_element_once_and_never_mix_runs(sizes, before, owned, after):
    offsets, runs = offsets_from_sizes(np.array(sizes)), np.repeat(range(len(sizes)), sizes)
    windows = Windows.over(offsets, before + owned + 1 + after, before, after)
    elements = np.arange(offsets[-1])
    assert windows.scatter(windows.gather(elements)).tolist() == elements.tolist()
    assert all(len(set(window) - {-1}) == 1 for window in windows.gather(runs, padding=-1))


DAYS = st.dictionaries(st.tuples(st.sampled_from("AB"), st.integers(0, 26)), st.integers(1, 60))


@examples(100)
@given(DAYS, SPANS.filter(len))
def test_the_catalog_widens_a_span_by_two_days_and_by_enough_fixes_but_no_further(counts, spans):
    days = as_rows([(*day, 1) for day in counts], DAY_S).assign(rows=[*counts.values()], batch=1)
    widened = Catalog(1, days, pd.DataFrame()).widened(Spans.of(as_rows(spans, DAY_S)), resolve())

    expected = []
    for name, start, size in spans:
        ends = []
        for edge, step in ((start - 1, -1), (start + size, 1)):
            rows, last = 0, edge
            for day in range(edge, edge + 30 * step, step):
                if rows < CONTEXT_ROWS and (name, day) in counts:
                    rows, last = rows + counts[name, day], day
            # The edge is one day out, and a haul can rest for two.
            ends.append(min(last, edge - 1) if step < 0 else max(last, edge + 1))
        expected.append((name, ends[0], ends[1] + 1 - ends[0]))
    pd.testing.assert_frame_equal(widened.frame, Spans.of(as_rows(expected, DAY_S)).frame)
