"""Routes as sequences of grid cells, and how many of a lane's trips use each cell."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from haulwatch import arrays
from haulwatch.arrays import Array, Bools, Floats, Ints
from haulwatch.detectors.route.routes import LaneFrame, lanes_of
from haulwatch.tracks.trips import Trips

SCALES = (1, 3)
"""Traffic is also counted in larger cells, so that a near miss differs from a far one."""


@dataclass(frozen=True)
class Paths:
    """Routes end to end, as points measured in cells."""

    points: Floats
    offsets: Ints
    lanes: Ints

    def __len__(self) -> int:
        return len(self.lanes)

    @cached_property
    def owner(self) -> Ints:
        return arrays.run_numbers(self.offsets)

    def take(self, rows: Ints | Bools) -> Self:
        sizes = np.diff(self.offsets)[rows]
        points = self.points[arrays.ranges(self.offsets[:-1][rows], sizes)]
        return type(self)(points, arrays.offsets_from_sizes(sizes), self.lanes[rows])

    @classmethod
    def concat(cls, *parts: Self) -> Self:
        sizes = np.concatenate([np.diff(part.offsets) for part in parts])
        points, lanes = (
            np.concatenate([p.points for p in parts]),
            np.concatenate([p.lanes for p in parts]),
        )
        return cls(points, arrays.offsets_from_sizes(sizes), lanes)

    def keys(self, scale: int = 1) -> Ints:
        """One number for each lane and cell."""
        column, row = (
            np.floor(self.points / scale).astype(np.int64).clip(-(2**19), 2**19 - 1) + 2**19
        ).T
        return np.asarray((self.lanes[self.owner] << 40) + (column << 20) + row)

    def padded(self, values: arrays.Array) -> arrays.Array:
        """A row for each route, filled up with zeros."""
        rows = np.zeros(
            (len(self), np.diff(self.offsets).max(initial=1), *values.shape[1:]), values.dtype
        )
        rows[self.owner, np.arange(len(values)) - self.offsets[self.owner]] = values
        return rows


@dataclass(frozen=True)
class Tally:
    """How many routes have each key."""

    keys: Ints
    counts: Ints

    @classmethod
    def of(cls, keys: Ints, owner: Ints) -> Self:
        order = np.lexsort((owner, keys))
        return cls(
            *np.unique(
                keys[order][arrays.run_starts(keys[order], owner[order])], return_counts=True
            )
        )

    def find(self, keys: Ints) -> tuple[Ints, Ints]:
        """The place of each key, and its count, which is 0 for a new one."""
        place = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return place, np.where(self.keys[place] == keys, self.counts[place], 0)


def paths_of(
    trusted: Trips, frames: dict[int, LaneFrame], cells_per_trip: int
) -> tuple[Paths, Ints, Ints]:
    """The observed part of each route on a known lane, its trip, and the fix of each point."""
    none = np.empty(0, np.int64)
    parts: list[tuple[Array, ...]] = [(np.empty((0, 2)), none, none, none)]
    for lane, rows in lanes_of(trusted).items():
        if frame := frames.get(lane):
            some = trusted.take(rows)
            routes = frame.resample(some, 3 * cells_per_trip)
            seen = ~some["unobserved"][routes.fix] | arrays.run_starts(some.owner[routes.fix])
            fix = routes.fix[seen]
            owner = some.owner[fix]
            original = fix - some.offsets[owner] + trusted.offsets[rows[owner]]
            parts.append(
                (
                    routes.tracks.points[seen, :2] / frame.spacing_m,
                    np.bincount(owner),
                    rows,
                    original,
                )
            )
    points, sizes, rows, fix = map(np.concatenate, zip(*parts, strict=True))
    return (
        Paths(points, arrays.offsets_from_sizes(sizes), trusted.table["lane"].to_numpy()[rows]),
        rows,
        fix,
    )


def likeness(paths: Paths, others: Paths) -> Floats:
    """For each pair, the lesser share of one route that lies in or beside the other's cells."""
    around = np.array([(column << 20) + row for column in (-1, 0, 1) for row in (-1, 0, 1)])
    known = np.unique(others.keys()[:, None] + around)

    def cells(some: Paths, reach: Ints) -> csr_array:
        keys, owner = (some.keys()[:, None] + reach).ravel(), np.repeat(some.owner, len(reach))
        place = np.searchsorted(known, keys)
        found = np.append(known, -1)[place] == keys
        return csr_array(
            (np.ones(found.sum(), np.float32), (owner[found], place[found])),
            (len(some), len(known)),
        )

    ours = (cells(paths, around[4:5]) @ (cells(others, around) > 0).T).toarray()
    theirs = ((cells(paths, around) > 0) @ cells(others, around[4:5]).T).toarray()
    return np.asarray(
        np.minimum(ours / np.diff(paths.offsets)[:, None], theirs / np.diff(others.offsets))
    )


def detoured(paths: Paths, rng: np.random.Generator) -> Paths:
    """Negative samples: each route with one stretch pushed well off its way."""
    routes = []
    for first, last in pairwise(paths.offsets):
        points = paths.points[first:last]
        width = rng.uniform(0.3, 0.9)
        share = ((np.linspace(0, 1, len(points)) - rng.uniform(0, 1 - width)) / width).clip(0, 1)
        angle = rng.uniform(0, 2 * np.pi)
        push = (
            np.array([np.cos(angle), np.sin(angle)]) * rng.uniform(0.15, 0.5) * width * len(points)
        )
        moved = points + np.sin(np.pi * share)[:, None] ** rng.uniform(0.4, 1.5) * push
        along = np.append(0, np.linalg.norm(np.diff(moved, axis=0), axis=1).cumsum())
        even = np.linspace(0, along[-1], min(2 * len(points), round(along[-1]) + 2))
        routes.append(np.column_stack([np.interp(even, along, axis) for axis in moved.T]))
    return Paths(
        np.concatenate(routes),
        arrays.offsets_from_sizes(np.array(list(map(len, routes)))),
        paths.lanes,
    )
