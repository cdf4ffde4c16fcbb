"""Settle the unit of a column. If nothing states it, it is measured against the positions.

It is measured on all the rows at hand and never on one trip, where a falsified speed would pass
for another unit.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.runtime.arrays import Bools, Floats, order_by
from haulwatch.schema.messages import Message
from haulwatch.sources.numbers import is_coordinate
from haulwatch.sources.source import Source
from haulwatch.sources.vocabulary import UNITS, Unit, find_unit
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import KMH_PER_MS, distance_m, steps_m
from haulwatch.tracks.ids import ranks

MIN_STEPS = 3
MAX_ROWS = 200_000
MAX_PAIRS = 5000
TOLERANCE = 0.2
"""How far, in log terms, the measured size of a unit may be from the one it is taken for."""
RIVAL_MARGIN = 0.05
"""A unit that fits within this much of the best one, in log terms, is not ruled out."""
SPARSE_S = 45
"""Between fixes this far apart, the road can be much longer than the straight line."""
WINDING_SPREAD = 1.25
"""The quartiles of the steps' measurements differ by this factor only if steps cut corners."""
TAIL_LENGTH = 8
"""Straight steps pile up at the true size. Where the best steps do not, it may lie this many times
as far above the upper quartile as the top tenth does, in log terms."""
HIDDEN_HALVINGS = 4
"""The road is taken to wind within a step as it does between steps, down to a 16th of the step."""


@dataclass(frozen=True)
class Clues:
    """What is stated about the unit of a column, in the order in which it is believed."""

    in_header: str
    in_params: str
    earlier: tuple[str, str] | None
    """The unit that earlier rows of a database have settled, and the reason for it."""
    in_cells: Floats
    """The size of the unit that each cell states, or NaN."""
    in_feed: str
    """The unit that is usual for a known feed. The positions can overrule it."""


def settle_size(name: str, frame: pd.DataFrame, clues: Clues, source: Source) -> float:
    """Return the size of a column's unit, or NaN if it cannot be settled, and note the reason."""

    def noted(unit: Unit, why: str) -> float:
        source.note("file.unit", name=name, unit=unit.name, why=Message(why))
        return unit.size

    canonical = next(iter(UNITS[name].values()))
    if unit := find_unit(name, clues.in_header):
        return unit.size if unit == canonical else noted(unit, "unit.from_header")
    if unit := find_unit(name, clues.in_params):
        return noted(unit, "unit.from_params")
    if clues.earlier and (unit := find_unit(name, clues.earlier[0])):
        return noted(unit, clues.earlier[1])
    if len(sizes := clues.in_cells[~np.isnan(clues.in_cells)]):
        unit = next(unit for unit in UNITS[name].values() if unit.size == sizes[0])
        return noted(unit, "unit.from_other_cells")
    if is_coordinate(name):
        is_scaled = _are_scaled_degrees(frame[name].to_numpy())
        return noted(UNITS[name]["e6"], "unit.from_size") if is_scaled else canonical.size
    fitting = MEASURED[name](frame) if name in MEASURED else []
    if len(fitting) == 1:
        return noted(fitting[0], "unit.from_positions")
    usual = find_unit(name, clues.in_feed)
    if fitting and usual not in fitting:
        source.note("file.unit_unsettled", name=name, units=", ".join(u.name for u in fitting))
        return np.nan
    if usual:
        return noted(usual, "unit.from_feed")
    return canonical.size if name == "heading_deg" else noted(canonical, "unit.assumed")


def _are_scaled_degrees(values: Floats) -> bool:
    """Whole numbers in the millions are scaled degrees, as in JT/T 808."""
    sizes = np.abs(values[~np.isnan(values) & (values != 0)])
    return bool(len(sizes) and sizes[0] > 180 and np.median(sizes) > 1e5 and not (sizes % 1).any())


