"""Find a stretch that a trip sends twice: the track leaps back, and repeats itself.

Cutting may have marked one of the two passes as device faults, so those are read too.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from haulwatch.algorithms.alignment import align
from haulwatch.detectors.copies.settings import CopiesParams
from haulwatch.detectors.copies.tracks import MIN_FIXES, Packed
from haulwatch.detectors.protocol import Evidence
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Columns, Floats, Ints, kernel
from haulwatch.tracks.geodesy import KMH_PER_MS
from haulwatch.tracks.trips import Trips

LEAP_M, LEAP_KMH = 500, 100
"""A step that is longer and faster than these, and twice as fast as the next, is a leap."""
LOOK_BACK = 2000
"""The first pass is looked for among this many earlier fixes."""
SEED_S = 120


@dataclass(frozen=True)
class Loops:
    fixes: Trips
    packed: Packed
    positions: Ints
    """These are the positions of the tracks among the trips that were searched."""
    found: Columns
    """Each loop has a row with its `trip` among the tracks, and its `minutes`, longest first."""

    @classmethod
    def of(cls, trips: Trips, params: CopiesParams) -> Self:
        fixes = trips.where(~trips["frozen"]).thinned(params.min_step_s)
        is_long_enough = fixes.sizes >= MIN_FIXES
        fixes = fixes.take(is_long_enough)
        packed = Packed.of(fixes)
        leap, first_pass = _leaps_back(packed.paths, packed.offsets)
        trip = fixes.owner[leap]
        tracks = packed.paths, packed.offsets, trip
        seeds = np.column_stack([packed.paths[[leap, first_pass], 0].T, np.ones(len(leap))])
        found = align(tracks, tracks, seeds, (SEED_S, params.within_m, params.eventful_kmh))
        # A track also keeps step with itself, so the first pass must end before the second begins.
        second_s = packed.paths[packed.offsets[trip] + found["first"], 0]
        minutes = found["driving_min"] * (1 - 3 * found["miss_m"] / found["within_m"])
        rows = np.flatnonzero((found["other_to_s"] <= second_s + SEED_S / 2) & (minutes > 0))
        rows = rows[np.argsort(-minutes[rows])]
        table = arrays.take(found | {"trip": trip, "minutes": minutes}, rows)
        return cls(fixes, packed, np.flatnonzero(is_long_enough), table)

    def longest(self, trips: int) -> Floats:
        """Return the minutes of the longest loop of each trip that was searched, or 0."""
        minutes = np.zeros(trips)
        np.maximum.at(minutes, self.positions[self.found["trip"]], self.found["minutes"])
        return minutes

    def evidence(self) -> Iterator[tuple[int, Evidence]]:
        """Yield the position of a trip with the evidence of each loop."""
        for trip, loop in zip(
            self.found["trip"], pd.DataFrame(self.found).itertuples(), strict=True
        ):
            yield self.positions[trip], _evidence(self.fixes, self.packed, loop)


def _evidence(fixes: Trips, packed: Packed, loop: Any) -> Evidence:
    rows = fixes.offsets[loop.trip] + np.arange(loop.first, loop.last + 1)
    start_s = fixes["time_s"][fixes.offsets[loop.trip]]
    values = {
        "km": np.hypot(*np.diff(packed.paths[rows, 1:], axis=0).T).sum() / 1000,
        "earlier": (packed.paths[rows[0], 0] - loop.other_from_s) / 60,
        "miss": np.ceil(loop.miss_m),
        "original_from_s": start_s + loop.other_from_s,
        "original_to_s": start_s + loop.other_to_s,
    }
    evidence = Evidence.over(fixes, rows, "looped_track", "finding.looped_track", **values)
    return evidence.of_check("loop", loop.minutes)


@kernel
def _leaps_back(paths: Floats, offsets: Ints) -> tuple[Ints, Ints]:
    """Return each fix that ends a leap to where the trip has been, and the nearest earlier fix."""
    leaps, nearest = np.zeros(len(paths), np.bool_), np.zeros(len(paths), np.int64)
    for trip in range(len(offsets) - 1):
        for k in range(offsets[trip] + 2, offsets[trip + 1] - 1):
            step_m, next_m = _apart_m(paths, k - 1, k), _apart_m(paths, k, k + 1)
            kmh = step_m / (paths[k, 0] - paths[k - 1, 0]) * KMH_PER_MS
            next_kmh = next_m / (paths[k + 1, 0] - paths[k, 0]) * KMH_PER_MS
            if step_m > LEAP_M and kmh > max(LEAP_KMH, 2 * next_kmh):
                since = max(offsets[trip], k - LOOK_BACK)
                apart_m = np.hypot(paths[since:k, 1] - paths[k, 1], paths[since:k, 2] - paths[k, 2])
                # The two passes may have been sampled at different moments.
                leaps[k] = apart_m.min() < min(next_m + 50, step_m / 2)
                nearest[k] = since + apart_m.argmin()
    return np.flatnonzero(leaps), nearest[leaps]


@kernel
def _apart_m(paths: Floats, one: int, other: int) -> float:
    return float(np.hypot(paths[one, 1] - paths[other, 1], paths[one, 2] - paths[other, 2]))
