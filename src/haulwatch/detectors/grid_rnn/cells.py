"""Turn routes into sequences of grid cells, and count how many trips use each cell."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from haulwatch.detectors.routes import LaneFrame, lanes_of, narrowed
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array, Bools, Floats, Ints
from haulwatch.tracks.trips import Trips

SCALES = (1, 3)
"""Traffic is also counted in larger cells, so that a near miss differs from a far one."""


@dataclass(frozen=True)
class Paths:
    """Paths are routes laid end to end, with their points measured in cells."""

    points: Floats
    offsets: Ints
    lanes: Ints

    def __len__(self) -> int:
        return len(self.lanes)

    @cached_property
    def owner(self) -> Ints:
        return arrays.run_numbers(self.offsets)

    @cached_property
    def visits(self) -> tuple[Ints, csr_array]:
        """Return the keys of the cells, and how many points each route has in each."""
        cells, places = np.unique(self.keys(), return_inverse=True)
        return cells, _counts(self.owner, places, (len(self), len(cells)))

    def take(self, rows: Ints | Bools) -> Self:
        sizes = np.diff(self.offsets)[rows]
        points = self.points[arrays.ranges(self.offsets[:-1][rows], sizes)]
        return type(self)(points, arrays.offsets_from_sizes(sizes), self.lanes[rows])

    @classmethod
    def concat(cls, *parts: Self) -> Self:
        sizes = np.concatenate([np.diff(part.offsets) for part in parts])
        points = np.concatenate([part.points for part in parts])
        lanes = np.concatenate([part.lanes for part in parts])
        return cls(points, arrays.offsets_from_sizes(sizes), lanes)

    def keys(self, scale: int = 1) -> Ints:
        """Return a number for each point, which stands for its lane and its cell."""
        cells = np.floor(self.points / scale).astype(np.int64)
        column, row = cells.clip(-(2**19), 2**19 - 1).T + 2**19
        return np.asarray((self.lanes[self.owner] << 40) + (column << 20) + row)

    def padded(self, values: Array) -> Array:
        """Return the values of the points in a row for each route, filled up with zeros."""
        longest = np.diff(self.offsets).max(initial=1)
        rows = np.zeros((len(self), longest, *values.shape[1:]), values.dtype)
        rows[self.owner, np.arange(len(values)) - self.offsets[self.owner]] = values
        return rows


@dataclass(frozen=True)
class Tally:
    """A tally counts how many routes have each key."""

    keys: Ints
    counts: Ints

    @classmethod
    def of(cls, keys: Ints, owner: Ints) -> Self:
        order = np.lexsort((owner, keys))
        once_per_route = keys[order][arrays.run_starts(keys[order], owner[order])]
        return cls(*np.unique(once_per_route, return_counts=True))

    def find(self, keys: Ints) -> tuple[Ints, Ints]:
        """Return the place of each key, and its count, which is 0 for a new one."""
        place = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return place, np.where(self.keys[place] == keys, self.counts[place], 0)


def paths_of(
    trusted: Trips, frames: dict[int, LaneFrame], cells_per_trip: int
) -> tuple[Paths, Ints, Ints]:
    """Return the observed part of each route on a known lane, its trip, and each point's fix."""
    none = np.empty(0, np.int64)
    parts: list[tuple[Array, ...]] = [(np.empty((0, 2)), none, none, none)]
    for lane, rows in lanes_of(trusted).items():
        if frame := frames.get(lane):
            some = narrowed(trusted, rows)
            routes = frame.resample(some, 3 * cells_per_trip)
            seen = ~some["unobserved"][routes.fix] | arrays.run_starts(some.owner[routes.fix])
            fix = routes.fix[seen]
            owner = some.owner[fix]
            original = fix - some.offsets[owner] + trusted.offsets[rows[owner]]
            in_cells = routes.tracks.points[seen, :2] / frame.spacing_m
            parts.append((in_cells, np.bincount(owner), rows, original))
    points, sizes, rows, fix = map(np.concatenate, zip(*parts, strict=True))
    lanes = trusted.table["lane"].to_numpy()[rows]
    return Paths(points, arrays.offsets_from_sizes(sizes), lanes), rows, fix


def likeness(paths: Paths, others: Paths) -> Floats:
    """For each pair, return the lesser share of one route in or beside the other's cells."""
    (our_cells, ours), (their_cells, theirs) = paths.visits, others.visits
    around = np.array([(column << 20) + row for column in (-1, 0, 1) for row in (-1, 0, 1)])
    nearby = our_cells[:, None] + around
    place = np.searchsorted(their_cells, nearby)
    found = np.append(their_cells, -1)[place] == nearby
    beside = _counts(np.nonzero(found)[0], place[found], (len(our_cells), len(their_cells)))
    in_theirs = (ours @ (beside @ theirs.T > 0)).toarray() / np.diff(paths.offsets)[:, None]
    in_ours = ((ours @ beside > 0) @ theirs.T).toarray() / np.diff(others.offsets)
    return np.asarray(np.minimum(in_theirs, in_ours))


def _counts(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def detoured(paths: Paths, rng: np.random.Generator) -> Paths:
    """Return negative samples: each route with one stretch pushed well off its way."""
    routes = []
    for first, last in pairwise(paths.offsets):
        points = paths.points[first:last]
        width = rng.uniform(0.3, 0.9)
        share = ((np.linspace(0, 1, len(points)) - rng.uniform(0, 1 - width)) / width).clip(0, 1)
        angle = rng.uniform(0, 2 * np.pi)
        direction = np.array([np.cos(angle), np.sin(angle)])
        push = direction * rng.uniform(0.15, 0.5) * width * len(points)
        moved = points + np.sin(np.pi * share)[:, None] ** rng.uniform(0.4, 1.5) * push
        along = np.append(0, np.linalg.norm(np.diff(moved, axis=0), axis=1).cumsum())
        even = np.linspace(0, along[-1], min(2 * len(points), round(along[-1]) + 2))
        routes.append(np.column_stack([np.interp(even, along, axis) for axis in moved.T]))
    offsets = arrays.offsets_from_sizes(np.array(list(map(len, routes))))
    return Paths(np.concatenate(routes), offsets, paths.lanes)
