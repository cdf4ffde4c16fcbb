"""Say how rare a measure is in honest driving. Every check is calibrated in this one way.

There are two witnesses. A prior says what physics or common sense allows any fleet, and the history
shows how far the trips of this fleet reach. The more lenient of the two counts, so a quiet history
cannot make an ordinary event look rare.

Both are tails that fall exponentially with the `level` of a measure. The level grows in step with
a small measure, and only with the logarithm of one that lies beyond the prior's rare value.
"""

from typing import Self

import numpy as np
from pydantic import BaseModel

from haulwatch.detectors.protocol import Prior
from haulwatch.runtime.arrays import Floats

UNIT_KM = 30.0
"""A trip has one chance to be odd for each such distance, and at least one."""
RARE = 1000.0
"""The prior's rare value is reached once in this many chances."""
MIN_TRIPS = 10
BULK = (0.5, 0.8)
"""The history's tail starts at the first of these quantiles. Its slope is measured from there to
the second quantile of the trips that are left, which lies below the fraud that a history holds."""
CORE = (0.25, 0.4)
"""The tail is first measured between these, to find fraud that is more frequent than usual."""
OUTLYING = 50
"""Beyond the prior, a trip is left out if the core puts it beyond one in this many."""


class Tail(BaseModel):
    """Honest trips exceed the level `start` at this `rate`, and each `scale` more e times less."""

    start: float
    rate: float
    scale: float
    support: float
    """The scale rests on this many trips. The fewer they are, the further the tail may reach."""

    @classmethod
    def fit(cls, levels: Floats, chances: Floats, quantiles: tuple[float, float]) -> Self | None:
        """Return the tail through two quantiles, or None if the levels do not spread."""
        measured = levels[levels > 0]
        if len(measured) < MIN_TRIPS:
            return None
        # Many checks measure nothing on most trips.
        low = max(np.quantile(levels, quantiles[0]), measured.min())
        high = np.quantile(levels[levels >= low], quantiles[1])
        above_low, above_high = int(np.sum(levels > low)), int(np.sum(levels > high))
        if not above_low > above_high > 0:
            return None
        rate, high_rate = _rate(above_low, chances), _rate(above_high, chances)
        scale = (high - low) / np.log(rate / high_rate)
        return cls(start=low, rate=rate, scale=scale, support=above_low)

    def surprise(self, levels: Floats) -> Floats:
        """Return minus the logarithm of the rate at which honest trips exceed each level."""
        steps = (levels - self.start) / self.scale
        doubted = self.support * np.log1p(np.maximum(steps, 0) / self.support)
        return np.asarray(np.minimum(steps, doubted) - np.log(self.rate))


class Rarity(BaseModel):
    """This holds all that turns the measures of one check into a surprise."""

    prior: Prior
    tail: Tail | None = None
    """This is None if the history is too small, or if the check hardly ever measured anything."""

    @classmethod
    def fit(cls, prior: Prior, measures: Floats, km: Floats) -> Self:
        """Learn from the measures of trips that are not known to be anomalous."""
        known = ~np.isnan(measures)
        levels, chances = _level(measures[known], prior), _chances(km[known], prior)
        kept = measures[known] <= prior.rare
        core = Tail.fit(levels, chances, CORE)
        # If the few trips on which a check measures anything are mostly beyond the prior, they
        # may all be fraud, and so cannot vouch for each other.
        if core and (np.mean(levels > 0) > 0.5 or np.mean(kept[levels > 0]) > 0.5):
            kept |= core.surprise(levels) - np.log(chances) < np.log(OUTLYING)
        return cls(prior=prior, tail=Tail.fit(levels[kept], chances[kept], BULK))

    def surprise(self, measures: Floats, km: Floats) -> Floats:
        """Return the logarithm of how many honest trips of that length it takes to see as much."""
        prior, levels = self.prior, _level(measures, self.prior)
        surprise = by_prior = self._by_prior(levels)
        if self.tail:
            surprise = np.minimum(surprise, self.tail.surprise(levels))
        surprise = surprise + np.log(prior.weight / _chances(km, prior))
        if prior.sure:
            # No history excuses a sure measure, since the history may be full of the same fraud.
            beyond = by_prior - self._by_prior(_level(prior.sure, prior))
            surprise = np.maximum(surprise, np.log(RARE) + beyond)
        return np.asarray(surprise)

    def _by_prior(self, levels: Floats) -> Floats:
        common, rare = _level(self.prior.common, self.prior), np.log(2)
        return np.asarray(np.log(RARE) * (levels - common) / (rare - common))


def _level(measures: Floats | float, prior: Prior) -> Floats:
    return np.asarray(np.log1p(np.maximum(measures, 0) / prior.rare))


def _chances(km: Floats, prior: Prior) -> Floats:
    return np.asarray(np.fmax(km / UNIT_KM, 1) if prior.per_km else np.ones_like(km))


def _rate(trips: int, chances: Floats) -> float:
    """Return the rate for each chance at which this many of the trips would have an event."""
    rate = trips / chances.sum()
    # A long trip may have several events but counts once, so the rate is raised until it fits.
    for _ in range(30):
        rate *= trips / -np.expm1(-rate * chances).sum()
    return float(rate)
