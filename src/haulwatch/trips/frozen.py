"""Frozen positions: the tracker repeats one place while the truck drives on."""

import numpy as np

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools
from haulwatch.tracks.geodesy import KMH_PER_MS
from haulwatch.trips.jumps import is_jump
from haulwatch.trips.series import Series
from haulwatch.trips.settings import MOVING_KMH, ODOMETER_TICK_M, TripParams


def frozen_by_readings(series: Series, params: TripParams) -> Bools:
    """Return the repeats of a position during which speed or odometer say that the truck moved."""
    if np.isnan(series.speed_kmh).all() and np.isnan(series.odometer_km).all():
        return np.zeros(len(series.first), bool)
    repeat = ~series.first & (series.step_m == 0)
    heard = repeat & (series.step_s <= params.long_stop_s)
    by_speed_m = np.where(
        heard & (series.step_s <= params.silence_s) & (series.speed_kmh >= MOVING_KMH),
        series.speed_kmh / KMH_PER_MS * series.step_s,
        0,
    )
    by_odometer_m = series.step_odometer_m
    possible_m = params.max_speed_kmh / KMH_PER_MS * series.step_s + ODOMETER_TICK_M
    has_odometer = heard & ~np.isnan(by_odometer_m)
    by_odometer_m = np.where(
        heard & (by_odometer_m > 0) & (by_odometer_m <= possible_m), by_odometer_m, 0
    )

    runs = arrays.offsets_from_starts(~repeat)
    odometer_m = arrays.run_sums(by_odometer_m, runs)
    speed_m = arrays.run_sums(by_speed_m, runs)
    # Some parked trackers repeat their last speed. An odometer that stands still gives them away,
    # and so does a speed that never changes although the truck then turns up where it was.
    odometer_stands = (arrays.run_sums(has_odometer, runs) > 0) & (odometer_m == 0)
    changes = (by_speed_m > 0) & (np.abs(series.speed_kmh - series.before(series.speed_kmh)) > 0)
    is_live = arrays.run_sums(changes, runs) > 1
    landing = runs[1:] % max(1, len(repeat))
    driven_m = np.nan_to_num(series.step_kmh[landing]) / KMH_PER_MS * series.step_s[landing]
    turns_up_elsewhere = series.step_m[landing] - driven_m > speed_m / 2
    speed_m *= ~odometer_stands & (is_live | turns_up_elsewhere)
    drove = np.maximum(speed_m, odometer_m - ODOMETER_TICK_M) >= params.frozen_m

    run = arrays.run_numbers(runs)
    signs_of_motion = np.cumsum(by_speed_m + by_odometer_m > 0)
    return drove[run] & (signs_of_motion > signs_of_motion[runs[run]])


def frozen_by_catching_up(series: Series, params: TripParams) -> Bools:
    """Return the repeats that end in a jump which their time could cover, as after a tunnel.

    Only as many are flagged as the drive would take: the truck may have stood before it.
    """
    repeat = ~series.first & (series.step_m == 0)
    landings = np.flatnonzero(is_jump(series, params) & np.roll(repeat, 1))
    arrivals = np.flatnonzero(~repeat)
    began = arrivals[np.searchsorted(arrivals, landings) - 1]
    time_s, jump_m = series.time_s, series.step_m[landings]
    needed_s = jump_m * KMH_PER_MS / params.unseen_speed_kmh
    needed_s *= jump_m * KMH_PER_MS <= params.max_speed_kmh * (time_s[landings] - time_s[began])
    sizes = landings - began - 1
    rows, frozen = arrays.ranges(began + 1, sizes), np.zeros_like(repeat)
    frozen[rows] = time_s[rows] > np.repeat(time_s[landings] - needed_s, sizes)
    return np.asarray(frozen)
