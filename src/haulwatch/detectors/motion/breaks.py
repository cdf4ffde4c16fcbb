"""Measure the breaks in a track: a frozen position, a silence, and a stretch moved elsewhere."""

import numpy as np

from haulwatch.detectors.motion.signals import Signal, runs_of
from haulwatch.detectors.steps import COURSE_KMH, Steps
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.tracks.geodesy import KMH_PER_MS, distance_m
from haulwatch.tracks.trips import Trips
from haulwatch.trips.jumps import is_garbled

FERRY_KMH = 25
"""A slower crossing during a silence, with the odometer still, was made on board of something."""
SWITCHED_OFF_MIN = 120
"""A longer and slow silence is a truck that stood with its tracker off, and moved a little."""
DROPOUTS, DROPOUT_MIN = 2, (1, 8)
"""A tracker is unsteady on a trip with this many silences of so few minutes."""
FASTEST_MS = 40
"""No truck covers more metres in a second."""
LEAP_M = 200
SURGE_MS = 8
"""A step may differ from both its neighbours by this speed, and by `LEAP_M`, and be no leap."""
SPIKE_SHARE = 0.7
"""The leaps to and from a wild fix are alike: each is more than this share of the other."""


def frozen(trips: Trips) -> Signal:
    """Measure each frozen position in minutes, but count at most two for each km that it hid."""
    first, last = runs_of(trips["frozen"], trips)
    first = np.maximum(first - 1, trips.offsets[trips.owner[first]])
    last = np.minimum(last + 1, trips.offsets[trips.owner[last] + 1] - 1)
    step_s = np.diff(trips["time_s"], prepend=0)
    reported_kmh = np.where(trips["frozen"], np.nan_to_num(trips.reported("speed_kmh")), 0)
    claimed_km = np.cumsum(reported_kmh * step_s) / 3600
    odometer_km = trips["odometer_km"][last] - trips["odometer_km"][first]
    km = np.maximum(claimed_km[last] - claimed_km[first], _km(trips, first, last))
    km = np.fmax(km, odometer_km)
    return Signal(trips, np.minimum(_minutes(trips, first, last), 2 * km), first, last, {"km": km})


def silence_ends(trips: Trips) -> Ints:
    """Return the fixes that end a silence, in which there is not even a device fault."""
    return np.flatnonzero(trips["unobserved"] & ~trips.first & ~np.roll(trips["device_fault"], 1))


def silent(trips: Trips) -> Signal:
    """Measure each silence in minutes, but count at most one and a half for each km that it hid."""
    last = silence_ends(trips)
    km, minutes = _km(trips, last - 1, last), _minutes(trips, last - 1, last)
    counted_km = trips["odometer_km"][last] - trips["odometer_km"][last - 1]
    carried = (km / minutes * 60 < FERRY_KMH) & ~(counted_km > km / 2)
    # A truck stands to board a ferry, so it does not vanish and reappear at the speed of the road.
    reported_kmh = trips.reported("speed_kmh")
    is_driving = np.minimum(reported_kmh[last - 1], reported_kmh[last]) >= FERRY_KMH
    carried &= ~is_driving | (minutes > SWITCHED_OFF_MIN)
    # The odometer knows of a drive that came back, unless it counted more than a truck can drive.
    is_true = (counted_km * 1000 < minutes * 60 * FASTEST_MS) & (minutes <= SWITCHED_OFF_MIN)
    km = np.where(is_true, np.fmax(km, counted_km), km)
    size = np.minimum(minutes, 1.5 * km)
    # A tracker that drops out again and again on this trip would have lost some minutes anyway.
    owner, is_dropout = trips.owner[last], (size >= DROPOUT_MIN[0]) & (size <= DROPOUT_MIN[1])
    usual = _quantiles(size[is_dropout], owner[is_dropout], len(trips), 0.5)
    is_unsteady = np.bincount(owner, is_dropout, len(trips)) >= DROPOUTS
    size -= np.where(is_unsteady, usual, 0)[owner]
    return Signal(trips, size.clip(0), last - 1, last, {"km": km}).excusing(carried)


