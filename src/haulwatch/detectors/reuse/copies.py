"""Reused tracks: whole or in part, under any plate or date, moved, blurred, retimed or reversed.

A shuttle repeats the road, but only a copy also repeats the timing. An index proposes a few other
trips that once moved alike, and an alignment measures how long the two keep step. Only eventful
minutes count, since any two trucks keep step on cruise control.
"""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, PositiveInt

from haulwatch.algorithms.alignment import keep_step
from haulwatch.arrays import Bools, Floats
from haulwatch.detectors import storage
from haulwatch.detectors.protocol import (
    Detector,
    DetectorParams,
    Evidence,
    Scores,
    Subject,
    not_judged,
)
from haulwatch.detectors.reuse.memory import KEY_TIMES_S, Memory
from haulwatch.detectors.steps import COURSE_KMH
from haulwatch.tracks.geodesy import KMH_PER_MS, distance_m
from haulwatch.tracks.store import Fleet
from haulwatch.tracks.trips import Trips

QUERY_EVERY_S = 130
"""It is no multiple of the index's spacing, so that some query falls near some indexed moment."""
KEY_WITHIN_M = 300
NEIGHBOURS = 4
FITTED_MIN = 4
"""The alignment can make any two drives of one road keep step for about this long."""
NOISE_KMH = 1
NO_MATCH = 0.5
_REASON = (
    "Repeats trip {other} of {vehicle} for {minutes:.0f} min ({start} to {end}), with the same "
    "timing, to within {miss:.0f} m."
)


class CopiesParams(DetectorParams):
    """Tracks that repeat another trip's, second by second."""

    min_score: PositiveFloat = 6
    """A finding needs this many eventful minutes in step, or half as many if they are exact."""
    sure_score: PositiveFloat | None = 20
    """A score this high makes a finding, however wild the history is."""
    min_step_s: PositiveFloat = 15
    """Denser fixes are thinned to this step."""
    rates: tuple[float, ...] = (1, 0.95, 1.05, -1)
    """The speeds of playback to search for. Those within 2% are found too, and -1 is backwards."""
    within_m: PositiveFloat = 35
    """Two tracks keep step within this distance, and a little more in a sparse feed."""
    eventful_kmh: PositiveFloat = 4
    """A minute counts in full if the speed changes by this much more than noise would."""
    convoy_s: PositiveFloat = 900
    """Trucks that keep step with less time between them are a convoy."""
    candidates: PositiveInt = 5
    """Other trips that each trip is aligned with."""


@dataclass(frozen=True)
class _Match:
    eventful_min: float = NO_MATCH
    first: int = 0
    last: int = 0
    other: int = -1
    miss_m: float = 0


