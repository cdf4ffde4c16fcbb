"""This is what the detectors share that judge a route on a lane or, failing that, by stretch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from haulwatch.detectors.protocol import Detector, Evidence, Measures, Prior, Scores, Subject
from haulwatch.detectors.references import DecidedRoutes
from haulwatch.detectors.routes import LaneFrame, lanes_of, narrowed, route_scores
from haulwatch.detectors.storage import STORED_AS
from haulwatch.detectors.stretches import Stretches
from haulwatch.runtime.arrays import Floats
from haulwatch.schema.messages import Message
from haulwatch.tracks.trips import Trips

BY_STRETCH = "by_stretch"
"""This check judges the parts of a trip that has no lane. The other bears the detector's name."""
COMMON, STRANGE = 0.8, 1.5
"""An ordinary route measures about 1. Most reach the first of these, and few the second."""
FULL_ADDED_SHARE = 0.5
"""A strange stretch counts in full once it is this much longer than usual. Another highway of the
same length is only a driver's choice."""
ON_STRETCHES = {
    "finding.left_usual_routes": "finding.left_usual_stretch",
    "finding.left_corridor": "finding.left_usual_stretch",
    "finding.odd_order": "finding.odd_on_stretch",
    "finding.odd_within_corridor": "finding.odd_on_stretch",
    "finding.like_anomalous_routes": "finding.rare_on_stretch",
}
"""A reason that speaks of a lane has other words for a part of a trip."""


@dataclass(frozen=True, kw_only=True)
class ByLane(Detector):
    """A subclass measures and describes trips on lanes. A stretch is one more lane to it."""

    subject: ClassVar[Subject] = "route"
    leaves_itself_out: ClassVar[bool] = True

    params: Any
    stretches: Stretches = field(default_factory=Stretches)
    cleared: dict[int, DecidedRoutes] = field(default_factory=dict)
    is_calibrating: bool = field(default=False, metadata={STORED_AS: None})
    """While the history is measured, a cleared trip must not excuse itself."""

    def lane_frames(self) -> Mapping[int, LaneFrame]:
        """Return the frame of each lane and stretch that was learned."""
        raise NotImplementedError

    def measure(self, trusted: Trips) -> Measures:
        """Return the measures of each check on lanes. They are NaN for a trip with no route."""
        raise NotImplementedError

    def describe(self, trusted: Trips) -> list[Evidence]:
        """Return the evidence on each of some trips that could be measured."""
        raise NotImplementedError

    @classmethod
    def priors(cls, params: Any) -> dict[str, Prior]:
        on_lanes = Prior(COMMON, params.min_score, params.sure_score, weight=params.weight)
        return {cls.name: on_lanes, BY_STRETCH: replace(on_lanes, per_km=True)}

    def knowing_cleared(self, history: Trips) -> Self:
        """Return a copy that accepts the strange routes that were cleared and never confirmed."""
        trusted, cleared = history.take(~np.isnan(history.column("label"))).trusted(), {}
        for some in (trusted, self.stretches.parts(trusted, self.lane_frames())):
            values, label = self.measure(some)[self.name], some.column("label")
            for lane, rows in lanes_of(some).items():
                honest, frauds = (
                    rows[(values[rows] > STRANGE) & (label[rows] == k)] for k in (0, 1)
                )
                if len(honest) and len(frauds):
                    confirmed = DecidedRoutes.fit(some.take(frauds), values[frauds])
                    honest = honest[~confirmed.hold(some.take(honest), own_counts=False)]
                if len(honest) and lane not in cleared:
                    cleared[lane] = DecidedRoutes.fit(some.take(honest), values[honest])
        return replace(self, cleared=cleared)

    def with_history(self, history: Trips) -> Self:
        return replace(self, is_calibrating=True)

    def score(self, trips: Trips) -> Scores:
        trusted = trips.trusted()
        checks = {**self._excused(trusted), BY_STRETCH: np.full(len(trips), np.nan)}
        parts, measures = self._parts(trusted)
        np.fmax.at(checks[BY_STRETCH], parts.column("whole"), measures)
        values = np.where(np.isnan(checks[self.name]), checks[BY_STRETCH], checks[self.name])
        return replace(route_scores(values, trusted), checks=checks)

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        trusted, found = trips.trusted(), {}
        checks = self.measure(trusted)
        on_lanes = np.flatnonzero(~np.isnan(checks[self.name]))
        for trip, evidence in zip(
            on_lanes.tolist(), self.describe(trusted.take(on_lanes)), strict=True
        ):
            found[trip] = [replace(evidence, check=check) for check in checks]
        parts, measures = self._parts(trusted)
        rows = np.argsort(-measures, kind="stable")[: np.count_nonzero(~np.isnan(measures))]
        worst = parts.take(rows[np.unique(parts.column("whole")[rows], return_index=True)[1]])
        for trip, evidence in zip(worst.column("whole"), self.describe(worst), strict=True):
            found[trip] = [_on_stretch(evidence)]
        return [found.get(trip, []) for trip in range(len(trips))]

    def _parts(self, trusted: Trips) -> tuple[Trips, Floats]:
        """Return the parts of the trips that have no lane, and the measure of each."""
        parts = self.stretches.parts(trusted, self.lane_frames())
        measures = self._excused(parts)[self.name] if len(parts) else np.empty(0)
        weight = (self.stretches.added_share(parts) / FULL_ADDED_SHARE).clip(0, 1)
        return parts, np.minimum(measures, measures**weight)

    def _excused(self, trusted: Trips) -> Measures:
        """Measure the trips, but call a route usual if an analyst has cleared it."""
        measures = self.measure(trusted)
        if not self.cleared:
            return measures
        rows = np.flatnonzero(measures[self.name] > STRANGE)
        strange = trusted.take(rows)
        for lane, own in lanes_of(strange).items():
            if lane in self.cleared:
                held = self.cleared[lane].hold(narrowed(strange, own), not self.is_calibrating)
                measures[self.name][rows[own[held]]] = 1
        return measures


def _on_stretch(evidence: Evidence) -> Evidence:
    """Reword the evidence on a part of a trip, whose fixes may have run backwards."""
    start_s, end_s = sorted([evidence.start_s, evidence.end_s])
    values = evidence.reason.values | {"minutes": max(1, (end_s - start_s) / 60)}
    reason = Message(ON_STRETCHES[evidence.reason.id], **values)
    return replace(evidence, start_s=start_s, end_s=end_s, reason=reason, check=BY_STRETCH)
