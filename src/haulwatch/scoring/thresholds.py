"""Set the score at which a detector makes a finding, and measure scores against it."""

from typing import Self

import numpy as np
from pydantic import BaseModel, Field, PositiveInt

from haulwatch.algorithms.tails import MIN_SCORES, tail_limit
from haulwatch.detectors.protocol import DetectorParams
from haulwatch.runtime.arrays import Floats
from haulwatch.runtime.section import Section

COMMON_QUANTILE, COMMON_MARGIN = 0.97, -0.65
"""This quantile of a detector's unflagged trips gets at most this margin.

A score that many honest trips reach must not rank above another detector's real evidence.
"""


class VerdictParams(Section):
    """When a trip is called suspicious, or unverifiable."""

    false_alarm_share: float = Field(0.01, gt=0, le=0.2)
    """The share of honest trips that may be flagged, by all detectors together."""
    min_fixes: PositiveInt = 2
    """A trip with fewer trusted fixes is unverifiable."""
    min_observed_share: float = Field(0.5, ge=0, le=1)
    """So is one with a smaller share of trusted fixes, or of observed distance."""
    min_labels: PositiveInt = 8
    """With this many anomalous and normal labels, they decide how route detectors are joined."""


class Threshold(BaseModel):
    typical: float
    """The score of an ordinary trip."""
    limit: float
    """The score from which a trip has a finding."""
    knee: float
    """Scores are taken on a linear scale below this, and on a logarithmic one above."""
    common: float = COMMON_MARGIN
    """The unadjusted margin at `COMMON_QUANTILE`, which `margin` lowers to `COMMON_MARGIN`."""

    @classmethod
    def fit(
        cls,
        held_out: Floats,
        settings: DetectorParams,
        false_alarm_share: float,
        one_mode: bool = True,
    ) -> Self:
        """Fit to held-out scores. `one_mode` says that honest scores form a single cluster."""
        knee = settings.min_score / 3
        levels = tail_limit(np.log1p(held_out / knee), false_alarm_share, np.log1p(3), one_mode)
        typical, limit = knee * np.expm1(levels)
        limit = min(limit, max(settings.sure_score or np.inf, settings.min_score))
        threshold = cls(typical=min(typical, limit / 1.2), limit=limit, knee=knee)
        unflagged = threshold.margin(held_out[held_out < limit])
        if one_mode and len(unflagged) >= MIN_SCORES:
            threshold.common = max(COMMON_MARGIN, float(np.quantile(unflagged, COMMON_QUANTILE)))
        return threshold

    def margin(self, scores: Floats) -> Floats:
        """Return -1 for a typical score and 0 at the limit, and keep the order of the scores."""
        typical, limit = np.log1p(np.array([self.typical, self.limit]) / self.knee)
        margin = (np.log1p(scores / self.knee) - limit) / (limit - typical)
        lowering = np.interp(margin, [-1, self.common, 0], [0, COMMON_MARGIN - self.common, 0])
        return np.asarray(margin + lowering)


def score_of(margin: Floats) -> Floats:
    """Return the score that users see: from 0 to 1, with 0.05 if typical and 0.5 at the limit."""
    return np.asarray(0.5 + np.arctan(np.tan(0.45 * np.pi) * margin) / np.pi)
