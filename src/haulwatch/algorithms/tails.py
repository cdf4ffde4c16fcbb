"""How far honest scores reach, judged from a sample that may be small and may hold fraud."""

import numpy as np

from haulwatch.arrays import Floats

TAIL_FROM, TAIL_TO = 0.5, 0.85
"""The tail is measured between these quantiles, below any fraud that the sample holds."""


def tail_limit(scores: Floats, share: float, least: float) -> tuple[float, float]:
    """A typical score, and the score that `share` of honest ones exceed, but at least `least`.

    The tail is extended from the bulk, as an exponential. A plain quantile would flag a share of
    any clean fleet, and would hide fraud that is frequent.
    """
    scores = scores[~np.isnan(scores)]
    if not len(scores):
        return least / 4, least
    low, high = np.quantile(scores, [TAIL_FROM, TAIL_TO])
    steps = np.log((1 - TAIL_FROM) / share) / np.log((1 - TAIL_FROM) / (1 - TAIL_TO))
    return float(low), float(max(least, low + (high - low) * steps, 1.2 * low))
