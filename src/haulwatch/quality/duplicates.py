"""Keep one row wherever a vehicle has several for the same instant."""

import numpy as np
import pandas as pd

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.schema.columns import READINGS
from haulwatch.schema.fixes import RowTable
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import distance_m
from haulwatch.tracks.ids import ranks

DUPLICATE = "duplicate"
CONFLICT = "another position at the same time"


def surplus_rows(
    fixes: RowTable, unusable: pd.Index, same_place_m: float
) -> tuple[Ints, pd.Series]:
    """Return the positions of the rows to keep, in order, and the reason to drop each other one.

    The row that fits the track best is kept and, among equals, the one with the fewest blanks. The
    order of the files does not matter.
    """
    vehicle, trip = ranks(fixes["vehicle_id"]), ranks(fixes["trip_id"])
    track, time_s = vehicle * (trip.max(initial=0) + 2) + trip, seconds(fixes["time"])
    usable = np.delete(np.arange(len(fixes)), unusable)
    order = usable[arrays.order_by(track[usable], time_s[usable])]
    opens = arrays.run_starts(track[order], time_s[order])
    shared = ~(opens & np.roll(opens, -1))
    if not shared.any():
        return order, pd.Series(dtype="str")

    lat, lon = fixes["lat"].to_numpy()[order], fixes["lon"].to_numpy()[order]
    rivals = fixes.iloc[order[shared]].assign(
        instant=np.cumsum(opens)[shared], detour_m=_detour_m(track[order], lat, lon, opens, shared)
    )
    rivals["blanks"] = rivals[list(READINGS)].isna().sum(axis=1)
    rivals = rivals.sort_values(
        ["instant", "detour_m", "blanks", "lat", "lon", *READINGS, "source", "row"]
    )
    kept = rivals.groupby("instant")[["lat", "lon"]].transform("first")
    apart_m = distance_m(rivals["lat"], rivals["lon"], kept["lat"], kept["lon"])
    reasons = pd.Series(np.where(apart_m > same_place_m, CONFLICT, DUPLICATE), rivals.index)
    surplus = reasons[rivals.duplicated("instant")]
    return order[~np.isin(order, surplus.index)], surplus


def _detour_m(track: Ints, lat: Floats, lon: Floats, opens: Bools, shared: Bools) -> Floats:
    """Return how far each row that shares its instant is from the undisputed fixes around it."""
    elsewhere = (lat != arrays.previous(lat, opens)) | (lon != arrays.previous(lon, opens))
    instant = np.cumsum(opens) - 1
    undisputed = np.flatnonzero(np.bincount(instant, elsewhere)[instant] == 0)
    rivals = np.flatnonzero(shared)
    detour_m = np.zeros(len(rivals))
    for side in (-1, 0) if len(undisputed) else ():
        other = undisputed[
            (np.searchsorted(undisputed, rivals) + side).clip(0, len(undisputed) - 1)
        ]
        apart_m = distance_m(lat[rivals], lon[rivals], lat[other], lon[other])
        detour_m += apart_m * (track[rivals] == track[other])
    return np.where(np.isin(rivals, undisputed), 0, detour_m)
