"""The roads that a fleet uses are a set of its passages, indexed by the cells that they cross."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.algorithms import departures
from haulwatch.detectors.identities import vehicle_hashes
from haulwatch.detectors.passages import Passages
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.schema.trips import TripTable
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.spans import Spans, from_times

CELL_M = 1500
"""Two routes meet if they pass within half of this, and never if they are three times as far."""
LONGEST_STEP_M = 6000
"""The line between fixes that are farther apart does not show which road the truck took."""
BUSY = 64
"""A cell with more passages lies on a main road. Only this many are compared, to bound the cost."""
_CORNERS = np.array(list(product((-CELL_M / 2, CELL_M / 2), repeat=3)), np.float32)
_GROUP_STRIDE = np.int64(0x1E3779B97F4A7C15)
"""This large odd number scatters the cells of different groups over the whole range of keys."""


def cells_of(points: Floats, groups: Ints | int = 0) -> Ints:
    """Return a key for the cell of each point. Points of different groups share no cell."""
    x, y, z = np.floor(points / CELL_M).astype(np.int64).T
    return np.asarray((x << 40) + (y << 20) + z + np.multiply(groups, _GROUP_STRIDE))


def shows_the_road(passages: Passages) -> Bools:
    return passages.observed & (passages.trusted["step_m"][passages.fix] <= LONGEST_STEP_M)


def drives_of(passages: Passages) -> Floats:
    """Return a row for each passage: a number for its vehicle, and its trip's start and end."""
    trusted, trip = passages.trusted, passages.trip
    times_s = trusted["time_s"][[trusted.offsets[trip], trusted.offsets[trip + 1] - 1]]
    return np.column_stack([vehicle_hashes(trusted)[trip].astype(float), *times_s])


@dataclass(frozen=True)
class Roads:
    points: Floats
    offsets: Ints
    is_seen: Bools
    vouches: Bools
    """For each passage, whether an analyst cleared it."""
    whose: Floats
    """For each passage, its row of `drives_of`, so that no trip is compared with itself."""
    groups: Ints
    """A passage is known only to the passages of its own group."""

    @classmethod
    def of(cls, passages: Passages, vouches: Bools) -> Self:
        points, groups = passages.points.astype(np.float32), np.zeros(len(passages), np.int64)
        whose = drives_of(passages)
        return cls(points, passages.offsets, shows_the_road(passages), vouches, whose, groups)

    def take(self, chosen: Ints | Bools) -> Self:
        sizes = np.diff(self.offsets)[chosen]
        rows = arrays.ranges(self.offsets[:-1][chosen], sizes)
        own = self.vouches[chosen], self.whose[chosen], self.groups[chosen]
        offsets = arrays.offsets_from_sizes(sizes)
        return type(self)(self.points[rows], offsets, self.is_seen[rows], *own)

    def among(self, trips: TripTable) -> Bools:
        """Return which passages were driven in these trips."""
        vehicles = pd.util.hash_array(trips["vehicle_id"].to_numpy(object)).view(np.int64)
        start_s, end_s = seconds(trips["start"]), seconds(trips["end"])
        spans = Spans.of(from_times(pd.Series(vehicles.astype(float)), start_s, end_s))
        vehicles, start_s, end_s = self.whose.T
        return spans.meet(from_times(pd.Series(vehicles), start_s, end_s))

    def needed(self, per_cell: int, least: int) -> Bools:
        """Return the cleared passages, and those that are among the first few in `least` cells."""
        seen = np.flatnonzero(self.is_seen)
        cells, rows = self._once_each(cells_of(self.points[seen]), seen)
        rank = np.arange(len(cells)) - np.searchsorted(cells, cells)
        firsts = np.bincount(self.owner[rows], rank < per_cell, len(self.vouches))
        return np.asarray(self.vouches | (firsts >= least))

    @cached_property
    def owner(self) -> Ints:
        return arrays.run_numbers(self.offsets).astype(np.int32)

    @cached_property
    def known(self) -> departures.Known:
        seen = np.cumsum(self.is_seen, dtype=np.int32)
        return departures.Known(self.points, seen, self.owner, self.whose, self._passes[1])

    def passing(self, points: Floats, groups: Ints | int = 0) -> tuple[Ints, Bools]:
        """Return the span of each point's cell among the known passes, and whether it is usual.

        A cell is usual between any two places if it is busy, or if a cleared passage crosses it.
        """
        (cells, rows), wanted = self._passes, cells_of(points, groups)
        opens = arrays.run_starts(wanted)
        first, end = (np.searchsorted(cells, wanted[opens], side) for side in ("left", "right"))
        vouched = np.append(0, np.cumsum(self.vouches[self.owner[rows]]))
        is_usual = (end - first > BUSY) | (vouched[end] > vouched[first])
        spans, run = np.column_stack([first, np.minimum(end, first + BUSY)]), np.cumsum(opens) - 1
        return spans[run], is_usual[run]

    @cached_property
    def _passes(self) -> tuple[Ints, Ints]:
        """Return the cells in order, each with one point of every passage in or beside it."""
        rows = np.flatnonzero(self.is_seen)
        points, owner = self.points[rows], self.owner[rows]
        cells = [cells_of(points + corner, self.groups[owner]) for corner in _CORNERS]
        # Most points lie in the same cells as the one before, and need not be sorted.
        is_new = np.column_stack([arrays.run_starts(column, owner) for column in cells])
        return self._once_each(np.column_stack(cells)[is_new], np.repeat(rows, is_new.sum(axis=1)))

    def _once_each(self, cells: Ints, rows: Ints) -> tuple[Ints, Ints]:
        """Sort points by their cells, and keep the first of each passage in each cell."""
        order = np.argsort(cells, kind="stable")
        order = order[arrays.run_starts(cells[order], self.owner[rows[order]])]
        return cells[order], rows[order]
