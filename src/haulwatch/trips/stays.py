"""Find where a vehicle stayed between its legs, and at which of those stays it turned back.

A *stay* is one or more long stops, together with the shuffles in a yard that lie between them.
A truck that rests on its way drives on in the same direction. One that has delivered turns back.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints, kernel
from haulwatch.schema.fixes import FixTable, StayTable
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import KMH_PER_MS, arc_m, cartesian_m
from haulwatch.trips.settings import JoiningParams

WAYPOINT_S = 600
"""The course of a leg is taken from one fix in each period of this length."""
SHUNTING_M = 3000
"""Within this distance of a stay, a truck that comes nearer again is only finding its way out."""


class _Course(NamedTuple):
    """The stays and the waypoints between them, in order."""

    series: Ints
    arrive_s: Floats
    leave_s: Floats
    points_m: Floats
    is_stay: Bools


def find_stays(fixes: FixTable, params: JoiningParams) -> StayTable:
    """Return the stays in order. Each series without a given trip id begins and ends with one."""
    opens, time_s = fixes["opens_series"].to_numpy(), seconds(fixes["time"])
    closes, trusted = np.roll(opens, -1), trusted_rows(fixes)
    lat, lon = fixes["lat"].to_numpy()[trusted], fixes["lon"].to_numpy()[trusted]
    is_sound = (~fixes["device_fault"].to_numpy() | opens | closes) & fixes["trip_id"].isna()
    rows = np.flatnonzero(is_sound)
    blind_m = np.diff(np.cumsum(_driven_blind_m(fixes, time_s))[rows], prepend=0)
    leg = fixes["leg"].to_numpy()[rows]
    in_stay, opens_stay = _in_stays(opens[rows], leg, blind_m, lat[rows], lon[rows], params.yard_m)

    # Each node of the course is a stay, or one period of driving.
    period = np.where(in_stay, -1, np.floor(time_s[rows] / WAYPOINT_S))
    starts = np.flatnonzero(arrays.run_starts(period) | opens_stay)
    first, last = rows[starts], rows[np.roll(starts, -1) - 1]
    is_stay = in_stay[starts]
    following = np.where(closes[last], last, np.roll(first, -1))
    # A tracker may sleep until the truck is on its way again, so a stay lasts until the next fix.
    leave_s = time_s[np.where(is_stay, following, first)]
    series, points_m = np.cumsum(opens)[first], cartesian_m(lat[first], lon[first])
    course = _Course(series, time_s[first], leave_s, points_m, is_stay)

    limits_m = params.site_m, params.errand_m, params.turn_m
    nodes = {
        "series": series,
        "first_fix": first,
        "last_fix": last,
        "next_fix": following,
        "arrive_s": course.arrive_s,
        "leave_s": leave_s,
        "lat": lat[first],
        "lon": lon[first],
        "turns_back": _turns(course, params.turn_m, params.yard_m, params.longest_rest_s),
        "round": _rounds(course, params.round_s, params.round_stops, limits_m),
    }
    return pd.DataFrame(nodes)[is_stay]


def trusted_rows(fixes: FixTable) -> Ints:
    """Return the row of each fix or, for a device fault, that of the trusted fix before it."""
    return _trusted_rows(fixes["device_fault"].to_numpy(), fixes["opens_series"].to_numpy())


@kernel
def _trusted_rows(fault: Bools, first: Bools) -> Ints:
    rows = np.arange(len(fault))
    for k in range(len(rows)):
        if fault[k] and not first[k]:
            rows[k] = rows[k - 1]
        elif fault[k]:  # Faults that open a series take the first trusted fix that follows.
            while fault[rows[k]] and rows[k] + 1 < len(rows) and not first[rows[k] + 1]:
                rows[k] += 1
    return rows


def _driven_blind_m(fixes: FixTable, time_s: Floats) -> Floats:
    """Return how far the speed or the odometer says that each frozen step of a leg went."""
    rows = np.flatnonzero(fixes["frozen"].to_numpy() & (fixes["leg"].to_numpy() >= 0))
    speed_kmh, odometer_km = fixes["speed_kmh"].to_numpy(), fixes["odometer_km"].to_numpy()
    by_speed_m = speed_kmh[rows] / KMH_PER_MS * (time_s[rows] - time_s[rows - 1])
    by_odometer_m = 1000 * (odometer_km[rows] - odometer_km[rows - 1])
    blind_m = np.zeros(len(time_s))
    blind_m[rows] = np.nan_to_num(np.where(np.isnan(by_speed_m), by_odometer_m, by_speed_m))
    return blind_m


@kernel
def _in_stays(
    opens: Bools, leg: Ints, blind_m: Floats, lat: Floats, lon: Floats, yard_m: float
) -> tuple[Bools, Bools]:
    """Return which fixes lie in a stay, and which of those begin one.

    A stay goes on until a leg, or one step between legs, leads out of the yard. Driving as far with
    a frozen position counts too, because nobody knows where that went.
    """
    in_stay, opens_stay = np.ones(len(opens), np.bool_), opens.copy()
    anchor, reach_m, unseen_m = 0, 0.0, 0.0
    for k in range(len(opens)):
        if not opens[k] and reach_m < yard_m:
            unseen_m += blind_m[k]
            reach_m = max(reach_m, unseen_m, arc_m(lat[anchor], lon[anchor], lat[k], lon[k]))
        is_edge = opens[k] or k + 1 == len(opens) or opens[k + 1]
        if is_edge or leg[k] < 0 or leg[k] != leg[k - 1] or leg[k] != leg[k + 1]:
            if reach_m >= yard_m:
                in_stay[anchor + 1 : k], opens_stay[k] = False, True
            anchor, reach_m, unseen_m = k, 0.0, 0.0
    return in_stay, opens_stay


@kernel
def _turns(course: _Course, turn_m: float, yard_m: float, horizon_s: float) -> Bools:
    """Return the stays at the tip of a turn.

    Take the places where the truck was `turn_m` before and after a stay, or as far as it went on a
    shorter way. It turned back if they are nearer to each other than to the stay, which means an
    angle of less than 60 degrees. A truck often stops several times around its turn. The widest and
    sharpest view of the turn then decides, and picks the stay that lies farthest out.
    """
    count, points_m = len(course.is_stay), course.points_m
    reach_m, opening_m = np.zeros(count), np.zeros(count)
    spans, tips = np.zeros((count, 2), np.int64), np.full(count, -1)
    for k in range(count):
        if not course.is_stay[k]:
            continue
        before_m = _follow(course, k, -1, turn_m, horizon_s)[1]
        reach_m[k] = min(before_m, _follow(course, k, 1, turn_m, horizon_s)[1])
        if reach_m[k] < yard_m:
            continue
        before, _, low = _follow(course, k, -1, reach_m[k], horizon_s)
        after, _, high = _follow(course, k, 1, reach_m[k], horizon_s)
        opening_m[k] = _apart_m(before, after)
        if opening_m[k] >= reach_m[k]:
            continue
        spans[k] = low + 1, high
        # Roads bend, so only the whole way there and back shows which stay lies farthest out.
        before = _follow(course, k, -1, np.inf, horizon_s)[0]
        after = _follow(course, k, 1, np.inf, horizon_s)[0]
        farthest_m = 0.0
        for other in range(low + 1, high):
            out_m = _apart_m(points_m[other], before) + _apart_m(points_m[other], after)
            if course.is_stay[other] and out_m > farthest_m:
                tips[k], farthest_m = other, out_m

    is_overruled = np.zeros(count, np.bool_)
    for k in range(count):
        for other in range(spans[k, 0], spans[k, 1]):
            if (reach_m[k], -opening_m[k], k) > (reach_m[other], -opening_m[other], other):
                is_overruled[other] = True
    turns = np.zeros(count, np.bool_)
    turns[tips[(tips >= 0) & ~is_overruled]] = True
    return turns


@kernel
def _follow(
    course: _Course, start: int, step: int, reach_m: float, horizon_s: float
) -> tuple[Floats, float, int]:
    """Follow the course from a stay, forwards or backwards, until it is `reach_m` away.

    Return that place, its distance, and the first node that is not nearer. If the truck comes back
    before that, or the time or the data run out, return the farthest node instead.
    """
    points_m = course.points_m
    farthest, farthest_m, k = start, 0.0, start + step
    while 0 <= k < len(points_m) and course.series[k] == course.series[start]:
        if (
            max(
                course.arrive_s[k] - course.leave_s[start],
                course.arrive_s[start] - course.leave_s[k],
            )
            > horizon_s
        ):
            break
        away_m = _apart_m(points_m[k], points_m[start])
        if away_m >= reach_m:
            last_m = _apart_m(points_m[k - step], points_m[start])
            share = (reach_m - last_m) / (away_m - last_m)
            return points_m[k - step] + share * (points_m[k] - points_m[k - step]), reach_m, k
        if away_m > farthest_m:
            farthest, farthest_m = k, away_m
        elif away_m < farthest_m / 3 and farthest_m > SHUNTING_M:
            break
        k += step
    return points_m[farthest], farthest_m, farthest


@kernel
def _rounds(
    course: _Course, round_s: float, min_stops: int, limits_m: tuple[float, float, float]
) -> Ints:
    """Return 1 for the stays between which a round runs, and -1 for its stops.

    A round comes back to its start within a day. Either it has no long stop and is more than an
    errand, or it stays in the area and has several stops, all shorter than the stays at its ends.
    """
    site_m, errand_m, area_m = limits_m
    series, points_m = course.series, course.points_m
    stay_s = course.leave_s - course.arrive_s
    for k in range(len(series)):
        if k in (0, len(series) - 1) or series[k - 1] != series[k + 1]:
            stay_s[k] = np.inf  # The data begins or ends during this stay.
    marks = np.zeros(len(series), np.int64)
    for start in np.flatnonzero(course.is_stay):
        stops, longest_s, farthest_m = 0, 0.0, 0.0
        for k in range(start + 1, len(series)):
            if series[k] != series[start] or course.arrive_s[k] - course.leave_s[start] > round_s:
                break
            away_m = _apart_m(points_m[k], points_m[start])
            farthest_m = max(farthest_m, away_m)
            if course.is_stay[k] and away_m < site_m:
                delivers = stops >= min_stops and longest_s < min(stay_s[start], stay_s[k])
                if farthest_m >= errand_m if stops == 0 else delivers and farthest_m <= area_m:
                    marks[start + 1 : k] = -1
                    marks[start] = marks[k] = 1
                break
            if course.is_stay[k]:
                stops, longest_s = stops + 1, max(longest_s, stay_s[k])
    return marks


@kernel
def _apart_m(one: Floats, other: Floats) -> float:
    east, north, up = one[0] - other[0], one[1] - other[1], one[2] - other[2]
    return float(np.sqrt(east * east + north * north + up * up))
