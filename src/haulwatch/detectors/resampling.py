"""Trips as routes: points at even distances, in metres, with time and stops taken out."""

from dataclasses import dataclass

import numpy as np

from haulwatch import arrays
from haulwatch.algorithms.dtw import Tracks
from haulwatch.arrays import Floats, Ints
from haulwatch.tracks.geodesy import local_m
from haulwatch.tracks.trips import Trips


@dataclass(frozen=True)
class Routes:
    tracks: Tracks
    fix: Ints
    """For each point, the fix that ends the step on which it lies."""
    along_m: Floats
    length_m: Floats
    """Of the route that each point belongs to."""


def resample(
    trusted: Trips, centre: tuple[float, float], spacing_m: float, max_points: int
) -> Routes:
    """Each trip needs two fixes or more. A very long one gets a wider spacing."""
    # The extra metre before each trip keeps its first point from being matched to the trip before.
    travelled_m = np.cumsum(np.where(trusted.first, 1, trusted["step_m"]))
    start_m = travelled_m[trusted.offsets[:-1]]
    length_m = travelled_m[trusted.offsets[1:] - 1] - start_m
    offsets = arrays.offsets_from_sizes(np.clip(np.round(length_m / spacing_m) + 1, 2, max_points))
    route = arrays.run_numbers(offsets)
    along_m = (
        length_m[route] * (np.arange(len(route)) - offsets[route]) / (np.diff(offsets)[route] - 1)
    )

    at_m = start_m[route] + along_m
    fix = np.searchsorted(travelled_m, at_m - 1e-3).clip(
        trusted.offsets[route] + 1, trusted.offsets[route + 1] - 1
    )
    share = ((travelled_m[fix] - at_m) / np.maximum(trusted["step_m"][fix], 1e-3)).clip(0, 1)
    before, after = (local_m(trusted["lat"][k], trusted["lon"][k], *centre) for k in (fix - 1, fix))
    motion = [
        np.nan_to_num(trusted[name][fix])
        for name in ("speed_kmh", "heading_deg", "acceleration_ms2")
    ]
    points = np.column_stack([after + (before - after) * share[:, None], *motion])
    return Routes(Tracks(points, offsets), fix, along_m, length_m[route])
