"""Route deviation: the local outlier factor of a trip's DTW distances (Han, NFP-ATTD).

Departures from the paper: trips are compared within a lane, after resampling by distance, against
a bounded set of references; reachability is the standard one, with a floor; and stretches that
were not observed are forgiven, so that a broken tracker is not taken for a shortcut.
"""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from haulwatch.algorithms import dtw, polylines
from haulwatch.algorithms.lof import Lof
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
    lanes_of,
    scores_by_lane,
)
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Floats
from haulwatch.schema.columns import bit
from haulwatch.schema.messages import Message
from haulwatch.tracks.geodesy import from_local_m
from haulwatch.tracks.trips import Trips, hash_fraction

QUERIES_AT_ONCE = 4096
LONGEST = 4
"""A route has at most this multiple of the usual number of points."""
ALIKE = 5
"""Routes that are averaged into the usual one, or that a deviation is measured from."""
SHOWN = 8
_Weight = NonNegativeFloat
_Share = Annotated[float, Field(ge=0, lt=1)]


class DtwLofParams(DetectorParams):
    """Route deviation within a lane."""

    weight: PositiveFloat = 0.4
    """Its part of the false-alarm budget and of the joint route score."""
    min_score: PositiveFloat = 2.0
    """A finding needs a route at least this many times as isolated as its neighbours are."""
    weights: tuple[_Weight, _Weight, _Weight, _Weight] = (1, 0, 0, 0)
    """Of position (m), speed (km/h), heading (degrees) and acceleration (m/s2) in the DTW cost."""
    points: int = Field(64, ge=4)
    """A trip of the lane's median length is resampled to this many points."""
    min_spacing_m: PositiveFloat = 50
    """Closer points would compare GPS noise."""
    max_references: int = Field(256, ge=8)
    """Trips of each lane that the others are compared with. This bounds the cost for each trip."""
    neighbour_shares: tuple[_Share, ...] = Field((0.02, 0.05, 0.15, 0.4), min_length=1)
    """LOF is taken at each of these k, as shares of the references. The paper uses one k."""
    min_neighbours: int = Field(3, ge=1)
    """The least k."""
    min_references: int = Field(8, ge=3)
    """A lane with fewer well-observed trips is not judged."""


def _routes(frame: LaneFrame, trusted: Trips, params: DtwLofParams) -> tuple[Routes, Floats]:
    """The routes, and the cost that each point is forgiven."""
    routes = frame.resample(trusted, LONGEST * params.points)
    slack = routes.slack_m * params.weights[0]
    for name, weight in zip(("speed_kmh", "heading_deg"), params.weights[1:], strict=False):
        if weight:
            slack[trusted["filled"][routes.fix] & bit(name) > 0] = np.inf
    return routes, slack


