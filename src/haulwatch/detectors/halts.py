"""A halt is the time that a truck stood in one place, with any shuffles and silences there."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.tracks.geodesy import cartesian_m
from haulwatch.tracks.trips import Trips

YARD_M = 500
"""Stops with less driving than this between them are one halt."""
CALL_S = 600
"""A waybill's trip begins or ends within this time of its halt."""
MIN_HALT_MIN = 10
"""A shorter stop is a queue or a toll, and says nothing about a place."""


@dataclass(frozen=True)
class Halts:
    """Halt `i` lasts from the trusted fix `first[i]` to `last[i]`, within one trip."""

    trusted: Trips
    first: Ints
    last: Ints

    @classmethod
    def of(cls, trusted: Trips) -> Self:
        stands = trusted["stopped"] & np.roll(trusted["stopped"], 1) | trusted["unobserved"]
        steps = np.flatnonzero(stands & (trusted["step_m"] < YARD_M) & ~trusted.first)
        travelled_m = np.cumsum(trusted["step_m"].round())[steps]
        opens = arrays.run_starts(trusted.owner[steps])
        opens |= np.diff(travelled_m, prepend=0) >= YARD_M
        stops = cls(trusted, steps[opens] - 1, steps[np.roll(opens, -1)])
        return stops.where(stops.minutes >= MIN_HALT_MIN)

    def where(self, keep: Bools | Ints) -> Self:
        return type(self)(self.trusted, self.first[keep], self.last[keep])

    @property
    def trip(self) -> Ints:
        return np.asarray(self.trusted.owner[self.first])

    @property
    def times_s(self) -> tuple[Floats, Floats]:
        """Return when each began and when it ended."""
        return self.trusted["time_s"][self.first], self.trusted["time_s"][self.last]

    @property
    def minutes(self) -> Floats:
        came_s, left_s = self.times_s
        return np.asarray((left_s - came_s) / 60)

    @property
    def middle(self) -> Ints:
        return (self.first + self.last) // 2

    @property
    def points(self) -> Floats:
        return cartesian_m(self.trusted["lat"][self.middle], self.trusted["lon"][self.middle])

    @property
    def serve_waybills(self) -> Bools:
        """Return the halts at which another waybill of the same truck began or ended."""
        calls = self.trusted.column("waybill_calls")[self.trip]
        (came_s, left_s), serves = self.times_s, np.zeros(len(calls), bool)
        for k in np.flatnonzero(pd.notna(calls)):
            calls_s = np.array(calls[k].split(), float)
            serves[k] = np.any((calls_s > came_s[k] - CALL_S) & (calls_s < left_s[k] + CALL_S))
        return serves
