"""Measure how long one track keeps step with another, allowing for a shift in place and time.

A track is rows of seconds, metres east and metres north.
"""

import numpy as np

from haulwatch.runtime.arrays import Columns, Floats, Ints, kernel

ROUNDS = 6
MISSES = 2
"""This many fixes in a row may be off without ending a match."""
NOISE_KMH = 1
DRIVING_KMH = 8

Tracks = tuple[Floats, Ints, Ints]
"""These are the rows, their offsets, and the track that each pair takes."""


MEASURES = (
    *("first", "last", "other_from_s", "other_to_s", "other_middle"),
    *("miss_m", "within_m", "eventful_min", "driving_min"),
)


def align(
    ours: Tracks, theirs: Tracks, seeds: Floats, settings: tuple[float, float, float]
) -> Columns:
    """Align each pair of tracks, starting from a seed: a moment in each track, and a rate.

    Return the `MEASURES` of each pair. They are the first and the last fix that match, the other
    track's times at those, and its place at their middle as a fraction of its fixes. Then come the
    mean miss and the allowed miss in metres, the eventful minutes, and all minutes of driving.

    The settings are how long a seed lasts, how far apart the tracks may be, and the change of
    speed that makes a minute count in full.
    """
    seed_s, least_m, eventful_kmh = map(float, settings)
    seeds = np.ascontiguousarray(seeds, float)
    measures = _align(ours, theirs, seeds, (seed_s, least_m, eventful_kmh))
    found = dict(zip(MEASURES, measures.T, strict=True))
    return found | {name: found[name].astype(int) for name in ("first", "last")}


