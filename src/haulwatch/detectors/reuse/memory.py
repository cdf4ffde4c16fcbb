"""Trips remembered compactly, with an index of how they moved."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from haulwatch import arrays
from haulwatch.arrays import Bools, Floats, Ints
from haulwatch.tracks.geodesy import local_m
from haulwatch.tracks.trips import Trips

KEY_TIMES_S = np.array([90.0, 180.0, 270.0, 360.0])
"""A key is where the truck got to after each of these, which joins the road with the timing."""
INDEX_EVERY_S = 47
_ROTATION = np.linalg.qr(np.vander(KEY_TIMES_S, 5, increasing=True)[:, 1:])[0].T
"""Onto speed, acceleration and so on. It keeps distances, and gives a k-d tree axes to split on."""
MIN_KEY_M = 1000
"""Standing and crawling look alike everywhere."""


@dataclass(frozen=True)
class Memory:
    trip_ids: list[str]
    vehicles: list[str]
    start_s: Floats
    offsets: Ints
    elapsed_s: Floats
    microdegrees: Ints
    unobserved: Bools

    @classmethod
    def of(cls, fixes: Trips) -> Self:
        """Each trip needs a fix."""
        start_s = fixes["time_s"][fixes.offsets[:-1]]
        return cls(
            fixes.table["trip_id"].tolist(),
            fixes.table["vehicle_id"].tolist(),
            start_s,
            fixes.offsets,
            (fixes["time_s"] - start_s[fixes.owner]).astype(np.float32),
            (np.column_stack([fixes["lat"], fixes["lon"]]) * 1e6).round().astype(np.int32),
            fixes["unobserved"],
        )

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        return cls(
            [trip_id for part in parts for trip_id in part.trip_ids],
            [vehicle for part in parts for vehicle in part.vehicles],
            np.concatenate([part.start_s for part in parts]),
            arrays.offsets_from_sizes(np.concatenate([np.diff(part.offsets) for part in parts])),
            *(
                np.concatenate([getattr(p, name) for p in parts])
                for name in ("elapsed_s", "microdegrees", "unobserved")
            ),
        )

    def __len__(self) -> int:
        return len(self.start_s)

    @cached_property
    def names(self) -> pd.MultiIndex:
        """What makes a trip the same trip when it comes again."""
        return pd.MultiIndex.from_arrays([self.vehicles, self.start_s])

    def track(self, trip: int) -> Floats:
        """Rows of elapsed seconds, and metres east and north of its start."""
        rows = slice(self.offsets[trip], self.offsets[trip + 1])
        return np.column_stack([self.elapsed_s[rows], _path_m(self.microdegrees[rows])])

    def keys(
        self, every_s: float, rates: tuple[float, ...] = (1,)
    ) -> list[tuple[Ints, Floats, Floats]]:
        """For each rate of playing the trips: the trip, elapsed time and key of each sample."""
        duration_s = self.elapsed_s[self.offsets[1:] - 1].astype(float)
        base_s = arrays.offsets_from_sizes(np.ceil(duration_s) + 1)[:-1]
        clock_s = self.elapsed_s + base_s[arrays.run_numbers(self.offsets)]
        path_m, gaps = _path_m(self.microdegrees) @ [1, 1j], np.cumsum(self.unobserved)
        counts = (duration_s // every_s + 1).astype(int)
        trip, elapsed_s = (
            np.repeat(np.arange(len(self)), counts),
            arrays.ranges(0 * counts, counts) * float(every_s),
        )
        found = []
        for rate in rates:
            end_s = elapsed_s + KEY_TIMES_S[-1] * rate
            rows = np.flatnonzero((end_s >= 0) & (end_s <= duration_s[trip]))
            at_s = (base_s[trip[rows]] + elapsed_s[rows]) + np.append(0, KEY_TIMES_S * rate)[
                :, None
            ]
            places = np.interp(at_s, clock_s, path_m) if len(rows) else at_s + 0j
            moved = places[1:] - places[0]
            unbroken = np.equal(
                *gaps[np.searchsorted(clock_s, at_s[[0, -1]]).clip(max=len(gaps) - 1)]
            )
            keep = unbroken & (np.abs(moved[-1]) >= MIN_KEY_M)
            found.append(
                (
                    trip[rows][keep],
                    elapsed_s[rows][keep],
                    np.vstack([_ROTATION @ moved.real, _ROTATION @ moved.imag]).T[keep],
                )
            )
        return found

    @cached_property
    def index(self) -> tuple[Ints, Floats, KDTree]:
        ((trip, elapsed_s, keys),) = self.keys(INDEX_EVERY_S)
        return trip, elapsed_s, KDTree(keys, balanced_tree=False)


def _path_m(microdegrees: Ints) -> Floats:
    """Step by step, so that a stretch has the same shape wherever its trip began."""
    lat, lon = microdegrees.T / 1e6
    before = np.arange(len(lat)).clip(1) - 1
    return np.asarray(local_m(lat, lon, lat[before], lon[before]).cumsum(axis=0))
