"""Choose the most plausible chain of fixes. The fixes outside it are device faults.

An impossible step shows that one of its sides is wrong, but not which. A fault may be one fix,
every other fix, or an hour of them. So we look for the chain with the highest score, in seconds:

- Each fix earns a little, and each second of smooth, believable driving earns a second.
- Each link from one kept fix to the next pays for the distance that the truck cannot have
  covered, for a sudden change of velocity, and for a long run of skipped fixes.

The price of a link is capped. A stretch that drives coherently for long therefore stays in the
chain, however far it jumped, and is a matter for the detectors. The cap also keeps the choice
local in time. For speed, the search takes or leaves the inside of a smooth stretch as one block.
"""

from typing import NamedTuple

import numpy as np

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints, kernel
from haulwatch.tracks.geodesy import KMH_PER_MS, arc_m
from haulwatch.trips import doubts, jumps
from haulwatch.trips.series import Series
from haulwatch.trips.settings import MOVING_KMH, SPEED_MARGIN, TripParams

ODD_SWERVE = 0.1
"""A larger swerve is looked at fix by fix. One fix earns 1, so smaller ones could remove none."""
MAX_SWERVE = 10.0
"""No swerve costs more. Beyond this, the charge for impossible distance takes over."""
EDGE_FIXES = 2
"""This many fixes on each side of an odd one are also judged one by one."""
HALTED_WORTH = 0.2
"""What a fix earns if it reports standing while its position moves fast."""
REPEAT_WORTH = 0.5
"""What a fix earns if it repeats the position before it."""
STANDING_WORTH = 0.02
"""What a second of standing, or of disagreeing with the speed, earns. Faults can do both."""
MIN_DRIVE_S = 60.0
"""A stretch between two jumps must drive for this long before its driving is believed."""
MIN_DRIVE_FIXES = 16
"""It earns its time only with this many fixes, as scattered faults form short runs by chance."""
CHARGE = 4.0
"""Impossible distance costs this multiple of the time that it would take at top speed."""
ROAD_MS = 30.0
"""A faster step out of a repeated position is taken to have begun while that was frozen."""
FREE_SKIP = 3
"""A link may span this many steps for nothing. A longer one pays the logarithm of the excess."""
GARBLED_CAP = 6
"""A jump that a lost sign or swapped axes explain is capped this many times higher."""
LOOKBACK = 4096
"""One fault may span this many blocks. This bounds the search in a feed of pure noise."""


class _Fixes(NamedTuple):
    time_s: Floats
    lat: Floats
    lon: Floats
    reach_m: Floats
    """The running total of how far the truck can have come, by its readings."""
    possible_m: Floats


class _Blocks(NamedTuple):
    offsets: Ints
    first: Bools
    worth_s: Floats
    holds: Bools
    """The block repeats one position, which may hide the first part of a drive."""
    drives: Bools
    """The block is part of a believable drive."""


def stray_fixes(series: Series, params: TripParams) -> Bools:
    """Return the fixes outside the best chain."""
    slack_m, top_ms = params.jump_slack_m, params.max_speed_kmh / KMH_PER_MS
    possible_m = jumps.possible_m(series, params)
    jump = series.step_m > possible_m + slack_m
    swerves = jumps.swerves(series.first, series.time_s, series.lat, series.lon, slack_m)
    odd = jump | (swerves > ODD_SWERVE)
    if not odd.any():
        return odd
    # Under a fault, the reported speed still says how far the truck can have come.
    by_speed_m = SPEED_MARGIN * _claimed_m(series, params)
    by_speed_m[(by_speed_m == 0) & (series.step_m > slack_m)] = np.nan
    reach_m = np.cumsum(np.fmin(possible_m, by_speed_m))
    blocks = _blocks(series, jump, odd, params)
    kept = _best_chain(
        _Fixes(series.time_s, series.lat, series.lon, reach_m, possible_m),
        blocks,
        slack_m,
        CHARGE / top_ms,
        params.believe_after_s / 2,
    )
    stray = np.repeat(~kept, np.diff(blocks.offsets))
    return stray & ~_beside_lasting_jump(series, stray, jump, odd, params)


