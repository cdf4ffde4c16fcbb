"""Cut runs of fixes into windows for a network, and turn the scores of fixes into a trip's."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array, Bools, Floats, Ints


@dataclass(frozen=True)
class Windows:
    """The windows overlap. Each element is owned by the one in which it has the most neighbours."""

    index: Ints
    inside: Bools
    owned: Bools

    @classmethod
    def over(cls, offsets: Ints, width: int, before: int, after: int) -> Self:
        """Cover each run. A window has `before` and `after` elements around those that it owns."""
        stride = width - before - after
        counts = -(-np.diff(offsets) // stride)
        run = np.repeat(np.arange(len(counts)), counts)
        start = offsets[run] + arrays.ranges(np.zeros_like(counts), counts) * stride - before
        index = start[:, None] + np.arange(width)
        inside = (index >= offsets[run, None]) & (index < offsets[run + 1, None])
        middle = (np.arange(width) >= before) & (np.arange(width) < width - after)
        return cls(np.where(inside, index, 0), inside, inside & middle)

    def gather(self, values: Array, padding: float = 0) -> Array:
        windows = values[self.index]
        windows[~self.inside] = padding
        return windows

    def scatter(self, windows: Array) -> Array:
        """Return one row for each element, from the window that owns it."""
        elements: Array = windows[self.owned]
        return elements


def squashed(values: Floats) -> Floats:
    """Return the arcsinh, which leaves small values as they are and gives large ones a log's tail.

    NumPy's own takes six times as long as this does in the precision that a network reads.
    """
    size = np.abs(values, dtype=np.float32)
    return np.asarray(
        np.copysign(np.log(size + np.sqrt(size * size + 1)), values, dtype=np.float32)
    )


def rolling_mean(values: Floats, offsets: Ints, width: int) -> Floats:
    """Return the mean of each element and those before it in its run. Missing ones count as 0."""
    total = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
    last = np.arange(len(values)) + 1
    first = np.maximum(last - width, offsets[arrays.run_numbers(offsets)])
    return np.asarray((total[last] - total[first]) / width)


def worst_stretches(values: Floats, offsets: Ints, width: int) -> Floats:
    """Return each run's highest rolling mean, or NaN if it is shorter than half the width."""
    worst = np.full(len(offsets) - 1, -np.inf)
    np.maximum.at(worst, arrays.run_numbers(offsets), rolling_mean(values, offsets, width))
    return np.where(2 * np.diff(offsets) >= width, worst, np.nan)


def worst_spans(values: Floats, offsets: Ints, width: int) -> list[Ints]:
    """Return the elements of each run's worst stretch, widened while it stays nearly as bad."""
    means, spans = rolling_mean(values, offsets, width), []
    for start, end in pairwise(offsets):
        mean = means[start:end]
        level = (mean.max() + min(np.median(mean), mean.max() / 2)) / 2
        first, last = arrays.run_around(mean >= level, int(mean.argmax()))
        high = np.flatnonzero(values[start : start + last + 1] >= level)
        spans.append(start + np.arange(high[high > first - width][0], high[-1] + 1))
    return spans
