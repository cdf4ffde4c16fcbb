"""Many trips as flat arrays plus offsets."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array, Bools, Columns, Floats, Ints
from haulwatch.schema.columns import FILLABLE, bit
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.picking import overlaid, picked

PIECE_FIXES = 150_000
"""Work on about this many fixes at a time keeps its temporary arrays small."""
_Derived = TypeVar("_Derived")


@dataclass(frozen=True)
class Trips:
    """Row `k` of `table` describes the fixes from `offsets[k]` up to `offsets[k + 1]`."""

    table: pd.DataFrame
    fixes: Mapping[str, Array]
    offsets: Ints

    @classmethod
    def gather(cls, table: pd.DataFrame, fixes: pd.DataFrame) -> Trips:
        """The trips of a table, to whose index `fixes.trip` points. A trip's fixes lie together."""
        table, trip = table.sort_index(), fixes["trip"].to_numpy()
        starts = np.flatnonzero(arrays.run_starts(trip) & (trip >= 0))
        first = pd.Series(starts, trip[starts]).reindex(table.index, fill_value=0).to_numpy()
        sizes = table["fixes"].to_numpy()
        rows = arrays.ranges(first, sizes)
        numbers = fixes.select_dtypes(["number", "bool"])
        columns = {str(name): column.to_numpy()[rows] for name, column in numbers.items()}
        columns["time_s"] = seconds(fixes["time"])[rows]
        columns["place"] = rows
        return cls(table, columns, arrays.offsets_from_sizes(sizes))

    @classmethod
    def concat(cls, parts: Sequence[Trips]) -> Trips:
        fixes = {name: np.concatenate([part[name] for part in parts]) for name in parts[0].fixes}
        sizes = np.concatenate([part.sizes for part in parts])
        return cls(pd.concat(p.table for p in parts), fixes, arrays.offsets_from_sizes(sizes))

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, name: str) -> Array:
        return self.fixes[name]

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def owner(self) -> Ints:
        """For each fix, the position of its trip."""
        return arrays.run_numbers(self.offsets)

    @cached_property
    def first(self) -> Bools:
        """For each fix, whether it opens its trip."""
        return arrays.run_starts(self.owner)

    def column(self, name: str) -> Array:
        """Return a column of the table as an array. One that the table lacks is all NaN."""
        if name not in self._columns:
            is_there = name in self.table
            self._columns[name] = (
                self.table[name].to_numpy() if is_there else np.full(len(self), np.nan)
            )
        return self._columns[name]

    @cached_property
    def _columns(self) -> Columns:
        return {}

    def derived(self, compute: Callable[[Trips], _Derived]) -> _Derived:
        """Compute something of these trips only once, however many detectors ask for it.

        It must not refer to the trips, or they would stay in memory until a garbage collection.
        """
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        return cast(_Derived, self._derived[compute])

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def span(self, position: int) -> slice:
        return slice(self.offsets[position], self.offsets[position + 1])

    def reported(self, name: str) -> Floats:
        """A reading as the device gave it: NaN where it was filled or derived."""
        if name not in FILLABLE:
            return self[name]
        return np.where((self["filled"] | self["derived"]) & bit(name), np.nan, self[name])

    def usual_step_s(self) -> float:
        """The median time between fixes. 0 if no trip has two."""
        steps_s = np.diff(self["time_s"])[~self.first[1:]]
        return float(np.median(steps_s)) if len(steps_s) else 0.0

    def take(self, which: Ints | Bools) -> Trips:
        """Some of the trips, by position or by mask."""
        if which.dtype == bool and which.all():
            return self
        sizes = self.sizes[which]
        rows = arrays.ranges(self.offsets[:-1][which], sizes)
        taken = Trips(
            self.table.iloc[which], picked(self.fixes, rows), arrays.offsets_from_sizes(sizes)
        )
        taken._columns.update(arrays.take(self._columns, which))
        return taken

    def in_pieces(self) -> Iterator[Trips]:
        """Yield whole trips in pieces that each hold about `PIECE_FIXES`."""
        pieces = arrays.groups(self.offsets[:-1] // PIECE_FIXES).values()
        return map(self.take, pieces) if self.offsets[-1] > 1.5 * PIECE_FIXES else iter([self])

    def where(self, keep: Bools) -> Trips:
        """The same trips with some of their fixes. A trip may be left with none."""
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        return Trips(self.table, picked(self.fixes, rows), np.searchsorted(rows, self.offsets))

    def trusted(self) -> Trips:
        return self._trusted if self["device_fault"].any() else self

    @cached_property
    def _trusted(self) -> Trips:
        return self.where(~self["device_fault"])

    def thinned(self, step_s: float) -> Trips:
        """About one fix in each `step_s`, and every fix that ends an unobserved stretch."""
        elapsed_s = self["time_s"] - self["time_s"][self.offsets[self.owner]]
        opens_slot = arrays.run_starts(self.owner, np.floor(elapsed_s / step_s))
        return self.where(opens_slot | self["unobserved"])

    def legs(self) -> Trips:
        """Return each leg as a trip of its own. It repeats the row of the trip that holds it."""
        driven = self.where(self["leg"] >= 0)
        opens = arrays.run_starts(driven.owner, driven["leg"])
        table = self.table.iloc[driven.owner[opens]].reset_index(drop=True)
        legs = Trips(table, driven.fixes, arrays.offsets_from_starts(opens))
        # A lone fix is the end of a leg that a neighbouring trip holds.
        return legs.take(legs.sizes >= 2)

    def each(self) -> Iterator[Trips]:
        """One at a time, for the few trips that need explaining."""
        return (self.take(np.array([position])) for position in range(len(self)))

    def with_fixes(self, **columns: Array) -> Trips:
        return replace(self, fixes=overlaid(self.fixes, columns))

    def with_table(self, **columns: Array | bool) -> Trips:
        return replace(self, table=self.table.assign(**columns))


def hash_fraction(table: pd.DataFrame, seed: int) -> Floats:
    """A number in 0..1 for each trip, that depends only on its id and the seed."""
    ids = table["trip_id"].to_numpy(dtype=object)
    return pd.util.hash_array(ids, hash_key=f"{seed:016x}") / 2.0**64


def sample(trips: Trips, max_fixes: int, seed: int) -> Trips:
    """Whole trips, drawn by lottery until they hold `max_fixes`."""
    order = np.argsort(hash_fraction(trips.table, seed), kind="stable")
    before = np.cumsum(trips.sizes[order]) - trips.sizes[order]
    return trips.take(order[before < max_fixes])
