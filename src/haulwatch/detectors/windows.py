"""Runs of fixes cut into windows for a network, and per-fix scores gathered into a trip's."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array, Bools, Floats, Ints


@dataclass(frozen=True)
class Windows:
    """Overlapping windows. Each element is owned by the one in which it has most context."""

    index: Ints
    inside: Bools
    owned: Bools

    @classmethod
    def over(cls, offsets: Ints, width: int, before: int, after: int) -> Self:
        """A window has `before` and `after` elements of context around those that it owns."""
        stride = width - before - after
        counts = -(-np.diff(offsets) // stride)
        run = np.repeat(np.arange(len(counts)), counts)
        start = offsets[run] + arrays.ranges(np.zeros_like(counts), counts) * stride - before
        index = start[:, None] + np.arange(width)
        inside = (index >= offsets[run, None]) & (index < offsets[run + 1, None])
        middle = (np.arange(width) >= before) & (np.arange(width) < width - after)
        return cls(index * inside, inside, inside & middle)

    def gather(self, values: Array, padding: float = 0) -> Array:
        windows = values[self.index]
        windows[~self.inside] = padding
        return windows

    def scatter(self, windows: Array) -> Array:
        """Back to one row for each element."""
        elements: Array = windows[self.owned]
        return elements


def rolling_mean(values: Floats, offsets: Ints, width: int) -> Floats:
    """Of each element and those before it in its run. Missing elements count as 0."""
    total = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
    last = np.arange(len(values)) + 1
    return np.asarray(
        (total[last] - total[np.maximum(last - width, offsets[arrays.run_numbers(offsets)])])
        / width
    )


def worst_stretches(values: Floats, offsets: Ints, width: int) -> Floats:
    """Each run's highest rolling mean. NaN for a run of less than half the width."""
    worst = np.full(len(offsets) - 1, -np.inf)
    np.maximum.at(worst, arrays.run_numbers(offsets), rolling_mean(values, offsets, width))
    return np.where(2 * np.diff(offsets) >= width, worst, np.nan)


def worst_spans(values: Floats, offsets: Ints, width: int) -> list[Ints]:
    """The elements of each run's worst stretch, widened for as long as it stays nearly as bad."""
    means, spans = rolling_mean(values, offsets, width), []
    for start, end in pairwise(offsets):
        mean = means[start:end]
        level = (mean.max() + min(np.median(mean), mean.max() / 2)) / 2
        first, last = arrays.run_around(mean >= level, int(mean.argmax()))
        high = np.flatnonzero(values[start : start + last + 1] >= level)
        spans.append(start + np.arange(high[high > first - width][0], high[-1] + 1))
    return spans
