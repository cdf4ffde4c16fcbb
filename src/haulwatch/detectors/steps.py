"""The motion along each step of a trip, by its positions and by its readings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array, Bools, Floats, Ints
from haulwatch.tracks.geodesy import KMH_PER_MS, bearing_deg, local_m, turn_deg
from haulwatch.tracks.trips import Trips

COURSE_KMH = 8.0
"""Below this speed, GPS noise decides the course."""
THINNINGS = (1, 2, 4, 8)
"""Networks also see the history this much sparser, so that sparser feeds are not strange."""


def learning_step_s(history: Trips, min_step_s: float) -> float:
    """The step to thin to: a denser feed must look like the history, and the history stay whole."""
    return max(min_step_s, 0.8 * history.usual_step_s())


def course_of(east_north_m: Floats, pace_kmh: Floats) -> Floats:
    return np.where(pace_kmh >= COURSE_KMH, bearing_deg(east_north_m), np.nan)


@dataclass(frozen=True)
class Steps:
    """Step `i` leads into fix `i`. It is NaN where it opens a trip or was not observed."""

    fixes: Trips

    @cached_property
    def opens(self) -> Bools:
        return np.asarray(self.fixes.first | self.fixes["unobserved"])

    @cached_property
    def pieces(self) -> Ints:
        """Offsets of the stretches that have no silence or fault inside."""
        return arrays.offsets_from_starts(self.opens)

    def before(self, values: Array) -> Floats:
        return np.where(self.opens, np.nan, np.roll(values, 1))

    def change(self, values: Array) -> Floats:
        return np.asarray(values - self.before(values))

    @cached_property
    def seconds(self) -> Floats:
        return self.change(self.fixes["time_s"])

    @cached_property
    def east_north_m(self) -> Floats:
        lat, lon = self.fixes["lat"], self.fixes["lon"]
        return local_m(lat, lon, self.before(lat), self.before(lon))

    @cached_property
    def metres(self) -> Floats:
        return np.asarray(np.hypot(*self.east_north_m.T))

    @cached_property
    def pace_kmh(self) -> Floats:
        """Speed by the positions."""
        return self.metres / self.seconds * KMH_PER_MS

    @cached_property
    def moving(self) -> Bools:
        return np.asarray((self.pace_kmh >= COURSE_KMH) & ~self.fixes["stopped"])

    @cached_property
    def course_deg(self) -> Floats:
        return np.where(self.fixes["stopped"], np.nan, course_of(self.east_north_m, self.pace_kmh))

    @cached_property
    def turn_deg(self) -> Floats:
        return turn_deg(self.before(self.course_deg), self.course_deg)

    @cached_property
    def speed_kmh(self) -> Floats:
        """Speed by the readings at both ends."""
        reported = self.fixes.reported("speed_kmh")
        return (reported + self.before(reported)) / 2

    @cached_property
    def slip_deg(self) -> Floats:
        """How far the reported heading points off the course. In a bend, the two ends cancel."""
        heading = self.fixes.reported("heading_deg")
        at_start, at_end = (
            turn_deg(self.course_deg, self.before(heading)),
            turn_deg(self.course_deg, heading),
        )
        in_bend = (np.abs(at_start) < 90) & (np.abs(at_end) < 90)
        return np.where(in_bend, (at_start + at_end) / 2, at_end)

    @cached_property
    def odometer_m(self) -> Floats:
        """NaN for a step that no truck drives: a reset, or catching up after a stall."""
        metres = self.change(self.fixes["odometer_km"]) * 1000
        return np.where((metres >= 0) & (metres <= 2000 + 55 * self.seconds), metres, np.nan)
