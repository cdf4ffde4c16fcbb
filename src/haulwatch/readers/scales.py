"""Units that nobody declared, read off the data of a whole file.

Never off one trip: that would turn a falsified speed into a unit.
"""

import numpy as np
import pandas as pd

from haulwatch.arrays import Floats
from haulwatch.readers.vocabulary import UNITS, Unit
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import KMH_PER_MS, distance_m

MIN_STEPS = 3
MAX_ROWS = 200_000
TOLERANCE = 0.2
"""How far, in log terms, the measured size of a unit may be from the one it is taken for."""


def coordinate_unit(column: str, values: Floats) -> Unit | None:
    """Whole numbers in the millions are scaled degrees, as in JT/T 808."""
    sizes = np.abs(values[~np.isnan(values) & (values != 0)])
    if len(sizes) and sizes[0] > 180 and np.median(sizes) > 1e5 and not (sizes % 1).any():
        return UNITS[column]["e6"]
    return None


def speed_unit(fixes: pd.DataFrame) -> Unit | None:
    """The unit in which the reported speed agrees with distance over time."""
    steps = _steps(fixes, "speed_kmh")
    reported = (steps["before"] + steps["after"]) / 2
    implied_kmh = steps["metres"] / steps["seconds"] * KMH_PER_MS
    # At a steady, high speed the road is nearly straight and the two ends speak for the step.
    steady = (steps["before"] - steps["after"]).abs() <= 0.2 * reported
    usable = steady & (reported > 0) & implied_kmh.between(4, 200) & (steps["seconds"] <= 300)
    usable &= reported >= reported[usable].median()
    if usable.sum() < MIN_STEPS:
        return None
    return _nearest("speed_kmh", (implied_kmh / reported)[usable].median())


def odometer_unit(fixes: pd.DataFrame) -> Unit | None:
    """The unit in which the odometer keeps up with the positions."""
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
        return None
    return _nearest("odometer_km", (legs["km"] / legs["advance"]).median())


def _steps(fixes: pd.DataFrame, column: str) -> pd.DataFrame:
    if len(fixes) > MAX_ROWS:  # Whole vehicles, so that a shuffled file keeps its short steps.
        rows = fixes["vehicle_id"].value_counts(sort=False)
        fixes = fixes[fixes["vehicle_id"].isin(rows.index[rows.cumsum() - rows < MAX_ROWS])]
    ordered = fixes.dropna(subset=["time", "lat", "lon", column]).sort_values(
        ["vehicle_id", "time"]
    )
    before, after = ordered.iloc[:-1].reset_index(), ordered.iloc[1:].reset_index()
    steps = pd.DataFrame(
        {
            "seconds": seconds(after["time"]) - seconds(before["time"]),
            "metres": distance_m(before["lat"], before["lon"], after["lat"], after["lon"]),
            "before": before[column],
            "after": after[column],
        }
    )
    return steps[(before["vehicle_id"] == after["vehicle_id"]) & (steps["seconds"] > 0)]


def _nearest(column: str, size: float) -> Unit | None:
    misfit, unit = min(
        ((abs(np.log(max(size, 1e-9) / unit.size)), unit) for unit in UNITS[column].values()),
        key=lambda candidate: candidate[0],
    )
    return unit if misfit <= TOLERANCE else None