def shifted(trips: Trips, step_s: float) -> Signal:
    """Measure the real driving between a leap and a leap back. Device faults do not drive."""
    fixes = trips.where(~trips["frozen"]).thinned(step_s)
    steps = Steps.of(fixes.with_fixes(unobserved=np.zeros(len(fixes.owner), bool)))
    leap_m = _leaps_m(steps)
    leaps = np.flatnonzero(~np.isnan(leap_m[:, 0]))
    sizes_m, whose = np.hypot(*leap_m[leaps].T), fixes.owner[leaps]
    leaps = leaps[sizes_m >= _quantiles(sizes_m, whose, len(fixes), 1)[whose] / 3]
    # A faulty tracker leaps again and again.
    whose = fixes.owner[leaps]
    few = np.bincount(whose, minlength=len(fixes)) <= 4 + fixes.column("driving_s") / 3600
    # In a sparse feed the step beside a leap seems to leap too, though only half as far.
    length_m = np.hypot(*leap_m.T)
    beside_m = np.fmax(np.roll(length_m, 1), np.roll(length_m, -1))
    leaps = leaps[~(length_m < SPIKE_SHARE * beside_m)[leaps]]
    whose = fixes.owner[leaps]
    paired = (whose[:-1] == whose[1:]) & few[whose[1:]]
    first, last = leaps[:-1][paired], leaps[1:][paired]
    out_m, back_m = np.hypot(*leap_m[first].T), np.hypot(*(leap_m[first] + leap_m[last]).T)

    def between(values: Floats) -> Floats:
        total = np.cumsum(np.nan_to_num(values))
        return np.asarray(total[last - 1] - total[first])

    covered_m = between(steps.metres)
    reported_m = between(steps.speed_kmh / KMH_PER_MS * steps.seconds)
    drives = (reported_m == 0) | ((covered_m > reported_m / 2) & (covered_m < 1.25 * reported_m))
    returns = back_m < 0.2 * out_m + SURGE_MS / 2 * (steps.seconds[first] + steps.seconds[last])
    minutes = between(steps.seconds * (steps.pace_kmh > COURSE_KMH)) / 60
    size = np.minimum(minutes, out_m / (100 + 4 * steps.seconds[first]))
    # The way back from one wild fix and the way out to the next enclose honest driving.
    between_spikes = np.fmax(beside_m[first], beside_m[last]) > SPIKE_SHARE * out_m
    # Two brisk starts that happen to cancel are no leaps, if the truck can drive that fast.
    rows = np.flatnonzero(np.isin(fixes.owner, fixes.owner[first]) & ~np.isnan(steps.pace_kmh))
    top_kmh = _quantiles(steps.pace_kmh[rows], fixes.owner[rows], len(fixes), 0.95)[fixes.owner]
    could_kmh = 1.15 * np.where(np.isnan(steps.speed_kmh), top_kmh, steps.speed_kmh)
    is_drivable = (steps.pace_kmh <= could_kmh)[[first, last]].all(axis=0)
    values = {"km": out_m / 1000, "driven": covered_m / 1000}
    excused = ~drives | ~returns | is_drivable | between_spikes | _garbled(fixes, first)
    return Signal(fixes, size, first - 1, last, values).excusing(excused)


def _quantiles(values: Floats, owner: Ints, trips: int, share: float) -> Floats:
    """Return a quantile of the values of each trip, or NaN. `owner` is in ascending order."""
    starts = np.searchsorted(owner, np.arange(trips + 1))
    ascending = np.append(values[np.lexsort((values, owner))], 0)
    at = starts[:-1] + share * (np.diff(starts) - 1)
    return np.where(np.diff(starts), np.interp(at, np.arange(len(ascending)), ascending), np.nan)


def _garbled(fixes: Trips, leaps: Ints) -> Bools:
    """Return which leaps are a lost sign or swapped coordinates, which no forger would choose."""
    lat, lon = fixes["lat"], fixes["lon"]
    reach_m = LEAP_M + FASTEST_MS * (fixes["time_s"][leaps] - fixes["time_s"][leaps - 1])
    places = zip(lat[leaps - 1], lon[leaps - 1], lat[leaps], lon[leaps], reach_m, strict=True)
    return np.array([is_garbled(*leap) for leap in places], bool)


def _leaps_m(steps: Steps) -> Floats:
    """Return what each step adds to the motion before and after it, or NaN if it is no leap."""
    velocity = steps.velocity_ms
    around = np.stack([np.roll(velocity, 1, axis=0), np.roll(velocity, -1, axis=0)])
    surge_ms = np.linalg.norm(velocity - around, axis=2).min(axis=0)
    is_leap = ((surge_ms - SURGE_MS) * steps.seconds > LEAP_M) & (steps.seconds <= 300)
    added_m = (velocity - around.mean(axis=0)) * steps.seconds[:, None]
    return np.where(is_leap[:, None], added_m, np.nan)


def _km(trips: Trips, first: Ints, last: Ints) -> Floats:
    lat, lon = trips["lat"], trips["lon"]
    return np.asarray(distance_m(lat[first], lon[first], lat[last], lon[last]) / 1000)


def _minutes(trips: Trips, first: Ints, last: Ints) -> Floats:
    return np.asarray((trips["time_s"][last] - trips["time_s"][first]) / 60)
