"""Times at which the vendor lost everybody's data. A silence then is nobody's doing."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.arrays import Floats
from haulwatch.detectors.physics.breaks import silence_ends
from haulwatch.detectors.physics.signals import Signal
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.store import Fleet


@dataclass(frozen=True)
class Outages:
    """When each trip began and ended, and when each silence within one did."""

    trips_s: Floats
    silences_s: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty((2, 0)), np.empty((2, 0)))

    @classmethod
    def of(cls, fleet: Fleet) -> Self:
        table = fleet.table[fleet.table["fixes"] > 0].drop_duplicates(["vehicle_id", "start"])
        silences = [pd.DataFrame(columns=["vehicle", "start", "end"], dtype=float)]
        for trips in fleet.trips():
            last = silence_ends(trips)
            times = {"start": trips["time_s"][last - 1], "end": trips["time_s"][last]}
            silences.append(
                pd.DataFrame(times).assign(
                    vehicle=trips.table["vehicle_id"].to_numpy()[trips.owner[last]]
                )
            )
        silences_s = pd.concat(silences).drop_duplicates()[["start", "end"]].to_numpy(float).T
        return cls(np.sort([seconds(table["start"]), seconds(table["end"])]), np.sort(silences_s))

    def excused(self, signal: Signal) -> Signal:
        """Without the silences that another truck, and most of those on the road, had too."""
        middle_s = (signal.fixes["time_s"][signal.first] + signal.fixes["time_s"][signal.last]) / 2
        driving, silent = (
            np.searchsorted(starts, middle_s) - np.searchsorted(ends, middle_s)
            for starts, ends in (self.trips_s, self.silences_s)
        )
        return replace(signal, size=signal.size * ~((silent >= 2) & (silent > 0.6 * driving)))
