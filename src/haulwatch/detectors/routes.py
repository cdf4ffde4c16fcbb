"""Trips as routes: points at even distances, in metres, with time and stops taken out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.algorithms.dtw import Tracks
from haulwatch.detectors.protocol import Scores, not_judged
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array, Bools, Floats, Ints
from haulwatch.schema.trips import ENDS
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import distance_m, local_m, turn_deg
from haulwatch.tracks.trips import Trips
from haulwatch.trips.lanes import NO_LANE

MIN_OBSERVED_SHARE = 0.5
AT_END_SHARE = 0.1
"""A stop is at one end of a trip within this share of the distance between the ends."""


@dataclass(frozen=True)
class Routes:
    tracks: Tracks
    fix: Ints
    """For each point, the fix that ends the step on which it lies."""
    along_m: Floats
    length_m: Floats
    """Of the route that each point belongs to."""
    slack_m: Floats
    """How far each point may be off without blame."""


@dataclass(frozen=True)
class LaneFrame:
    """How the trips of one lane are made comparable."""

    ends: list[float]
    spacing_m: float

    @classmethod
    def fit(cls, table: pd.DataFrame, points: int, min_spacing_m: float) -> Self:
        """A trip of the median length gets about `points`."""
        ends = table[ENDS].to_numpy()
        usual_ends = ends[0] + np.median(turn_deg(ends[0], ends), axis=0)
        return cls(
            usual_ends.tolist(), max(min_spacing_m, table["distance_km"].median() * 1000 / points)
        )

    @property
    def centre(self) -> tuple[float, float]:
        origin_lat, origin_lon, dest_lat, _ = self.ends
        return (origin_lat + dest_lat) / 2, origin_lon

    def resample(self, trusted: Trips, max_points: int) -> Routes:
        """Each trip needs two fixes or more. A very long one gets a wider spacing."""
        # The extra metre keeps a trip's first point from being matched to the trip before.
        travelled_m = np.cumsum(np.where(trusted.first, 1, trusted["step_m"]))
        start_m = travelled_m[trusted.offsets[:-1]]
        length_m = travelled_m[trusted.offsets[1:] - 1] - start_m
        sizes = np.clip(np.round(length_m / self.spacing_m) + 1, 2, max_points)
        offsets = arrays.offsets_from_sizes(sizes)
        route = arrays.run_numbers(offsets)
        along_m = length_m[route] * (np.arange(len(route)) - offsets[route]) / (sizes[route] - 1)

        at_m = start_m[route] + along_m
        fix = np.searchsorted(travelled_m, at_m - 1e-3)
        fix = fix.clip(trusted.offsets[route] + 1, trusted.offsets[route + 1] - 1)
        share = ((travelled_m[fix] - at_m) / np.maximum(trusted["step_m"][fix], 1e-3)).clip(0, 1)
        before, after = (
            local_m(trusted["lat"][k], trusted["lon"][k], *self.centre) for k in (fix - 1, fix)
        )
        motion = [
            np.nan_to_num(trusted[name][fix])
            for name in ("speed_kmh", "heading_deg", "acceleration_ms2")
        ]
        points = np.column_stack([after + (before - after) * share[:, None], *motion])
        slack_m = self._slack_m(trusted, fix, along_m, length_m[route] - along_m)
        return Routes(Tracks(points, offsets), fix, along_m, length_m[route], slack_m)

    def _slack_m(self, trusted: Trips, fix: Ints, along_m: Floats, ahead_m: Floats) -> Floats:
        """A trip that starts or ends beside the lane has to get there. One unseen may have bent."""
        own = ends_of(trusted)
        origin_m = distance_m(*own[:2], *self.ends[:2])[trusted.owner[fix]]
        dest_m = distance_m(*own[2:], *self.ends[2:])[trusted.owner[fix]]
        unseen_m = trusted["step_m"][fix] / 2 * trusted["unobserved"][fix]
        return np.asarray(
            np.max(
                [origin_m * (along_m < 2 * origin_m), dest_m * (ahead_m < 2 * dest_m), unseen_m],
                axis=0,
            )
        )


@dataclass(frozen=True)
class ReferenceTrips:
    """Whose the reference trips of a lane are, so that no trip is compared with itself."""

    vehicles: list[str]
    start_s: Floats
    end_s: Floats

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        return cls(table["vehicle_id"].tolist(), seconds(table["start"]), seconds(table["end"]))

    def itself(self, table: pd.DataFrame) -> tuple[Ints, Ints]:
        """Pairs of a trip and a reference that are one vehicle at one time."""
        new = self.of(table)
        trip, reference = np.nonzero(
            (new.start_s[:, None] < self.end_s) & (new.end_s[:, None] > self.start_s)
        )
        same = np.array(new.vehicles, object)[trip] == np.array(self.vehicles, object)[reference]
        return trip[same], reference[same]


def scores_by_lane(
    trips: Trips, scorers: Mapping[int, Callable[[Trips], Floats]], at_once: int
) -> Scores:
    """Each lane's scorer is given the trusted fixes of its trips, so many `at_once`."""
    trusted, values = trips.trusted(), not_judged(len(trips))
    narrow = narrowed(trusted)
    for lane, rows in lanes_of(trusted).items():
        if lane in scorers:
            for some in np.array_split(rows, len(rows) // at_once + 1):
                values[some] = scorers[lane](narrow.take(some))
    return scores_or_obstacles(values, trusted)


def narrowed(trips: Trips) -> Trips:
    """With only what routes need of the table, which is then quick to split by lane."""
    return replace(
        trips, table=trips.table[[*ENDS, "distance_km", "vehicle_id", "start", "end"]].copy()
    )


def ends_of(trips: Trips) -> Floats:
    return np.array([trips.table[name].to_numpy() for name in ENDS])


def scores_or_obstacles(values: Floats, trusted: Trips) -> Scores:
    values[np.isinf(values)] = np.nan
    why_not = obstacles(trusted)
    return Scores.of(values, np.where(why_not == "", "abstained.no_lane", why_not))


def lanes_of(trusted: Trips) -> dict[int, Ints]:
    """The trips of each lane that have a route to judge."""
    lanes = arrays.groups(np.where(obstacles(trusted) == "", trusted.table["lane"], NO_LANE))
    return {lane: rows for lane, rows in lanes.items() if lane != NO_LANE}


def obstacles(trusted: Trips) -> Array:
    """Return the id of the message that says why each trip has no single route, if any."""
    distance_km, unobserved_km = trusted.table[["distance_km", "unobserved_km"]].to_numpy().T
    observed = (distance_km > 0) & (unobserved_km <= (1 - MIN_OBSERVED_SHARE) * distance_km)
    causes = {
        "abstained.route_unobserved": ~observed,
        "abstained.several_hauls": _shuttles(trusted),
    }
    return np.select(list(causes.values()), list(causes), "")


def _shuttles(trusted: Trips) -> Bools:
    """Trips that stop at their destination, and later at their origin again."""
    stops = trusted.where(trusted["stopped"] | trusted["unobserved"])
    ends = ends_of(trusted)[:, stops.owner]
    near_m = AT_END_SHARE * distance_m(*ends)
    at_origin = distance_m(stops["lat"], stops["lon"], *ends[:2]) < near_m
    arrivals = np.cumsum(distance_m(stops["lat"], stops["lon"], *ends[2:]) < near_m)
    arrived = arrivals > np.append(0, arrivals)[stops.offsets[stops.owner]]
    return arrays.run_sums(at_origin & arrived, stops.offsets) > 0
