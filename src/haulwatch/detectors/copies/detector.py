"""Find tracks that were reused, whole or in part, under any plate or date.

A copy may have been moved, blurred, retimed or reversed. A shuttle repeats the road, but only a
copy also repeats the timing. An index proposes a few other trips that once moved alike, and an
alignment measures how long the two keep step. Only eventful minutes count, since any two trucks
keep step on cruise control, and only as far as other passes of that road do not keep step too.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from haulwatch.detectors import storage
from haulwatch.detectors.copies.index import FILES, TrackIndex
from haulwatch.detectors.copies.loops import Loops
from haulwatch.detectors.copies.matching import matches
from haulwatch.detectors.copies.pairs import NO_MATCH, are_among, evidence_of, judged
from haulwatch.detectors.copies.settings import CopiesParams
from haulwatch.detectors.copies.tables import MatchTable
from haulwatch.detectors.copies.tracks import comparable, track_table
from haulwatch.detectors.protocol import (
    Detector,
    DetectorParams,
    Evidence,
    Habit,
    Index,
    Prior,
    Scores,
    Subject,
    highest,
)
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Floats
from haulwatch.tracks.trips import Trips

NOTABLE = 1.5
"""A weaker match is not worth scoring an earlier trip again for."""
_TWINS = Habit("plates_together", "finding.plates_together", "habit.one_cab")


@dataclass(frozen=True)
class Copies(Detector):
    name: ClassVar[str] = "copies"
    Params: ClassVar[type[DetectorParams]] = CopiesParams
    subject: ClassVar[Subject] = "origin"
    learns_from_anomalies: ClassVar[bool] = True
    leaves_itself_out: ClassVar[bool] = True
    habits: ClassVar[Mapping[str, Habit]] = {
        "finding.one_cab": _TWINS,
        "finding.one_record": _TWINS,
    }
    index_type: ClassVar[type[Index] | None] = TrackIndex
    files: ClassVar[tuple[str, ...]] = (*FILES, *storage.FILES)

    params: CopiesParams
    history: TrackIndex
    """This has every trip of the history, and not only those of the sample."""
    context: tuple[TrackIndex, ...] = ()
    """If there are any, these are searched in place of the history."""

    @classmethod
    def fit(cls, history: Trips, params: CopiesParams, seed: int) -> Self:
        """A trip with an odd route is still an original, but a confirmed one may be a copy."""
        return cls(
            params, TrackIndex.build(history.take((history.table["label"] != 1).to_numpy()), params)
        )

    @classmethod
    def priors(cls, params: CopiesParams) -> dict[str, Prior]:
        least, loop, weight = params.min_score, params.looped_min, params.weight
        in_step = Prior(least / 6, least, params.sure_score, True, weight)
        return {"copy": in_step, "twin": in_step, "loop": Prior(0, loop, 2 * loop, True, weight)}

    def fit_whole_history(self, pieces: Iterable[Trips]) -> Self:
        return replace(self, history=TrackIndex.of_all(pieces, self.params))

    def remembering(self, max_fixes: int) -> Self:
        return replace(self, history=self.history.newest(max_fixes))

    def with_context(self, indexes: Sequence[TrackIndex], holds_history: bool) -> Self:
        """If a trip of the history is in the context too, that newer record takes its place."""
        if holds_history:
            return replace(self, context=tuple(indexes))
        again = np.any([are_among(self.history.table, index.table) for index in indexes], axis=0)
        history = self.history.forgetting(again) if again.any() else self.history
        return replace(self, context=(history, *indexes))

    def score(self, trips: Trips) -> Scores:
        usable, fixes = comparable(trips, self.params.min_step_s)
        pairs = self._pairs(fixes)
        checks: dict[str, Floats] = {name: np.zeros(len(trips)) for name in ("copy", "twin")}
        for name, best in checks.items():
            own = arrays.take(pairs, pairs["check"] == name)
            np.maximum.at(best, np.flatnonzero(usable)[own["trip"]], own["score"])
        checks["loop"] = Loops.of(trips, self.params).longest(len(trips))
        values = np.where(usable, highest(checks, len(trips)).clip(NO_MATCH), np.nan)
        return replace(Scores.of(values, "abstained.few_moving_fixes"), checks=checks)

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        usable, fixes = comparable(trips, self.params.min_step_s)
        pairs, found = (
            pd.DataFrame(self._pairs(fixes)),
            [list[Evidence]() for _ in range(len(trips))],
        )
        pairs = pairs[pairs["check"] != ""]
        positions = np.flatnonzero(usable)[pairs["trip"]]
        for trip, part, pair in zip(positions, pairs["part"], pairs.itertuples(), strict=True):
            found[trip].append(evidence_of(pair, fixes, self._searched[part]))
        for trip, evidence in Loops.of(trips, self.params).evidence():
            found[trip].append(evidence)
        return found

    def affected_trips(self, trips: Trips) -> set[str]:
        """Return the ids of the indexed trips that may turn out to be copies of these."""
        pairs = self._pairs(comparable(trips, self.params.min_step_s)[1])
        pairs = arrays.take(pairs, pairs["score"] >= NOTABLE)
        return set(pairs["other_trip_id"][(pairs["check"] != "copy") & ~pairs["convoy"]])

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.history.write(folder)

    @classmethod
    def load(cls, folder: Path, params: CopiesParams) -> Self:
        if (folder / storage.FILES[0]).exists():
            return cls(params, TrackIndex.from_state(storage.read_state(folder)))
        return cls(params, TrackIndex.open(folder).detached())

    @property
    def _searched(self) -> tuple[TrackIndex, ...]:
        return self.context or (self.history,)

    def _pairs(self, fixes: Trips) -> MatchTable:
        table = track_table(fixes)
        pairs = matches(fixes, table, self._searched, self.params)
        return judged(pairs, table, self.history.table, self.params)
