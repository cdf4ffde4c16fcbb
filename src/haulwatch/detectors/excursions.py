"""An excursion is a loop in a passage: the truck leaves its way, and returns to the same place."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from haulwatch.algorithms import loops
from haulwatch.detectors.halts import Halts
from haulwatch.detectors.passages import SPACING_M, Passages
from haulwatch.runtime.arrays import Floats, Ints

SAME_PLACE_M = 250
"""Points of two passes over one road are at most half their spacing apart, plus its width."""
SHORTEST_M = 2000
"""A shorter loop is a slip road, a car park or a hairpin bend."""
MIN_OBSERVED_SHARE = 0.7
"""A loop that was seen less than this may be a tracker's jump there and back."""


@dataclass(frozen=True)
class Excursions:
    """Excursion `i` runs from the point `first[i]` of the passages to the point `last[i]`."""

    passages: Passages
    first: Ints
    last: Ints

    @classmethod
    def of(cls, passages: Passages) -> Self:
        near_m = np.where(passages.observed, np.maximum(passages.slack_m, SAME_PLACE_M), -1)
        least = SHORTEST_M // SPACING_M
        first, last = loops.loops(passages.points, passages.offsets, near_m, SPACING_M, least).T
        is_seen = passages.observed_share(first, last) >= MIN_OBSERVED_SHARE
        return cls(passages, first[is_seen], last[is_seen])

    def __len__(self) -> int:
        return len(self.first)

    @property
    def fixes(self) -> tuple[Ints, Ints]:
        """Return the trusted fixes with which each begins and ends."""
        return self.passages.fix[self.first], self.passages.fix[self.last]

    @property
    def tip(self) -> Ints:
        """Return the point of each that lies farthest from where it began."""
        return loops.tips(self.passages.points, self.first, self.last)

    @property
    def from_ends_m(self) -> Floats:
        """Return how far each begins from the nearer end of its passage."""
        passages, passage = self.passages, self.passages.owner[self.first]
        ends = passages.points[[passages.offsets[passage], passages.offsets[passage + 1] - 1]]
        return np.asarray(np.linalg.norm(ends - passages.points[self.first], axis=2).min(axis=0))

    def holding(self, halts: Halts) -> Ints:
        """Return the excursion that each halt lies in, or -1."""
        first, last = self.fixes
        latest = np.searchsorted(first, halts.first, "right") - 1
        return np.where(halts.last < np.append(last, -1)[latest], latest, -1)

    def off_the_way_m(self, excursions: Ints, places: Floats) -> Floats:
        """Return how far each place lies from the rest of the passage that its excursion is in."""
        passages = self.passages
        start, end = (passages.offsets[passages.owner[self.first] + k] for k in (0, 1))
        return loops.nearest_outside_m(
            passages.points,
            np.column_stack([start, self.first, self.last, end])[excursions],
            places,
        )
