"""Steps that physics rules out, and steps that only look odd."""

import numpy as np

from haulwatch.runtime.arrays import Bools, Floats, kernel
from haulwatch.tracks.geodesy import KMH_PER_MS, METRES_PER_DEGREE, arc_m
from haulwatch.trips.series import Series
from haulwatch.trips.settings import ODOMETER_TICK_M, SPEED_MARGIN, TripParams

SWERVE_MS, SWERVE_MS2, MAX_SWERVE_MS = 15.0, 0.5, 45.0
"""Corners, halts and U-turns change the velocity from one step to the next by less than the
first, plus the second for each second of the step, and never by more than the third."""


def is_jump(series: Series, params: TripParams) -> Bools:
    return series.step_m > possible_m(series, params) + params.jump_slack_m


def possible_m(series: Series, params: TripParams) -> Floats:
    """Return the longest that each step can be, by top speed or, in a silence, by the odometer."""
    metres = params.max_speed_kmh / KMH_PER_MS * series.step_s
    counted = (series.step_s > params.silence_s) & (series.step_odometer_m > ODOMETER_TICK_M)
    by_odometer_m = SPEED_MARGIN * (series.step_odometer_m[counted] + ODOMETER_TICK_M)
    metres[counted] = np.minimum(by_odometer_m, metres[counted])
    return metres


@kernel
def displacement_m(lat1: float, lon1: float, lat2: float, lon2: float) -> complex:
    """Return the way between two places as a complex number: east is real, north imaginary."""
    east = lon2 - lon1 - 360 * np.floor((lon2 - lon1) / 360 + 0.5)
    return complex(east * np.cos(np.radians(lat1)), lat2 - lat1) * METRES_PER_DEGREE


@kernel
def swerve(before_ms: complex, after_ms: complex, step_s: float, slack_m: float) -> float:
    """Return the squared change of velocity, as a multiple of what driving and noise explain.

    `step_s` is the shorter of the two steps, in which noise disturbs the velocity most.
    """
    change_ms = after_ms - before_ms
    usual_ms = min(SWERVE_MS + SWERVE_MS2 * step_s, MAX_SWERVE_MS) + 2 * slack_m / step_s
    return (change_ms.real**2 + change_ms.imag**2) / usual_ms**2


@kernel
def swerves(first: Bools, time_s: Floats, lat: Floats, lon: Floats, slack_m: float) -> Floats:
    """Return the swerve at each fix. It is 0 at both ends of a series."""
    result = np.zeros(len(first))
    before_ms, before_s = 0j, 0.0
    for k in range(1, len(first)):
        if not first[k]:
            step_s = time_s[k] - time_s[k - 1]
            velocity_ms = displacement_m(lat[k - 1], lon[k - 1], lat[k], lon[k]) * (1 / step_s)
            if not first[k - 1]:
                result[k - 1] = swerve(before_ms, velocity_ms, min(before_s, step_s), slack_m)
            before_ms, before_s = velocity_ms, step_s
    return result


@kernel
def is_garbled(lat1: float, lon1: float, lat2: float, lon2: float, reach_m: float) -> bool:
    """Return whether two places are within reach only if signs or axes were mixed up."""
    if arc_m(lat1, lon1, lat2, lon2) <= reach_m:
        return False
    lat1, lon1, lat2, lon2 = abs(lat1), abs(lon1), abs(lat2), abs(lon2)
    if arc_m(lat1, lon1, lat2, lon2) <= reach_m:
        return True
    return min(arc_m(lat1, lon1, lon2, lat2), arc_m(lon1, lat1, lat2, lon2)) <= reach_m
