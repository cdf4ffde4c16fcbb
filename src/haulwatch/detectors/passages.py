"""A passage is a part of a trip that leads one way. A round trip has one out and one back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from haulwatch.algorithms import loops
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.tracks.geodesy import cartesian_m
from haulwatch.tracks.trips import Trips

SPACING_M = 400
MIN_TURN_M = 2000
"""Turning back within this distance of an end is only finding the way in or out."""
LONGEST_STEP = 500
"""A step is given at most this many points, so that a wild jump costs no more than 200 km do."""


@dataclass(frozen=True)
class Passages:
    """The passages of some trips, as points in space that are `SPACING_M` apart along the way."""

    trusted: Trips
    points: Floats
    offsets: Ints
    fix: Ints
    """Each point lies on the step that ends at this trusted fix."""

    @classmethod
    def of(cls, trips: Trips) -> Self:
        trusted = trips.trusted()
        return cls(trusted, *trusted.derived(_resampled))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def owner(self) -> Ints:
        """For each point, the position of its passage."""
        return arrays.run_numbers(self.offsets)

    @cached_property
    def trip(self) -> Ints:
        """For each passage, the position of its trip."""
        return np.asarray(self.trusted.owner[self.fix[self.offsets[:-1]]])

    @cached_property
    def observed(self) -> Bools:
        return np.asarray(~self.trusted["unobserved"][self.fix])

    @cached_property
    def slack_m(self) -> Floats:
        """For each point, how far the road may lie from the straight line between two fixes."""
        return np.asarray(self.trusted["step_m"][self.fix] / 4)

    def observed_share(self, first: Ints, last: Ints) -> Floats:
        seen = np.append(0, np.cumsum(self.observed))
        return np.asarray((seen[last + 1] - seen[first]) / (last + 1 - first))


def _resampled(trusted: Trips) -> tuple[Floats, Ints, Ints]:
    """Return the points of the passages, their offsets, and the fix of each point."""
    points, opens, counts = zip(*map(_resampled_piece, trusted.in_pieces()), strict=True)
    fix = np.repeat(np.arange(trusted.offsets[-1]), np.concatenate(counts))
    return np.concatenate(points), arrays.offsets_from_starts(np.concatenate(opens)), fix


def _resampled_piece(trusted: Trips) -> tuple[Floats, Bools, Ints]:
    """Return the points, whether each opens a passage, and how many lie on each step."""
    step_m = np.where(trusted.first, 0, trusted["step_m"]).clip(max=LONGEST_STEP * SPACING_M)
    # Whole metres add up exactly, so a trip's points do not depend on the trips before it.
    step_m = step_m.round().astype(np.int64)
    travelled_m = np.cumsum(step_m)
    along_m = travelled_m - travelled_m[trusted.offsets[trusted.owner]]
    counts = along_m // SPACING_M - (along_m - step_m) // SPACING_M
    fix = np.repeat(np.arange(len(counts)), counts)
    number = arrays.ranges((along_m - step_m) // SPACING_M + 1, counts)
    share = (along_m[fix] - number * SPACING_M) / step_m[fix]
    places = cartesian_m(trusted["lat"], trusted["lon"])
    points = places[fix] + (places[fix - 1] - places[fix]) * share[:, None]
    opens = arrays.run_starts(trusted.owner[fix])
    opens |= loops.turns(points, arrays.offsets_from_starts(opens), MIN_TURN_M)
    return points, opens, counts