@dataclass(frozen=True)
class _Lane:
    frame: LaneFrame
    references: dtw.Tracks
    company: ReferenceTrips
    lof: Lof
    usual_route: Floats

    @classmethod
    def fit(cls, trusted: Trips, params: DtwLofParams) -> Self:
        table = trusted.table
        frame = LaneFrame.fit(table, params.points, params.min_spacing_m)
        routes, slack = _routes(frame, trusted, params)
        matrix = dtw.distances(routes.tracks, None, params.weights, slack)
        ks = np.maximum(np.multiply(params.neighbour_shares, len(trusted)), params.min_neighbours)
        ks = ks.round().clip(1, len(trusted) - 2).astype(int)
        # Two samplings of one road are, on average, a quarter of the spacing apart at each point.
        lof = Lof.fit(matrix, ks.tolist(), floor=params.points * frame.spacing_m / 4)
        medoid = np.median(matrix + matrix.T, axis=0).argmin()
        alike = np.argsort(matrix[medoid] + matrix[:, medoid], kind="stable")[:ALIKE]
        usual = polylines.average([routes.tracks[trip][:, :2] for trip in alike])
        references = dtw.Tracks(routes.tracks.points.astype(np.float32), routes.tracks.offsets)
        return cls(frame, references, ReferenceTrips.of(table), lof, usual)

    def distances(self, trusted: Trips, params: DtwLofParams) -> Floats:
        """To each reference. Infinite to the trip itself, known by its vehicle and time."""
        routes, slack = _routes(self.frame, trusted, params)
        matrix = dtw.distances(routes.tracks, self.references, params.weights, slack)
        matrix[self.company.itself(trusted.table)] = np.inf
        return matrix

    def score(self, trusted: Trips, params: DtwLofParams) -> Floats:
        return self.lof.score(self.distances(trusted, params))

    def evidence(self, trip: Trips, params: DtwLofParams) -> Evidence:
        """The stretch around the point that lies farthest from the most similar routes."""
        routes = self.frame.resample(trip, LONGEST * params.points)
        points, apart = routes.tracks.points[:, :2], self.distances(trip, params)[0]
        others = [self.references[k][:, :2] for k in np.argsort(apart)[: np.isfinite(apart).sum()]]
        off_m = np.median([polylines.distance_to(points, line) for line in others[:ALIKE]], axis=0)
        off_m *= off_m > routes.slack_m
        peak = int(off_m.argmax())
        values = {
            "km": routes.length_m[0] / 1000,
            "usual_km": polylines.length(self.usual_route) / 1000,
        }
        first, last, message_id = 0, len(points) - 1, "finding.odd_order"
        if off_m[peak] > self.frame.spacing_m / 2:
            first, last = arrays.run_around(off_m > off_m[peak] / 5, peak)
            visits = sum(
                polylines.distance_to(points[[peak]], line)[0] < off_m[peak] / 3 for line in others
            )
            away_km = (routes.along_m[last] - routes.along_m[first] + routes.along_m[1]) / 1000
            values |= {
                "away_km": away_km,
                "off_km": off_m[peak] / 1000,
                "visits": visits,
                "others": len(others),
            }
            message_id = "finding.left_usual_routes"
        time_s, fix = trip["time_s"], routes.fix
        place = trip["lat"][fix[peak]], trip["lon"][fix[peak]]
        reason = Message(message_id, **values)
        return Evidence(
            "route_deviation", time_s[fix[first] - 1], time_s[fix[last]], *place, reason
        )


@dataclass(frozen=True)
class DtwLof(Detector):
    name: ClassVar[str] = "dtw_lof"
    Params: ClassVar[type[DetectorParams]] = DtwLofParams
    subject: ClassVar[Subject] = "route"
    leaves_itself_out: ClassVar[bool] = True

    params: DtwLofParams
    lanes: dict[int, _Lane]

    @classmethod
    def fit(cls, history: Trips, params: DtwLofParams, seed: int) -> Self:
        history = history.trusted()
        drawn = np.argsort(hash_fraction(history.table, seed), kind="stable")
        lanes = {
            lane: _Lane.fit(history.take(drawn[rows[: params.max_references]]), params)
            for lane, rows in lanes_of(history.take(drawn)).items()
            if len(rows) >= params.min_references
        }
        if not lanes:
            raise CannotLearnError(Message("untrained.no_lanes"))
        return cls(params, lanes)

    def score(self, trips: Trips) -> Scores:
        scorers = {k: partial(lane.score, params=self.params) for k, lane in self.lanes.items()}
        return scores_by_lane(trips, scorers, QUERIES_AT_ONCE)

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        each = zip(trips.table["lane"], trips.trusted().each(), strict=True)
        return [[self.lanes[lane].evidence(trip, self.params)] for lane, trip in each]

    def usual_routes(self, number: int) -> list[Floats]:
        """The main one, then a few ordinary trips, as rows of lat and lon."""
        if not (lane := self.lanes.get(number)):
            return []
        ordinary = np.argsort(-lane.lof.density[0])[: max(1, len(lane.references) * 3 // 4)]
        shown = ordinary[np.unique(np.linspace(0, len(ordinary) - 1, SHOWN).astype(int))]
        routes = [lane.usual_route, *(lane.references[k][:, :2].astype(float) for k in shown)]
        return [from_local_m(route, *lane.frame.centre) for route in routes]

    def save(self, folder: Path) -> None:
        storage.write_state(folder, {str(k): asdict(lane) for k, lane in self.lanes.items()})

    @classmethod
    def load(cls, folder: Path, params: DtwLofParams) -> Self:
        return cls(
            params,
            {
                int(k): storage.rebuilt(_Lane, lane)
                for k, lane in storage.read_state(folder).items()
            },
        )
