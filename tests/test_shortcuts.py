"""Each quick routine of reading and cutting gives what its slow, obvious twin gives."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from haulwatch.pipeline import partitions
from haulwatch.runtime.arrow import as_arrow
from haulwatch.tracks.geodesy import steps_m
from haulwatch.tracks.ids import ranks
from haulwatch.trips.doubts import stale
from haulwatch.trips.series import Series
from haulwatch.trips.settings import TripParams
from haulwatch.trips.stays import trusted_rows


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_stale_fixes_return_to_a_place_of_their_own_series(rng):
    first = np.append(True, rng.random(599) < 0.01)
    lat, lon = rng.integers(-6, 6, (2, 600)) / 10 * rng.choice([-1, 1], 600)  # This gives -0.0 too.
    time_s, blank = np.arange(600.0), np.full(600, np.nan)
    series = Series(first, time_s, lat, lon, blank, blank, steps_m(lat, lon) * ~first)
    arrivals, latest, seen = np.flatnonzero(first | (series.step_m > 0)), {}, []
    for k in arrivals:
        place = series.number[k], lat[k], lon[k]
        seen.append(k - latest.get(place, -np.inf) < 40)
        latest[place] = k
    expected = arrivals[np.array(seen) & ~np.roll(seen, 1) & ~np.roll(seen, -1)]
    assert len(expected)
    assert np.flatnonzero(stale(series, TripParams(reuse_gap_s=40))).tolist() == expected.tolist()


def test_a_fault_takes_the_trusted_fix_before_it_or_else_the_one_after():
    fixes = pd.DataFrame(
        {"opens_series": [1, 0, 0, 0, 1, 0, 1], "device_fault": [1, 1, 0, 1, 1, 1, 0]}, dtype=bool
    )
    assert trusted_rows(fixes).tolist() == [2, 2, 2, 2, 5, 5, 6]


def test_ranks_are_those_of_pandas(rng):
    ids = pd.Series(np.repeat(rng.choice(["b", "a", "京A", "Z", None], 30), 3), dtype="str")
    ids = pd.concat([ids, ids[::-1]])
    assert ranks(ids).tolist() == pd.factorize(ids, sort=True)[0].tolist()


def test_arrays_convert_as_arrow_converts_them(rng):
    flags = rng.random(21) < 0.5
    numbers = np.where(flags, np.nan, rng.random(21))
    assert as_arrow(flags) == pa.array(flags)
    assert as_arrow(numbers, nan_is_null=True) == pa.array(numbers, from_pandas=True)


def test_a_column_that_is_blank_in_only_some_pieces_comes_back_whole(tmp_path):
    rows = pd.DataFrame({"trip_id": [None, "t"], "speed_kmh": [50, np.nan], "load_t": np.nan})
    pieces = [partitions.keep(rows[k : k + 1], tmp_path, k) for k in range(2)]
    pd.testing.assert_frame_equal(partitions.read(pieces), rows)