@kernel
def _align(
    ours: Tracks, theirs: Tracks, seeds: Floats, settings: tuple[float, float, float]
) -> Floats:
    seed_s, least_m, eventful_kmh = settings
    measures = np.empty((len(seeds), len(MEASURES)))
    for k in range(len(seeds)):
        track, other, (at_s, other_s, rate) = _track(ours, k), _track(theirs, k), seeds[k]
        first = _fix_at(track, min(at_s, at_s + rate * seed_s))
        last = _fix_at(track, max(at_s, at_s + rate * seed_s))
        # Between sparse fixes, the two tracks cut the corners differently.
        within_m = least_m + 0.015 * min(abs(rate) * seed_s / max(last - first, 1), 90) ** 2
        first, last, start_s, rate, miss_m = keep_step(
            track, other, first, last, other_s - at_s / rate, 1 / rate, within_m
        )
        middle_s = start_s + rate * track[(first + last) // 2, 0]
        after = max(_fix_at(other, middle_s), 1)
        middle = after - (other[after, 0] - middle_s) / (other[after, 0] - other[after - 1, 0])
        from_s, to_s = start_s + rate * track[first, 0], start_s + rate * track[last, 0]
        measures[k, :7] = float(first), float(last), from_s, to_s, middle, miss_m, within_m
        measures[k, 7:] = _minutes(track[first : last + 1], eventful_kmh)
    return measures


@kernel
def _track(tracks: Tracks, pair: int) -> Floats:
    rows, offsets, which = tracks
    return rows[offsets[which[pair]] : offsets[which[pair] + 1]]


@kernel
def _fix_at(track: Floats, time_s: float) -> int:
    """Return the first fix from that time on, or the last of all."""
    low, high = 0, len(track) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if track[middle, 0] < time_s else (low, middle)
    return low


@kernel
def _minutes(track: Floats, eventful_kmh: float) -> tuple[float, float]:
    """Return the minutes of driving, weighed by how much the speed changed, and plain."""
    eventful = driving = east = north = before_kmh = 0.0
    for minute in range(int(np.ceil((track[-1, 0] - track[0, 0]) / 60))):
        now = _place(track, track[0, 0] + 60 * minute)
        kmh = np.hypot(now[0] - east, now[1] - north) / 1000 * 60
        if minute >= 2 and max(kmh, before_kmh) >= DRIVING_KMH:
            eventful += min(max(abs(kmh - before_kmh) - NOISE_KMH, 0) / eventful_kmh, 1)
        driving += minute >= 1 and kmh >= DRIVING_KMH
        east, north, before_kmh = now[0], now[1], kmh
    return eventful, driving


@kernel
def _place(track: Floats, time_s: float) -> tuple[float, float, float, float]:
    """Return east and north at that moment, and the velocity there."""
    j = max(_fix_at(track, time_s), 1)
    step_s, ahead_s = track[j, 0] - track[j - 1, 0], track[j, 0] - time_s
    eastward = (track[j, 1] - track[j - 1, 1]) / step_s
    northward = (track[j, 2] - track[j - 1, 2]) / step_s
    return track[j, 1] - eastward * ahead_s, track[j, 2] - northward * ahead_s, eastward, northward


@kernel
def keep_step(
    track: Floats,
    other: Floats,
    first: int,
    last: int,
    start_s: float,
    rate: float,
    within_m: float,
) -> tuple[int, int, float, float, float]:
    """Grow a match from the fixes `first` to `last`, which lie at `start_s + rate * t` in `other`.

    Return its first and last fix, the refined `start_s` and `rate`, and the mean miss in metres.
    """
    fit = np.array([0.0, 0.0, start_s, rate])
    for _ in range(ROUNDS):
        for _ in range(2):
            _refine(track[first : last + 1], other, fit)
        middle = (first + last) // 2
        first = _farthest(track, other, fit, middle, -1, within_m)
        last = _farthest(track, other, fit, middle, 1, within_m)
        if last - first < 3:
            break
    # Any two trucks that rest at one place agree closely, so only the fixes of driving count.
    miss_m, driving = 0.0, 0
    for i in range(first, last + 1):
        east, north, eastward, northward = _miss(track[i], other, fit)
        if np.hypot(eastward, northward) * 3.6 >= DRIVING_KMH:
            miss_m += min(np.hypot(east, north), within_m)
            driving += 1
    return first, last, fit[2], fit[3], miss_m / driving if driving else within_m


@kernel
def _miss(fix: Floats, other: Floats, fit: Floats) -> tuple[float, float, float, float]:
    """Return how far the fix is east and north of `other` at that moment, and its velocity."""
    east, north, eastward, northward = _place(other, fit[2] + fit[3] * fix[0])
    return fix[1] - east - fit[0], fix[2] - north - fit[1], eastward, northward


@kernel
def _refine(fixes: Floats, other: Floats, fit: Floats) -> None:
    """Take one Gauss-Newton step on the shift east, north and in time, and on the rate."""
    middle_s = fixes[len(fixes) // 2, 0]
    normal, pull, slope = np.diag(np.array([1e-6, 1e-6, 1.0, 1e4])), np.zeros(4), np.zeros(4)
    for fix in fixes:
        east, north, eastward, northward = _miss(fix, other, fit)
        for axis, (miss, speed) in enumerate(((east, eastward), (north, northward))):
            slope[0], slope[1] = 1 - axis, axis
            slope[2], slope[3] = speed, speed * (fix[0] - middle_s)
            for a in range(4):
                pull[a] += slope[a] * miss
                for b in range(4):
                    normal[a, b] += slope[a] * slope[b]
    step = np.linalg.solve(normal, pull)
    step[2] -= step[3] * middle_s
    fit += step


@kernel
def _farthest(
    track: Floats, other: Floats, fit: Floats, start: int, way: int, within_m: float
) -> int:
    """Return the last fix that keeps step, going forwards or backwards from `start`."""
    reached = i = start
    while 0 <= i < len(track) and abs(i - reached) <= MISSES + 1:
        east, north, _, _ = _miss(track[i], other, fit)
        inside = other[0, 0] - 1 <= fit[2] + fit[3] * track[i, 0] <= other[-1, 0] + 1
        if inside and np.hypot(east, north) <= within_m:
            reached = i
        i += way
    return reached
