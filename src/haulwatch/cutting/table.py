"""One row for each trip, and its id."""

import numpy as np
import pandas as pd

from haulwatch import arrays
from haulwatch.tracks.clock import seconds


def describe(fixes: pd.DataFrame) -> pd.DataFrame:
    """A table of the trips in cut fixes, indexed by trip number."""
    fixes = fixes[fixes["trip"] >= 0]
    table = fixes.groupby("trip").agg(
        trip_id=("trip_id", "first"),
        vehicle_id=("vehicle_id", "first"),
        start=("time", "first"),
        end=("time", "last"),
        fixes=("time", "size"),
        device_faults=("device_fault", "sum"),
        jumps=("jump", "sum"),
    )
    trusted = fixes.loc[
        ~fixes["device_fault"], ["trip", "time", "lat", "lon", "step_m", "unobserved", "stopped"]
    ]
    inside = ~arrays.run_starts(trusted["trip"].to_numpy())
    step_km = trusted["step_m"] * inside / 1000
    seen_s = np.diff(seconds(trusted["time"]), prepend=0) * (inside & ~trusted["unobserved"])
    standing = trusted["stopped"] & trusted["stopped"].shift(fill_value=False)
    steps = {
        "distance_km": step_km,
        "unobserved_km": step_km * trusted["unobserved"],
        "driving_s": seen_s * ~standing,
        "standing_s": seen_s * standing,
    }
    totals = pd.DataFrame(steps).groupby(trusted["trip"]).sum().reindex(table.index, fill_value=0)
    ends = trusted.groupby("trip").agg(
        origin_lat=("lat", "first"),
        origin_lon=("lon", "first"),
        dest_lat=("lat", "last"),
        dest_lon=("lon", "last"),
    )
    return table.join(totals).join(ends)


def name(table: pd.DataFrame) -> pd.DataFrame:
    """Give every trip of a fleet its own id: the given one, else its vehicle and start.

    A given id that several trips share is followed by `@`, vehicle and start.
    """
    given = table["trip_id"]
    own = table["vehicle_id"] + "-" + table["start"].dt.strftime("%Y%m%dT%H%M%SZ").astype("str")
    ids = given.fillna(own)
    return table.assign(
        trip_id=ids.mask(given.notna() & ids.duplicated(keep=False), ids + "@" + own)
    )
