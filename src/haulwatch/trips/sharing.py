"""Give the fixes of a truck to its waybills, so that no drive is lost and none is counted twice.

Each fix and each step is counted by one trip. Another trip that needs it too, such as a part load,
gets a `borrowed` copy. What no waybill covers of a haul remains as a trip of its own.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Ints
from haulwatch.schema.fixes import FixTable
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.ids import among

SHARED = ["shared_km", "shared_unobserved_km", "shared_driving_s"]


def share(
    fixes: FixTable, members: Mapping[int, Ints], ids: pd.Series, min_rest_m: float
) -> tuple[FixTable, pd.DataFrame]:
    """Make the `members` of each waybill a trip with the waybill's number.

    The table that is also returned says how much of each waybill's track another trip counts.
    """
    # The longest waybill of a load counts the drive. Ties go by id, so that the order of the
    # waybills does not matter.
    names = ids.to_dict()
    order = sorted(members, key=lambda number: (-len(members[number]), names[number]))
    sizes = [len(members[number]) for number in order]
    rows = np.concatenate([np.empty(0, int), *(members[number] for number in order)])
    numbers = np.repeat(np.array(order, int), sizes)

    trip, given = fixes["trip"].to_numpy(), fixes["trip_id"].notna().to_numpy()
    # A trip that the feed names keeps its row and its fixes, unless it is a waybill's own.
    is_kept = given & ~np.asarray(among(fixes["trip_id"], ids)) & (trip >= 0)
    trusted = ~fixes["device_fault"].to_numpy()
    has_step = np.zeros(len(rows), bool)
    has_step[trusted[rows]] = ~arrays.run_starts(numbers[trusted[rows]])
    is_taken = np.zeros(len(fixes), bool)
    is_taken[rows[has_step]] = True

    rest_rows, rest_numbers = _remainders(fixes, is_taken, is_kept, rows, min_rest_m)
    every_row = np.concatenate([rest_rows, rows])
    # A fix at which a remainder meets a waybill belongs to the waybill.
    is_owned = np.zeros(len(fixes), bool)
    is_owned[rows] = True
    borrowed = np.concatenate(
        [is_owned[rest_rows] & ~is_kept[rest_rows], is_kept[rows] | pd.Index(rows).duplicated()]
    )
    is_owned[rest_rows] = True
    idle = np.flatnonzero(~is_owned)
    regrouped = fixes.iloc[np.concatenate([idle, every_row])].reset_index(drop=True)
    trip_id = pd.concat(
        [fixes["trip_id"].iloc[np.concatenate([idle, rest_rows])], ids.loc[numbers]]
    )
    regrouped = regrouped.assign(
        trip=np.concatenate([np.full(len(idle), -1), rest_numbers, numbers]),
        trip_id=trip_id.array,
        borrowed=np.append(np.zeros(len(idle), bool), borrowed) | regrouped["borrowed"],
    )
    counts_step = is_kept & ~arrays.run_starts(trip)
    return regrouped, _shared(fixes, rows[has_step], numbers[has_step], counts_step)


def _remainders(
    fixes: FixTable, is_taken: Bools, is_kept: Bools, waybill_rows: Ints, min_rest_m: float
) -> tuple[Ints, Ints]:
    """Return the rows and the numbers of the trips that remain beside the waybills.

    `is_taken` marks the trusted fixes whose step, from the trusted fix before, a waybill covers.
    """
    trip = fixes["trip"].to_numpy()
    # A trip that only touches a waybill with its first or its last fix is not divided.
    is_covered = np.zeros(len(fixes), bool)
    is_covered[waybill_rows] = True
    # The copy of a fix that two hauls share follows that fix.
    is_covered |= np.roll(is_covered, 1) & fixes["borrowed"].to_numpy()
    opens = arrays.run_starts(trip)
    is_within = is_covered & np.where(opens, np.roll(opens, -1), np.roll(is_covered, 1))
    is_divided = np.isin(trip, trip[is_within]) & (trip >= 0) & ~is_kept
    whole = np.flatnonzero((trip >= 0) & ~is_divided)

    steps = np.flatnonzero(is_divided & ~fixes["device_fault"].to_numpy())
    stopped, step_m = (fixes[name].to_numpy()[steps] for name in ("stopped", "step_m"))
    is_free = ~is_taken[steps] & ~arrays.run_starts(trip[steps])
    stands = stopped & np.roll(stopped, 1) & ~fixes["unobserved"].to_numpy()[steps]
    piece = np.cumsum(~is_free)
    is_long = np.bincount(piece, step_m * is_free)[piece] >= min_rest_m
    # A remainder runs from its first move to its last, without the standing around them.
    moves = np.flatnonzero(is_free & is_long & ~stands)
    opens = arrays.run_starts(piece[moves])
    first, last = steps[moves[opens] - 1], steps[moves[np.roll(opens, -1)]]

    numbers = trip.max(initial=0) + 1 + np.arange(len(first))
    return (
        np.concatenate([whole, arrays.ranges(first, last - first + 1)]),
        np.concatenate([trip[whole], np.repeat(numbers, last - first + 1)]),
    )


def _shared(fixes: FixTable, steps: Ints, numbers: Ints, is_counted: Bools) -> pd.DataFrame:
    """Add up, for each waybill, the steps that a given trip or an earlier waybill counts."""
    is_shared = is_counted[steps] | pd.Index(steps).duplicated()
    steps, numbers = steps[is_shared], numbers[is_shared]
    trusted = np.flatnonzero(~fixes["device_fault"].to_numpy())
    before = trusted[np.searchsorted(trusted, steps) - 1]
    time_s, stopped = seconds(fixes["time"]), fixes["stopped"].to_numpy()
    km, unobserved = fixes["step_m"].to_numpy()[steps] / 1000, fixes["unobserved"].to_numpy()[steps]
    is_driving = ~unobserved & ~(stopped[steps] & stopped[before])
    columns = [km, km * unobserved, (time_s[steps] - time_s[before]) * is_driving]
    return pd.DataFrame(dict(zip(SHARED, columns, strict=True))).groupby(numbers).sum()
