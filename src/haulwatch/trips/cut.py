"""Flag each fix and give it to a leg. Only the parameters and the vehicle's own fixes matter."""

import numpy as np

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints, kernel
from haulwatch.schema.fixes import FixTable, ValidFixTable
from haulwatch.tracks.geodesy import KMH_PER_MS, arc_m
from haulwatch.trips import doubts
from haulwatch.trips.chain import stray_fixes
from haulwatch.trips.frozen import frozen_by_catching_up, frozen_by_readings
from haulwatch.trips.jumps import is_jump
from haulwatch.trips.motion import motion_columns
from haulwatch.trips.series import Series, arrange
from haulwatch.trips.settings import TripParams
from haulwatch.trips.stops import resting_steps, standing_steps


def cut(fixes: ValidFixTable, params: TripParams) -> FixTable:
    """Return the fixes in order, with their flags, their motion and their legs."""
    fixes, series, tracks = arrange(fixes, params.reuse_gap_s)
    misdated, ends_hole = doubts.misdated(series, tracks, params)
    unmeasured = doubts.without_velocity(series, fixes["heading_deg"].to_numpy(), params)
    fault, frozen = _find_faults(series, misdated | unmeasured, params)

    given = fixes["trip_id"].notna().to_numpy()
    trusted = series.where(~fault)
    standing = standing_steps(series, trusted, fault, frozen, params)
    stopped = standing | np.roll(standing, -1)
    opens = series.first | (resting_steps(series, standing, fault, params) & ~given)
    pieces = arrays.offsets_from_starts(opens)
    is_leg = given[opens] | _goes_somewhere(series, pieces, fault, stopped, params)
    is_leg &= arrays.run_sums(~misdated, pieces) > 0
    leg = np.where(is_leg, np.cumsum(is_leg) - 1, -1)[arrays.run_numbers(pieces)]

    fixes = fixes.assign(
        opens_series=series.first,
        leg=leg,
        device_fault=fault,
        frozen=frozen,
        borrowed=False,
        stopped=stopped,
        jump=is_jump(series, params),
    )
    return fixes.assign(**motion_columns(fixes, trusted, standing, ends_hole, params))


def _find_faults(series: Series, known: Bools, params: TripParams) -> tuple[Bools, Bools]:
    """Return all device faults, and the frozen ones. Each check sees what the last one left."""
    frozen = np.zeros_like(known)
    frozen[~known] = frozen_by_readings(series.where(~known), params)
    fault = known | frozen
    fault[~fault] = stray_fixes(series.where(~fault), params)
    # A position that was wrong from its first report hides no driving: it is an ordinary fault.
    reported_at = np.maximum.accumulate(np.where(frozen | known, 0, np.arange(len(fault))))
    frozen &= ~fault[reported_at]
    frozen[~fault] = frozen_by_catching_up(series.where(~fault), params)
    return fault | frozen, frozen


def _goes_somewhere(
    series: Series, pieces: Ints, fault: Bools, stopped: Bools, params: TripParams
) -> Bools:
    """Return whether each piece between rests is a leg. One too brief to show a stop counts."""
    seen_leaving = _is_seen_leaving(pieces, fault, series.lat, series.lon, params.min_trip_m)
    blind = fault & (series.step_s <= params.silence_s)
    blind_m = np.nan_to_num(series.step_kmh) / KMH_PER_MS * series.step_s * blind
    drove_blind = arrays.run_sums(blind_m, pieces) >= params.min_trip_m
    goes: Bools = seen_leaving | drove_blind | (arrays.run_sums(stopped, pieces) == 0)
    return goes


@kernel
def _is_seen_leaving(pieces: Ints, fault: Bools, lat: Floats, lon: Floats, away_m: float) -> Bools:
    """Return whether any trusted fix of each piece lies `away_m` from its first trusted one."""
    leaves = np.zeros(len(pieces) - 1, np.bool_)
    for piece in range(len(leaves)):
        origin = -1
        for k in range(pieces[piece], pieces[piece + 1]):
            if not fault[k]:
                origin = k if origin < 0 else origin
                if arc_m(lat[origin], lon[origin], lat[k], lon[k]) >= away_m:
                    leaves[piece] = True
                    break
    return leaves
