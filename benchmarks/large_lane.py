"""Time `dtw_lof` on one very large lane.

python benchmarks/large_lane.py [TRIPS]
"""

import sys
import time

import numpy as np
import pandas as pd
from papers import trips_of

from haulwatch.detectors.route.dtw_lof import DtwLof, DtwLofParams

FIXES = 40


def lane(count):
    rng, share = np.random.default_rng(0), np.linspace(0, 1, FIXES)
    bulge = rng.normal(0, 0.005, (count, 1)) * np.sin(np.pi * share)
    trip = np.repeat(np.arange(count), FIXES)
    return pd.DataFrame(
        {
            "vehicle_id": trip % 500,
            "trip_id": trip,
            "time": pd.to_datetime(
                1.77e9 + trip // 500 * 7200 + np.tile(np.arange(FIXES) * 60, count),
                unit="s",
                utc=True,
            ),
            "lat": np.tile(30 + 0.35 * share, count),
            "lon": (114 + bulge + rng.normal(0, 5e-5, bulge.shape)).ravel(),
        }
    )


def main(count=50_000):
    trips = trips_of(lane(int(count))).with_table(lane=0)
    start = time.perf_counter()
    detector = DtwLof.fit(trips, DtwLofParams(), 0)
    fitted = time.perf_counter()
    judged = np.isfinite(detector.score(trips).values).sum()
    print(
        f"fit {fitted - start:.1f} s, score {time.perf_counter() - fitted:.1f} s, {judged:,} trips"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
