"""Many detectors' scores to one.

Each score first becomes a margin over that detector's own threshold. A trip takes its highest
margin, so that a detector that adds only noise cannot dilute one that is sure. Before that, track
detectors that agree raise each other, and route detectors, which all answer one question, are
joined in a weighted mean.
"""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from haulwatch.detectors.protocol import DetectorParams
from haulwatch.detectors.registry import DETECTORS
from haulwatch.runtime.arrays import Bools, Floats
from haulwatch.scoring.thresholds import Threshold, VerdictParams

SUPPORT_FROM = -0.6
"""From this margin, one track detector supports another, by up to as much again."""
LIGHT_WEIGHT, LIGHT_HANDICAP = 0.1, 0.5
"""A track detector of less weight has to make up this margin, by itself or through support."""
MARKS = {0.5: -1.0, 0.8: -0.6, 0.93: -0.3}
"""The margins of these quantiles of honest routes. Their tail is so long that the threshold lies
far out, and a quite unusual route would otherwise rank below any other detector's noise."""
LEAST_MARKS = (-1.1, -0.95, -0.88)
"""On a lane of identical trips, being among the least usual means nothing."""
PRIOR_STRENGTH = 0.3
"""How firmly few labels are held to the default weights."""


class Fusion(BaseModel):
    thresholds: dict[str, Threshold]
    track_handicaps: dict[str, float]
    route_weights: dict[str, float]
    route_marks: list[float] = []
    """The joint route margins that stand for each of `MARKS`."""

    @classmethod
    def fit(
        cls,
        scores: pd.DataFrame,
        labels: pd.Series,
        settings: Mapping[str, DetectorParams],
        params: VerdictParams,
    ) -> Self:
        """`scores` has a column for each detector, blank where it trained on the trip."""
        budget = params.false_alarm_share / (
            sum(settings[name].weight for name in scores.columns) or 1
        )
        honest = scores[labels != 1]
        fusion = cls(
            thresholds={
                name: Threshold.fit(
                    honest[name].to_numpy(),
                    settings[name],
                    budget * settings[name].weight,
                    one_mode=DETECTORS[name].subject != "route",
                )
                for name in scores.columns
            },
            track_handicaps={
                name: LIGHT_HANDICAP * (settings[name].weight < LIGHT_WEIGHT)
                for name in scores.columns
                if DETECTORS[name].subject == "track"
            },
            route_weights={
                name: settings[name].weight
                for name in scores.columns
                if DETECTORS[name].subject == "route"
            },
        )
        routes = fusion.margins(scores)[list(fusion.route_weights)].dropna()
        anomalous, normal = ((labels[routes.index] == label).to_numpy() for label in (1, 0))
        if fusion.route_weights and len(routes):
            if min(anomalous.sum(), normal.sum()) >= params.min_labels:
                fusion._weigh_by_labels(routes, anomalous, normal)
            fusion._mark(fusion._joint(routes), anomalous, normal, params.false_alarm_share)
        return fusion

    def margins(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Of each detector on its own."""
        return pd.DataFrame(
            {name: t.margin(scores[name].to_numpy()) for name, t in self.thresholds.items()},
            scores.index,
            dtype=float,
        )

    def joined(self, own: pd.DataFrame) -> pd.DataFrame:
        """Each detector's margin, in the light of the others on its subject."""
        route, track = self._route_margin(own), own[list(self.track_handicaps)]
        support = (track - SUPPORT_FROM).clip(0, -SUPPORT_FROM).fillna(0)
        return own.assign(
            **{name: route.where(own[name].notna()) for name in self.route_weights},
            **{
                name: own[name] - handicap + support.drop(columns=name).max(axis=1).fillna(0)
                for name, handicap in self.track_handicaps.items()
            },
        )

    def _route_margin(self, own: pd.DataFrame) -> pd.Series:
        joint = self._joint(own)
        if not self.route_marks:
            return joint
        beyond = joint - joint.clip(self.route_marks[0], self.route_marks[-1])
        return beyond + np.interp(joint, self.route_marks, [*MARKS.values(), 0])

    def _joint(self, margins: pd.DataFrame) -> pd.Series:
        routes, weights = (
            margins[list(self.route_weights)],
            pd.Series(self.route_weights, dtype=float),
        )
        mean = (routes * weights).sum(axis=1, min_count=1) / (routes.notna() * weights).sum(axis=1)
        # A detector that is sure enough for its weight stands alone.
        alone = (routes - weights.max() / weights).max(axis=1)
        return mean.clip(lower=alone)

    def _weigh_by_labels(self, routes: pd.DataFrame, anomalous: Bools, normal: Bools) -> None:
        labelled = anomalous | normal
        prior = np.array(list(self.route_weights.values()))
        weights = _logistic_weights(
            routes.to_numpy()[labelled].clip(-2, 2), anomalous[labelled], 4 * prior / prior.sum()
        )
        self.route_weights = dict(zip(self.route_weights, weights.tolist(), strict=True))

    def _mark(self, joint: pd.Series, anomalous: Bools, normal: Bools, budget: float) -> None:
        # Trips known to be normal show the tail directly, if there are enough to reach that far.
        limit = (
            float(joint[normal].quantile(1 - budget))
            if anomalous.any() and normal.sum() * budget >= 2
            else 0
        )
        marks = np.maximum(joint[~anomalous].quantile(list(MARKS)).to_numpy(), LEAST_MARKS)
        marks = np.minimum(marks, limit + np.array(list(MARKS.values())) / 10)
        self.route_marks = [*marks.tolist(), limit]


def _logistic_weights(margins: Floats, anomalous: Bools, prior: Floats) -> Floats:
    """Positive weights, since no detector's alarm should ever clear a trip."""
    from scipy.optimize import minimize

    def loss(terms: Floats) -> float:
        log_odds = margins @ terms[1:] + terms[0]
        misfit = np.logaddexp(0, np.where(anomalous, -log_odds, log_odds)).sum()
        return float(misfit + PRIOR_STRENGTH * ((terms[1:] - prior) ** 2).sum())

    return np.asarray(
        minimize(loss, [0, *prior], bounds=[(None, None), *[(0.01, None)] * len(prior)]).x[1:]
    )
