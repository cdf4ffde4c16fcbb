"""Estimate how far honest scores reach, from a sample that may be small and may hold fraud."""

import numpy as np

from haulwatch.runtime.arrays import Floats

MIN_SCORES = 10
BULK = (0.5, 0.85)
"""The tail is measured between these quantiles, below the fraud that a sample usually holds."""
CORE = (0.25, 0.55)
"""The tail is first measured between these, to find fraud that is more frequent than usual."""


def tail_limit(scores: Floats, share: float, least: float, one_mode: bool) -> tuple[float, float]:
    """Return a typical score, and the score that `share` of honest ones exceed, or else `least`.

    A plain quantile would flag a share of any clean fleet, and would hide fraud that is frequent.
    If honest scores have `one_mode`, whatever lies far beyond their core is left out first.
    """
    scores = scores[~np.isnan(scores)]
    if len(scores) < MIN_SCORES:
        return least / 3, least
    if one_mode:
        scores = scores[scores <= max(least, _extended(scores, CORE, share))]
    typical = float(np.median(scores))
    return typical, max(least, _extended(scores, BULK, share), 1.2 * typical)


def _extended(scores: Floats, quantiles: tuple[float, float], share: float) -> float:
    """Return the score that `share` exceed, along an exponential tail through two quantiles."""
    low, high = np.quantile(scores, quantiles)
    above_low, above_high = 1 - np.array(quantiles)
    return float(low + (high - low) * np.log(above_low / share) / np.log(above_low / above_high))
