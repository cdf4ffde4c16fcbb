"""Join the scores of many detectors into one.

Each score first becomes a margin over that detector's own threshold: -1 for a typical trip, and 0
where a finding begins. The margins are then joined by subject:

- The route detectors all answer one question, so they share a weighted mean of their margins.
- A track detector is raised by the support of another one that nearly or fully agrees with it.
- Any other detector keeps its own margin.

A trip takes the highest of the joined margins, so that a detector that adds only noise cannot
dilute one that is sure.
"""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from haulwatch.detectors.protocol import DetectorParams
from haulwatch.detectors.registry import DETECTORS
from haulwatch.runtime.arrays import Bools, Floats
from haulwatch.scoring.thresholds import Threshold, VerdictParams

SUPPORT_FROM = -0.6
"""A track detector supports the others by as much as its margin exceeds this, up to margin 0."""
LIGHT_WEIGHT, LIGHT_HANDICAP = 0.1, 0.5
"""A track detector with less than this weight loses this much margin, so it needs more evidence."""
QUANTILE_MARGINS = {0.5: -1.0, 0.8: -0.6, 0.93: -0.3}
"""The joint route margin is rescaled so that these quantiles of honest trips get these margins.

Routes have so long a tail that the threshold lies far out. Without the rescaling, a quite unusual
route would rank below the noise of any other detector.
"""
LOWEST_QUANTILES = (-1.1, -0.95, -0.88)
"""The quantiles are at least these, since among identical routes the least usual is still usual."""
PRIOR_STRENGTH = 0.3
"""How strongly the weights that labels give are pulled towards the default ones."""


class Fusion(BaseModel, serialize_by_alias=True):
    thresholds: dict[str, Threshold]
    track_handicaps: dict[str, float]
    """The margin that each track detector loses."""
    route_weights: dict[str, float]
    """The weight of each route detector in their mean."""
    route_quantiles: list[float] = Field(default=[], alias="route_marks")
    """The mean route margin at each of `QUANTILE_MARGINS`, and then where a finding begins."""

    @classmethod
    def fit(
        cls,
        scores: pd.DataFrame,
        labels: pd.Series,
        settings: Mapping[str, DetectorParams],
        params: VerdictParams,
    ) -> Self:
        """Share the false alarms among the detectors by weight, and set each one's threshold.

        `scores` has a column for each detector, which is blank for the trips that it trained on.
        """
        fusion = cls(thresholds={}, track_handicaps={}, route_weights={})
        total_weight = sum(settings[name].weight for name in scores.columns)
        for name in scores.columns:
            weight, subject = settings[name].weight, DETECTORS[name].subject
            honest = scores[name][labels != 1].to_numpy()
            share = params.false_alarm_share / total_weight * weight
            fusion.thresholds[name] = Threshold.fit(
                honest, settings[name], share, one_mode=subject != "route"
            )
            if subject == "track":
                fusion.track_handicaps[name] = LIGHT_HANDICAP if weight < LIGHT_WEIGHT else 0.0
            elif subject == "route":
                fusion.route_weights[name] = weight

        routes = fusion.margins(scores)[list(fusion.route_weights)].dropna()
        anomalous, normal = ((labels[routes.index] == label).to_numpy() for label in (1, 0))
        if fusion.route_weights and len(routes):
            if min(anomalous.sum(), normal.sum()) >= params.min_labels:
                fusion.route_weights = fusion._weights_from_labels(routes, anomalous, normal)
            fusion.route_quantiles = _route_quantiles(
                fusion._route_mean(routes), anomalous, normal, params.false_alarm_share
            )
        return fusion

    def margins(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Return the margin that each detector has on its own."""
        own = {name: t.margin(scores[name].to_numpy()) for name, t in self.thresholds.items()}
        return pd.DataFrame(own, scores.index, dtype=float)

    def joined(self, own: pd.DataFrame) -> pd.DataFrame:
        """Return each detector's margin after it is joined with the others on its subject."""
        joined, route = own.copy(), self._rescaled(self._route_mean(own))
        for name in self.route_weights:
            joined[name] = route.where(own[name].notna())
        support = (own[list(self.track_handicaps)] - SUPPORT_FROM).clip(0, -SUPPORT_FROM).fillna(0)
        for name, handicap in self.track_handicaps.items():
            joined[name] = own[name] - handicap + support.drop(columns=name).max(axis=1).fillna(0)
        return joined

    def _route_mean(self, margins: pd.DataFrame) -> pd.Series:
        """Return the weighted mean of the route detectors that could judge each trip."""
        routes = margins[list(self.route_weights)]
        weights = pd.Series(self.route_weights, dtype=float)
        mean = (routes * weights).sum(axis=1, min_count=1) / (routes.notna() * weights).sum(axis=1)
        # The others cannot outvote a detector that is very sure. A lighter one must be surer.
        alone = (routes - weights.max() / weights).max(axis=1)
        return mean.clip(lower=alone)

    def _rescaled(self, mean: pd.Series) -> pd.Series:
        """Interpolate between the quantiles. Beyond them, the margin keeps its own slope."""
        if not self.route_quantiles:
            return mean
        beyond = mean - mean.clip(self.route_quantiles[0], self.route_quantiles[-1])
        return beyond + np.interp(mean, self.route_quantiles, [*QUANTILE_MARGINS.values(), 0])

    def _weights_from_labels(
        self, routes: pd.DataFrame, anomalous: Bools, normal: Bools
    ) -> dict[str, float]:
        labelled = anomalous | normal
        prior = np.array(list(self.route_weights.values()))
        margins = routes.to_numpy()[labelled].clip(-2, 2)
        weights = _logistic_weights(margins, anomalous[labelled], 4 * prior / prior.sum())
        return dict(zip(self.route_weights, weights.tolist(), strict=True))


def _route_quantiles(
    mean: pd.Series, anomalous: Bools, normal: Bools, false_alarm_share: float
) -> list[float]:
    limit = 0.0
    # Trips that are labelled normal show the limit directly, if two of them would lie beyond it.
    if anomalous.any() and normal.sum() * false_alarm_share >= 2:
        limit = float(mean[normal].quantile(1 - false_alarm_share))
    quantiles = mean[~anomalous].quantile(list(QUANTILE_MARGINS)).to_numpy()
    # The quantiles must stay below the limit and in order, to be interpolated.
    highest = limit + np.array(list(QUANTILE_MARGINS.values())) / 10
    return [*np.clip(quantiles, LOWEST_QUANTILES, highest).tolist(), limit]


def _logistic_weights(margins: Floats, anomalous: Bools, prior: Floats) -> Floats:
    """Fit a logistic regression with positive weights, since no alarm should clear a trip."""
    from scipy.optimize import minimize

    def loss(terms: Floats) -> float:
        intercept, weights = terms[0], terms[1:]
        log_odds = margins @ weights + intercept
        misfit = np.logaddexp(0, np.where(anomalous, -log_odds, log_odds)).sum()
        return float(misfit + PRIOR_STRENGTH * ((weights - prior) ** 2).sum())

    bounds = [(None, None), *[(0.01, None)] * len(prior)]
    return np.asarray(minimize(loss, [0, *prior], bounds=bounds).x[1:])
