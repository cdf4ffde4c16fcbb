"""Learn from the history where trucks pass, where they stop, and where their tracks break."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from haulwatch.detectors.identities import vehicle_hashes
from haulwatch.detectors.motion.breaks import frozen, silent
from haulwatch.detectors.motion.signals import Signal, runs_of
from haulwatch.detectors.storage import STORED_AS
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.tracks.geodesy import cartesian_m
from haulwatch.tracks.trips import Trips

NEAR_M = 1000
CELL_M = 500
PER_CELL = 6
"""At most this many vehicles are kept for one place."""
PASSERS = 4
"""This many other trucks must have driven past a place before a stop there is odd."""


@dataclass(frozen=True)
class Visits:
    """A visit is a place, with the vehicle that was there."""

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
        points = np.concatenate([part.points for part in parts])
        return cls.of(points, np.concatenate([part.vehicles for part in parts]))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points)

    def others_near(self, points: Floats, vehicles: Ints) -> Ints:
        """Return how many vehicles other than its own have been near each point."""
        if not len(points):
            return np.zeros(0, int)
        near = self._tree.query_ball_point(points, NEAR_M)
        each = zip(near, vehicles, strict=True)
        return np.array([len(set(self.vehicles[rows]) - {own}) for rows, own in each])

    def any_other_near(self, points: Floats, vehicles: Ints) -> Bools:
        """Return whether another vehicle has been near each point."""
        apart_m, visits = self._tree.query(points, PER_CELL, distance_upper_bound=NEAR_M)
        is_near = np.isfinite(apart_m)
        point = np.nonzero(is_near)[0]
        found = (
            np.bincount(point, self.vehicles[visits[is_near]] != vehicles[point], len(points)) > 0
        )
        # The nearest few visits tell, unless they are all the vehicle's own.
        rest = np.flatnonzero(~found & is_near[:, -1])
        found[rest] = self.others_near(points[rest], vehicles[rest]) > 0
        return found


@dataclass(frozen=True)
class Places:
    passes: Visits
    stops: Visits
    breaks: Visits = field(metadata={STORED_AS: "blackouts"})
    """Each point holds both ends of a break in a track, as six numbers."""

    @classmethod
    def fit(cls, history: Trips) -> Self:
        parts = [vars(cls._of(piece)).values() for piece in history.in_pieces()]
        return cls(*map(Visits.joined, zip(*parts, strict=True)))

    def knowing(self, pieces: Iterable[Trips]) -> Self:
        """Return places that also know where the trucks stopped and broke off on these trips."""
        stops, breaks = [self.stops], [self.breaks]
        for piece in pieces:
            stops.append(_stops(piece.trusted()))
            breaks.append(_breaks(piece))
        return replace(self, stops=Visits.joined(stops), breaks=Visits.joined(breaks))

    @classmethod
    def _of(cls, history: Trips) -> Self:
        trusted = history.trusted()
        passes = Visits.of(cartesian_m(trusted["lat"], trusted["lon"]), _vehicles(trusted))
        return cls(passes, _stops(trusted), _breaks(history))

    def outside_dead_zones(self, signal: Signal) -> Signal:
        """A break that another truck had between the same places is a tunnel or a ferry."""
        return signal.excusing(self.breaks.any_other_near(*_ends(signal)))

    def lone_stops(self, trips: Trips) -> Signal:
        """Measure the minutes of each stop in mid-trip where other trucks pass but never stop."""
        fixes = trips.trusted()
        first, last = runs_of(fixes["stopped"], fixes)
        minutes = (fixes["time_s"][last] - fixes["time_s"][first]) / 60
        long = (minutes >= 10) & ~fixes.first[first] & ~np.roll(fixes.first, -1)[last]
        # Drivers must rest somewhere, so a long stop between two legs of a haul is never odd.
        long &= (fixes["leg"][first] >= 0) & (fixes["leg"][first] == fixes["leg"][last])
        first, last = first[long], last[long]
        points, whose = (
            cartesian_m(fixes["lat"][first], fixes["lon"][first]),
            _vehicles(fixes)[first],
        )
        is_alone, passers = ~self.stops.any_other_near(points, whose), np.zeros(len(first))
        passers[is_alone] = self.passes.others_near(points[is_alone], whose[is_alone])
        signal = Signal(fixes, minutes[long], first, last, {"passers": passers})
        return signal.excusing(passers < PASSERS)


def _stops(trusted: Trips) -> Visits:
    stood = trusted.where(trusted["stopped"] | trusted.first | np.roll(trusted.first, -1))
    return Visits.of(cartesian_m(stood["lat"], stood["lon"]), _vehicles(stood))


def _breaks(trips: Trips) -> Visits:
    ends, whose = zip(_ends(frozen(trips)), _ends(silent(trips)), strict=True)
    return Visits.of(np.concatenate(ends), np.concatenate(whose))


def _vehicles(trips: Trips) -> Ints:
    """Return a number for the vehicle of each fix."""
    return vehicle_hashes(trips)[trips.owner]


def _ends(signal: Signal) -> tuple[Floats, Ints]:
    """Return both ends of each element as one point, and whose it is."""
    lat, lon = signal.fixes["lat"], signal.fixes["lon"]
    ends = [cartesian_m(lat[rows], lon[rows]) for rows in (signal.first, signal.last)]
    return np.hstack(ends), _vehicles(signal.fixes)[signal.last]
