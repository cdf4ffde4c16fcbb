"""Find where a route turns back, and where it returns to a place that it has already passed.

A route here is a run of points in space, at even distances along the way.
"""

import numpy as np

from haulwatch.runtime.arrays import Bools, Floats, Ints, kernel

TURN_RATIO = 2.0
"""A route turns back at a point if the way through it is this multiple of the direct line."""


@kernel
def apart_m(points: Floats, one: int, other: int) -> float:
    x = points[one, 0] - points[other, 0]
    y = points[one, 1] - points[other, 1]
    z = points[one, 2] - points[other, 2]
    return float(np.sqrt(x * x + y * y + z * z))


@kernel
def turns(points: Floats, offsets: Ints, least_m: float) -> Bools:
    """Return the points at which a route turns back, at least `least_m` from both of its ends.

    The parts before and after a turn are searched again, so a shuttle has a turn at each end.
    """
    is_turn = np.zeros(len(points), np.bool_)
    parts = [(offsets[k], offsets[k + 1] - 1) for k in range(len(offsets) - 1)]
    while parts:
        first, last = parts.pop()
        if last - first < 2:
            continue
        tip, longest_m = -1, TURN_RATIO * apart_m(points, first, last)
        for k in range(first + 1, last):
            out_m, back_m = apart_m(points, first, k), apart_m(points, k, last)
            if out_m + back_m > longest_m and min(out_m, back_m) >= least_m:
                tip, longest_m = k, out_m + back_m
        if tip >= 0:
            is_turn[tip] = True
            parts.extend([(first, tip), (tip, last)])
    return is_turn


@kernel
def loops(points: Floats, offsets: Ints, near_m: Floats, spacing_m: float, least: int) -> Ints:
    """Return the first and last point of each loop of `least` points or more, as rows.

    A loop begins at the first point that its route passes again, and ends at the last such pass.
    Two points are one place within the greater of their `near_m`, and never if either is negative.
    """
    found, count = np.empty((len(points) // least, 2), np.int64), 0
    for route in range(len(offsets) - 1):
        first, end = offsets[route], offsets[route + 1]
        widest_m = near_m[first:end].max() if end > first else 0.0
        while first < end - least:
            last = end - 1 if near_m[first] >= 0 else first
            while last >= first + least:
                between_m = apart_m(points, first, last)
                if near_m[last] >= 0 and between_m <= max(near_m[first], near_m[last]):
                    found[count] = first, last
                    first, count = last - 1, count + 1
                    break
                # The route cannot come nearer any faster than it is driven.
                last -= max(1, int((between_m - widest_m) / spacing_m))
            first += 1
    return found[:count]


@kernel
def tips(points: Floats, firsts: Ints, lasts: Ints) -> Ints:
    """Return the point of each loop that lies farthest from its first."""
    found = firsts.copy()
    for loop in range(len(firsts)):
        farthest_m = 0.0
        for k in range(firsts[loop], lasts[loop] + 1):
            if apart_m(points, firsts[loop], k) >= farthest_m:
                found[loop], farthest_m = k, apart_m(points, firsts[loop], k)
    return found


@kernel
def nearest_outside_m(points: Floats, bounds: Ints, places: Floats) -> Floats:
    """Return the distance from each place to a route without one of its loops.

    Each row of `bounds` holds the route's first point, the loop's first and last, and the route's
    end, which is one past its last point.
    """
    nearest = np.full(len(places), np.inf)
    for k in range(len(places)):
        start, first, last, end = bounds[k]
        x, y, z = places[k]
        for i in range(start, end):
            if not first < i < last:
                square = (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 + (points[i, 2] - z) ** 2
                nearest[k] = min(nearest[k], square)
    return np.asarray(np.sqrt(nearest))
