"""A trip's fixes, thinned and packed for the report's map and timeline.

A sketch is the columns below, each as differences of 32-bit numbers, deflated and in base 64.
"""

import base64
import zlib
from collections.abc import Mapping

import numpy as np
import pandas as pd

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Floats, Ints
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import KMH_PER_MS
from haulwatch.tracks.trips import Trips

STEPS = {
    "time": 1,
    "lat": 1e-5,
    "lon": 1e-5,
    "marks": 1,
    "implied": 1,
    "speed": 1,
    "heading": 1,
    "altitude": 1,
    "load": 0.1,
    "source": 1,
    "row": 1,
}
"""The columns, each with its resolution. Time counts from the trip's start."""
MARKS = {"unobserved": 1, "stopped": 2, "device_fault": 4}
BLANK = -30000
EVEN_POINTS, TURNING_POINTS = 320, 80
UNSCORED_MAPS = 200
SPARE = 2
"""A workspace keeps this multiple of the maps that it shows, for when trips leave the queue."""

Wanted = Mapping[str, list[float]]
"""Trip ids, each with the moments that its sketch must not leave out."""


def by_urgency(table: pd.DataFrame) -> pd.DataFrame:
    """If not all trips fit into the report, the last of these are left out."""
    if "verdict" not in table:
        return table
    table = table.sort_values("score", ascending=False, kind="stable")
    urgency = table["verdict"].map({"suspicious": 0, "unverifiable": 1, "clear": 3})
    if "decision" in table:
        urgency = urgency.mask(table["decision"].notna(), 2)
    return table.iloc[np.argsort(urgency.to_numpy(), kind="stable")]


def wanted(table: pd.DataFrame, findings: pd.DataFrame | None, most: int) -> Wanted:
    ids = by_urgency(table)["trip_id"].head(most)
    if findings is None:
        return {trip_id: [] for trip_id in ids.head(UNSCORED_MAPS)}
    moments: dict[str, list[float]] = {trip_id: [] for trip_id in ids}
    spans = zip(seconds(findings["start"]), seconds(findings["end"]), strict=True)
    for trip_id, span in zip(findings["trip_id"].tolist(), spans, strict=True):
        moments.get(trip_id, []).extend(span)
    return moments


def of_trips(trips: Trips, moments: Wanted) -> dict[str, str]:
    readings = [trips.reported(n) for n in ("speed_kmh", "heading_deg", "altitude_m", "load_t")]
    marks = sum(trips[name] * value for name, value in MARKS.items())
    places = [trips[name] for name in ("time_s", "lat", "lon")]
    columns = np.array([*places, marks, trips["step_m"], *readings, trips["source"], trips["row"]])
    return {
        trip_id: _packed(_thinned(columns[:, trips.span(k)], moments[trip_id]))
        for k, trip_id in enumerate(trips.table["trip_id"].tolist())
        if trips.sizes[k]
    }


def _thinned(columns: Floats, moments: list[float]) -> Floats:
    """Both speeds become means over the same steps, so that they can be compared."""
    time_s, marks, step_m, speed_kmh = columns[0], columns[3].astype(int), columns[4], columns[5]
    rows = _rows(time_s, marks, moments)
    thinned = columns[:, rows]
    trusted = marks[rows] & MARKS["device_fault"] == 0
    steps = rows[trusted]
    step_kmh = (speed_kmh + np.append(speed_kmh[0], speed_kmh[:-1])) / 2
    heard_s = np.diff(time_s, prepend=time_s[0]) * ~np.isnan(step_kmh)
    totals = np.cumsum([step_m, np.nan_to_num(step_kmh) * heard_s, heard_s, marks & 1], axis=1)
    metres, kmh_s, heard_s, unseen = np.diff(totals[:, steps], prepend=np.nan)
    thinned[4] = np.nan
    with np.errstate(invalid="ignore", divide="ignore"):
        thinned[4, trusted] = metres / np.diff(time_s[steps], prepend=np.nan) * KMH_PER_MS
        thinned[5, trusted] = np.where(unseen == 0, kmh_s / heard_s, speed_kmh[steps])
    thinned[3, trusted] = marks[steps] & MARKS["stopped"] | (unseen > 0)
    thinned[0] -= time_s[0]
    return thinned


def _rows(time_s: Floats, marks: Ints, moments: list[float]) -> Ints:
    """Evenly spaced ones, those on both sides of a change of marks, and those of the findings."""
    changes = np.flatnonzero(arrays.run_starts(marks))
    changes = changes[:: 2 * len(changes) // TURNING_POINTS + 1]
    even = np.arange(0, len(time_s), len(time_s) // EVEN_POINTS + 1)
    asked = np.searchsorted(time_s, np.subtract(moments, 1e-4))
    rows = np.concatenate([even, changes, changes - 1, asked, [len(time_s) - 1]])
    return np.unique(rows.clip(0, len(time_s) - 1))


def _packed(columns: Floats) -> str:
    whole = (columns / np.array(list(STEPS.values()))[:, None]).round().clip(-(2**30), 2**30)
    whole[np.isnan(whole)] = BLANK
    differences = np.diff(whole.astype("<i4"), prepend=np.int32(0))
    # Byte by byte, since most of the high ones are alike.
    shuffled = differences.ravel().view(np.uint8).reshape(-1, 4).T
    return base64.b64encode(zlib.compress(shuffled.tobytes(), 3)).decode()
