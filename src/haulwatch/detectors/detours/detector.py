"""Find where a trip left the way that other trips took between the same two places.

The other trips may have any ends and either direction, so no lane is needed. A road that is merely
new is no detour: the truck must leave a known way and rejoin it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt

from haulwatch.detectors.detours.comparing import QUIET, Comparison
from haulwatch.detectors.halts import Halts
from haulwatch.detectors.known_places import KnownPlaces, stopping_places
from haulwatch.detectors.passages import SPACING_M, Passages
from haulwatch.detectors.protocol import Detector, DetectorParams, Evidence, Scores, Subject
from haulwatch.detectors.records import Record, outcomes
from haulwatch.detectors.roads import CELL_M, Roads
from haulwatch.runtime.arrays import Columns, Floats
from haulwatch.schema.trips import TripTable
from haulwatch.tracks.trips import Trips, hash_fraction

NEW_CELLS = 3
"""A passage is remembered if it adds to what is known of this many cells."""


class DetourParams(DetectorParams):
    """Leaving the way that other trips took between the same two places, on any lane or none."""

    min_score: PositiveFloat = 4
    """A finding needs this product of the added km and the share of the detour that they are."""
    sure_score: PositiveFloat | None = 15
    """A score this high makes a finding, however many detours the history holds."""
    min_others: PositiveInt = 3
    """A way is known once this many other trips have passed both places."""
    usual_share: float = Field(0.1, ge=0, lt=1)
    """A road is usual if more than this share of them took it."""
    trips_per_road: PositiveInt = 24
    """The model keeps about this many trips of each road, which bounds its size."""


@dataclass(frozen=True)
class Detours(Detector):
    name: ClassVar[str] = "detours"
    Params: ClassVar[type[DetectorParams]] = DetourParams
    subject: ClassVar[Subject] = "route"
    learns_from_anomalies: ClassVar[bool] = True
    per_km: ClassVar[bool] = True
    leaves_itself_out: ClassVar[bool] = True

    params: DetourParams
    roads: Roads
    stops: KnownPlaces

    @classmethod
    def fit(cls, history: Trips, params: DetourParams, seed: int) -> Self:
        """Learn the roads, and then forget the passages that make a detour from them."""
        order = np.argsort(hash_fraction(history.table, seed))
        history = history.take(order[history.table["label"].to_numpy()[order] != 1])
        passages = Passages.of(history)
        roads = Roads.of(passages, (history.table["label"] == 0).to_numpy()[passages.trip])
        is_kept = roads.needed(params.trips_per_road, NEW_CELLS)
        draft = cls(params, roads.take(is_kept), stopping_places([history]))
        kept = np.unique(passages.trip[is_kept])
        deviates = kept[draft.score(history.take(kept)).values >= params.min_score]
        return replace(draft, roads=roads.take(is_kept & ~np.isin(passages.trip, deviates)))

    def fit_whole_history(self, pieces: Iterable[Trips]) -> Self:
        return replace(self, stops=stopping_places(pieces))

    def with_history(self, history: Trips) -> Self:
        """A cleared trip must not excuse itself while the history is measured."""
        roads = replace(self.roads, vouches=np.zeros_like(self.roads.vouches))
        return replace(self, roads=roads, stops=self.stops.without_clearances())

    def distrusting(self, suspicious: TripTable) -> Self:
        return replace(self, roads=self.roads.take(~self.roads.among(suspicious)))

    def score(self, trips: Trips) -> Scores:
        passages, values = Passages.of(trips), np.zeros(len(trips))
        is_compared = np.zeros(len(passages.points), bool)
        for comparison, found in self._detours(passages):
            np.maximum.at(values, found["trip"], found["size"])
            is_compared |= comparison.is_compared
        km = np.bincount(passages.trip[passages.owner], is_compared, len(trips)) * SPACING_M / 1000
        scores = Scores.of(np.where(km > 0, values.clip(QUIET), np.nan), "abstained.new_roads")
        return replace(scores, seen={"seen_compared_km": km}, checks={self.name: values})

    @classmethod
    def records(cls, table: pd.DataFrame, is_flagged: pd.Series) -> Iterable[Record]:
        km = table.reindex(columns=["seen_compared_km"])["seen_compared_km"]
        return [Record(cls.name, km > 0, outcomes(is_flagged), "checked.detours", {"km": km})]

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        """Describe each trip's greatest detour, and any other that may be a finding by itself."""
        compared = list(self._detours(Passages.of(trips)))
        found = pd.concat(
            pd.DataFrame(own).assign(comparison=k) for k, (_, own) in enumerate(compared)
        )
        chosen: list[list[Any]] = [[] for _ in range(len(trips))]
        row: Any
        for row in found.sort_values("size", ascending=False).itertuples():
            others = chosen[row.trip]
            is_apart = all(row.first >= other.last or row.last <= other.first for other in others)
            if not others or (is_apart and row.size >= self.params.min_score):
                others.append(row)
        return [[_evidence(compared[row.comparison][0], row) for row in own] for own in chosen]

    def _detours(self, passages: Passages) -> Iterator[tuple[Comparison, Columns]]:
        """Yield each comparison, with those of its departures that no call explains."""
        halts = Halts.of(passages.trusted)
        # A trip that turns back is a round, whose calls may be at new places.
        is_call = np.bincount(passages.trip, minlength=len(passages.trusted))[halts.trip] > 1
        calls = halts.where(is_call | self.stops.explain(halts))
        with_fleet = Comparison.with_fleet(
            passages, self.roads, self.params.min_others, self.params.usual_share
        )
        for comparison in (with_fleet, with_fleet.with_outward_legs()):
            yield comparison, comparison.detours(calls)


def _evidence(comparison: Comparison, row: Any) -> Evidence:
    passages, span = comparison.passages, np.arange(row.first, row.last + 1)
    span = span[comparison.judged.may_be_away[span]]
    apart_m: Floats = comparison.distances_m(row.first, row.last, passages.points[span])
    off_m = np.sort(apart_m, axis=1)[:, int(comparison.usual_share * row.others)]
    farthest = int(off_m.argmax())
    evidence = Evidence.over(
        passages.trusted,
        passages.fix[[row.first, span[farthest], row.last]],
        "route_deviation",
        "finding.detour" if comparison.is_with_fleet else "finding.longer_way_back",
        km=(row.last - row.first) * SPACING_M / 1000,
        usual_km=row.usual_km,
        off_km=off_m[farthest] / 1000,
        others=row.others,
        visits=int((apart_m[farthest] < CELL_M / 2).sum()),
    )
    return replace(evidence, measure=row.size)