def _beside_lasting_jump(
    series: Series, stray: Bools, jump: Bools, odd: Bools, params: TripParams
) -> Bools:
    """Return the good fixes that the chain skipped only to make a lasting jump cheaper.

    They smoothly continue the kept stretches on both sides, and the one jump lies among them.
    """
    # Each gap holds a run of skipped fixes and the kept fix that follows it.
    gaps = arrays.offsets_from_starts(series.first | ~np.roll(stray, 1))
    rough = odd & ~jump & ~np.roll(jump, -1)
    broken = rough | series.before(rough) | series.first | (series.step_s > params.silence_s)
    smooth = (arrays.run_sums(jump, gaps) == 1) & (arrays.run_sums(broken, gaps) == 0)
    # A jump into the kept fix before the gap, or out of the one after it, is a sign of noise.
    smooth &= ~series.before(jump)[gaps[:-1]] & ~np.roll(jump, -1)[gaps[1:] - 1]
    sizes = np.diff(gaps)
    return np.repeat(smooth & ~stray[gaps[1:] - 1] & (sizes <= 2 * EDGE_FIXES + 3), sizes)


def _claimed_m(series: Series, params: TripParams) -> Floats:
    """Return the length of each step at the higher of its two reported speeds. NaN in a silence."""
    kmh = np.maximum(series.speed_kmh, series.before(series.speed_kmh))
    return np.where(series.step_s > params.silence_s, np.nan, kmh / KMH_PER_MS * series.step_s)


def _blocks(series: Series, jump: Bools, odd: Bools, params: TripParams) -> _Blocks:
    """Split the fixes into single ones near each odd step, repeats, and smooth stretches."""
    silent = series.step_s > params.silence_s
    repeat = ~series.first & (series.step_m == 0)
    position = np.cumsum(~repeat) - 1
    near_odd = np.bincount(position, odd | silent | series.first) > 0
    near_odd = np.convolve(near_odd, np.ones(2 * EDGE_FIXES + 1, bool))[EDGE_FIXES:-EDGE_FIXES]
    opens = ~repeat & (near_odd | np.roll(near_odd, 1))[position]
    offsets = arrays.offsets_from_starts(opens)
    starts, sizes = offsets[:-1], np.diff(offsets)
    holds = (sizes > 1) & (position[starts] == position[offsets[1:] - 1])

    drives, lasts, wild = _judge_stretches(series, jump, silent, params)
    moving = series.step_m * KMH_PER_MS > MOVING_KMH * series.step_s
    # A step earns its time only if the fix that it leads to is beyond doubt.
    doubted = series.first | silent | odd | np.roll(odd, -1) | (opens & ~lasts)
    rate = np.where(doubted, 0, STANDING_WORTH + (moving & lasts))
    worth_s = arrays.run_sums(series.step_s * rate, offsets)

    far = series.step_m > params.jump_slack_m
    stale = (doubts.stale(series, params) & far & (odd | np.roll(odd, 1)))[starts]
    fast = series.step_m * KMH_PER_MS > params.unseen_speed_kmh * series.step_s
    halted = ((series.speed_kmh == 0) & fast & np.roll(fast, -1))[starts]
    own_s = np.select([stale, halted], [0.01, HALTED_WORTH], 1)
    others_s = np.minimum(sizes - 1, 2 * MAX_SWERVE) * np.where(holds, REPEAT_WORTH, 1)
    others_s[holds & jump[starts] & np.roll(jump[starts], -1)] = 0
    worth_s = np.where(wild[starts], -1, own_s + others_s + worth_s * ~stale)
    return _Blocks(offsets, series.first[starts], worth_s, holds & ~stale, drives[starts])


def _judge_stretches(
    series: Series, jump: Bools, silent: Bools, params: TripParams
) -> tuple[Bools, Bools, Bools]:
    """Return whether each fix's stretch between jumps drives, drives long, or is beyond belief.

    A stretch is beyond belief if it touches a jump and moves far faster than its reported speed.
    """
    opens = series.first | jump | silent
    stretches = arrays.offsets_from_starts(opens)
    witnessed = ~opens & (series.step_kmh >= MOVING_KMH)
    covered_m = arrays.run_sums(np.where(witnessed, series.step_m, 0), stretches)
    claimed_m = arrays.run_sums(np.where(witnessed, _claimed_m(series, params), 0), stretches)
    moving = ~opens & (series.step_m * KMH_PER_MS > MOVING_KMH * series.step_s)
    drives = arrays.run_sums(series.step_s * moving, stretches) > MIN_DRIVE_S
    drives &= covered_m <= SPEED_MARGIN * claimed_m
    wild = covered_m > 2 * SPEED_MARGIN * claimed_m + params.jump_slack_m
    wild &= jump[opens] | np.append(jump[opens][1:], False)
    sizes = np.diff(stretches)
    lasts = drives & (sizes >= MIN_DRIVE_FIXES)
    return np.repeat(drives, sizes), np.repeat(lasts, sizes), np.repeat(wild, sizes)


