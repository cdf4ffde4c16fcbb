"""What goes wrong with honest trackers."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from haulwatch.simulation.driving import Track


def with_device_fault(track: Track, rng: Generator) -> Track:
    """Add a burst of wild positions, or a few minutes in a tunnel."""
    since_s = track.time_s - rng.uniform(0.2, 0.7) * track.time_s[-1]
    inside = (since_s > 0) & (since_s < rng.uniform(60, 400))
    if rng.random() < 0.5:
        return track.take(~inside)
    return replace(
        track, points=track.points + inside[:, None] * rng.normal(0, 40_000, track.points.shape)
    )


def with_export_faults(fixes: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """Add rows with no fix, blank cells and repeated rows."""
    fixes.loc[rng.random(len(fixes)) < 0.002, ["lat", "lon"]] = 0.0
    for name in ("speed_kmh", "altitude_m"):
        fixes.loc[rng.random(len(fixes)) < 0.003, name] = np.nan
    return fixes.iloc[np.repeat(np.arange(len(fixes)), 1 + (rng.random(len(fixes)) < 0.005))]
