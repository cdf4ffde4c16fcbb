"""This is the base of the detectors that compare a trip with reference trips of its lane."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np

from haulwatch.detectors import storage
from haulwatch.detectors.protocol import CannotLearnError, Detector, Evidence, Scores, Subject
from haulwatch.detectors.routes import Routes, lanes_of, narrowed, route_scores
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Floats, Ints
from haulwatch.schema.messages import Message
from haulwatch.schema.trips import TripTable
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.trips import Trips, hash_fraction


class Lane(Protocol):
    """A lane is a dataclass of what was learned of it. Its methods get only trusted fixes."""

    @classmethod
    def fit(cls, references: Trips, params: Any) -> Self: ...

    def score(self, trusted: Trips, params: Any) -> Floats: ...

    def evidence(self, trip: Trips, params: Any) -> Evidence: ...


_Lane = TypeVar("_Lane", bound=Lane)


@dataclass(frozen=True)
class LaneDetector(Detector, Generic[_Lane]):
    subject: ClassVar[Subject] = "route"
    leaves_itself_out: ClassVar[bool] = True
    lane_type: ClassVar[Any]
    trips_at_once: ClassVar[int]
    """A lane scores at most this many trips in one call, which bounds its memory."""

    params: Any
    """They include `min_references` and `max_references`."""
    lanes: dict[int, _Lane]

    @classmethod
    def fit(cls, history: Trips, params: Any, seed: int) -> Self:
        shuffled = history.trusted().take(
            np.argsort(hash_fraction(history.table, seed), kind="stable")
        )
        lanes = {
            lane: cls.lane_type.fit(shuffled.take(rows[: params.max_references]), params)
            for lane, rows in lanes_of(shuffled).items()
            if len(rows) >= params.min_references
        }
        if not lanes:
            raise CannotLearnError(Message("untrained.no_lanes"))
        return cls(params, lanes)

    def score(self, trips: Trips) -> Scores:
        trusted, values = trips.trusted(), np.full(len(trips), np.nan)
        narrow = narrowed(trusted)
        for lane, rows in lanes_of(trusted).items():
            if lane in self.lanes:
                for some in np.array_split(rows, len(rows) // self.trips_at_once + 1):
                    values[some] = self.lanes[lane].score(narrow.take(some), self.params)
        return route_scores(values, trusted)

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        each = zip(trips.table["lane"], trips.trusted().each(), strict=True)
        return [[self.lanes[lane].evidence(trip, self.params)] for lane, trip in each]

    def save(self, folder: Path) -> None:
        storage.write_state(folder, self.lanes)

    @classmethod
    def load(cls, folder: Path, params: Any) -> Self:
        states = storage.read_state(folder).items()
        return cls(params, {int(k): storage.rebuilt(cls.lane_type, lane) for k, lane in states})


@dataclass(frozen=True)
class ReferenceTrips:
    """This records whose each reference trip is, so that no trip is compared with itself."""

    vehicles: list[str]
    start_s: Floats
    end_s: Floats

    @classmethod
    def of(cls, table: TripTable) -> Self:
        return cls(table["vehicle_id"].tolist(), seconds(table["start"]), seconds(table["end"]))

    def same_trips(self, table: TripTable) -> tuple[Ints, Ints]:
        """Return the pairs of a trip and a reference that are one vehicle at one time."""
        new = self.of(table)
        overlap = (new.start_s[:, None] < self.end_s) & (new.end_s[:, None] > self.start_s)
        trip, reference = np.nonzero(overlap)
        same = np.array(new.vehicles, object)[trip] == np.array(self.vehicles, object)[reference]
        return trip[same], reference[same]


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