@dataclass(frozen=True)
class _Steps:
    """Step `k` leads from fix `k` to the next, and has a reading `before` and `after` it."""

    lat: Floats
    lon: Floats
    before: Floats
    after: Floats
    metres: Floats
    seconds: Floats
    """This is NaN where the next fix is no later, or is another vehicle's."""

    @classmethod
    def of(cls, fixes: pd.DataFrame, column: str) -> Self:
        if len(fixes) > MAX_ROWS:  # Take whole vehicles, so that a shuffled file keeps its steps.
            rows = fixes["vehicle_id"].value_counts(sort=False)
            fixes = fixes[fixes["vehicle_id"].isin(rows.index[rows.cumsum() - rows < MAX_ROWS])]
        vehicle, time_s = ranks(fixes["vehicle_id"]), seconds(fixes["time"])
        lat, lon, values = (fixes[name].to_numpy() for name in ("lat", "lon", column))
        whole = np.flatnonzero((vehicle >= 0) & ~np.isnan(time_s + lat + lon + values))
        order = whole[order_by(vehicle[whole], time_s[whole])]
        lat, lon, values, step_s = lat[order], lon[order], values[order], np.diff(time_s[order])
        step_s[(step_s <= 0) | (np.diff(vehicle[order]) != 0)] = np.nan
        return cls(lat, lon, values[:-1], values[1:], steps_m(lat, lon)[1:], step_s)

    @cached_property
    def is_driven(self) -> Bools:
        kmh = self.metres / self.seconds * KMH_PER_MS
        return np.asarray((self.seconds <= 300) & (kmh >= 4) & (kmh <= 200))


def _speed_units(fixes: pd.DataFrame) -> list[Unit]:
    """Return the units in which the reported speed may agree with distance over time."""
    steps = _Steps.of(fixes, "speed_kmh")
    reported = (steps.before + steps.after) / 2
    # At a steady, high speed the road is nearly straight and the two ends speak for the step.
    steady = np.abs(steps.before - steps.after) <= 0.2 * reported
    usable = steady & (reported > 0) & steps.is_driven
    if usable.any():
        usable &= reported >= np.median(reported[usable])
    if usable.sum() < MIN_STEPS:
        return []
    sizes = steps.metres[usable] / steps.seconds[usable] * KMH_PER_MS / reported[usable]
    low, middle, high, top = np.quantile(sizes, [0.25, 0.5, 0.75, 0.9])
    on_straight_roads = _fitting("speed_kmh", middle, high)
    is_sparse = np.median(steps.seconds[usable]) >= SPARSE_S
    if is_sparse and (high > WINDING_SPREAD * low or not on_straight_roads):
        most = max(_longest_road(steps) * middle, high * (top / high) ** TAIL_LENGTH)
        return _fitting("speed_kmh", middle, most)
    return on_straight_roads


def _odometer_units(fixes: pd.DataFrame) -> list[Unit]:
    """Return the units in which the odometer may keep up with the positions."""
    steps = _Steps.of(fixes, "odometer_km")
    advance = steps.after - steps.before
    usable = (advance >= 0) & (steps.seconds <= 300) & (steps.metres <= 40 * steps.seconds)
    km = steps.metres[usable] / 1000
    # An odometer may count whole kilometres, so it is compared over stretches of a few km.
    stretch = (km.cumsum() // 5).astype(int)
    km, advance = (np.bincount(stretch, each).astype(float) for each in (km, advance[usable]))
    if (advance > 0).sum() < MIN_STEPS:
        return []
    size = float(np.median(km[advance > 0] / advance[advance > 0]))
    return _fitting("odometer_km", size, _longest_road(steps) * size)


def _longest_road(steps: _Steps) -> float:
    """Return how many times longer than the straight lines between its fixes the road may be.

    This follows from how much distance would be lost by leaving out every second fix.
    """
    firsts = np.flatnonzero(steps.is_driven[:-1] & steps.is_driven[1:])
    firsts = firsts[:: len(firsts) // MAX_PAIRS + 1]
    lat, lon = steps.lat, steps.lon
    across_m = distance_m(lat[firsts], lon[firsts], lat[firsts + 2], lon[firsts + 2]).sum()
    along_m = steps.metres[firsts].sum() + steps.metres[firsts + 1].sum()
    return float(along_m / across_m) ** HIDDEN_HALVINGS if across_m else 1.0


def _fitting(column: str, least: float, most: float) -> list[Unit]:
    """Return the unit whose size is nearest to this range, and any that is nearly as close."""
    least, most = max(least, 1e-9), max(most, 1e-9)
    misfits = {
        unit: max(np.log(least / unit.size), np.log(unit.size / most), 0)
        for unit in UNITS[column].values()
    }
    limit = min(TOLERANCE, min(misfits.values()) + RIVAL_MARGIN)
    return [unit for unit, misfit in misfits.items() if misfit <= limit]


MEASURED = {"speed_kmh": _speed_units, "odometer_km": _odometer_units}
