"""Where, and how far, a trip left the corridor that its lane's other trips keep to.

DTW compares whole routes, so a trip that mixes two usual ones looks new to it. Here each point is
asked only how far away the other trips pass. The sum is weighed against the lane's own variety,
and a shortcut counts like any other road that nobody takes.
"""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from haulwatch.algorithms import corridors
from haulwatch.detectors import storage
from haulwatch.detectors.protocol import (
    CannotLearnError,
    Detector,
    DetectorParams,
    Evidence,
    Scores,
    Subject,
)
from haulwatch.detectors.routes import (
    LaneFrame,
    ReferenceTrips,
    Routes,
    ends_of,
    lanes_of,
    scores_by_lane,
)
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Floats
from haulwatch.schema.messages import Message
from haulwatch.tracks.geodesy import distance_m
from haulwatch.tracks.trips import Trips, hash_fraction

TRIPS_AT_ONCE = 256
FLOOR = 3.0
"""Added to every sum, so that a lane of identical trips does not make a trifle count."""


class CorridorParams(DetectorParams):
    """Stretches that few other trips of the lane come near."""

    min_score: PositiveFloat = 4.0
    """A finding needs this many times the straying of the lane's more wayward trips."""
    points: int = Field(96, ge=4)
    """A trip of the lane's median length is resampled to this many points."""
    min_spacing_m: PositiveFloat = 40
    """Closer points would compare GPS noise."""
    max_references: int = Field(320, ge=8)
    """Trips of each lane that make its corridor."""
    min_references: int = Field(8, ge=3)
    """A lane with fewer well-observed trips is not judged."""
    usual_share: float = Field(0.02, ge=0, lt=1)
    """A road is usual once this share of the other trips take it."""
    main_share: float = Field(0.15, ge=0, lt=1)
    """And it is a main road from this share. Leaving the main roads counts a little too."""
    direction: NonNegativeFloat = 3
    """Driving across the others' direction counts as about this many spacings away."""
    length_power: NonNegativeFloat = 4
    """The score also grows with this power of a length beyond that of most of the lane's trips."""


@dataclass(frozen=True)
class _Lane:
    frame: LaneFrame
    company: ReferenceTrips
    routes: corridors.Corridor
    usual_km: float
    usual_winding: float
    variety: Floats
    """The straying, from usual and from main roads, that a quarter of the lane's trips exceed."""

    @classmethod
    def fit(cls, trusted: Trips, params: CorridorParams) -> Self:
        frame = LaneFrame.fit(trusted.table, params.points, params.min_spacing_m)
        tracks = frame.resample(trusted, 3 * params.points).tracks
        routes = corridors.Corridor.of(
            corridors.with_directions(tracks, params.direction * frame.spacing_m), tracks.offsets
        )
        lengths = trusted.table["distance_km"].median(), float(np.quantile(_winding(trusted), 0.75))
        lane = cls(frame, ReferenceTrips.of(trusted.table), routes, *lengths, np.ones(2))
        return replace(lane, variety=np.quantile(lane.straying(trusted, params), 0.75, axis=0))

    def apart_m(
        self, trusted: Trips, params: CorridorParams, by_place: bool = False
    ) -> tuple[Routes, Floats]:
        """For each point, the distance to each other trip's route, nearest first.

        Unless `by_place`, direction counts too, and only those that a score needs are exact.
        """
        routes = self.frame.resample(trusted, 4 * params.points)
        points = corridors.with_directions(routes.tracks, params.direction * self.frame.spacing_m)
        own, references = self.company.itself(trusted.table)
        needed = self.rank(max(params.usual_share, params.main_share)) + 1
        exact = self.routes.size if by_place else needed + np.bincount(own).max(initial=0)
        apart_m = corridors.distances_to_each(points, self.routes, int(exact), not by_place)
        for trip, reference in zip(own, references, strict=True):
            apart_m[routes.tracks.offsets[trip] : routes.tracks.offsets[trip + 1], reference] = (
                np.inf
            )
        apart_m.sort(axis=1)
        return routes, apart_m

    def rank(self, share: float) -> int:
        return min(max(round(share * self.routes.size) - 1, 0), self.routes.size - 2)

    def straying(self, trusted: Trips, params: CorridorParams) -> Floats:
        routes, apart_m = self.apart_m(trusted, params)
        off_m = apart_m[:, [self.rank(params.usual_share), self.rank(params.main_share)]]
        each = np.log1p(((off_m - routes.slack_m[:, None]).clip(0) / self.frame.spacing_m) ** 2)
        return np.asarray(np.add.reduceat(each, routes.tracks.offsets[:-1]) + FLOOR)

    def score(self, trusted: Trips, params: CorridorParams) -> Floats:
        from_usual, from_main = (self.straying(trusted, params) / self.variety).T
        longer = np.maximum(_winding(trusted) / self.usual_winding, 1)
        return np.asarray(from_usual**0.8 * from_main**0.2 * longer**params.length_power)

    def evidence(self, trip: Trips, params: CorridorParams) -> Evidence:
        routes, apart_m = self.apart_m(trip, params, by_place=True)
        off_m = apart_m[:, self.rank(params.usual_share)]
        off_m = off_m * (off_m > routes.slack_m)
        lengths = {"km": routes.length_m[0] / 1000, "usual_km": self.usual_km}
        peak = int(off_m.argmax())
        if off_m[peak] < self.frame.spacing_m:
            return Evidence.over(
                trip,
                np.arange(trip.sizes[0]),
                "route_deviation",
                "finding.odd_within_corridor",
                **lengths,
            )
        first, last = arrays.run_around(
            off_m > max(off_m[peak] / 8, self.frame.spacing_m / 2), peak
        )
        return Evidence.over(
            trip,
            np.array([routes.fix[first] - 1, routes.fix[peak], routes.fix[last]]),
            "route_deviation",
            "finding.left_corridor",
            away_km=(last - first + 1) * routes.along_m[1] / 1000,
            off_km=off_m[peak] / 1000,
            visits=int(np.sum(apart_m[peak] < off_m[peak] / 3)),
            others=int(np.isfinite(apart_m[peak]).sum()),
            **lengths,
        )


