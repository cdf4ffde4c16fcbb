"""Convert local times to UTC, also across a change of the clocks."""

import numpy as np
import pandas as pd

from haulwatch.runtime.arrays import Array, Bools


def to_utc(wall: Array, zone: str, vehicles: pd.Series) -> Array:
    """Return NaT for a time that the clocks skipped, or repeated with no sign of which is meant."""
    index = pd.DatetimeIndex(wall)

    def localised(summer: bool) -> Array:
        zoned = index.tz_localize(zone, ambiguous=np.full(len(wall), summer), nonexistent="NaT")
        return zoned.tz_convert(None).to_numpy(copy=True)

    one, other = localised(True), localised(False)
    utc, later = np.minimum(one, other), np.maximum(one, other)
    repeated = utc < later
    if repeated.any():
        for rows in vehicles.groupby(vehicles, dropna=False).indices.values():
            _resolve_by_row_order(np.asarray(rows), wall, repeated, utc, later)
    return utc


def _resolve_by_row_order(
    rows: Array, wall: Array, repeated: Bools, utc: Array, later: Array
) -> None:
    """Correct `utc` in one vehicle's rows. The hour repeats from where its clock steps back."""
    steps = np.diff(wall[rows])
    if np.sum(steps < np.timedelta64(0)) > np.sum(steps > np.timedelta64(0)):
        rows = rows[::-1]
    rows = rows[repeated[rows]]
    nights = wall[rows].astype("datetime64[D]")
    for night in np.unique(nights):
        hour = rows[nights == night]
        back = np.flatnonzero(np.diff(wall[hour]) < np.timedelta64(0))
        if len(back) == 1:
            utc[hour[back[0] + 1 :]] = later[hour[back[0] + 1 :]]
        else:
            utc[hour] = np.datetime64("NaT")
