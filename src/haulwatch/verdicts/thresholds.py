"""Where a detector's score becomes a finding."""

from typing import Self

import numpy as np
from pydantic import BaseModel, Field, PositiveInt

from haulwatch.arrays import Floats
from haulwatch.section import Section

TAIL_FROM, TAIL_TO = 0.5, 0.85
"""The tail is measured between these quantiles, below any fraud that the history holds."""


class VerdictParams(Section):
    """When a trip is called suspicious, or unverifiable."""

    false_alarm_share: float = Field(0.01, gt=0, le=0.2)
    """The share of honest trips that may be flagged, by all detectors together."""
    min_fixes: PositiveInt = 2
    """A trip with fewer trusted fixes is unverifiable."""
    min_observed_share: float = Field(0.5, ge=0, le=1)
    """So is one with a smaller share of trusted fixes, or of observed distance."""


class Threshold(BaseModel):
    typical: float
    limit: float

    @classmethod
    def fit(cls, held_out: Floats, min_score: float, false_alarm_share: float) -> Self:
        """Extend a power-law tail from the bulk of the scores.

        A plain quantile would flag a share of any clean fleet, and hide frequent fraud.
        """
        scores = held_out[~np.isnan(held_out)]
        if not len(scores):
            return cls(typical=min_score / 2, limit=min_score)
        low, high = np.quantile(scores, [TAIL_FROM, TAIL_TO])
        steps = np.log((1 - TAIL_FROM) / false_alarm_share) / np.log(
            (1 - TAIL_FROM) / (1 - TAIL_TO)
        )
        return cls(typical=low, limit=max(min_score, low * (high / low) ** steps, 1.01 * low))

    def scaled(self, scores: Floats) -> Floats:
        """In 0..1, with the order kept: 0.05 for a typical trip, and 0.5 at the limit."""
        beyond = np.log(scores / self.limit) / np.log(self.limit / self.typical)
        scaled: Floats = 0.5 + np.arctan(np.tan(0.45 * np.pi) * beyond) / np.pi
        return scaled
