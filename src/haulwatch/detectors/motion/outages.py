"""An outage is a time at which the vendor lost everybody's data. A silence then is no evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from haulwatch.detectors.identities import IDENTITY, identities
from haulwatch.detectors.motion.breaks import silence_ends
from haulwatch.detectors.motion.signals import Signal
from haulwatch.detectors.protocol import Index
from haulwatch.runtime.arrays import Bools, Floats
from haulwatch.schema.table import Column, Schema
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.trips import Trips

TOGETHER_S = 300
"""The silences of an outage begin and end within this time of each other."""
_FILE = "periods.parquet"
PERIODS = Schema(
    "each trip that has a track, and each silence within one",
    (
        *IDENTITY,
        Column("start_s", "number", "When the period began", "s"),
        Column("end_s", "number", "When the period ended", "s"),
        Column("is_silence", "bool", "Whether it is a silence, and not a whole trip"),
    ),
)


@dataclass(frozen=True)
class SilenceIndex(Index):
    """This index records when each truck was on the road, and when its tracker was silent."""

    periods: Annotated[pd.DataFrame, PERIODS]

    @classmethod
    def build(cls, trips: Trips, params: Any) -> Self:
        tracked, last = np.flatnonzero(trips.sizes > 0), silence_ends(trips)
        owner, time_s = np.append(tracked, trips.owner[last]), trips["time_s"]
        periods = {
            "start_s": np.append(seconds(trips.table["start"])[tracked], time_s[last - 1]),
            "end_s": np.append(seconds(trips.table["end"])[tracked], time_s[last]),
            "is_silence": np.arange(len(owner)) >= len(tracked),
        }
        return cls(pd.DataFrame({n: ids[owner] for n, ids in identities(trips).items()} | periods))

    def write(self, folder: Path) -> None:
        self.periods.to_parquet(folder / _FILE, index=False)

    @classmethod
    def merge(cls, parts: Sequence[Path], folder: Path) -> None:
        cls(pd.concat(cls.open(part).periods for part in parts)).write(folder)

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(pd.read_parquet(folder / _FILE))

    def keeping(self, versions: pd.Series) -> Self:
        return replace(self, periods=self.periods[self.periods["version"].isin(versions)])

    @classmethod
    def affected_trips(cls, before: Sequence[Self], after: Sequence[Self]) -> set[str]:
        """A trip is affected if one of its silences has become an outage, or is one no longer."""
        silences = pd.concat(index.periods[index.periods["is_silence"]] for index in before)
        times_s = silences[["start_s", "end_s"]].to_numpy().T
        was_shared, is_shared = (Outages.of(parts).shared(*times_s) for parts in (before, after))
        return set(silences["trip_id"][was_shared != is_shared])


@dataclass(frozen=True)
class Outages:
    """Each array has a row of sorted starts and a row of sorted ends."""

    trips_s: Floats
    silences_s: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty((2, 0)), np.empty((2, 0)))

    @classmethod
    def of(cls, indexes: Sequence[SilenceIndex]) -> Self:
        # Several waybills may share one track, but the truck counts once.
        periods = pd.concat(index.periods for index in indexes)
        periods = periods.drop_duplicates(["owner", "start_s", "is_silence"])
        times_s = np.column_stack([periods["start_s"], periods["end_s"]])
        is_silence = periods["is_silence"].to_numpy()
        return cls(np.sort(times_s[~is_silence].T), np.sort(times_s[is_silence].T))

    def shared(self, start_s: Floats, end_s: Floats) -> Bools:
        """Return whether another truck, and most of those on the road, had each silence too.

        Their silences must begin and end with it. A tracker that is silent anyway does not count.
        """
        middle_s = (start_s + end_s) / 2
        on_the_road, silent = (
            np.searchsorted(starts, middle_s) - np.searchsorted(ends, middle_s)
            for starts, ends in (self.trips_s, self.silences_s)
        )
        began, ended = (
            np.searchsorted(times_s, at_s + TOGETHER_S)
            - np.searchsorted(times_s, at_s - TOGETHER_S)
            for times_s, at_s in zip(self.silences_s, (start_s, end_s), strict=True)
        )
        together = np.min([began, ended, silent], axis=0)
        return np.asarray((together >= 2) & (together > 0.6 * (on_the_road - silent + together)))

    def excused(self, signal: Signal) -> Signal:
        """Return the signal with a size of 0 for each silence that was an outage."""
        time_s = signal.fixes["time_s"]
        shared = self.shared(time_s[signal.first], time_s[signal.last])
        return signal.excusing(shared)
