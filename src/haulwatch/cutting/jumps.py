"""Fixes that physics rules out.

A jump shows that one of its two sides is wrong, but not which, and a fault may last for many
minutes. So a series is broken into stretches at its jumps and silences, and we keep the chain of
stretches that tells the best story: the most seconds of believable driving, less a charge for
every jump left in it. A stretch that drives coherently for long outweighs its charge and stays,
as a matter for the detectors.
"""

import numpy as np

from haulwatch import arrays
from haulwatch.arrays import Bools, Floats, Ints, kernel
from haulwatch.cutting.series import Series
from haulwatch.cutting.settings import MOVING_KMH, ODOMETER_TICK_M, TripParams
from haulwatch.tracks.geodesy import KMH_PER_MS, arc_m

SPEED_MARGIN = 1.5
"""Positions may cover this multiple of what the reported speed allows, and still agree with it."""
WEAK_EVIDENCE = 0.02
"""The worth of a second of standing, or of disagreeing: a wrong position can do both."""
TOLL_S = 60.0
"""A stretch with a jump at each end must drive for this long to count for anything."""
CHARGE = 4.0
"""A jump costs this multiple of the time that it would take at top speed."""
LOOKBACK = 4096
"""Stretches that one fault may span. This bounds the search in a feed of pure noise."""


def is_jump(series: Series, params: TripParams) -> Bools:
    return series.step_m > _possible_m(series, params) + params.jump_slack_m


def stray_fixes(series: Series, params: TripParams) -> Bools:
    """The fixes outside the best chain."""
    jump = is_jump(series, params)
    if not jump.any():
        return jump
    silent = series.step_s > params.silence_s
    opens = series.first | jump | silent
    stretches = arrays.offsets_from_starts(opens)
    top_ms = params.max_speed_kmh / KMH_PER_MS
    # Under a fault, the reported speed still says how far the truck can have come.
    by_speed_m = np.where(silent, np.nan, series.step_kmh / KMH_PER_MS * series.step_s)
    reach_m = np.cumsum(np.fmin(_possible_m(series, params), SPEED_MARGIN * by_speed_m))
    held_since = np.maximum.accumulate(
        np.where(opens | (series.step_m > 0), np.arange(len(opens)), 0)
    )
    jump_in, jump_out = jump[opens], np.append(jump[opens][1:], False)
    worth_s, wild = _worth_s(series, opens, stretches)
    kept = _best_chain(
        series.first[opens],
        np.where(wild & (jump_in | jump_out), -1, worth_s - TOLL_S * (jump_in & jump_out)),
        stretches,
        np.column_stack([series.lat, series.lon, reach_m, reach_m[held_since]]),
        params.jump_slack_m,
        CHARGE / top_ms,
        params.believe_after_s / 2,
    )
    return ~kept[arrays.run_numbers(stretches)]


def _possible_m(series: Series, params: TripParams) -> Floats:
    """The longest that each step can be: by top speed or, in a silence, by a running odometer."""
    counted = (series.step_s > params.silence_s) & (series.step_odometer_m > ODOMETER_TICK_M)
    by_odometer_m = SPEED_MARGIN * (series.step_odometer_m + ODOMETER_TICK_M)
    by_top_speed_m = params.max_speed_kmh / KMH_PER_MS * series.step_s
    return np.where(counted, np.minimum(by_odometer_m, by_top_speed_m), by_top_speed_m)


def _worth_s(series: Series, opens: Bools, stretches: Ints) -> tuple[Floats, Bools]:
    """Each stretch's seconds of believable driving, and whether it is far beyond belief."""
    inside_s = np.where(opens, 0, series.step_s)
    moving = series.step_m * KMH_PER_MS > MOVING_KMH * series.step_s
    witnessed = ~opens & (series.step_kmh >= MOVING_KMH)
    covered_m = arrays.run_sums(np.where(witnessed, series.step_m, 0), stretches)
    reported_m = (
        arrays.run_sums(np.where(witnessed, series.step_kmh * inside_s, 0), stretches) / KMH_PER_MS
    )
    driving_s = arrays.run_sums(inside_s * moving, stretches)
    believable_s = np.where(covered_m <= SPEED_MARGIN * reported_m, driving_s, 0)
    worth_s = believable_s + WEAK_EVIDENCE * (1 + arrays.run_sums(inside_s, stretches))
    return worth_s, covered_m > 2 * SPEED_MARGIN * reported_m


@kernel
def _best_chain(
    first: Bools,
    worth_s: Floats,
    stretches: Ints,
    points: Floats,
    slack_m: float,
    charge_s_per_m: float,
    max_charge_s: float,
) -> Bools:
    """Longest path through the stretches of each series.

    A point is lat, lon, the reach so far, and the reach when its position was first reported.
    """
    count = len(worth_s)
    total_s = np.empty(count)  # of the best chain that ends with this stretch
    link = np.full(count, -1)  # the stretch before it in that chain
    leader = np.empty(count, np.int64)  # the end of the best chain so far
    opening = 0
    for j in range(count):
        if first[j]:
            opening = j
        best_s = 0.0
        if j > opening and total_s[leader[j - 1]] > max_charge_s:
            best_s, link[j] = total_s[leader[j - 1]] - max_charge_s, leader[j - 1]
        entry = points[stretches[j]]
        # Real driving may follow a frozen position, which hid the time it took to get there.
        since = 3 if worth_s[j] > TOLL_S else 2
        for i in range(j - 1, max(opening, j - LOOKBACK) - 1, -1):
            if total_s[leader[i]] <= best_s:
                break
            if total_s[i] > best_s:
                exit_ = points[stretches[i + 1] - 1]
                apart_m = arc_m(exit_[0], exit_[1], entry[0], entry[1])
                excess_m = max(0.0, apart_m - (entry[2] - exit_[since]) - slack_m)
                if total_s[i] - excess_m * charge_s_per_m > best_s:
                    best_s, link[j] = total_s[i] - excess_m * charge_s_per_m, i
        total_s[j] = best_s + worth_s[j]
        leads = j == opening or total_s[j] > total_s[leader[j - 1]]
        leader[j] = j if leads else leader[j - 1]

    kept = np.zeros(count, np.bool_)
    for j in range(count):
        if j == count - 1 or first[j + 1]:
            i = leader[j]
            while i >= 0:
                kept[i] = True
                i = link[i]
    return kept
