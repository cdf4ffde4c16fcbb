"""Fixes in order, grouped into series that are flagged and cut on their own."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.schema.fixes import ValidFixTable
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import distance_m, steps_m
from haulwatch.tracks.ids import ranks


@dataclass(frozen=True)
class Series:
    """A series is one given trip, or a vehicle's run of fixes that have no trip_id.

    Step `i` leads from fix `i - 1` to fix `i`. The step into a series' first fix is empty.
    """

    first: Bools
    time_s: Floats
    lat: Floats
    lon: Floats
    speed_kmh: Floats
    odometer_km: Floats
    step_m: Floats

    @cached_property
    def offsets(self) -> Ints:
        return arrays.offsets_from_starts(self.first)

    @cached_property
    def number(self) -> Ints:
        """The series that each fix belongs to."""
        return np.cumsum(self.first)

    @cached_property
    def step_s(self) -> Floats:
        return self.time_s - self.before(self.time_s)

    @cached_property
    def step_kmh(self) -> Floats:
        """The reported speed along each step."""
        return (self.speed_kmh + self.before(self.speed_kmh)) / 2

    @cached_property
    def step_odometer_m(self) -> Floats:
        return (self.odometer_km - self.before(self.odometer_km)) * 1000

    def before(self, values: arrays.Array) -> arrays.Array:
        return arrays.previous(values, self.first)

    def where(self, keep: Bools) -> Series:
        if keep.all():
            return self
        first = arrays.run_starts(self.number[keep])
        columns = (self.time_s, self.lat, self.lon, self.speed_kmh, self.odometer_km, self.step_m)
        kept = Series(first, *(values[keep] for values in columns))
        new = np.flatnonzero(~np.roll(keep, 1)[keep])
        metres = distance_m(kept.lat[new - 1], kept.lon[new - 1], kept.lat[new], kept.lon[new])
        kept.step_m[new] = metres * ~first[new]
        return kept


def arrange(fixes: ValidFixTable, reuse_gap_s: float) -> tuple[ValidFixTable, Series, Ints]:
    """Return the fixes in series order, their series, and the offsets of their tracks.

    A track is a series, or several that reuse one trip_id.
    """
    vehicle, given = ranks(fixes["vehicle_id"]), ranks(fixes["trip_id"])
    time_s = seconds(fixes["time"])
    order = arrays.order_by(vehicle, time_s)
    # Fixes with no trip_id must not be joined across a given trip that lies between them.
    era = np.where(given[order] < 0, np.cumsum(given[order] >= 0), 0)
    if (given >= 0).any():
        regrouped = np.lexsort((given[order], vehicle[order]))
        order, era = order[regrouped], era[regrouped]
    if (np.diff(order) != 1).any():
        fixes, time_s, given = fixes.take(order), time_s[order], given[order]
    fixes = fixes.reset_index(drop=True)
    reused = (given >= 0) & (np.diff(time_s, prepend=0) >= reuse_gap_s)
    opens_track = arrays.run_starts(vehicle[order], given, era)
    first = opens_track | reused
    lat, lon = (fixes[name].to_numpy(copy=True) for name in ("lat", "lon"))
    speed_kmh, odometer_km = (fixes[name].to_numpy() for name in ("speed_kmh", "odometer_km"))
    series = Series(first, time_s, lat, lon, speed_kmh, odometer_km, steps_m(lat, lon) * ~first)
    return fixes, series, arrays.offsets_from_starts(opens_track)
