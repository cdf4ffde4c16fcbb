"""What the fleet has shown about places: where trucks pass, where they stop, where they go dark."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from haulwatch.detectors.motion.breaks import dark, frozen
from haulwatch.detectors.motion.signals import Signal, runs_of
from haulwatch.runtime.arrays import Array, Bools, Floats, Ints
from haulwatch.tracks.geodesy import cartesian_m
from haulwatch.tracks.trips import Trips

NEAR_M = 1000
CELL_M = 500
PER_CELL = 6
"""Vehicles that are remembered for one place."""
PASSERS = 4
"""Other trucks that must have driven past before a stop there is odd."""


@dataclass(frozen=True)
class Visits:
    """Places, each with the vehicle that was there."""

    points: Floats
    vehicles: Ints

    @classmethod
    def of(cls, points: Floats, vehicles: Ints) -> Self:
        cells = pd.DataFrame(points // CELL_M)
        new = np.flatnonzero(~cells.assign(vehicle=vehicles).duplicated())
        kept = new[cells.iloc[new].groupby(list(cells)).cumcount() < PER_CELL]
        return cls(points[kept].astype(np.float32), vehicles[kept])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls.of(
            *(np.concatenate(column) for column in zip(*map(astuple, parts), strict=True))
        )

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points)

    def others_near(self, points: Floats, vehicles: Ints) -> Ints:
        if not len(points):
            return np.zeros(0, int)
        near = self._tree.query_ball_point(points, NEAR_M)
        return np.array(
            [
                len(set(self.vehicles[rows]) - {own})
                for rows, own in zip(near, vehicles, strict=True)
            ]
        )


@dataclass(frozen=True)
class Places:
    passes: Visits
    stops: Visits
    blackouts: Visits
    """Both ends of each break in a track, as six numbers."""

    @classmethod
    def fit(cls, history: Trips) -> Self:
        parts = [vars(cls._of(piece)).values() for piece in history.in_pieces()]
        return cls(*map(Visits.joined, zip(*parts, strict=True)))

    @classmethod
    def _of(cls, history: Trips) -> Self:
        trusted, breaks = history.trusted(), [frozen(history), dark(history)]
        points, vehicles = cartesian_m(trusted["lat"], trusted["lon"]), vehicle_keys(trusted)
        stood = trusted["stopped"] | trusted.first | np.roll(trusted.first, -1)
        ends, whose = zip(
            *((_ends(signal), vehicle_keys(signal.fixes)[signal.last]) for signal in breaks),
            strict=True,
        )
        return cls(
            Visits.of(points, vehicles),
            Visits.of(points[stood], vehicles[stood]),
            Visits.of(np.concatenate(ends), np.concatenate(whose)),
        )

    def outside_dead_zones(self, signal: Signal) -> Signal:
        """A break that another truck had between the same places is a tunnel or a ferry."""
        shared = (
            self.blackouts.others_near(_ends(signal), vehicle_keys(signal.fixes)[signal.last]) > 0
        )
        return replace(signal, size=signal.size * ~shared)

    def lone_stops(self, trips: Trips) -> Signal:
        """The minutes of each stop in mid-trip where other trucks pass but never stop."""
        fixes = trips.trusted()
        first, last = runs_of(fixes["stopped"], fixes)
        minutes = (fixes["time_s"][last] - fixes["time_s"][first]) / 60
        long = (minutes >= 10) & ~fixes.first[first] & ~np.roll(fixes.first, -1)[last]
        first, last = first[long], last[long]
        where = cartesian_m(fixes["lat"][first], fixes["lon"][first]), vehicle_keys(fixes)[first]
        passers = self.passes.others_near(*where)
        alone: Bools = (passers >= PASSERS) & (self.stops.others_near(*where) == 0)
        return Signal(fixes, minutes[long] * alone, first, last, {"passers": passers.astype(float)})


def vehicle_keys(trips: Trips) -> Array:
    """A number for the vehicle of each fix."""
    return np.asarray(
        pd.util.hash_array(trips.table["vehicle_id"].to_numpy(object)).view(np.int64)[trips.owner]
    )


def _ends(signal: Signal) -> Floats:
    lat, lon = signal.fixes["lat"], signal.fixes["lon"]
    return np.hstack([cartesian_m(lat[rows], lon[rows]) for rows in (signal.first, signal.last)])
