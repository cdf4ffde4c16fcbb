"""Compare passages with the known roads, and return legs with their own outward legs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from haulwatch.algorithms import departures
from haulwatch.detectors.excursions import Excursions
from haulwatch.detectors.halts import Halts
from haulwatch.detectors.passages import SPACING_M, Passages
from haulwatch.detectors.roads import CELL_M, Roads, drives_of, shows_the_road
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Columns, Floats, Ints

QUIET = 0.1
"""A trip that kept to the usual ways has this score."""
AWAY_WEIGHT = 0.2
"""A km away from the usual roads counts as this share of a km that was added."""
PRIOR_TRIPS = 2
"""A way is as sure as the share that its trips have of themselves and this many more."""


@dataclass(frozen=True)
class Comparison:
    """A comparison of some passages with one set of roads."""

    passages: Passages
    is_counted: Bools
    """These points lie outside the loops, which are a matter for the detector of side trips."""
    known: departures.Known
    judged: departures.Judged
    min_others: int
    usual_share: float
    is_with_fleet: bool = True

    @classmethod
    def with_fleet(
        cls, passages: Passages, roads: Roads, min_others: int, usual_share: float
    ) -> Self:
        is_seen, loops = shows_the_road(passages), Excursions.of(passages)
        is_counted = np.ones(len(is_seen), bool)
        is_counted[arrays.ranges(loops.first, loops.last - loops.first)] = False
        passes, is_usual = roads.passing(passages.points)
        judged = departures.Judged(
            passages.points,
            passages.offsets,
            is_seen & is_counted & ~is_usual,
            drives_of(passages),
            passes * is_seen[:, None],
        )
        return cls(passages, is_counted, roads.known, judged, min_others, usual_share)

    def with_outward_legs(self) -> Self:
        """Compare each passage with the earlier ones of its trip.

        Only a road that hardly any other trip has taken counts against the way back.
        """
        passages, order = self.passages, np.arange(len(self.passages), dtype=float)
        # The passages' order stands in for time, so that each overlaps itself and the later ones.
        legs = replace(
            Roads.of(passages, np.zeros(len(passages), bool)),
            whose=np.column_stack([0 * order, order, order + 1]),
            groups=passages.trip,
        ).take(~np.roll(arrays.run_starts(passages.trip), -1))
        passes = legs.passing(passages.points, passages.trip[passages.owner])[0]
        judged = self.judged._replace(
            may_be_away=self.judged.may_be_away & (self._others_beside() < self.min_others),
            whose=np.column_stack([0 * order, order, np.full_like(order, np.inf)]),
            passes=passes * shows_the_road(passages)[:, None],
        )
        return type(self)(passages, self.is_counted, legs.known, judged, 1, 0.0, False)

    def _others_beside(self) -> Ints:
        return np.asarray(self.judged.passes[:, 1] - self.judged.passes[:, 0])

    @cached_property
    def _searched(self) -> tuple[list[tuple[int, int, int, int, int]], Ints]:
        return departures.departures(self.judged, self.known, self.min_others, self.usual_share)

    @property
    def is_compared(self) -> Bools:
        """Return the observed points that lie between two places which enough others passed."""
        return np.asarray((self._searched[1] >= self.min_others) & shows_the_road(self.passages))

    def detours(self, calls: Halts) -> Columns:
        """Return the departures that lead to none of the calls, each with its `trip` and `size`.

        The size is the added distance times the share of the drive that it makes up. So 30 km more
        than 30 are far worse than 30 km more than 1,000.
        """
        first, last, others, away, usual = np.array(self._searched[0], np.int64).reshape(-1, 5).T
        counted = np.cumsum(self.is_counted)
        driven: Ints = counted[last] - counted[first]
        size = ((driven - usual).clip(0, away) + AWAY_WEIGHT * away) ** 2 / driven
        size = size * SPACING_M / 1000 * others / (others + PRIOR_TRIPS)
        is_seen = self.passages.observed_share(first, last) >= departures.MIN_SEEN_SHARE
        # If the two places lie side by side, the truck only came back to where it had been.
        rows = np.flatnonzero(is_seen & (usual > departures.MARGIN) & (size > QUIET))
        rows = rows[~self._lead_to(first[rows], last[rows], calls)]
        found = {"first": first, "last": last, "others": others, "size": size}
        found["trip"] = self.passages.trip[self.passages.owner[first]]
        found["usual_km"] = usual * SPACING_M / 1000
        return arrays.take(found, rows)

    def distances_m(self, first: int, last: int, places: Floats) -> Floats:
        """Return how far some places lie from the way of each other trip between two points."""
        passage = int(self.passages.owner[first])
        start, met = (
            self.passages.offsets[passage],
            departures.meetings(self.judged, self.known, passage),
        )
        ways = departures.ways(
            self.known, met, first - start, last - start, self.judged.points[start:]
        )
        lines = (self.known.points[low : high + 1] for _, low, high in ways)
        return np.column_stack([cdist(places, line).min(axis=1) for line in lines])

    def _lead_to(self, first: Ints, last: Ints, halts: Halts) -> Bools:
        """Return which departures hold a halt at a place where most of the others did not go."""
        point, places = np.searchsorted(self.passages.fix, halts.first), halts.points
        low, high = np.searchsorted(point, [first, last])
        leads = np.zeros(len(first), bool)
        for k in np.flatnonzero(high > low):
            apart_m = self.distances_m(first[k], last[k], places[low[k] : high[k]])
            leads[k] = (np.median(apart_m, axis=1) > CELL_M).any()
        return leads
