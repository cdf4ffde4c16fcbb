"""Pack tracks into whole numbers, and compute the keys that say how they moved."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.detectors.copies.tables import TrackTable
from haulwatch.detectors.identities import identities
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints, kernel
from haulwatch.tracks.geodesy import local_m
from haulwatch.tracks.trips import Trips

KEY_TIMES_S = np.array([90.0, 180.0, 270.0, 360.0])
"""A key is where the truck got to after each of these, which joins the road with the timing."""
_ROTATION = np.linalg.qr(np.vander(KEY_TIMES_S, 5, increasing=True)[:, 1:])[0].T
"""This turns a key into speed, acceleration and so on, which are better axes for a k-d tree to
split on. It keeps distances."""
MIN_KEY_M = 1000
"""A key must cover this distance, because standing and crawling look alike everywhere."""
TICKS_PER_S = 16
MIN_FIXES = 8


@dataclass(frozen=True)
class Packed:
    fixes: Ints
    """Each row holds the ticks since the track began, and lat and lon in millionths of a degree."""
    offsets: Ints

    @classmethod
    def of(cls, fixes: Trips) -> Self:
        elapsed_s = fixes["time_s"] - fixes["time_s"][fixes.offsets[fixes.owner]]
        ticks = (elapsed_s * TICKS_PER_S).clip(max=2**31 - 1)
        columns = [ticks, fixes["lat"] * 1e6, fixes["lon"] * 1e6]
        return cls(np.column_stack(columns).round().astype(np.int32), fixes.offsets)

    @cached_property
    def degrees(self) -> Floats:
        return self.fixes[:, 1:] / 1e6

    @cached_property
    def paths(self) -> Floats:
        """Return rows of seconds, metres east and metres north.

        They are summed step by step, so that a stretch has one shape wherever its trip began.
        """
        lat, lon = self.degrees.T
        first = arrays.run_starts(arrays.run_numbers(self.offsets))
        steps_m = local_m(lat, lon, arrays.previous(lat, first), arrays.previous(lon, first))
        # In 1/64 m the sums are exact, and so do not depend on the tracks before.
        path_m = ((steps_m * 64).round() / 64).cumsum(axis=0)
        path_m -= np.repeat(path_m[self.offsets[:-1]], np.diff(self.offsets), axis=0)
        return np.column_stack([self.fixes[:, 0] / TICKS_PER_S, path_m])

    def keys(self, unobserved: Bools, every_s: int, rate: float = 1) -> tuple[Ints, Floats]:
        """Return tags of track and seconds, and the key at each, with tracks played at `rate`."""
        most = int(self.paths[self.offsets[1:] - 1, 0].sum() // every_s) + len(self.offsets)
        tags, keys = (
            np.empty((most, 2), np.int32),
            np.empty((most, 2, len(KEY_TIMES_S)), np.float32),
        )
        count = _keys(
            self.paths, self.offsets, np.cumsum(unobserved), every_s, float(rate), tags, keys
        )
        return tags[:count], keys[:count].reshape(count, 2 * len(KEY_TIMES_S))


@kernel
def _keys(
    paths: Floats,
    offsets: Ints,
    silences: Ints,
    every_s: int,
    rate: float,
    tags: Ints,
    keys: Floats,
) -> int:
    """Fill the tags and the keys, and return their number. No key spans a silence."""
    count, moments = 0, len(KEY_TIMES_S) + 1
    after, places = np.empty(moments, np.int64), np.empty((moments, 2))
    for track in range(len(offsets) - 1):
        last = offsets[track + 1] - 1
        after[:] = offsets[track]
        for at_s in range(0, int(paths[last, 0]) + 1, every_s):
            if not 0 <= at_s + KEY_TIMES_S[-1] * rate <= paths[last, 0]:
                continue
            for k in range(moments):
                time_s = at_s + (KEY_TIMES_S[k - 1] * rate if k else 0.0)
                while paths[after[k], 0] < time_s:
                    after[k] += 1
                to = max(after[k], offsets[track] + 1)
                share = (paths[to, 0] - time_s) / max(paths[to, 0] - paths[to - 1, 0], 1e-9)
                for axis in range(2):
                    ahead_m = paths[to, axis + 1] - paths[to - 1, axis + 1]
                    places[k, axis] = paths[to, axis + 1] - share * ahead_m
            moved = (places[-1, 0] - places[0, 0]) ** 2 + (places[-1, 1] - places[0, 1]) ** 2
            if silences[after[0]] != silences[after[-1]] or moved < MIN_KEY_M**2:
                continue
            for axis in range(2):
                for row in range(moments - 1):
                    turned_m = 0.0
                    for k in range(1, moments):
                        turned_m += _ROTATION[row, k - 1] * (places[k, axis] - places[0, axis])
                    keys[count, axis, row] = np.rint(turned_m)
            tags[count, 0], tags[count, 1] = track, at_s
            count += 1
    return count


def comparable(trips: Trips, min_step_s: float) -> tuple[Bools, Trips]:
    """Return which trips have enough of a track to compare, and those trips, thinned."""
    fixes = trips.trusted().thinned(min_step_s)
    usable = (fixes.sizes >= MIN_FIXES) & (fixes.column("driving_s") >= KEY_TIMES_S[-1])
    return usable, fixes.take(usable)


def track_table(fixes: Trips) -> TrackTable:
    """Return what an index holds of each comparable trip, beside its track."""
    start_s = fixes["time_s"][fixes.offsets[:-1]]
    return pd.DataFrame(identities(fixes) | {"start_s": start_s, "size": fixes.sizes})
