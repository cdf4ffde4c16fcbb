"""This is the base of the detectors that compare a trip with reference trips of its lane."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np

from haulwatch.detectors import storage
from haulwatch.detectors.by_lane import ByLane
from haulwatch.detectors.protocol import CannotLearnError, Evidence, Measures
from haulwatch.detectors.references import ReferenceTrips
from haulwatch.detectors.routes import LaneFrame, Routes, lanes_of, narrowed
from haulwatch.detectors.stretches import MIN_PASSES, Stretches
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.schema.messages import Message
from haulwatch.schema.trips import TripTable
from haulwatch.tracks.trips import Trips, hash_fraction

STRETCH_REFERENCES = 32
"""A stretch keeps at most this many of its passes."""
MIN_TRUSTED = 4
"""A lane is forgotten if fewer of its references than this are above suspicion."""


class Lane(Protocol):
    """A lane is a dataclass of what was learned of it. Its methods get only trusted fixes."""

    @property
    def frame(self) -> LaneFrame: ...

    @property
    def reference_trips(self) -> ReferenceTrips: ...

    @classmethod
    def fit(cls, references: Trips, params: Any) -> Self: ...

    def keeping(self, references: Bools) -> Self: ...

    def score(self, trusted: Trips, params: Any) -> Floats: ...

    def evidence(self, trip: Trips, params: Any) -> Evidence: ...


_Lane = TypeVar("_Lane", bound=Lane)


@dataclass(frozen=True, kw_only=True)
class LaneDetector(ByLane, Generic[_Lane]):
    """Its `params` include `min_references` and `max_references`."""

    learns_from_anomalies: ClassVar[bool] = True
    lane_type: ClassVar[Any]
    trips_at_once: ClassVar[int]
    """A lane scores at most this many trips in one call, which bounds its memory."""
    learns_stretches: ClassVar[bool]

    lanes: dict[int, _Lane]

    @classmethod
    def fit(cls, history: Trips, params: Any, seed: int) -> Self:
        """Trips that merely deviate stay in, because the lane would otherwise seem to vary less."""
        order = np.argsort(hash_fraction(history.table, seed), kind="stable")
        shuffled = history.trusted().take(order[history.table["label"].to_numpy()[order] != 1])
        stretches = Stretches.fit(shuffled) if cls.learns_stretches else Stretches()
        sources = [
            (shuffled, params.min_references, params.max_references),
            (stretches.passes(shuffled), MIN_PASSES, STRETCH_REFERENCES),
        ]
        lanes = {
            lane: cls.lane_type.fit(narrowed(trips, rows[:most]), params)
            for trips, least, most in sources
            for lane, rows in lanes_of(trips).items()
            if len(rows) >= least
        }
        if not lanes:
            raise CannotLearnError(Message("untrained.no_lanes"))
        return cls(params=params, stretches=stretches, lanes=lanes).knowing_cleared(history)

    def distrusting(self, suspicious: TripTable) -> Self:
        others, lanes = ReferenceTrips.of(suspicious), {}
        for number, lane in self.lanes.items():
            is_kept = lane.reference_trips.apart_from(others)
            if is_kept.sum() >= min(MIN_TRUSTED, len(is_kept)):
                lanes[number] = lane if is_kept.all() else lane.keeping(is_kept)
        return replace(self, lanes=lanes)

    def lane_frames(self) -> dict[int, LaneFrame]:
        return {number: lane.frame for number, lane in self.lanes.items()}

    def measure(self, trusted: Trips) -> Measures:
        values = np.full(len(trusted), np.nan)
        for lane, rows in lanes_of(trusted).items():
            if lane in self.lanes:
                for some in np.array_split(rows, len(rows) // self.trips_at_once + 1):
                    values[some] = self.lanes[lane].score(narrowed(trusted, some), self.params)
        return {self.name: np.where(np.isinf(values), np.nan, values)}

    def describe(self, trusted: Trips) -> list[Evidence]:
        each = zip(trusted.table["lane"], trusted.each(), strict=True)
        return [self.lanes[lane].evidence(trip, self.params) for lane, trip in each]

    @classmethod
    def load(cls, folder: Path, params: Any) -> Self:
        """Format 1 stored nothing but the lanes."""
        state = storage.read_state(folder)
        stored = state.pop("lanes", None) or {k: state[k] for k in state if k.isdecimal()}
        lanes = {int(k): storage.rebuilt(cls.lane_type, lane) for k, lane in stored.items()}
        return storage.rebuilt(cls, state, params=params, lanes=lanes)


@dataclass(frozen=True)
class Deviation:
    """This describes how far one trip's route lies from the usual routes, point by point."""

    trip: Trips
    route: Routes
    measured_m: Floats
    usual_km: float

    @property
    def off_m(self) -> Floats:
        """Return each point's distance from the usual routes, or 0 if it is within its slack."""
        return np.where(self.measured_m > self.route.slack_m, self.measured_m, 0)

    @property
    def peak(self) -> int:
        return int(self.off_m.argmax())

    def around_peak(self, message_id: str, least_m: float, others_m: Floats) -> Evidence:
        """Describe the stretch around the farthest point that is more than `least_m` off.

        `others_m` is the distance from that point to the route of each other trip.
        """
        peak_m, fix = self.off_m[self.peak], self.route.fix
        first, last = arrays.run_around(self.off_m > least_m, self.peak)
        return self.over(
            np.array([fix[first] - 1, fix[self.peak], fix[last]]),
            message_id,
            away_km=(last - first + 1) * self.route.along_m[1] / 1000,
            off_km=peak_m / 1000,
            visits=np.sum(others_m < peak_m / 3),
            others=np.isfinite(others_m).sum(),
        )

    def over(self, rows: Ints, message_id: str, **values: Any) -> Evidence:
        """Describe some fixes. The reason also compares the trip's length with the usual one."""
        values |= {"km": self.route.length_m[0] / 1000, "usual_km": self.usual_km}
        return Evidence.over(self.trip, rows, "route_deviation", message_id, **values)
