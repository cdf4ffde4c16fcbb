"""A supervised route classifier on grid cells (Han, NFP-ATTD).

Departures from the paper: a cell belongs to its lane, grows with the lane's length, and comes with
the share of normal trips that use it, and with how like its route is to the nearest known ones.
With no labels it learns from negative samples and from the trips that deviate. Several networks
each leave out a part of the history, so that every trip is scored by one that never saw it.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from haulwatch.detectors import storage, windows
from haulwatch.detectors.grid_rnn.cells import Paths, paths_of
from haulwatch.detectors.grid_rnn.folds import Fold, fit_fold
from haulwatch.detectors.protocol import (
    CannotLearnError,
    Detector,
    DetectorParams,
    Evidence,
    Scores,
    Subject,
    not_judged,
)
from haulwatch.detectors.routes import LaneFrame, lanes_of, scores_or_obstacles
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.schema.messages import Message
from haulwatch.tracks.trips import Trips, hash_fraction

MIN_TRIPS = 20
"""In a lane. Fewer leave too many of its usual cells unseen."""
FOLD_SEED = 2**40
"""Unlike any seed that draws a history, which would put all of a sample into one fold."""
TRIPS_AT_ONCE = 2048


class GridRnnParams(DetectorParams):
    """A classifier of routes as sequences of grid cells. It uses labels where there are any."""

    weight: PositiveFloat = 0.1
    """Its part of the false-alarm budget and of the joint route score."""
    min_score: PositiveFloat = 10
    """A finding needs these odds that the route is anomalous."""
    variant: Literal["lstm", "gru", "attention"] = "attention"
    """The paper's three. Only attention can point to a stretch by itself."""
    cell_m: PositiveFloat = 100
    """The least size of a cell."""
    cells_per_trip: int = Field(48, ge=4)
    """On a long lane, cells grow until a typical trip crosses about this many."""
    width: PositiveInt = 24
    """Of the embedding and the recurrent layers. The paper's is 64."""
    layers: PositiveInt = 1
    """The paper stacks five."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """On the embedding, and between layers."""
    negatives: PositiveInt = 5
    """Negative samples for each anomalous route, up to one for every two normal routes."""
    folds: int = Field(3, ge=2)
    """Networks, each of which leaves out a part of the history."""
    learning_rate: PositiveFloat = 0.005
    """Of Adam."""
    weight_decay: NonNegativeFloat = 0.01
    """Of Adam."""
    max_epochs: PositiveInt = 8
    """For each network."""
    max_trips: PositiveInt = 1500
    """Training samples this many normal trips, so that it does not grow with the fleet."""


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
    """The lottery numbers of the training trips. Each also names the fold that left it out."""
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
        folds = [
            fit_fold(paths.take(seen), labels[seen], params, seed + fold)
            for fold in range(params.folds)
            for seen in [(numbers * params.folds).astype(int) != fold]
        ]
        return cls(params, frames, np.sort(numbers), folds)

    def score(self, trips: Trips) -> Scores:
        trips, values = trips.trusted(), not_judged(len(trips))
        paths, rows, _ = paths_of(trips, self.frames, self.params.cells_per_trip)
        numbers = hash_fraction(trips.table, FOLD_SEED)[rows]
        for some in np.array_split(np.arange(len(rows)), len(rows) // TRIPS_AT_ONCE + 1):
            values[rows[some]] = np.exp(self._outputs(paths.take(some), numbers[some])[:, 0])
        return scores_or_obstacles(values, trips)

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        trips = trips.trusted()
        paths, rows, fix = paths_of(trips, self.frames, self.params.cells_per_trip)
        inside = paths.padded(np.ones(len(fix), bool))
        shares = np.mean([fold.inputs(paths)[1][inside][:, 0] for fold in self.folds], axis=0)
        weight = 1.01 - shares
        if self.params.variant == "attention":
            weight *= (
                self._outputs(paths, hash_fraction(trips.table, FOLD_SEED)[rows])[:, 1:][inside]
                + 1e-6
            )
        spans = windows.worst_spans(weight, paths.offsets, 4)
        found = [
            [
                Evidence.over(
                    trips,
                    np.append(fix[s[0]] - 1, fix[s]),
                    "route_deviation",
                    "finding.like_anomalous_routes",
                    percent=100 * np.median(shares[s]),
                )
            ]
            for s in spans
        ]
        return [found[k] for k in np.argsort(rows)]

    def save(self, folder: Path) -> None:
        frames = {str(lane): asdict(frame) for lane, frame in self.frames.items()}
        folds = [fold.state() for fold in self.folds]
        storage.write_state(
            folder, {"frames": frames, "trained_on": self.trained_on, "folds": folds}
        )

    @classmethod
    def load(cls, folder: Path, params: GridRnnParams) -> Self:
        state = storage.read_state(folder)
        frames = {int(lane): LaneFrame(**frame) for lane, frame in state["frames"].items()}
        return cls(
            params, frames, state["trained_on"], [Fold.restore(f, params) for f in state["folds"]]
        )

    def _outputs(self, paths: Paths, numbers: Floats) -> Floats:
        """The mean over the networks that never saw each route."""
        from haulwatch.algorithms.training import infer

        left_out_by = (numbers * len(self.folds)).astype(int)
        fair = ~np.isin(numbers, self.trained_on) | (
            left_out_by == np.arange(len(self.folds))[:, None]
        )
        outputs = np.array([infer(fold.network, *fold.inputs(paths)) for fold in self.folds])
        return np.asarray((outputs * fair[..., None]).sum(axis=0) / fair.sum(axis=0)[:, None])


def _draw(
    history: Trips, normal: Bools, anomalous: Bools, params: GridRnnParams, seed: int
) -> Ints:
    """The trips to train on: an equal share from each of the busiest lanes that fit."""
    order = np.argsort(hash_fraction(history.table, seed + 2), kind="stable")
    lanes = [order[rows] for rows in lanes_of(history.take(order)).values()]
    lanes = sorted(
        (rows for rows in lanes if normal[rows].sum() >= MIN_TRIPS), key=len, reverse=True
    )
    lanes = lanes[: params.max_trips // MIN_TRIPS + 1]
    most = max(MIN_TRIPS, params.max_trips // max(len(lanes), 1))
    drawn = [rows[kind[rows]][:most] for rows in lanes for kind in (normal, anomalous)]
    return np.concatenate([order[:0], *drawn])
