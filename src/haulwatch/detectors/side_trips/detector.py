"""Find side trips, which are the pattern of cargo theft, and loops that only pad the distance.

On a side trip the truck leaves its way, stands where no truck has stood on another day, and comes
back. The trip's own track shows what its way is, so the history is needed only for the places.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from haulwatch.detectors.known_places import KnownPlaces, stopping_places
from haulwatch.detectors.protocol import (
    MAX_STRETCHES,
    Detector,
    DetectorParams,
    Evidence,
    Measures,
    Prior,
    Scores,
    highest,
)
from haulwatch.detectors.side_trips import checks
from haulwatch.detectors.side_trips.checks import Survey
from haulwatch.detectors.side_trips.settings import SideTripParams
from haulwatch.runtime.arrays import Columns
from haulwatch.schema.messages import Message
from haulwatch.tracks.trips import Trips

KINDS = SIDE_TRIP, UNLOADING, DOUBLING_BACK = "side_trip", "unloading", "doubling_back"
MESSAGES = {
    SIDE_TRIP: "finding.side_trip",
    UNLOADING: "finding.unloading",
    DOUBLING_BACK: "finding.doubling_back",
}
MIN_HISTORY = 20
"""Fewer trips do not show that a fleet's ordinary work has side trips in it."""
QUIET = 0.01
"""A trip with no incident has this score."""


@dataclass(frozen=True)
class SideTrips(Detector):
    name: ClassVar[str] = "side_trips"
    Params: ClassVar[type[DetectorParams]] = SideTripParams
    learns_from_anomalies: ClassVar[bool] = True
    leaves_itself_out: ClassVar[bool] = True

    params: SideTripParams
    stops: KnownPlaces
    turns: KnownPlaces
    limits: dict[str, float]
    """For each kind of incident, the multiple of its floor from which it is a finding."""

    @classmethod
    def fit(cls, history: Trips, params: SideTripParams, seed: int) -> Self:
        pieces = list(history.take((history.table["label"] != 1).to_numpy()).in_pieces())
        turns = KnownPlaces.joined([_turning_places(piece) for piece in pieces])
        draft = cls(params, stopping_places(pieces), turns, dict.fromkeys(KINDS, 1.0))
        peaks = pd.concat(pd.DataFrame(draft._peaks(piece)) for piece in pieces)
        if len(peaks) < MIN_HISTORY:
            return draft
        limits = (params.headroom * peaks.quantile(0.85)).clip(lower=1)
        return replace(draft, limits={kind: float(limits[kind]) for kind in KINDS})

    @classmethod
    def priors(cls, params: SideTripParams) -> dict[str, Prior]:
        """Honest drivers do lose their way, so no doubling back is sure to be a finding."""
        least = params.min_score
        theft = Prior(least / 3, least, params.sure_score, per_km=True, weight=params.weight)
        return {SIDE_TRIP: theft, UNLOADING: theft, DOUBLING_BACK: replace(theft, sure=None)}

    def fit_whole_history(self, pieces: Iterable[Trips]) -> Self:
        return replace(self, stops=stopping_places(pieces))

    def with_history(self, history: Trips) -> Self:
        """A cleared trip must not excuse itself while the history is measured."""
        stops, turns = self.stops.without_clearances(), self.turns.without_clearances()
        return replace(self, stops=stops, turns=turns)

    def score(self, trips: Trips) -> Scores:
        peaks = self._peaks(trips)
        worst = np.where(trips.sizes >= 2, highest(peaks, len(trips)).clip(QUIET), np.nan)
        return replace(Scores.of(worst, "abstained.few_fixes"), checks=peaks)

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        kinds = (
            pd.DataFrame(own).assign(kind=kind) for kind, own in self._incidents(trips).items()
        )
        incidents = pd.concat(kinds).sort_values("size", ascending=False)
        trusted = trips.trusted()
        evidence: list[list[Evidence]] = [[] for _ in range(len(trips))]
        incident: Any
        for incident in incidents.groupby(["trip", "kind"]).head(MAX_STRETCHES).itertuples():
            evidence[incident.trip].append(_evidence(trusted, incident))
        return evidence

    def _incidents(self, trips: Trips) -> dict[str, Columns]:
        """Return the incidents of each kind, each with its `size` as a multiple of its limit."""
        survey = Survey(trips.trusted())
        is_lone = ~self.stops.explain(survey.halts)
        side_trips = checks.side_trips(survey, is_lone, self.params)
        # The reason for a side trip already says whether the load fell.
        told = side_trips["middle"][side_trips["size"] >= self.limits[SIDE_TRIP]]
        is_untold = is_lone & ~np.isin(survey.halts.middle, told)
        found = {
            SIDE_TRIP: side_trips,
            UNLOADING: checks.unloadings(survey, is_untold, self.params),
            DOUBLING_BACK: checks.doublings(survey, is_lone, self.turns, self.params),
        }
        return {
            kind: own | {"size": own["size"] / self.limits[kind]} for kind, own in found.items()
        }

    def _peaks(self, trips: Trips) -> Measures:
        """Return each trip's greatest incident of each kind, or 0."""
        peaks = {kind: np.zeros(len(trips)) for kind in KINDS}
        for kind, own in self._incidents(trips).items():
            np.fmax.at(peaks[kind], own["trip"], own["size"])
        return peaks


def _turning_places(trips: Trips) -> KnownPlaces:
    """Return the tips of the trips' excursions. A cleared trip vouches for its own."""
    survey, is_cleared = Survey(trips.trusted()), (trips.table["label"] == 0).to_numpy()
    trip = survey.trusted.owner[survey.excursions.fixes[0]]
    return KnownPlaces.of(*survey.turning_places, is_cleared[trip])


def _evidence(trusted: Trips, incident: Any) -> Evidence:
    values: dict[str, Any] = {"km": incident.km}
    message_id = MESSAGES[incident.kind]
    if incident.kind != DOUBLING_BACK and not np.isnan(incident.before_t + incident.after_t):
        values |= {"before_t": incident.before_t, "after_t": incident.after_t}
    if incident.kind == SIDE_TRIP:
        values |= {"stood": incident.stood, "off_km": incident.off_km}
        if "before_t" in values:
            message_id = "finding.side_trip_with_load"
            values["load"] = Message(_load_change(incident.before_t, incident.after_t))
    rows = np.array([incident.first, incident.middle, incident.last])
    evidence = Evidence.over(trusted, rows, incident.kind, message_id, **values)
    return replace(evidence, check=incident.kind, measure=incident.size)


def _load_change(before_t: float, after_t: float) -> str:
    if abs(after_t - before_t) <= max(checks.LOAD_NOISE_SHARE * before_t, 0.5):
        return "load.held"
    return "load.fell" if after_t < before_t else "load.rose"
