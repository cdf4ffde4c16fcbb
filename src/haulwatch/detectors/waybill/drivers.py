"""Find a driver whom waybills place in two trucks at once.

Signed times overlap for innocent reasons, so only the tracks count: both trucks must be seen
driving at the same moments, in different places.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from haulwatch.detectors.identities import identities
from haulwatch.detectors.protocol import Evidence, Index
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array
from haulwatch.schema.messages import Message
from haulwatch.sources.masking import MASK
from haulwatch.tracks.geodesy import KMH_PER_MS, distance_m, turn_deg
from haulwatch.tracks.ids import among
from haulwatch.tracks.spans import DAY_S
from haulwatch.tracks.trips import Trips

TICK_S = 300
"""Every truck's position is taken at the same moments, which lie this far apart."""
DRIVING_KMH = 10
"""A slower truck may be parked with a drifting tracker, or be shunted by somebody else."""
APART_M = 2000
"""Two trackers that are nearer than this may be in one cab, or on a tractor and its trailer."""
MAX_COMPARED = 8
"""A trip is compared with at most this many others, those that overlap it for longest."""

_FILE = "drives.parquet"
_SAMPLE = np.dtype([("tick", "<i4"), ("lat", "<f4"), ("lon", "<f4")])
_COLUMNS = {
    **dict.fromkeys(("trip_id", "vehicle_id", "driver", "person", "employer"), "str"),
    **dict.fromkeys(("version", "first_s", "last_s"), "int64"),
    "samples": "object",
}


@dataclass(frozen=True)
class DriverIndex(Index):
    """This index records where each trip that names a driver was, while its truck was driving."""

    drives: pd.DataFrame
    """There is a row for each such trip. `samples` holds the bytes of its ticks and positions.

    `person` is the driver's masked id or phone number, which holds everywhere. Failing that, it is
    the name or the staff number, which holds only within one carrier. That is then the `employer`.
    """

    @classmethod
    @cache
    def none(cls) -> Self:
        return cls(pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS))

    @classmethod
    def build(cls, trips: Trips, params: Any = None) -> Self:
        """The rows are indexed by the positions of their trips."""
        if pd.isna(trips.column("waybill_driver")).all():
            return cls.none()
        table = trips.table.reindex(columns=["waybill_driver", "waybill_carrier"])
        driver, carrier = (column.astype("str").array for _, column in table.items())
        owner, samples = _samples(trips.trusted())
        places, starts = np.unique(owner, return_index=True)
        drives = pd.DataFrame(identities(trips) | {"driver": driver, "employer": carrier}).iloc[
            places
        ]
        ticks, ends = samples["tick"].astype(np.int64), np.append(starts, len(owner))[1:]
        number = drives["driver"].str.extract(f".*({MASK.pattern})", expand=False)
        drives = drives.assign(
            person=number.fillna(drives["driver"]),
            employer=drives["employer"].where(number.isna()),
            first_s=ticks[starts] * TICK_S,
            last_s=ticks[ends - 1] * TICK_S,
            samples=[samples[a:b].tobytes() for a, b in zip(starts, ends, strict=True)],
        )
        return cls(drives.dropna(subset="driver")[list(_COLUMNS)].astype(_COLUMNS))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        drives = [part.drives for part in parts if len(part.drives)]
        return cls(pd.concat(drives, ignore_index=True)) if drives else cls.none()

    def write(self, folder: Path) -> None:
        if len(self.drives):
            self.drives.to_parquet(folder / _FILE, index=False)

    @classmethod
    def merge(cls, parts: Sequence[Path], folder: Path) -> None:
        cls.joined([cls.open(part) for part in parts]).write(folder)

    @classmethod
    def open(cls, folder: Path) -> Self:
        """An index of trips that name no driver has no file."""
        return cls(pd.read_parquet(folder / _FILE)) if (folder / _FILE).exists() else cls.none()

    def keeping(self, versions: pd.Series) -> Self:
        return replace(self, drives=self.drives[self.drives["version"].isin(versions)])

    def overlapping(self, trips: Trips) -> set[str]:
        """Return the ids of the trips in this index that may clash with some of these."""
        return set(self._pairs(trips)["trip_id_other"])

    def clashes(self, trips: Trips, least_s: float) -> list[Evidence | None]:
        """Return each trip's longest clash with another truck, if it lasted at least `least_s`."""
        if self.drives.empty:
            return [None] * len(trips)
        longest: list[tuple[float, Evidence | None]] = [(0, None)] * len(trips)
        pair: Any
        for pair in self._pairs(trips).groupby("place").head(MAX_COMPARED).itertuples():
            own, apart_m = _driven_apart(pair.samples, pair.samples_other)
            clash_s = len(own) * TICK_S
            if clash_s >= least_s and clash_s > longest[pair.place][0]:
                longest[pair.place] = clash_s, _evidence(pair, own, apart_m)
        return [evidence for _, evidence in longest]

    def _pairs(self, trips: Trips) -> pd.DataFrame:
        """Pair the trips with their drivers' other trucks, the longest overlap in time first."""
        own = self.build(trips) if len(self.drives) else self
        others = self.drives[
            among(self.drives["person"], own.drives["person"])
            & (self.drives["last_s"] >= own.drives["first_s"].min())
            & (self.drives["first_s"] <= own.drives["last_s"].max())
        ]
        pairs = _by_day(own.drives.reset_index(names="place")).merge(
            _by_day(others), on=["person", "day"], suffixes=("", "_other")
        )
        ended_s = np.minimum(pairs["last_s"], pairs["last_s_other"])
        pairs["shared_s"] = ended_s - np.maximum(pairs["first_s"], pairs["first_s_other"])
        employers = pairs[["employer", "employer_other"]]
        is_one_person = employers.isna().any(axis=1) | (
            pairs["employer"] == pairs["employer_other"]
        )
        is_another_truck = pairs["vehicle_id"] != pairs["vehicle_id_other"]
        pairs = pairs[is_one_person & is_another_truck & (pairs["shared_s"] >= 0)]
        pairs = pairs.drop_duplicates(["place", "trip_id_other"])
        return pairs.sort_values(["shared_s", "trip_id_other"], ascending=[False, True])


