"""Lanes: trips that share an origin and a destination."""

from functools import lru_cache
from typing import Self

import numpy as np
from pydantic import BaseModel, Field, PositiveFloat
from scipy.spatial import KDTree

from haulwatch.runtime.arrays import Floats, Ints
from haulwatch.runtime.section import Section
from haulwatch.schema.trips import ENDS, TripTable
from haulwatch.tracks.geodesy import cartesian_m, distance_m

NO_LANE = -1
ALIKE = 1.25
"""Two lengths are about the same if neither is more than this multiple of the other."""


class LaneParams(Section):
    """How trips are grouped into lanes."""

    radius_share: PositiveFloat = 0.1
    """Trips share a lane if their ends lie within this share of the distance between the ends."""
    min_radius_m: PositiveFloat = 1000
    """The least radius: a depot's size. A trip that ends this near its start has no lane."""
    max_radius_m: PositiveFloat = 15000
    """The greatest such radius: the size of a city."""
    min_trips: int = Field(10, ge=4)
    """Fewer trips do not show what is usual."""
    widening: float = Field(2, ge=1)
    """Trips too few for a lane join their neighbours within this multiple of the radius."""
    alike_share: float = Field(0.4, ge=0, le=1)
    """This share of a lane's trips must have about its median length, or they are mere rounds."""


class Lanes(BaseModel):
    ends: list[tuple[float, float, float, float]]
    """The ends of each lane's most central trip. A lane's number is its place in the list."""
    reach_m: list[float]
    min_span_m: float

    @classmethod
    def fit(cls, table: TripTable, params: LaneParams) -> Self:
        """Let the trip with the closest neighbours found a lane with them, and repeat."""
        table = table[distance_m(*table[ENDS].to_numpy().T) >= params.min_radius_m]
        ends = table[ENDS].to_numpy()
        if len(ends) < params.min_trips:
            return cls(ends=[], reach_m=[], min_span_m=params.min_radius_m)
        radius_m = np.clip(
            params.radius_share * distance_m(*ends.T), params.min_radius_m, params.max_radius_m
        )
        tree = KDTree(_points(ends))
        crowding = tree.query(tree.data, [params.min_trips])[0][:, 0] / radius_m
        free = np.ones(len(ends), dtype=bool)
        founders = []
        for width in (1, params.widening):
            for trip in np.argsort(crowding, kind="stable")[: np.sum(crowding <= width)]:
                if not free[trip]:
                    continue
                near = np.array(tree.query_ball_point(tree.data[trip], width * radius_m[trip]))
                near = near[free[near]]
                if len(near) >= params.min_trips:
                    off_centre = tree.data[near] - np.median(tree.data[near], axis=0)
                    founders.append(near[np.linalg.norm(off_centre, axis=1).argmin()])
                    free[near] = False
        # The trips of a lane that is dropped may join another, so the rest are looked at again.
        while True:
            lanes = cls(
                ends=ends[founders].tolist(),
                reach_m=(params.widening * radius_m[founders]).tolist(),
                min_span_m=params.min_radius_m,
            )
            roaming = _without_a_usual_length(table, lanes.assign(table), params) - {NO_LANE}
            if not roaming:
                return lanes
            founders = [trip for lane, trip in enumerate(founders) if lane not in roaming]

    def assign(self, table: TripTable) -> Ints:
        """Return each trip's lane, which is the nearest one if that is within reach."""
        lanes = np.full(len(table), NO_LANE)
        ends = np.column_stack([table[end].to_numpy() for end in ENDS])
        known = distance_m(*ends.T) >= self.min_span_m
        if self.ends:
            apart_m, nearest = _tree(tuple(self.ends)).query(_points(ends[known]))
            lanes[known] = np.where(apart_m <= np.array(self.reach_m)[nearest], nearest, NO_LANE)
        return lanes


def _without_a_usual_length(table: TripTable, lanes: Ints, params: LaneParams) -> set[int]:
    """Days of roaming that merely begin and end in the same places have no usual route."""
    km = table["distance_km"]
    usual_km = km.groupby(lanes).transform("median")
    shares = km.between(usual_km / ALIKE, usual_km * ALIKE).groupby(lanes).mean()
    return set(shares.index[shares < params.alike_share])


@lru_cache(maxsize=4)
def _tree(ends: tuple[tuple[float, float, float, float], ...]) -> KDTree:
    return KDTree(_points(np.array(ends)))


def _points(ends: Floats) -> Floats:
    return np.hstack([cartesian_m(ends[:, 0], ends[:, 1]), cartesian_m(ends[:, 2], ends[:, 3])])
