"""Describe each trip in one row, and give it its id."""

import numpy as np
import pandas as pd

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array, Floats
from haulwatch.schema.columns import FILLABLE, bit
from haulwatch.schema.fixes import FixTable
from haulwatch.schema.trips import TripTable
from haulwatch.tracks.clock import seconds


def describe(fixes: FixTable) -> TripTable:
    """Return the table of the trips among these fixes. `trip_id` is still only the given id."""
    trip = fixes["trip"].to_numpy()
    runs = arrays.offsets_from_starts(arrays.run_starts(trip))
    first, last, sizes = runs[:-1], runs[1:] - 1, np.diff(runs)
    table = pd.DataFrame(
        {
            "trip_id": fixes["trip_id"].array[first],
            "vehicle_id": fixes["vehicle_id"].array[first],
            "start": fixes["time"].array[first],
            "end": fixes["time"].array[last],
            "fixes": sizes,
            "device_faults": arrays.run_counts(fixes["device_fault"].to_numpy(), runs),
            "jumps": arrays.run_counts(fixes["jump"].to_numpy(), runs),
            **_along_trusted_fixes(fixes, runs),
            **{f"blank_{name}": _count_blanks(fixes, name, runs) for name in FILLABLE},
        },
        pd.Index(trip[first], name="trip"),
    )
    return table[table.index >= 0]


def name(table: TripTable) -> TripTable:
    """Give every trip of a fleet its own id: the given one, else its vehicle and start.

    A given id that several trips share is followed by `@`, vehicle and start.
    """
    given = table["given_id"]
    if given.is_unique and not given.hasnans:
        return table.assign(trip_id=given)
    times = pd.Series(table["start"].to_numpy("datetime64[s]").astype(str), table.index, "str")
    own = table["vehicle_id"] + "-" + times.str.replace("[-:]", "", regex=True) + "Z"
    ids = given.fillna(own)
    return table.assign(
        trip_id=ids.mask(given.notna() & ids.duplicated(keep=False), ids + "@" + own)
    )


def _count_blanks(fixes: FixTable, name: str, runs: Array) -> Array:
    """A trip for which the feed never gives this reading has no blanks."""
    is_blank = np.isnan(fixes[name].to_numpy())
    is_reported = ~is_blank & (fixes["derived"].to_numpy() & bit(name) == 0)
    return np.where(arrays.run_counts(is_reported, runs) > 0, arrays.run_counts(is_blank, runs), 0)


def _along_trusted_fixes(fixes: FixTable, runs: Array) -> dict[str, Floats]:
    rows = np.flatnonzero(~fixes["device_fault"].to_numpy())
    offsets = np.searchsorted(rows, runs)
    trip, step_m, unobserved, stopped = (
        fixes[name].to_numpy()[rows] for name in ("trip", "step_m", "unobserved", "stopped")
    )
    inside = ~arrays.run_starts(trip)
    step_km = step_m * inside / 1000
    seen_s = np.diff(seconds(fixes["time"])[rows], prepend=0) * (inside & ~unobserved)
    standing = stopped & np.roll(stopped, 1)
    steps = {
        "distance_km": step_km,
        "unobserved_km": step_km * unobserved,
        "driving_s": seen_s * ~standing,
        "standing_s": seen_s * standing,
    }
    columns = {name: arrays.run_sums(values, offsets) for name, values in steps.items()}
    has_any = np.diff(offsets) > 0
    for end, places in (("origin", offsets[:-1]), ("dest", offsets[1:] - 1)):
        for axis in ("lat", "lon"):
            columns[f"{end}_{axis}"] = np.full(len(has_any), np.nan)
            columns[f"{end}_{axis}"][has_any] = fixes[axis].to_numpy()[rows[places[has_any]]]
    return columns