def _samples(fixes: Trips) -> tuple[Array, Array]:
    """Return a sample for each tick that falls in an observed step of driving, and its trip."""
    time_s, lat, lon = fixes["time_s"], fixes["lat"], fixes["lon"]
    after = np.flatnonzero(~fixes.first & ~fixes["unobserved"] & ~fixes["stopped"])
    step_s = time_s[after] - time_s[after - 1]
    after = after[fixes["step_m"][after] * KMH_PER_MS >= DRIVING_KMH * step_s]
    first, beyond = (np.ceil(time_s[rows] / TICK_S).astype(np.int64) for rows in (after - 1, after))
    ticks, after = arrays.ranges(first, beyond - first), np.repeat(after, beyond - first)
    before = after - 1
    share = (ticks * TICK_S - time_s[before]) / (time_s[after] - time_s[before])
    samples = np.empty(len(ticks), _SAMPLE)
    samples["tick"] = ticks
    samples["lat"] = lat[before] + share * (lat[after] - lat[before])
    samples["lon"] = lon[before] + share * turn_deg(lon[before], lon[after])
    return fixes.owner[after], samples


def _by_day(drives: pd.DataFrame) -> pd.DataFrame:
    """Repeat each drive for every day that it touches, so that only those of one day are paired."""
    first, last = (drives[name].to_numpy() // DAY_S for name in ("first_s", "last_s"))
    days = last - first + 1
    return drives.iloc[np.repeat(np.arange(len(drives)), days)].assign(
        day=arrays.ranges(first, days)
    )


def _driven_apart(packed: bytes, other_packed: bytes) -> tuple[Array, Array]:
    """Return the first truck's samples at which both drove far apart, and the distances."""
    own, other = np.frombuffer(packed, _SAMPLE), np.frombuffer(other_packed, _SAMPLE)
    _, ours, theirs = np.intersect1d(own["tick"], other["tick"], return_indices=True)
    own, other = own[ours], other[theirs]
    apart_m = distance_m(own["lat"], own["lon"], other["lat"], other["lon"])
    return own[apart_m >= APART_M], apart_m[apart_m >= APART_M]


def _evidence(pair: Any, samples: Array, apart_m: Array) -> Evidence:
    kind, message_id = "driver_in_two_trucks", "finding.driver_in_two_trucks"
    reason = Message(
        message_id,
        driver=pair.driver,
        vehicle=pair.vehicle_id_other,
        minutes=len(samples) * TICK_S / 60,
        km=apart_m.max() / 1000,
    )
    start_s, end_s = samples["tick"][[0, -1]] * float(TICK_S)
    _, lat, lon = samples[len(samples) // 2].item()
    return Evidence(kind, start_s, end_s, lat, lon, reason, related_trip=pair.trip_id_other)
