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
    """Return the barycentre of similar lines, each of which has its points at even distances.

    That spacing aligns them already. tslearn's DTW barycentre compiles for seconds in each process.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "h5py not installed")
        from tslearn.barycenters import euclidean_barycenter  # This import is slow.
        from tslearn.preprocessing import TimeSeriesResampler

    resampled = TimeSeriesResampler(len(lines[0])).fit_transform(list(lines))
    return np.asarray(euclidean_barycenter(resampled))
