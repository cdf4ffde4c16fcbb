"""The four detectors that learn how a fleet drives all read its fixes at one learned step.

A feed that is denser than the history is thinned to that step, so that it looks like the history.
A sparser feed cannot be made denser, so the networks also train on sparser copies of the history.
"""

from collections.abc import Iterator

from haulwatch.runtime.arrays import Bools, Floats
from haulwatch.tracks.trips import Trips, sample

THINNINGS = (1, 2, 4, 8)
"""The copies of the history have these multiples of the learned step."""
HIDDEN_SHARE = 0.15
"""This share of the training trips loses each reading, so that a feed without it is not strange."""


def learned_step_s(history: Trips, min_step_s: float) -> float:
    """Return a step just below the history's own, so that thinning leaves the history whole."""
    return max(min_step_s, 0.8 * history.trusted().usual_step_s())


def thinned(trips: Trips, step_s: float) -> Trips:
    """Return the trips without their device faults, and with about one fix in each step."""
    return trips.trusted().thinned(step_s)


def training_sample(history: Trips, step_s: float, max_fixes: int, seed: int) -> Trips:
    """Draw whole thinned trips until they hold `max_fixes`."""
    return sample(thinned(history, step_s), max_fixes, seed)


def sparser_copies(history: Trips, step_s: float) -> Iterator[Trips]:
    return (history.thinned(step_s * thinning) for thinning in THINNINGS)


def is_too_sparse(seconds: Floats, step_s: float) -> Bools:
    """Return which steps last far longer than those of the sparsest copy that a network saw."""
    return seconds > 2 * THINNINGS[-1] * step_s
