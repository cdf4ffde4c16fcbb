"""Time `dtw_matrix` against tslearn and dtaidistance, all on every core.

python benchmarks/dtw_speed.py
"""

import os
import time

import numpy as np
from dtaidistance import dtw_ndim
from tslearn.metrics import cdist_dtw
from tslearn.utils import to_time_series_dataset

from haulwatch.algorithms.dtw import dtw_matrix

TRACKS, SHORTEST, LONGEST = 500, 50, 300


def best_seconds(matrix_of, tracks, repeats):
    matrix_of(tracks[:40])  # Compile.
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        matrix_of(tracks)
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    rng = np.random.default_rng(0)
    sizes = rng.integers(SHORTEST, LONGEST + 1, TRACKS)
    tracks = [rng.normal(0, 200, (size, 2)).cumsum(axis=0) for size in sizes]
    tools = {
        "haulwatch": dtw_matrix,
        "tslearn": lambda some: cdist_dtw(to_time_series_dataset(some), n_jobs=-1),
        "dtaidistance": lambda some: dtw_ndim.distance_matrix_fast(some, parallel=True),
    }
    seconds = {
        name: best_seconds(tool, tracks, repeats=1 if "tslearn" in name else 2)
        for name, tool in tools.items()
    }
    print(f"{TRACKS} tracks of {SHORTEST} to {LONGEST} points, {os.cpu_count()} cores")
    for name, taken in seconds.items():
        print(f"{name:16}{taken:7.2f} s{taken / seconds['haulwatch']:7.1f} times ours")


if __name__ == "__main__":
    main()
