"""Measure and average routes as lines in the plane."""

import warnings
from collections.abc import Sequence

import numpy as np

from haulwatch.runtime.arrays import Floats


def length(line: Floats) -> float:
    return float(np.linalg.norm(np.diff(line, axis=0), axis=1).sum())


def distance_to(points: Floats, line: Floats) -> Floats:
    """Return the distance from each point to the nearest place on the line."""
    step = np.diff(line, axis=0)
    from_start = points[:, None] - line[:-1]
    along = (from_start * step).sum(axis=2) / np.maximum((step**2).sum(axis=1), 1e-9)
    apart = np.linalg.norm(from_start - along.clip(0, 1)[..., None] * step, axis=2)
    return np.asarray(apart.min(axis=1))


def average(lines: Sequence[Floats]) -> Floats:
    """Return the DTW barycentre of similar lines. The search starts from the first."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "h5py not installed")
        from tslearn.barycenters import dtw_barycenter_averaging  # This import takes seconds.

    centre: Floats = dtw_barycenter_averaging(list(lines), init_barycenter=lines[0], max_iter=3)
    return centre
