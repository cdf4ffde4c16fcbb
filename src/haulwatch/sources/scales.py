"""Units that nobody declared, read off the data of a whole file.

Never off one trip: that would turn a falsified speed into a unit.
"""

import numpy as np
import pandas as pd

from haulwatch.runtime.arrays import Floats
from haulwatch.sources.vocabulary import UNITS, Unit
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import KMH_PER_MS, distance_m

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


def coordinate_unit(column: str, values: Floats) -> Unit | None:
    """Whole numbers in the millions are scaled degrees, as in JT/T 808."""
    sizes = np.abs(values[~np.isnan(values) & (values != 0)])
    if len(sizes) and sizes[0] > 180 and np.median(sizes) > 1e5 and not (sizes % 1).any():
        return UNITS[column]["e6"]
    return None


def speed_units(fixes: pd.DataFrame) -> list[Unit]:
    """The units in which the reported speed may agree with distance over time."""
    steps = _steps(fixes, "speed_kmh")
    reported = (steps["before"] + steps["after"]) / 2
    implied_kmh = steps["kmh"]
    # At a steady, high speed the road is nearly straight and the two ends speak for the step.
    steady = (steps["before"] - steps["after"]).abs() <= 0.2 * reported
    usable = steady & (reported > 0) & implied_kmh.between(4, 200) & (steps["seconds"] <= 300)
    usable &= reported >= reported[usable].median()
    if usable.sum() < MIN_STEPS:
        return []
    low, middle, high, top = (implied_kmh / reported)[usable].quantile([0.25, 0.5, 0.75, 0.9])
    on_straight_roads = _fitting("speed_kmh", middle, high)
    is_sparse = steps["seconds"][usable].median() >= SPARSE_S
    if is_sparse and (high > WINDING_SPREAD * low or not on_straight_roads):
        most = max(_longest_road(steps) * middle, high * (top / high) ** TAIL_LENGTH)
        return _fitting("speed_kmh", middle, most)
    return on_straight_roads


def odometer_units(fixes: pd.DataFrame) -> list[Unit]:
    """The units in which the odometer may keep up with the positions."""
    steps = _steps(fixes, "odometer_km")
    advance = steps["after"] - steps["before"]
    usable = (advance >= 0) & (steps["seconds"] <= 300) & (steps["metres"] <= 40 * steps["seconds"])
    km = steps["metres"].where(usable, 0) / 1000
    # Totals over legs of a few km, as an odometer may count whole kilometres.
    legs = (
        pd.DataFrame({"km": km, "advance": advance.where(usable, 0)})
        .groupby(km.cumsum() // 5)
        .sum()
    )
    legs = legs[legs["advance"] > 0]
    if len(legs) < MIN_STEPS:
        return []
    size = (legs["km"] / legs["advance"]).median()
    return _fitting("odometer_km", size, _longest_road(steps) * size)


def _longest_road(steps: pd.DataFrame) -> float:
    """How many times longer than the straight lines between its fixes the road may be.

    This follows from how much distance would be lost by leaving out every second fix.
    """
    driven = steps[(steps["seconds"] <= 300) & steps["kmh"].between(4, 200)]
    firsts = np.flatnonzero(np.diff(driven.index) == 1)
    firsts = firsts[:: len(firsts) // MAX_PAIRS + 1]
    one, two = driven.iloc[firsts], driven.iloc[firsts + 1]
    across_m = distance_m(
        *one[["lat", "lon"]].to_numpy().T, *two[["to_lat", "to_lon"]].to_numpy().T
    )
    if not across_m.sum():
        return 1.0
    return float((one["metres"].sum() + two["metres"].sum()) / across_m.sum()) ** HIDDEN_HALVINGS


def _steps(fixes: pd.DataFrame, column: str) -> pd.DataFrame:
    fixes = fixes[["vehicle_id", "time", "lat", "lon", column]]
    if len(fixes) > MAX_ROWS:  # Whole vehicles, so that a shuffled file keeps its short steps.
        rows = fixes["vehicle_id"].value_counts(sort=False)
        fixes = fixes[fixes["vehicle_id"].isin(rows.index[rows.cumsum() - rows < MAX_ROWS])]
    ordered = fixes.dropna(subset=["time", "lat", "lon", column]).sort_values(
        ["vehicle_id", "time"]
    )
    before, after = (part.reset_index(drop=True) for part in (ordered.iloc[:-1], ordered.iloc[1:]))
    steps = pd.DataFrame(
        {
            "seconds": seconds(after["time"]) - seconds(before["time"]),
            "metres": distance_m(before["lat"], before["lon"], after["lat"], after["lon"]),
            "before": before[column],
            "after": after[column],
            "lat": before["lat"],
            "lon": before["lon"],
            "to_lat": after["lat"],
            "to_lon": after["lon"],
        },
        copy=False,
    )
    steps["kmh"] = steps["metres"] / steps["seconds"] * KMH_PER_MS
    return steps[(before["vehicle_id"] == after["vehicle_id"]) & (steps["seconds"] > 0)]


def _fitting(column: str, least: float, most: float) -> list[Unit]:
    """The unit whose size is nearest to this range, with any rival that is nearly as close."""
    least, most = max(least, 1e-9), max(most, 1e-9)
    misfits = {
        unit: max(np.log(least / unit.size), np.log(unit.size / most), 0)
        for unit in UNITS[column].values()
    }
    limit = min(TOLERANCE, min(misfits.values()) + RIVAL_MARGIN)
    return [unit for unit, misfit in misfits.items() if misfit <= limit]
