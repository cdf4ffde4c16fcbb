"""A route is a trip without its time and its stops: points in metres, at even distances."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.algorithms.dtw import Tracks
from haulwatch.detectors.protocol import Scores
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array, Bools, Floats, Ints
from haulwatch.schema.trips import ENDS, TripTable
from haulwatch.tracks.geodesy import distance_m, local_m, turn_deg
from haulwatch.tracks.trips import Trips
from haulwatch.trips.lanes import NO_LANE

MIN_OBSERVED_SHARE = 0.5
AT_END_SHARE = 0.1
"""A stop is at one end of a trip within this share of the distance between the ends."""
_MOTION = ("speed_kmh", "heading_deg", "acceleration_ms2")
_NEEDED = [*ENDS, "distance_km", "unobserved_km", "lane"]


@dataclass(frozen=True)
class Routes:
    tracks: Tracks
    fix: Ints
    """Each point lies on the step that ends at this fix."""
    along_m: Floats
    length_m: Floats
    """This is the length of the route that each point belongs to."""
    slack_m: Floats
    """Each point may be this far off before that counts against the trip."""


@dataclass(frozen=True)
class LaneFrame:
    """A lane's frame makes its routes comparable, by giving them one centre and one spacing."""

    ends: list[float]
    spacing_m: float

    @classmethod
    def fit(cls, table: TripTable, points: int, min_spacing_m: float) -> Self:
        """Choose the spacing so that a trip of the median length gets about `points`."""
        ends = table[ENDS].to_numpy()
        usual_ends = ends[0] + np.median(turn_deg(ends[0], ends), axis=0)
        spacing_m = max(min_spacing_m, table["distance_km"].median() * 1000 / points)
        return cls(usual_ends.tolist(), spacing_m)

    @property
    def centre(self) -> tuple[float, float]:
        origin_lat, origin_lon, dest_lat, _ = self.ends
        return (origin_lat + dest_lat) / 2, origin_lon

    def resample(self, trusted: Trips, max_points: int) -> Routes:
        """Return the routes of trips with two fixes or more. A very long one is spaced wider."""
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
        motion = [np.nan_to_num(trusted[name][fix]) for name in _MOTION]
        points = np.column_stack([after + (before - after) * share[:, None], *motion])
        slack_m = self._slack_m(trusted, fix, along_m, length_m[route] - along_m)
        return Routes(Tracks(points, offsets), fix, along_m, length_m[route], slack_m)

    def _slack_m(self, trusted: Trips, fix: Ints, along_m: Floats, ahead_m: Floats) -> Floats:
        """Return the slack of each point.

        A trip that starts or ends beside the lane needs some to get there. So does a step that was
        not observed, because the road may have bent.
        """
        own = ends_of(trusted)
        origin_m = distance_m(*own[:2], *self.ends[:2])[trusted.owner[fix]]
        dest_m = distance_m(*own[2:], *self.ends[2:])[trusted.owner[fix]]
        unseen_m = np.where(trusted["unobserved"][fix], trusted["step_m"][fix] / 2, 0)
        leaving_m = np.where(along_m < 2 * origin_m, origin_m, 0)
        arriving_m = np.where(ahead_m < 2 * dest_m, dest_m, 0)
        return np.asarray(np.max([leaving_m, arriving_m, unseen_m], axis=0))


def narrowed(trips: Trips, rows: Ints) -> Trips:
    """Take some trips with only the columns that routes need. This is quick for many lanes."""
    return trips.derived(_narrow).take(rows)


def _narrow(trips: Trips) -> Trips:
    columns = {name: trips.column(name) for name in _NEEDED}
    columns |= {name: trips.table[name].to_numpy("datetime64[us]") for name in ("start", "end")}
    vehicles = pd.Series(trips.column("vehicle_id"), dtype=object)
    narrow = replace(trips, table=pd.DataFrame({**columns, "vehicle_id": vehicles}))
    ends_of(narrow)  # The trips that are taken from it then inherit these columns as arrays.
    return narrow


def ends_of(trips: Trips) -> Floats:
    return np.array([trips.column(name) for name in ENDS])


def route_scores(values: Floats, trusted: Trips) -> Scores:
    """Return the values as scores, with the reason why each trip without one was not judged."""
    why_not = _why_no_route(trusted)
    return Scores.of(values, np.where(why_not == "", "abstained.no_lane", why_not))


def lanes_of(trusted: Trips) -> dict[int, Ints]:
    """Return the positions of the trips of each lane that have a route to judge."""
    if (trusted.column("lane") == NO_LANE).all():
        return {}
    lanes = arrays.groups(np.where(_why_no_route(trusted) == "", trusted.column("lane"), NO_LANE))
    return {lane: rows for lane, rows in lanes.items() if lane != NO_LANE}


def _why_no_route(trusted: Trips) -> Array:
    """Return the id of the message that says why each trip has no single route, if any."""
    distance_km, unobserved_km = trusted.column("distance_km"), trusted.column("unobserved_km")
    observed = (distance_km > 0) & (unobserved_km <= (1 - MIN_OBSERVED_SHARE) * distance_km)
    causes = {
        "abstained.route_unobserved": ~observed,
        "abstained.several_hauls": _shuttles(trusted),
    }
    return np.select(list(causes.values()), list(causes), "")


def _shuttles(trusted: Trips) -> Bools:
    """Return which trips stop at their destination, and later at their origin again."""
    stops = trusted.where(trusted["stopped"] | trusted["unobserved"])
    ends = ends_of(trusted)[:, stops.owner]
    near_m = AT_END_SHARE * distance_m(*ends)
    at_origin = distance_m(stops["lat"], stops["lon"], *ends[:2]) < near_m
    arrivals = np.cumsum(distance_m(stops["lat"], stops["lon"], *ends[2:]) < near_m)
    arrived = arrivals > np.append(0, arrivals)[stops.offsets[stops.owner]]
    return arrays.run_sums(at_origin & arrived, stops.offsets) > 0