@kernel
def _best_chain(
    fixes: _Fixes, blocks: _Blocks, slack_m: float, charge_s_per_m: float, cap_s: float
) -> Bools:
    """Find the longest path through the blocks of each series.

    A swerve depends on three fixes. As in per-survivor decoding, each block remembers only the
    velocity with which its own best chain leaves it.
    """
    time_s, lat, lon, reach_m, possible_m = fixes
    offsets, first, worth_s, holds, drives = blocks
    count = len(worth_s)
    total_s = np.empty(count)  # the score of the best chain that ends with this block
    link = np.full(count, -1)  # the block before it in that chain
    leader = np.empty(count, np.int64)  # the end of the best chain so far
    exit_ms, exit_s = np.zeros(count, np.complex128), np.zeros(count)  # that chain's last step
    opening = 0
    for j in range(count):
        if first[j]:
            opening = j
        b, last = offsets[j], offsets[j + 1] - 1
        entry_ms, entry_s = _step(time_s, lat, lon, b, min(b + 1, last))
        best_s = 0.0
        if j > opening and total_s[leader[j - 1]] > cap_s:
            i = leader[j - 1]
            a = offsets[i + 1] - 1
            within_m = reach_m[b] - reach_m[a] + slack_m
            score_s = total_s[i] - cap_s
            if jumps.is_garbled(lat[a], lon[a], lat[b], lon[b], within_m):
                score_s = total_s[i] - cap_s * GARBLED_CAP
            if score_s > 0:
                best_s, link[j] = score_s, i
        for i in range(j - 1, max(opening, j - LOOKBACK) - 1, -1):
            if total_s[leader[i]] <= best_s:
                break
            if total_s[i] <= best_s:
                continue
            a = offsets[i + 1] - 1
            # A drive may have begun while the position was frozen.
            since = offsets[i] if holds[i] and drives[j] else a
            within_m = reach_m[b] - reach_m[since]
            if b == a + 1:
                within_m = max(within_m, possible_m[b])
            apart_m = arc_m(lat[a], lon[a], lat[b], lon[b])
            score_s = total_s[i] - charge_s_per_m * max(0.0, apart_m - within_m - slack_m)
            if score_s <= best_s:
                continue
            link_ms, link_s = _step(time_s, lat, lon, a, b)
            if since < a and abs(link_ms) > ROAD_MS:
                link_ms, link_s = _step(time_s, lat, lon, since, b)
            score_s -= np.log(max(1.0, (b - a) / FREE_SKIP))
            for other_ms, other_s in ((exit_ms[i], exit_s[i]), (entry_ms, entry_s)):
                if other_s > 0:
                    swerve = jumps.swerve(other_ms, link_ms, min(other_s, link_s), slack_m)
                    score_s -= min(swerve, MAX_SWERVE)
            if score_s > best_s:
                best_s, link[j], exit_ms[j], exit_s[j] = score_s, i, link_ms, link_s
        if last > b:
            exit_ms[j], exit_s[j] = _step(time_s, lat, lon, last - 1, last)
        total_s[j] = best_s + worth_s[j]
        leads = j == opening or total_s[j] > total_s[leader[j - 1]]
        leader[j] = j if leads else leader[j - 1]

    kept = np.zeros(count, np.bool_)
    for j in range(count):
        if j == count - 1 or first[j + 1]:
            i = leader[j]
            while i >= 0:
                kept[i] = True
                i = link[i]
    return kept


@kernel
def _step(time_s: Floats, lat: Floats, lon: Floats, a: int, b: int) -> tuple[complex, float]:
    """Return the velocity and the time from fix `a` to fix `b`. Both are 0 from a fix to itself."""
    if a == b:
        return 0j, 0.0
    step_s = time_s[b] - time_s[a]
    return jumps.displacement_m(lat[a], lon[a], lat[b], lon[b]) * (1 / step_s), step_s
