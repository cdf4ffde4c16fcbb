"""Stretches of time, each of one vehicle."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.runtime.arrays import Array, Bools, Floats, run_starts
from haulwatch.schema.spans import SPANS, SpanTable
from haulwatch.tracks.clock import seconds

DAY_S = 86400


@dataclass(frozen=True)
class Spans:
    """Disjoint spans in order. Each includes its start but not its end."""

    vehicles: pd.Index
    starts: Array
    ends: Array
    """Starts and ends are sort keys of a vehicle and a time, as `on_line` makes them."""

    @classmethod
    def of(cls, *frames: SpanTable) -> Self:
        """Return the union of the rows. A row with a blank time spans nothing."""
        rows = pd.concat([frame[SPANS.names] for frame in frames]).dropna()
        codes, vehicles = pd.factorize(rows["vehicle_id"], sort=True)
        starts, ends = (on_line(codes, rows[name].to_numpy()) for name in ("start_s", "end_s"))
        order = np.argsort(starts)
        starts, ends = starts[order], np.maximum.accumulate(ends[order])
        opens = run_starts(codes[order]) | (starts > np.roll(ends, 1))
        return cls(vehicles, starts[opens], ends[np.roll(opens, -1)])

    @property
    def frame(self) -> SpanTable:
        vehicles = self.vehicles[self.starts.real.astype(int)]
        return pd.DataFrame(
            {"vehicle_id": vehicles, "start_s": self.starts.imag, "end_s": self.ends.imag}
        )

    def meet(self, rows: SpanTable) -> Bools:
        """Return which of the rows overlap a span."""
        codes = self._codes(rows["vehicle_id"])
        starts, ends = (on_line(codes, rows[name].to_numpy()) for name in ("start_s", "end_s"))
        return np.searchsorted(self.starts, ends) > np.searchsorted(self.ends, starts, "right")

    def hold(self, fixes: pd.DataFrame) -> Bools:
        """Return which rows of `vehicle_id` and `time` lie inside a span."""
        places = on_line(self._codes(fixes["vehicle_id"]), seconds(fixes["time"]))
        begun, ended = (np.searchsorted(side, places, "right") for side in (self.starts, self.ends))
        return np.asarray(begun > ended)

    def cover(self, other: "Spans") -> bool:
        return Spans.of(self.frame, other.frame).frame.equals(self.frame)

    def _codes(self, vehicles: pd.Series) -> Array:
        codes, names = pd.factorize(vehicles.fillna(""))
        return np.asarray(self.vehicles.get_indexer(names)[codes])


def on_line(codes: Array, time_s: Floats) -> Array:
    """Return keys that sort by vehicle and then by time, as complex numbers do."""
    return np.asarray(codes + 1j * time_s)


def from_times(vehicles: pd.Series, start_s: Floats, end_s: Floats) -> SpanTable:
    """Return rows for `Spans`. Rows without a vehicle count as one more vehicle."""
    return pd.DataFrame({"vehicle_id": vehicles.fillna(""), "start_s": start_s, "end_s": end_s})
