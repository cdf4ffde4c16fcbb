"""A physical quantity measured all along some trips."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from haulwatch.detectors.steps import Steps
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.tracks.trips import Trips


@dataclass(frozen=True)
class Signal:
    """Element `i` is measured on the fixes from `first[i]` to `last[i]`, within one trip."""

    fixes: Trips
    size: Floats
    first: Ints
    last: Ints
    values: dict[str, Floats]
    """What a reason quotes, for each element."""

    def peaks(self) -> Floats:
        """For each trip. 0 where nothing was measured."""
        peaks = np.zeros(len(self.fixes))
        np.fmax.at(peaks, self.fixes.owner[self.last], self.size)
        return peaks

    def stretch(self, trip: int) -> tuple[Ints, dict[str, Any]]:
        """The fixes around a trip's peak, and the values at the peak."""
        own = slice(*np.searchsorted(self.last, self.fixes.offsets[[trip, trip + 1]]))
        size, first, last = np.nan_to_num(self.size[own]), self.first[own], self.last[own]
        peak = int(size.argmax())
        apart = np.cumsum(first > np.roll(last, 1))
        start, end = arrays.run_around((size >= 0.8 * size[peak]) & (apart == apart[peak]), peak)
        return np.arange(first[start], last[end] + 1), {
            k: v[own][peak] for k, v in self.values.items()
        }


class Sliding:
    """Windows of `span_s` over the usable steps of each trip. Each ends at one such step.

    In a sparse feed they grow longer, so as to hold `min_steps`.
    """

    def __init__(self, steps: Steps, usable: Bools, span_s: float, min_steps: int) -> None:
        self._fixes, self._rows = steps.fixes, np.flatnonzero(usable)
        owner = steps.fixes.owner[self._rows]
        # Whole numbers, so that a window does not depend on the trips before it.
        clock = np.append(
            0, np.minimum(steps.seconds[self._rows], span_s / min_steps).round().cumsum()
        )
        start = np.searchsorted(clock, clock[1:] - span_s, side="right") - 1
        self._full = start >= np.searchsorted(owner, owner)
        self._start = start[self._full]

    def sum(self, values: Floats) -> Floats:
        total = np.append(0, np.cumsum(values[self._rows]))
        return np.asarray(total[1:][self._full] - total[self._start])

    def mean(self, values: Floats) -> Floats:
        return np.asarray(self.sum(values) / (np.flatnonzero(self._full) + 1 - self._start))

    def signal(self, size: Floats, **values: Floats) -> Signal:
        return Signal(
            self._fixes, size, self._rows[self._start] - 1, self._rows[self._full], values
        )


def runs_of(mask: Bools, fixes: Trips) -> tuple[Ints, Ints]:
    """The first and last fix of each run of True within a trip."""
    offsets = arrays.offsets_from_starts(arrays.run_starts(mask, fixes.owner))
    first, last = offsets[:-1], offsets[1:] - 1
    return first[mask[first]], last[mask[first]]
