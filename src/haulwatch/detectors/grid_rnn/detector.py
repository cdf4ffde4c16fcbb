"""Classify routes as sequences of grid cells, with labels if there are any (Han, NFP-ATTD).

Departures from the paper: a cell belongs to its lane, grows with the lane's length, and comes with
the share of normal trips that use it, and with how like its route is to the nearest known ones.
With no labels it learns from negative samples and from the trips that deviate. Several networks
each leave out a part of the history, so that every trip is scored by one that never saw it.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from haulwatch.detectors import storage, windows
from haulwatch.detectors.grid_rnn.cells import Paths, paths_of
from haulwatch.detectors.grid_rnn.folds import Fold, fit_fold
from haulwatch.detectors.grid_rnn.settings import GridRnnParams
from haulwatch.detectors.protocol import (
    CannotLearnError,
    Detector,
    DetectorParams,
    Evidence,
    Scores,
    Subject,
)
from haulwatch.detectors.routes import LaneFrame, lanes_of, route_scores
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.schema.messages import Message
from haulwatch.tracks.trips import Trips, hash_fraction

MIN_TRIPS = 20
"""A lane needs this many normal trips. Fewer leave too many of its usual cells unseen."""
FOLD_SEED = 2**40
"""It differs from any seed that draws a history, which would put a whole sample into one fold."""
TRIPS_AT_ONCE = 2048


@dataclass(frozen=True)
class GridRnn(Detector):
    name: ClassVar[str] = "grid_rnn"
    Params: ClassVar[type[DetectorParams]] = GridRnnParams
    subject: ClassVar[Subject] = "route"
    learns_from_anomalies: ClassVar[bool] = True
    leaves_itself_out: ClassVar[bool] = True

    params: GridRnnParams
    frames: dict[int, LaneFrame]
    trained_on: Floats
    """These are the `hash_fraction`s of the training trips, which say which fold left each out."""
    folds: list[Fold]

    @classmethod
    def fit(cls, history: Trips, params: GridRnnParams, seed: int) -> Self:
        history = history.trusted()
        table = history.table
        anomalous = ((table["label"] == 1) if table["label"].any() else ~table["normal"]).to_numpy()
        normal = ~anomalous & (table["normal"] | (table["label"] == 0)).to_numpy()
        drawn = _draw(history, normal, anomalous, params, seed)
        frames = {
            lane: LaneFrame.fit(table.iloc[drawn[rows]], params.cells_per_trip, params.cell_m)
            for lane, rows in arrays.groups(table["lane"].to_numpy()[drawn]).items()
        }
        if not frames:
            raise CannotLearnError(Message("untrained.small_lanes", least=MIN_TRIPS))
        paths, rows, _ = paths_of(history.take(drawn), frames, params.cells_per_trip)
        numbers, labels = hash_fraction(table, FOLD_SEED)[drawn[rows]], anomalous[drawn[rows]]
        folds = []
        for fold in range(params.folds):
            seen = (numbers * params.folds).astype(int) != fold
            folds.append(fit_fold(paths.take(seen), labels[seen], params, seed + fold))
        return cls(params, frames, np.sort(numbers), folds)

    def score(self, trips: Trips) -> Scores:
        trips, values = trips.trusted(), np.full(len(trips), np.nan)
        paths, rows, _ = paths_of(trips, self.frames, self.params.cells_per_trip)
        numbers = hash_fraction(trips.table, FOLD_SEED)[rows]
        for some in np.array_split(np.arange(len(rows)), len(rows) // TRIPS_AT_ONCE + 1):
            values[rows[some]] = np.exp(self._outputs(paths.take(some), numbers[some])[:, 0])
        return route_scores(values, trips)

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        trips = trips.trusted()
        paths, rows, fix = paths_of(trips, self.frames, self.params.cells_per_trip)
        inside = paths.padded(np.ones(len(fix), bool))
        shares = np.mean([fold.inputs(paths)[1][inside][:, 0] for fold in self.folds], axis=0)
        weight = 1.01 - shares
        if self.params.variant == "attention":
            attention = self._outputs(paths, hash_fraction(trips.table, FOLD_SEED)[rows])[:, 1:]
            weight *= attention[inside] + 1e-6
        found, reason = [], ("route_deviation", "finding.like_anomalous_routes")
        for points in windows.worst_spans(weight, paths.offsets, 4):
            fixes, share = np.append(fix[points[0]] - 1, fix[points]), np.median(shares[points])
            found.append([Evidence.over(trips, fixes, *reason, percent=100 * share)])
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
        outputs = np.array([fold.network.infer(*fold.inputs(paths)) for fold in self.folds])
        return np.asarray(
            np.where(fair[..., None], outputs, 0).sum(axis=0) / fair.sum(axis=0)[:, None]
        )


def _draw(
    history: Trips, normal: Bools, anomalous: Bools, params: GridRnnParams, seed: int
) -> Ints:
    """Return the trips to train on: an equal share from each of the busiest lanes that fit."""
    order = np.argsort(hash_fraction(history.table, seed + 2), kind="stable")
    lanes = [order[rows] for rows in lanes_of(history.take(order)).values()]
    lanes = [rows for rows in lanes if normal[rows].sum() >= MIN_TRIPS]
    lanes = sorted(lanes, key=len, reverse=True)[: params.max_trips // MIN_TRIPS + 1]
    most = max(MIN_TRIPS, params.max_trips // max(len(lanes), 1))
    drawn = [rows[kind[rows]][:most] for rows in lanes for kind in (normal, anomalous)]
    return np.concatenate([order[:0], *drawn])
