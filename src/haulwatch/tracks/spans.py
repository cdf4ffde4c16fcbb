"""Stretches of time, each of one vehicle."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.runtime.arrays import Array, Bools, Floats, run_starts
from haulwatch.tracks.clock import seconds

DAY_S = 86400


@dataclass(frozen=True)
class Spans:
    """In order and disjoint. Each includes its start but not its end."""

    vehicles: pd.Index
    starts: Array
    ends: Array
    """These are places on one line, on which the vehicles' times follow each other."""

    @classmethod
    def of(cls, *frames: pd.DataFrame) -> Self:
        """The union of rows of `vehicle_id`, `start_s` and `end_s`. Blank times span nothing."""
        rows = pd.concat([f[["vehicle_id", "start_s", "end_s"]] for f in frames]).dropna()
        codes, vehicles = pd.factorize(rows["vehicle_id"], sort=True)
        starts, ends = (on_line(codes, rows[name].to_numpy()) for name in ("start_s", "end_s"))
        order = np.argsort(starts)
        starts, ends = starts[order], np.maximum.accumulate(ends[order])
        opens = run_starts(codes[order]) | (starts > np.roll(ends, 1))
        return cls(vehicles, starts[opens], ends[np.roll(opens, -1)])

    @property
    def frame(self) -> pd.DataFrame:
        vehicles = self.vehicles[self.starts.real.astype(int)]
        return pd.DataFrame(
            {"vehicle_id": vehicles, "start_s": self.starts.imag, "end_s": self.ends.imag}
        )

    def meet(self, rows: pd.DataFrame) -> Bools:
        """Which rows of `vehicle_id`, `start_s` and `end_s` overlap a span."""
        codes = self._codes(rows["vehicle_id"])
        starts, ends = (on_line(codes, rows[name].to_numpy()) for name in ("start_s", "end_s"))
        return np.searchsorted(self.starts, ends) > np.searchsorted(self.ends, starts, "right")

    def hold(self, fixes: pd.DataFrame) -> Bools:
        places = on_line(self._codes(fixes["vehicle_id"]), seconds(fixes["time"]))
        begun, ended = (np.searchsorted(side, places, "right") for side in (self.starts, self.ends))
        return np.asarray(begun > ended)

    def cover(self, other: "Spans") -> bool:
        return Spans.of(self.frame, other.frame).frame.equals(self.frame)

    def _codes(self, vehicles: pd.Series) -> Array:
        codes, names = pd.factorize(vehicles.fillna(""))
        return np.asarray(self.vehicles.get_indexer(names)[codes])


def on_line(codes: Array, time_s: Floats) -> Array:
    """Complex numbers sort by their real part, and then by their imaginary one."""
    return np.asarray(codes + 1j * time_s)


def from_times(vehicles: pd.Series, start_s: Floats, end_s: Floats) -> pd.DataFrame:
    """Rows for `Spans`. A blank vehicle is a vehicle too."""
    return pd.DataFrame({"vehicle_id": vehicles.fillna(""), "start_s": start_s, "end_s": end_s})
