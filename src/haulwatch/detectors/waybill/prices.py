"""Learn what a haul usually costs, for its distance and weight."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.runtime.arrays import Floats

MIN_WAYBILLS = 20
SPREADS = 4
"""An amount is out of line only this many robust standard deviations above the usual one."""
PRIOR = np.array([0, 0.8, 0.5])
"""Distance and weight have these powers where the history varies too little to show them."""


@dataclass(frozen=True)
class Prices:
    """The price is a power law in km and tonnes. It is NaN if the history has too few waybills."""

    terms: Floats
    usual_log_t: float
    spread: float

    @classmethod
    def fit(cls, km: pd.Series, tonnes: pd.Series, amount: pd.Series) -> Self:
        """Fit by least absolute deviations, so that inflated waybills do not set the price.

        scikit-learn's `QuantileRegressor` is not used, because it has no ridge to draw the powers
        to `PRIOR`. Its prices differed by up to 3% on 30 waybills, it found that weight costs
        nothing where all loads were equal, and it took 50 times as long on 2,000 waybills.
        """
        priced = (km > 0) & (amount > 0)
        if priced.sum() < MIN_WAYBILLS:
            return cls(np.full(3, np.nan), 0, np.nan)
        usual_log_t = float(np.log(np.nan_to_num(tonnes[priced & (tonnes > 0)].median(), nan=1)))
        design = _design(km[priced], tonnes[priced], usual_log_t)
        rest = np.log(amount[priced].to_numpy()) - design @ PRIOR
        change = np.array([np.median(rest), 0, 0])
        for _ in range(30):
            weighted = design.T / np.maximum(np.abs(rest - design @ change), 0.02)
            change = np.linalg.solve(weighted @ design + np.diag([0, 1, 1]), weighted @ rest)
        spread = 1.48 * float(np.median(np.abs(rest - design @ change)))
        return cls(PRIOR + change, usual_log_t, spread)

    def usual(self, km: pd.Series, tonnes: pd.Series) -> Floats:
        return np.asarray(np.exp(_design(km, tonnes, self.usual_log_t) @ self.terms))

    def log_limit(self, least_ratio: float) -> float:
        return float(np.maximum(np.log(least_ratio), SPREADS * self.spread))


def _design(km: pd.Series, tonnes: pd.Series, usual_log_t: float) -> Floats:
    log_t = np.nan_to_num(np.log(tonnes.where(tonnes > 0).to_numpy(float)), nan=usual_log_t)
    return np.column_stack([np.ones(len(km)), np.log(km.where(km > 0).to_numpy(float)), log_t])
