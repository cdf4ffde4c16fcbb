"""A vehicle's *tail* is its last few hours of driving, with the stops in between.

Tails are all that a live update needs of the fixes, so its cost does not grow with the store.
"""

import time
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from haulwatch.params import Params
from haulwatch.pipeline import partitions
from haulwatch.quality.duplicates import surplus_rows
from haulwatch.quality.rules import RULES, checked_columns
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats
from haulwatch.schema.fixes import VALID_FIXES, RowTable
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import KMH_PER_MS, steps_m
from haulwatch.tracks.spans import DAY_S

LONGEST_S = DAY_S
"""A tail reaches back at most this far, however long its truck has stood."""
DRIVING_KMH = 10
"""The jitter of a parked tracker stays below this pace."""
LONGEST_STEP_S = 600
"""A longer step counts as only this much driving."""
CLOCK_SLACK_S = 300
"""A tracker's clock may be this far ahead. A later fix is misdated."""
FILES = ""
"""The `feed` of a fix is the name of its database, or this if it came from a file."""
COLUMNS = [*VALID_FIXES.names, "feed", "is_new"]


def usable(rows: RowTable) -> pd.DataFrame:
    """Apply the rules of validation. The full update does so again, and gives the account."""
    checked, is_usable = checked_columns(rows, np.array([])), rows["reason"].isna()
    for rule in RULES:
        values = checked[rule.column]
        fails = (
            (values < rule.limits[0]) | (values > rule.limits[1]) if rule.limits else values.isna()
        )
        if rule.reason:
            is_usable &= ~fails
        elif fails.any():
            rows = rows.assign(**{rule.column: values.mask(fails)})
    return rows.loc[is_usable, VALID_FIXES.names]


def as_part(fixes: pd.DataFrame, feed: str | pd.Series, is_new: bool) -> pa.Table:
    feeds = pd.Series(feed, fixes.index, "str")
    return partitions.as_table(fixes.assign(feed=feeds, is_new=is_new)[COLUMNS])


def joined(parts: Iterable[pa.Table], params: Params) -> pd.DataFrame:
    """Return the tails among some fixes, in the order of vehicle and time."""
    fixes = partitions.as_frame(pa.concat_tables(parts, promote_options="default"))
    time_s = seconds(fixes["time"])
    # A recording that is played ahead of the clock is no fault, if most of the fleet is ahead.
    last_s = np.sort(pd.Series(time_s).groupby(fixes["vehicle_id"]).max().to_numpy())
    now_s = max([time.time(), *last_s[len(last_s) // 2 :][:1]])
    misdated = pd.Index(np.flatnonzero(time_s > now_s + CLOCK_SLACK_S))
    kept = surplus_rows(fixes, misdated, params.validation.same_place_m)[0]
    if fixes["trip_id"].count():
        vehicle = pd.factorize(fixes["vehicle_id"], sort=True)[0]
        kept = kept[arrays.order_by(vehicle[kept], time_s[kept])]
    fixes = fixes.take(kept).reset_index(drop=True)
    is_kept = _are_latest(fixes, params.live.driving_h * 3600)
    return fixes if is_kept.all() else fixes[is_kept].reset_index(drop=True)


def opens_vehicle(fixes: pd.DataFrame) -> Bools:
    return arrays.run_starts(pd.factorize(fixes["vehicle_id"])[0])


def steps(fixes: pd.DataFrame, opens: Bools) -> tuple[Floats, Floats]:
    """Return the seconds and the pace of the step into each fix. A vehicle's first has none."""
    time_s = seconds(fixes["time"])
    step_s = time_s - arrays.previous(time_s, opens)
    metres = steps_m(fixes["lat"].to_numpy(copy=True), fixes["lon"].to_numpy(copy=True))
    return step_s, np.where(opens, 0, metres / np.maximum(step_s, 1) * KMH_PER_MS)


def _are_latest(fixes: pd.DataFrame, driving_s: float) -> Bools:
    opens = opens_vehicle(fixes)
    step_s, pace_kmh = steps(fixes, opens)
    driven_s = np.cumsum(np.where(pace_kmh >= DRIVING_KMH, step_s.clip(max=LONGEST_STEP_S), 0))
    last = (arrays.offsets_from_starts(opens)[1:] - 1)[np.cumsum(opens) - 1]
    time_s = seconds(fixes["time"])
    # All new fixes stay, since a tracker may send many hours at once.
    is_recent = (driven_s[last] - driven_s < driving_s) | fixes["is_new"].to_numpy()
    return np.asarray(is_recent & (time_s[last] - time_s <= LONGEST_S))
