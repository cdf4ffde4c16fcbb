"""DTW neighbours and LOF in one large lane, against tslearn's matrix with scikit-learn's LOF.

python benchmarks/large_lane.py [TRIPS]

The peer's whole matrix takes many minutes, so it is timed on some rows and scaled to all.
"""

import sys
import time

import numpy as np
import pandas as pd
from papers import trips_of
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from tslearn.metrics import cdist_dtw

from haulwatch import dtw_matrix
from haulwatch.detectors.dtw_lof import DtwLof, DtwLofParams
from haulwatch.tracks.geodesy import local_m

FIXES, PEER_ROWS = 64, 100


def lane(count):
    """One trip in a hundred makes a detour."""
    rng, share = np.random.default_rng(0), np.linspace(0, 1, FIXES)
    trip = np.arange(count)[:, None]
    bulge = (rng.normal(0, 0.005, trip.shape) + 0.03 * (trip % 100 == 0)) * np.sin(np.pi * share)
    columns = {
        "vehicle_id": trip % 500,
        "trip_id": trip,
        "time": 1.77e9 + trip // 500 * 7200 + 60 * np.arange(FIXES),
        "lat": 30 + 0.5 * share,
        "lon": 114 + bulge + rng.normal(0, 5e-5, bulge.shape),
    }
    return pd.DataFrame({n: np.broadcast_to(c, bulge.shape).ravel() for n, c in columns.items()})


def timed(work):
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def main(count=5000):
    count, fixes = int(count), lane(int(count))
    trips = trips_of(fixes).with_table(lane=0)
    tracks = local_m(fixes["lat"], fixes["lon"], 30, 114).reshape(count, FIXES, 2)

    def ours(some):
        return DtwLof.fit(some, DtwLofParams(), 0).score(some).values

    ours(trips.take(np.arange(20))), cdist_dtw(tracks[:9], n_jobs=-1)  # Import and compile.
    scores, ours_s = timed(lambda: ours(trips))
    matrix, matrix_s = timed(lambda: dtw_matrix(tracks))
    lof, lof_s = timed(lambda: LocalOutlierFactor(count // 20, metric="precomputed").fit(matrix))
    rows_s = timed(lambda: cdist_dtw(tracks[:PEER_ROWS], tracks, n_jobs=-1))[1]
    peer_s = rows_s * count / 2 / PEER_ROWS + lof_s
    aucs = (
        roc_auc_score(trips.table["trip_id"].astype(int) % 100 == 0, scores),
        roc_auc_score(np.arange(count) % 100 == 0, -lof.negative_outlier_factor_),
    )
    print(f"{count:,} trips. tslearn and LOF: {peer_s:.0f} s, scaled from {rows_s:.1f} s.")
    print(f"dtw_lof: {ours_s:.2f} s, {peer_s / ours_s:.0f} times as fast, AUC {aucs[0]:.3f}.")
    whole_s = matrix_s + lof_s
    print(f"Our matrix and LOF: {whole_s:.1f} s, {peer_s / whole_s:.0f} times, AUC {aucs[1]:.3f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
