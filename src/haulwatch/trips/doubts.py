"""Signs that a fix was not measured by satellite at its own time, wherever it lies."""

import numpy as np

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints, kernel
from haulwatch.tracks.geodesy import arc_m
from haulwatch.tracks.spans import DAY_S
from haulwatch.trips.series import Series
from haulwatch.trips.settings import TripParams

WINDING = 1.5
"""A road across a hole is at most this many times as long as the straight line."""
NEARBY_STEPS = 16
"""This many steps on each side of a hole show how often the tracker reports."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)
"""This is the multiplier of Fibonacci hashing."""


def without_velocity(series: Series, heading_deg: Floats, params: TripParams) -> Bools:
    """Return positions with speed and heading both 0, as a cell tower gives them.

    This counts only for a tracker that keeps its heading when it really stands. Even that one may
    wake up with a heading of 0, so a whole stop is spared unless it borders on another tower.
    """
    halted = series.speed_kmh == 0
    keeps = np.flatnonzero(halted & (heading_deg > 0))
    blank = halted & (heading_deg == 0)
    found = np.zeros(len(halted), bool)
    if not (len(keeps) and blank.any()):
        return found
    places = arrays.offsets_from_starts(series.first | (series.step_m > params.jump_slack_m / 2))
    first, last = places[:-1], places[1:] - 1
    only_blank = arrays.run_sums(~blank, places) == 0
    brief = series.time_s[last] - series.time_s[first] < params.min_stop_s
    hops = (blank & series.before(blank) & (series.step_m > params.min_trip_m))[first]
    rows = np.flatnonzero(
        np.repeat(only_blank & (brief | hops | np.roll(hops, -1)), np.diff(places))
    )
    for side in (-1, 0):
        other = keeps[(np.searchsorted(keeps, rows) + side).clip(0, len(keeps) - 1)]
        recent = np.abs(series.time_s[other] - series.time_s[rows]) < params.reuse_gap_s
        found[rows] |= recent & (series.number[other] == series.number[rows])
    return found


def stale(series: Series, params: TripParams) -> Bools:
    """Return fixes that return to exactly an earlier position, between two new positions.

    A route that is driven or sent twice is not stale, because its neighbours repeat as well.
    """
    arrivals = np.flatnonzero(series.first | (series.step_m > 0))
    # Adding 0.0 turns -0.0 into 0.0, so that equal places have equal bits.
    lat, lon = ((axis[arrivals] + 0.0).view(np.uint64) for axis in (series.lat, series.lon))
    offsets = arrays.offsets_from_starts(series.first[arrivals])
    seen = _seen_before(offsets, series.time_s[arrivals], lat, lon, params.reuse_gap_s)
    found = np.zeros(len(series.first), bool)
    found[arrivals] = seen & ~np.roll(seen, 1) & ~np.roll(seen, -1)
    return found


@kernel
def _seen_before(offsets: Ints, time_s: Floats, lat: Ints, lon: Ints, memory_s: float) -> Bools:
    """Return whether the same series was at exactly each place within the last `memory_s`.

    A hash table with linear probing holds the last fix at each place. numba's `dict` takes five
    times as long.
    """
    seen = np.zeros(len(time_s), np.bool_)
    for series in range(len(offsets) - 1):
        bits = int(np.log2(offsets[series + 1] - offsets[series])) + 3
        latest = np.full(1 << bits, -1)
        for k in range(offsets[series], offsets[series + 1]):
            slot = np.int64(((lat[k] * _MIXER ^ lon[k]) * _MIXER) >> np.uint64(64 - bits))
            last = latest[slot]
            while last >= 0 and (lat[last] != lat[k] or lon[last] != lon[k]):
                slot = (slot + 1) % len(latest)
                last = latest[slot]
            seen[k] = last >= 0 and time_s[k] - time_s[last] < memory_s
            latest[slot] = k
    return seen


def misdated(series: Series, tracks: Ints, params: TripParams) -> tuple[Bools, Bools]:
    """Return the fixes that would fill holes if moved by a day, and those that end the holes.

    `tracks` holds the offsets of the runs of fixes that share a vehicle and a given trip id.
    """
    pieces = arrays.offsets_from_starts(series.first | (series.step_s >= params.long_stop_s))
    track = np.searchsorted(tracks, pieces[:-1], "right") - 1
    ends = _hole_ends(
        pieces,
        np.column_stack([tracks[track], tracks[track + 1]]),
        (series.time_s, series.lat, series.lon),
        params.jump_slack_m,
        params.long_stop_s / 2,
    )
    ends_hole = np.zeros(len(ends), bool)
    ends_hole[ends[ends >= 0]] = True
    return ends >= 0, ends_hole


@kernel
def _hole_ends(
    pieces: Ints,
    tracks: Ints,
    fixes: tuple[Floats, Floats, Floats],
    slack_m: float,
    max_interval_s: float,
) -> Ints:
    """Return the fix that each misdated fix should come before, and -1 for the others.

    A piece is misdated if each of its fixes lands in a hole, on the way between the ends of the
    hole and a regular step from its new neighbours.
    """
    time_s, lat, lon = fixes
    ends = np.full(len(time_s), -1)
    for piece in range(len(tracks)):
        start, end = pieces[piece], pieces[piece + 1]
        low, high = tracks[piece]
        for shift_s in (-DAY_S, DAY_S):
            for k in range(start, end):
                at_s = time_s[k] + shift_s
                after = low + np.searchsorted(time_s[low:high], at_s)
                if after in (low, high) or start <= after <= end:
                    break
                hosts = np.searchsorted(pieces, np.array([after - 1, after]), side="right")
                if pieces[hosts[1]] - pieces[hosts[0] - 1] <= end - start:
                    break
                near_s = time_s[max(low, after - NEARBY_STEPS) : min(high, after + NEARBY_STEPS)]
                steps_s = np.sort(np.diff(near_s))
                usual_s = steps_s[len(steps_s) // 2]
                fits, via_m = usual_s < max_interval_s, 0.0
                for host, own in ((after - 1, k - 1), (after, k + 1)):
                    gap_s = abs(time_s[host] - at_s)
                    own_s = abs(time_s[own] - time_s[k]) if start <= own < end else np.inf
                    fits &= gap_s >= 0.75 * steps_s[0] and min(gap_s, own_s) <= 2 * usual_s
                    via_m += arc_m(lat[host], lon[host], lat[k], lon[k])
                direct_m = arc_m(lat[after - 1], lon[after - 1], lat[after], lon[after])
                fits &= via_m <= WINDING * direct_m + slack_m
                if not fits:
                    break
            else:
                at = time_s[start:end] + shift_s
                ends[start:end] = low + np.searchsorted(time_s[low:high], at)
    return ends
