"""Times at which the vendor lost everybody's data. A silence then is nobody's doing."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.detectors.motion.breaks import silence_ends
from haulwatch.detectors.motion.signals import Signal
from haulwatch.runtime.arrays import Bools, Floats
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.trips import Trips


@dataclass(frozen=True)
class Outages:
    """When each trip began and ended, and when each silence within one did."""

    trips_s: Floats
    silences_s: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty((2, 0)), np.empty((2, 0)))

    @classmethod
    def of(cls, table: pd.DataFrame, silences: pd.DataFrame) -> Self:
        table = table[table["fixes"] > 0].drop_duplicates(["vehicle_id", "start"])
        silences = silences.drop_duplicates(["vehicle_id", "start_s"])
        return cls(
            np.sort([seconds(table["start"]), seconds(table["end"])]),
            np.sort(silences[["start_s", "end_s"]].to_numpy(float).T),
        )

    def shared(self, start_s: Floats, end_s: Floats) -> Bools:
        """Whether another truck, and most of those on the road, had each of these silences too."""
        middle_s = (start_s + end_s) / 2
        driving, silent = (
            np.searchsorted(starts, middle_s) - np.searchsorted(ends, middle_s)
            for starts, ends in (self.trips_s, self.silences_s)
        )
        return np.asarray((silent >= 2) & (silent > 0.6 * driving))

    def excused(self, signal: Signal) -> Signal:
        time_s = signal.fixes["time_s"]
        shared = self.shared(time_s[signal.first], time_s[signal.last])
        return replace(signal, size=signal.size * ~shared)


def silences_of(trips: Trips) -> pd.DataFrame:
    last = silence_ends(trips)
    whose = trips.table[["trip_id", "vehicle_id"]].iloc[trips.owner[last]].reset_index(drop=True)
    return whose.assign(start_s=trips["time_s"][last - 1], end_s=trips["time_s"][last])
