"""Classify routes as sequences of grid cells, with labels if there are any (Han, NFP-ATTD).

Departures from the paper: a cell belongs to its lane, grows with the lane's length, and comes with
the share of normal trips that use it, and with how like its route is to the nearest known ones.
With no labels it learns from negative samples and from the trips that deviate. Several networks
each leave out a part of the history, so that every trip is scored by one that never saw it.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from haulwatch.detectors import storage, windows
from haulwatch.detectors.by_lane import BY_STRETCH, ByLane
from haulwatch.detectors.grid_rnn.cells import Paths, paths_of
from haulwatch.detectors.grid_rnn.folds import Fold, fit_fold
from haulwatch.detectors.grid_rnn.precedents import LIKE_CONFIRMED, PRECEDENT_PRIOR, Precedents
from haulwatch.detectors.grid_rnn.settings import GridRnnParams
from haulwatch.detectors.protocol import (
    CannotLearnError,
    DetectorParams,
    Evidence,
    Measures,
    Prior,
    Scores,
)
from haulwatch.detectors.routes import LaneFrame, lanes_of
from haulwatch.detectors.stretches import Stretches
from haulwatch.runtime.arrays import Bools, Floats
from haulwatch.schema.messages import Message
from haulwatch.tracks.trips import Trips, hash_fraction

MIN_TRIPS = 20
"""A lane needs this many normal trips. Fewer leave too many of its usual cells unseen."""
MIN_PASSES = 8
"""A stretch needs this many. Its cells are large, and few roads join its ends."""
FOLD_SEED = 2**40
"""It differs from any seed that draws a history, which would put a whole sample into one fold."""
TRIPS_AT_ONCE = 2048


@dataclass(frozen=True, kw_only=True)
class GridRnn(ByLane):
    name: ClassVar[str] = "grid_rnn"
    Params: ClassVar[type[DetectorParams]] = GridRnnParams
    learns_from_anomalies: ClassVar[bool] = True

    frames: dict[int, LaneFrame]
    trained_on: Floats
    """These are the `hash_fraction`s of the training trips, which say which fold left each out."""
    folds: list[Fold]
    precedents: Precedents = field(default_factory=Precedents.none)

    @classmethod
    def fit(cls, history: Trips, params: GridRnnParams, seed: int) -> Self:
        trusted = history.trusted()
        stretches = Stretches.fit(trusted)
        on_lanes = _draw(trusted, MIN_TRIPS, params.max_trips, seed)
        # A trip's label says nothing of any one of its stretches, so only normal trips teach those.
        passes = stretches.passes(trusted.take(_classes(trusted.table)[0]))
        drawn = [on_lanes, _draw(passes, MIN_PASSES, params.max_trips // 3, seed)]
        frames = {
            lane: LaneFrame.fit(some.table.iloc[rows], params.cells_per_trip, params.cell_m)
            for some in drawn
            for lane, rows in lanes_of(some).items()
        }
        if not frames:
            raise CannotLearnError(Message("untrained.small_lanes", least=MIN_TRIPS))
        found = [paths_of(some, frames, params.cells_per_trip) for some in drawn]
        paths = Paths.concat(*(own for own, _, _ in found))
        table = pd.concat(some.table.iloc[own[1]] for some, own in zip(drawn, found, strict=True))
        numbers = hash_fraction(table, FOLD_SEED)
        labels = table["is_anomalous"].to_numpy(bool)
        folds = []
        for fold in range(params.folds):
            seen = (numbers * params.folds).astype(int) != fold
            folds.append(fit_fold(paths.take(seen), labels[seen], params, seed + fold))
        return cls(
            params=params,
            stretches=stretches,
            frames=frames,
            trained_on=np.sort(numbers),
            folds=folds,
            precedents=Precedents.of(paths, numbers, (table["label"] == 1).to_numpy()),
        ).knowing_cleared(history)

    @classmethod
    def priors(cls, params: GridRnnParams) -> dict[str, Prior]:
        rare, sure = np.log1p(params.min_score), params.sure_score and np.log1p(params.sure_score)
        on_lanes = Prior(rare / 3, rare, sure, weight=params.weight)
        by_stretch = replace(on_lanes, per_km=True)
        return {cls.name: on_lanes, BY_STRETCH: by_stretch, LIKE_CONFIRMED: PRECEDENT_PRIOR}

    def score(self, trips: Trips) -> Scores:
        """The score is the odds, but they span so many powers of ten that the checks take logs."""
        scores = super().score(trips)
        checks = scores.measures(self.name)
        logs = {check: np.log1p(checks[check]) for check in (self.name, BY_STRETCH)}
        return replace(scores, checks={**checks, **logs})

    def lane_frames(self) -> dict[int, LaneFrame]:
        return self.frames

    def measure(self, trusted: Trips) -> Measures:
        values = np.full((len(trusted), 2), np.nan)
        paths, rows, _ = paths_of(trusted, self.frames, self.params.cells_per_trip)
        numbers = hash_fraction(trusted.table, FOLD_SEED)[rows]
        for start in range(0, len(rows), TRIPS_AT_ONCE):
            some = np.arange(start, min(start + TRIPS_AT_ONCE, len(rows)))
            own = paths.take(some), numbers[some]
            log_odds = self._outputs(*own)[:, 0].astype(float)
            values[rows[some], 0] = np.exp(log_odds)
            values[rows[some], 1] = self.precedents.measure(*own, log_odds)
        return {self.name: values[:, 0], LIKE_CONFIRMED: values[:, 1]}

    def describe(self, trusted: Trips) -> list[Evidence]:
        if not len(trusted):
            return []
        paths, rows, fix = paths_of(trusted, self.frames, self.params.cells_per_trip)
        inside = paths.padded(np.ones(len(fix), bool))
        shares = np.mean([fold.inputs(paths)[1][inside][:, 0] for fold in self.folds], axis=0)
        weight = 1.01 - shares
        if self.params.variant == "attention":
            attention = self._outputs(paths, hash_fraction(trusted.table, FOLD_SEED)[rows])[:, 1:]
            weight *= attention[inside] + 1e-6
        found, reason = [], ("route_deviation", "finding.like_anomalous_routes")
        for points in windows.worst_spans(weight, paths.offsets, 4):
            fixes, share = np.append(fix[points[0]] - 1, fix[points]), np.median(shares[points])
            found.append(Evidence.over(trusted, fixes, *reason, percent=100 * share))
        return [found[k] for k in np.argsort(rows)]

    @classmethod
    def load(cls, folder: Path, params: GridRnnParams) -> Self:
        state = storage.read_state(folder)
        folds = [Fold.restore(fold, params) for fold in state["folds"]]
        return storage.rebuilt(cls, state, params=params, folds=folds)

    def _outputs(self, paths: Paths, numbers: Floats) -> Floats:
        """Return the mean output of the networks that never saw each route."""
        is_left_out = (numbers * len(self.folds)).astype(int) == np.arange(len(self.folds))[:, None]
        fair = ~np.isin(numbers, self.trained_on) | is_left_out
        outputs = np.zeros((len(paths), 1 + np.diff(paths.offsets).max(initial=1)))
        for fold, is_fair in zip(self.folds, fair, strict=True):
            if is_fair.any():
                own = fold.network.infer(*fold.inputs(paths.take(is_fair)))
                outputs[is_fair, : own.shape[1]] += own
        return np.asarray(outputs / fair.sum(axis=0)[:, None])


def _classes(table: pd.DataFrame) -> tuple[Bools, Bools]:
    """Return the normal trips and the anomalous ones. Without labels, those that deviate are."""
    anomalous = ((table["label"] == 1) if table["label"].any() else ~table["normal"]).to_numpy()
    anomalous = anomalous & (table["label"] != 0).to_numpy()
    return ~anomalous & (table["normal"] | (table["label"] == 0)).to_numpy(), anomalous


def _draw(trips: Trips, least: int, total: int, seed: int) -> Trips:
    """Return the trips to train on: an equal share from each of the busiest lanes that fit."""
    normal, anomalous = _classes(trips.table)
    order = np.argsort(hash_fraction(trips.table, seed + 2), kind="stable")
    lanes = [order[rows] for rows in lanes_of(trips.take(order)).values()]
    lanes = [rows for rows in lanes if normal[rows].sum() >= least]
    lanes = sorted(lanes, key=len, reverse=True)[: total // least + 1]
    most = max(least, total // max(len(lanes), 1))
    drawn = [rows[kind[rows]][:most] for rows in lanes for kind in (normal, anomalous)]
    return trips.with_table(is_anomalous=anomalous).take(np.concatenate([order[:0], *drawn]))