@dataclass(frozen=True)
class Copies(Detector):
    name: ClassVar[str] = "copies"
    Params: ClassVar[type[DetectorParams]] = CopiesParams
    subject: ClassVar[Subject] = "origin"
    leaves_itself_out: ClassVar[bool] = True

    params: CopiesParams
    memory: Memory
    settled: int
    """So many of the remembered trips came with the model. The others are being scored."""

    @classmethod
    def fit(cls, history: Trips, params: CopiesParams, seed: int) -> Self:
        memory = Memory.of(_usable(history, params)[1])
        return cls(params, memory, len(memory))

    def meet(self, fleet: Fleet) -> Self:
        parts = [self.memory]
        for trips in fleet.trips():
            fixes = _usable(trips, self.params)[1]
            parts.append(Memory.of(fixes.take(~Memory.of(fixes).names.isin(self.memory.names))))
        return replace(self, memory=Memory.concat(parts)) if any(map(len, parts[1:])) else self

    def score(self, trips: Trips) -> Scores:
        values = not_judged(len(trips))
        usable, fixes = _usable(trips, self.params)
        values[usable] = [match.eventful_min for match in self._matches(Memory.of(fixes))]
        return Scores.of(values, "it has too few moving fixes in a row")

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        fixes = _usable(trips, self.params)[1]
        return [
            [self._evidence(fixes, start, match)] if match.other >= 0 else []
            for start, match in zip(fixes.offsets, self._matches(Memory.of(fixes)), strict=False)
        ]

    def save(self, folder: Path) -> None:
        storage.write_state(folder, asdict(self.memory))

    @classmethod
    def load(cls, folder: Path, params: CopiesParams) -> Self:
        memory = Memory(**storage.read_state(folder))
        return cls(params, memory, len(memory))

    @cached_property
    def _vehicles(self) -> pd.Index:
        return pd.Index(self.memory.vehicles, dtype=object)

    def _evidence(self, fixes: Trips, start: int, match: _Match) -> Evidence:
        other = {
            "other": self.memory.trip_ids[match.other],
            "vehicle": self.memory.vehicles[match.other],
        }
        rows = start + np.arange(match.first, match.last + 1)
        return Evidence.over(
            fixes, rows, "reused_track", _REASON, miss=np.ceil(match.miss_m), **other
        )

    def _matches(self, new: Memory) -> list[_Match]:
        """Each trip's best match with one that came before it."""
        best = [_Match()] * len(new)
        is_settled = new.names.isin(self.memory.names[: self.settled])
        for seed in self._seeds(new):
            match = self._aligned(new, seed, is_settled[seed.trip])
            if match.eventful_min > best[seed.trip].eventful_min:
                best[seed.trip] = match
        return best

    def _seeds(self, new: Memory) -> list[Any]:
        """For each trip, the moments at which its likeliest originals moved most like it."""
        (owner, owner_s, tree), hits = self.memory.index, []
        codes = self._vehicles.append(pd.Index(new.vehicles, dtype=object)).factorize()[0]
        for rate, (trip, elapsed_s, keys) in zip(
            self.params.rates, new.keys(QUERY_EVERY_S, self.params.rates), strict=True
        ):
            apart_m, near = tree.query(
                keys, NEIGHBOURS, eps=1, distance_upper_bound=KEY_WITHIN_M, workers=-1
            )
            query, rank = np.nonzero(np.isfinite(apart_m))
            trip, at_s, other, other_s = (
                trip[query],
                elapsed_s[query],
                owner[near[query, rank]],
                owner_s[near[query, rank]],
            )
            lag_s = new.start_s[trip] + at_s - self.memory.start_s[other] - other_s
            itself = (codes[len(self.memory) + trip] == codes[other]) & (
                np.abs(lag_s) < self.params.convoy_s
            )
            vote = 1 / (1 + (apart_m[query, rank] / 80) ** 2)
            hit = {
                "trip": trip,
                "other": other,
                "rate": rate,
                "at_s": at_s,
                "other_s": other_s,
                "vote": vote,
            }
            hits.append(pd.DataFrame(hit)[~itself])
        pairs = pd.concat(hits).sort_values("vote", ascending=False, kind="stable")
        pairs["votes"] = pairs.groupby(["trip", "other", "rate"])["vote"].transform("sum")
        pairs = pairs.drop_duplicates(["trip", "other", "rate"]).sort_values(
            "votes", ascending=False, kind="stable"
        )
        return list(pairs.groupby("trip").head(self.params.candidates).itertuples())

    def _aligned(self, new: Memory, seed: Any, is_settled: bool) -> _Match:
        track, other = new.track(seed.trip), self.memory.track(seed.other)
        ends_s = np.sort(seed.at_s + seed.rate * np.array([0, KEY_TIMES_S[-1]]))
        first, last = np.searchsorted(track[:, 0], ends_s).clip(max=len(track) - 1)
        # Between sparse fixes, the two tracks cut the corners differently.
        within_m = (
            self.params.within_m
            + 0.015 * min((ends_s[1] - ends_s[0]) / max(last - first, 1), 90) ** 2
        )
        guess = seed.other_s - seed.at_s / seed.rate, 1 / seed.rate
        first, last, start_s, rate, miss_m = keep_step(track, other, first, last, *guess, within_m)

        middle = (first + last) // 2
        other_s = start_s + rate * track[middle, 0]
        lag_s = (
            new.start_s[seed.trip] + track[middle, 0] - self.memory.start_s[seed.other] - other_s
        )
        if abs(lag_s) < self.params.convoy_s:
            here = new.microdegrees[new.offsets[seed.trip] + middle] / 1e6
            there = (
                self.memory.microdegrees[
                    self.memory.offsets[seed.other] + np.abs(other[:, 0] - other_s).argmin()
                ]
                / 1e6
            )
            # No convoy is this tight: it is one tracker's record under two plates.
            is_copy = abs(lag_s) < 1 and miss_m < 2 and distance_m(*here, *there) < 3
            is_copy &= new.vehicles[seed.trip] != self.memory.vehicles[seed.other]
        else:  # Of the two, the copy is the one that we saw later or, failing that, the later one.
            is_copy = (not is_settled, lag_s) > (seed.other >= self.settled, 0)
        if not is_copy:
            return _Match()
        closeness = min(2, within_m / (2 * miss_m + within_m / 3))
        eventful_min = closeness * (self._eventful_min(track[first : last + 1]) - FITTED_MIN)
        return _Match(eventful_min, first, last, seed.other, miss_m)

    def _eventful_min(self, track: Floats) -> float:
        marks_s = np.arange(track[0, 0], track[-1, 0], 60)
        kmh = (
            np.abs(np.diff(np.interp(marks_s, track[:, 0], track[:, 1:] @ [1, 1j])))
            / 60
            * KMH_PER_MS
            if len(marks_s)
            else marks_s
        )
        change = (np.abs(np.diff(kmh)) - NOISE_KMH).clip(0) / self.params.eventful_kmh
        return float(np.minimum(change, 1)[np.maximum(kmh[1:], kmh[:-1]) >= COURSE_KMH].sum())


def _usable(trips: Trips, params: CopiesParams) -> tuple[Bools, Trips]:
    """Which trips have enough of a track to compare, and those trips, thinned."""
    fixes = trips.trusted().thinned(params.min_step_s)
    usable = (fixes.sizes >= 8) & (fixes.table["driving_s"] >= KEY_TIMES_S[-1]).to_numpy()
    return usable, fixes.take(usable)
