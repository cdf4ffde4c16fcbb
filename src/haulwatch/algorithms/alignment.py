"""How long one track keeps step with another, allowing for a shift in place and time.

A track is rows of seconds, metres east and metres north.
"""

import numpy as np

from haulwatch.arrays import Floats, kernel

ROUNDS = 6
MISSES = 2
"""Fixes in a row that may be off without ending a match."""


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

    Returns its first and last fix, the refined `start_s` and `rate`, and the mean miss in metres.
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
    miss_m = 0.0
    for i in range(first, last + 1):
        east, north, _, _ = _miss(track[i], other, fit)
        miss_m += min(np.hypot(east, north), within_m)
    return first, last, fit[2], fit[3], miss_m / (last - first + 1)


@kernel
def _miss(fix: Floats, other: Floats, fit: Floats) -> tuple[float, float, float, float]:
    """East and north of where `other` is at that moment, and its velocity there."""
    time_s = fit[2] + fit[3] * fix[0]
    j = min(max(int(np.searchsorted(other[:, 0], time_s)), 1), len(other) - 1)
    step_s = other[j, 0] - other[j - 1, 0]
    eastward, northward = (
        (other[j, 1] - other[j - 1, 1]) / step_s,
        (other[j, 2] - other[j - 1, 2]) / step_s,
    )
    ahead_s = other[j, 0] - time_s
    east, north = other[j, 1] - eastward * ahead_s, other[j, 2] - northward * ahead_s
    return fix[1] - east - fit[0], fix[2] - north - fit[1], eastward, northward


@kernel
def _refine(fixes: Floats, other: Floats, fit: Floats) -> None:
    """One Gauss-Newton step on the shift east, north and in time, and on the rate."""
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
    reached = i = start
    while 0 <= i < len(track) and abs(i - reached) <= MISSES + 1:
        east, north, _, _ = _miss(track[i], other, fit)
        inside = other[0, 0] - 1 <= fit[2] + fit[3] * track[i, 0] <= other[-1, 0] + 1
        if inside and np.hypot(east, north) <= within_m:
            reached = i
        i += way
    return reached
