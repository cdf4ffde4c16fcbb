"""Where a vehicle stood still, and which of those stands end a trip."""

import numpy as np

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints, kernel
from haulwatch.tracks.geodesy import KMH_PER_MS, arc_m
from haulwatch.trips.series import Series
from haulwatch.trips.settings import MOVING_KMH, SPEED_MARGIN, TripParams

PROBES = 4
"""This many fixes of each window are checked, so that a drive round the block is no stop."""


def standing_steps(
    series: Series, trusted: Series, fault: Bools, frozen: Bools, params: TripParams
) -> Bools:
    """Return the steps inside a stop. In a long fault, a credible reported speed decides."""
    still = _still_steps(
        trusted.offsets,
        trusted.time_s,
        trusted.lat,
        trusted.lon,
        params.stop_radius_m,
        params.min_stop_s,
    )
    # Each step lies within the trusted step that leads to the next trusted fix.
    within: Ints = np.cumsum(~fault) - ~fault
    enclosing = np.append(still, False)[within]
    claimed_m = np.bincount(within, series.step_kmh / KMH_PER_MS * series.step_s, len(still) + 1)
    # A tracker that has lost the satellites may report 0 km/h while the truck covers ground.
    belied = trusted.step_m > SPEED_MARGIN * claimed_m[:-1] + params.min_trip_m
    brief = ~trusted.first & (trusted.step_s <= params.silence_s)
    blind = (fault | series.before(fault)) & ~np.isnan(series.step_kmh)
    blind &= frozen | ~np.append(belied | brief, False)[within]
    standing = np.where(blind, series.step_kmh < MOVING_KMH, enclosing)
    return standing & ~(frozen & np.isnan(series.step_kmh)) & ~series.first


def resting_steps(series: Series, standing: Bools, fault: Bools, params: TripParams) -> Bools:
    """Return steps inside a long stop, or across a silence that leaves time for one."""
    moved_m = np.where(fault | series.before(fault), 0, series.step_m)
    spare_s = series.step_s - moved_m * KMH_PER_MS / params.unseen_speed_kmh
    silent_s = np.where(series.step_s >= params.long_stop_s, spare_s.clip(0), 0)
    idle_s = np.where(standing, series.step_s, silent_s)
    runs = arrays.offsets_from_starts(arrays.run_starts(idle_s > 0))
    return np.repeat(arrays.run_sums(idle_s, runs) >= params.long_stop_s, np.diff(runs))


@kernel
def _still_steps(
    offsets: Ints, time_s: Floats, lat: Floats, lon: Floats, radius_m: float, min_stop_s: float
) -> Bools:
    """Return steps in any window of `min_stop_s` that stays within `radius_m` of its first fix.

    Every fix opens a window, so the result does not depend on where a file begins.
    """
    still = np.zeros(len(time_s), np.bool_)
    for k in range(len(offsets) - 1):
        end = marked = offsets[k]
        for start in range(offsets[k], offsets[k + 1]):
            while end < offsets[k + 1] and time_s[end] - time_s[start] < min_stop_s:
                end += 1
            if end == offsets[k + 1]:
                break
            for probe in range(PROBES):
                i = end - (end - start) * probe // PROBES
                if arc_m(lat[start], lon[start], lat[i], lon[i]) > radius_m:
                    break
            else:
                still[max(start, marked) + 1 : end + 1] = True
                marked = end
    return still
