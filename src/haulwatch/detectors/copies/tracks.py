"""Pack tracks into whole numbers, and compute the keys that say how they moved."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from haulwatch.detectors.copies.tables import TrackTable
from haulwatch.detectors.identities import identities
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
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
        duration_s = self.paths[self.offsets[1:] - 1, 0]
        base_s = arrays.offsets_from_sizes(np.ceil(duration_s) + 1)[:-1]
        clock_s = self.paths[:, 0] + np.repeat(base_s, np.diff(self.offsets))
        counts = (duration_s // every_s + 1).astype(int)
        track = np.repeat(np.arange(len(counts)), counts)
        tags = np.column_stack([track, arrays.ranges(np.zeros_like(counts), counts) * every_s])
        end_s = tags[:, 1] + KEY_TIMES_S[-1] * rate
        tags = tags[(end_s >= 0) & (end_s <= duration_s[track])]

        at_s = base_s[tags[:, 0]] + tags[:, 1] + np.append(0, KEY_TIMES_S * rate)[:, None]
        path_m = self.paths[:, 1] + 1j * self.paths[:, 2]
        places = np.interp(at_s, clock_s, path_m) if len(tags) else at_s + 0j
        moved = places[1:] - places[0]
        ends = np.searchsorted(clock_s, at_s[[0, -1]]).clip(max=len(clock_s) - 1)
        keep = np.equal(*np.cumsum(unobserved)[ends]) & (np.abs(moved[-1]) >= MIN_KEY_M)
        keys = np.vstack([_ROTATION @ moved.real, _ROTATION @ moved.imag]).T[keep]
        return tags[keep].astype(np.int32), np.ascontiguousarray(keys.round())


def comparable(trips: Trips, min_step_s: float) -> tuple[Bools, Trips]:
    """Return which trips have enough of a track to compare, and those trips, thinned."""
    fixes = trips.trusted().thinned(min_step_s)
    usable = (fixes.sizes >= MIN_FIXES) & (fixes.table["driving_s"] >= KEY_TIMES_S[-1]).to_numpy()
    return usable, fixes.take(usable)


def track_table(fixes: Trips) -> TrackTable:
    """Return what an index holds of each comparable trip, beside its track."""
    return identities(fixes).assign(start_s=fixes["time_s"][fixes.offsets[:-1]], size=fixes.sizes)
