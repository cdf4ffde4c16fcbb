"""Distance, speed, heading and acceleration along the trusted fixes."""

import numpy as np

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array, Bools, Floats, Ints, kernel
from haulwatch.schema.columns import bit
from haulwatch.schema.fixes import FixTable
from haulwatch.tracks.geodesy import KMH_PER_MS, bearing_deg, distance_m, local_m
from haulwatch.trips.jumps import is_jump
from haulwatch.trips.series import Series
from haulwatch.trips.settings import MOVING_KMH, TripParams

SPARSE_STEPS = 4
"""In a sparse feed, a silence lasts at least this many of the leg's usual steps."""


def motion_columns(
    fixes: FixTable, trusted: Series, standing: Bools, ends_hole: Bools, params: TripParams
) -> dict[str, Array]:
    """Return the columns that describe motion. A step leads from the trusted fix before.

    `ends_hole` marks the steps in which the tracker did report, but under the wrong date.
    """
    keep = ~fixes["device_fault"].to_numpy()
    leg = fixes["leg"].to_numpy()
    moves_so_far = np.cumsum(~standing)[keep]
    stood = ~trusted.first & (moves_so_far == trusted.before(moves_so_far))
    step_m = _without_jitter(trusted, stood)
    silent = _is_silence(trusted, leg[keep], params) & ~ends_hole[keep]
    unobserved = ~stood & (silent | is_jump(trusted, params))

    def spread(values: Array, elsewhere: float) -> Array:
        column = np.full(len(fixes), elsewhere, dtype=values.dtype)
        column[keep] = values
        return column

    # A fix takes the motion of the step into it, or else of the step out of it.
    usable = ~trusted.first & ~unobserved
    with np.errstate(invalid="ignore"):
        speed_kmh = _at_fixes(np.where(stood, 0, step_m) / trusted.step_s * KMH_PER_MS, usable)

    # A parked tracker may go on repeating its last speed, which is then no reading at all.
    held = stood & (trusted.speed_kmh >= MOVING_KMH)
    held &= trusted.speed_kmh == trusted.before(trusted.speed_kmh)

    columns = {"step_m": spread(step_m, 0), "unobserved": spread(unobserved, False)}
    columns["filled"], columns["derived"] = np.zeros((2, len(fixes)), dtype=np.uint8)
    for name in ("speed_kmh", "heading_deg"):
        lacking = _lacking(fixes[name].to_numpy(), leg)
        if name == "speed_kmh":
            lacking |= spread(held, False)
        if lacking.any():
            implied = speed_kmh if name == "speed_kmh" else _course_deg(trusted, usable & ~stood)
            columns[name] = np.where(lacking, spread(implied, np.nan), fixes[name])
            columns["derived"] |= lacking * np.uint8(bit(name))

    speed_ms = (
        np.where(np.isnan(trusted.speed_kmh) | held, speed_kmh, trusted.speed_kmh) / KMH_PER_MS
    )
    with np.errstate(invalid="ignore"):
        change_ms2 = (speed_ms - trusted.before(speed_ms)) / trusted.step_s
    columns["acceleration_ms2"] = spread(_at_fixes(change_ms2, usable), np.nan)
    return columns


def _course_deg(trusted: Series, usable: Bools) -> Floats:
    lat, lon = trusted.lat, trusted.lon
    course = local_m(lat, lon, trusted.before(lat), trusted.before(lon))
    return _at_fixes(bearing_deg(course), usable & (trusted.step_m > 0))


def _without_jitter(trusted: Series, stood: Bools) -> Floats:
    """Return the step lengths, with each stop crossed in one straight line on its last step."""
    runs = arrays.offsets_from_starts(~stood)
    arrival, departure = runs[:-1], runs[1:] - 1
    arrival, departure = arrival[departure > arrival], departure[departure > arrival]
    step_m = np.where(stood, 0, trusted.step_m)
    step_m[departure] = distance_m(
        trusted.lat[arrival], trusted.lon[arrival], trusted.lat[departure], trusted.lon[departure]
    )
    return step_m


def _is_silence(trusted: Series, leg: Ints, params: TripParams) -> Bools:
    legs = arrays.offsets_from_starts(arrays.run_starts(leg))
    usual_s = _usual_steps_s(legs, leg, trusted.step_s, min(params.silence_s, params.long_stop_s))
    limit_s = np.clip(SPARSE_STEPS * usual_s, params.silence_s, params.long_stop_s)
    return np.asarray(trusted.step_s > np.repeat(limit_s, np.diff(legs)))


@kernel
def _usual_steps_s(runs: Ints, leg: Ints, step_s: Floats, long_s: float) -> Floats:
    """Return the median step of each leg that has a long one, and 0 for the other runs of fixes."""
    usual_s = np.zeros(len(runs) - 1)
    for run in range(len(usual_s)):
        inside_s = step_s[runs[run] + 1 : runs[run + 1]]
        if leg[runs[run]] >= 0 and (inside_s > long_s).any():
            usual_s[run] = np.median(inside_s)
    return usual_s


def _at_fixes(per_step: Floats, usable: Bools) -> Floats:
    per_step = np.where(usable, per_step, np.nan)
    return np.where(usable, per_step, np.roll(per_step, -1))


def _lacking(values: Floats, leg: Ints) -> Bools:
    """Return the fixes of the legs in which the feed never gives this reading."""
    runs = arrays.offsets_from_starts(arrays.run_starts(leg))
    is_lacking = (arrays.run_sums(~np.isnan(values), runs) == 0) & (leg[runs[:-1]] >= 0)
    return np.repeat(is_lacking, np.diff(runs))