@dataclass(frozen=True)
class Corridor(Detector):
    name: ClassVar[str] = "corridor"
    Params: ClassVar[type[DetectorParams]] = CorridorParams
    subject: ClassVar[Subject] = "route"
    learns_from_anomalies: ClassVar[bool] = True
    leaves_itself_out: ClassVar[bool] = True

    params: CorridorParams
    lanes: dict[int, _Lane]

    @classmethod
    def fit(cls, history: Trips, params: CorridorParams, seed: int) -> Self:
        """Trips that merely deviate stay in: without them the lane would seem to vary less."""
        history = history.take(np.argsort(hash_fraction(history.table, seed), kind="stable"))
        history = history.take((history.table["label"] != 1).to_numpy()).trusted()
        lanes = {
            lane: _Lane.fit(history.take(rows[: params.max_references]), params)
            for lane, rows in lanes_of(history).items()
            if len(rows) >= params.min_references
        }
        if not lanes:
            raise CannotLearnError(Message("untrained.no_lanes"))
        return cls(params, lanes)

    def score(self, trips: Trips) -> Scores:
        scorers = {k: partial(lane.score, params=self.params) for k, lane in self.lanes.items()}
        return scores_by_lane(trips, scorers, TRIPS_AT_ONCE)

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        each = zip(trips.table["lane"], trips.trusted().each(), strict=True)
        return [[self.lanes[lane].evidence(trip, self.params)] for lane, trip in each]

    def save(self, folder: Path) -> None:
        storage.write_state(folder, {str(k): asdict(lane) for k, lane in self.lanes.items()})

    @classmethod
    def load(cls, folder: Path, params: CorridorParams) -> Self:
        lanes = storage.read_state(folder)
        for lane in lanes.values():
            lane["routes"] = corridors.Corridor(*lane["routes"])
        return cls(params, {int(k): storage.rebuilt(_Lane, lane) for k, lane in lanes.items()})


def _winding(trips: Trips) -> Floats:
    """The length over the distance between the ends, which differs a little within a lane."""
    return np.asarray(trips.table["distance_km"].to_numpy() * 1000 / distance_m(*ends_of(trips)))
