"""Measure the motion along each step of a trip, by its positions and by its readings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array, Bools, Floats, Ints
from haulwatch.tracks.geodesy import KMH_PER_MS, bearing_deg, local_m, turn_deg
from haulwatch.tracks.trips import Trips

COURSE_KMH = 8.0
"""Below this speed, GPS noise decides the course."""
DROPOUT_S = 600


@dataclass(frozen=True)
class Moves:
    """Each move is a straight line from one place to another, made in some time."""

    seconds: Floats
    east_north_m: Floats

    @cached_property
    def metres(self) -> Floats:
        return np.asarray(np.sqrt(self.east_north_m[:, 0] ** 2 + self.east_north_m[:, 1] ** 2))

    @cached_property
    def velocity_ms(self) -> Floats:
        return self.east_north_m / self.seconds[:, None]

    @cached_property
    def pace_kmh(self) -> Floats:
        """Return the speed that the positions show."""
        return self.metres / self.seconds * KMH_PER_MS

    @cached_property
    def bearing_deg(self) -> Floats:
        """Return the direction of each move, or NaN if it is too slow to have one."""
        return np.where(self.pace_kmh >= COURSE_KMH, bearing_deg(self.east_north_m), np.nan)


@dataclass(frozen=True)
class Steps(Moves):
    """Step `i` is the move into fix `i`. It is NaN where it opens a trip or was not observed."""

    fixes: Trips
    opens: Bools

    @classmethod
    def of(cls, fixes: Trips) -> Self:
        opens = fixes.first | fixes["unobserved"]
        time_s, lat, lon = (fixes[name] for name in ("time_s", "lat", "lon"))
        east_north_m = local_m(lat, lon, _before(lat, opens), _before(lon, opens))
        return cls(time_s - _before(time_s, opens), east_north_m, fixes, opens)

    @classmethod
    def across_dropouts(cls, fixes: Trips) -> Self:
        """Read a step across a short silence like any other, so that a patchy feed is judged."""
        is_long = np.diff(fixes["time_s"], prepend=0) > DROPOUT_S
        return cls.of(fixes.with_fixes(unobserved=is_long))

    @cached_property
    def pieces(self) -> Ints:
        """Return the offsets of the stretches that have no silence or device fault inside."""
        return arrays.offsets_from_starts(self.opens)

    def before(self, values: Array) -> Floats:
        return _before(values, self.opens)

    def change(self, values: Array) -> Floats:
        return np.asarray(values - self.before(values))

    @cached_property
    def moving(self) -> Bools:
        return np.asarray((self.pace_kmh >= COURSE_KMH) & ~self.fixes["stopped"])

    @cached_property
    def course_deg(self) -> Floats:
        return np.where(self.fixes["stopped"], np.nan, self.bearing_deg)

    @cached_property
    def turn_deg(self) -> Floats:
        return turn_deg(self.before(self.course_deg), self.course_deg)

    @cached_property
    def speed_kmh(self) -> Floats:
        """Return the mean of the speeds that were reported at both ends."""
        reported = self.fixes.reported("speed_kmh")
        return (reported + self.before(reported)) / 2

    @cached_property
    def slip_deg(self) -> Floats:
        """Return how far the reported heading is off the course. In a bend, the two ends cancel."""
        heading = self.fixes.reported("heading_deg")
        at_start = turn_deg(self.course_deg, self.before(heading))
        at_end = turn_deg(self.course_deg, heading)
        in_bend = (np.abs(at_start) < 90) & (np.abs(at_end) < 90)
        return np.where(in_bend, (at_start + at_end) / 2, at_end)

    @cached_property
    def odometer_m(self) -> Floats:
        """Return the odometer's count, or NaN where it was reset or caught up after a stall."""
        metres = self.change(self.fixes["odometer_km"]) * 1000
        return np.where((metres >= 0) & (metres <= 2000 + 55 * self.seconds), metres, np.nan)


def _before(values: Array, opens: Bools) -> Floats:
    return np.where(opens, np.nan, np.roll(values, 1))
