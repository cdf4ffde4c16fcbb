"""A fold is one of `grid_rnn`'s networks, with the part of the history that it knows."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from haulwatch.detectors import storage
from haulwatch.detectors.grid_rnn.cells import SCALES, Paths, Tally, detoured, likeness
from haulwatch.detectors.grid_rnn.settings import GridRnnParams
from haulwatch.runtime.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from haulwatch.algorithms.route_rnn import RouteRnn

FEATURES = len(SCALES) + 6
MIN_VISITS = 3
"""A cell needs this many training routes to get an embedding of its own."""
EVEN_LIKENESS, PRIOR_SLOPE = 0.75, 20
"""Before training, a route has even odds if its likeness to the nearest normal ones is this."""


@dataclass(frozen=True)
class Fold:
    network: "RouteRnn" = field(metadata={storage.STORED_AS: "weights"})
    tallies: list[Tally]
    """The first counts all routes in each cell, and is the network's vocabulary. The next count
    the normal routes in each cell at each of the `SCALES`, and the last those in each lane."""
    known: Paths
    anomalous: Bools
    """This says which of the known routes are anomalous."""

    def inputs(self, paths: Paths, origins: Ints | None = None) -> tuple[Ints, Floats, Floats]:
        """Return the network's inputs: cell numbers, features and prior log-odds.

        In training, `origins` gives each route's place in `known`, or -1, so that no route is
        compared with itself.
        """
        vocabulary, *traffic, in_lane = self.tallies
        origins = np.full(len(paths), -1) if origins is None else origins
        own = ((origins >= 0) & ~self.anomalous[origins])[paths.owner]
        is_itself = origins[:, None] == np.arange(len(self.known))
        alike = np.where(is_itself, 0, likeness(paths, self.known))
        normal = np.sort(np.where(self.anomalous, 0, alike).astype(np.float32), axis=1)
        like_anomalous = np.where(self.anomalous, alike, 0).max(axis=1)
        nearest = np.column_stack([normal[:, -1], normal[:, -5:].mean(axis=1), like_anomalous])
        others = np.maximum(in_lane.find(paths.lanes)[1][paths.owner] - own, 1)
        shares = [
            (tally.find(paths.keys(scale))[1] - own) / others
            for tally, scale in zip(traffic, SCALES, strict=True)
        ]
        so_far = (np.arange(len(own)) - paths.offsets[paths.owner]) / 50
        log_shares = (np.log(share + 0.003) / 2 + 1 for share in shares)
        features = np.column_stack(
            [shares[0], *log_shares, so_far, shares[-1] < 0.02, 5 * nearest[paths.owner] - 4]
        )
        place, visits = vocabulary.find(paths.keys())
        return (
            paths.padded(np.where(visits >= MIN_VISITS, place + 2, 1)),
            paths.padded(features.astype(np.float32)),
            (PRIOR_SLOPE * (EVEN_LIKENESS - nearest[:, :2].mean(axis=1))).astype(np.float32),
        )

    @classmethod
    def restore(cls, state: dict[str, Any], params: GridRnnParams) -> Self:
        network = _network(Tally(**state["tallies"][0]), params).with_weights(state["weights"])
        return storage.rebuilt(cls, state, network=network)


def fit_fold(paths: Paths, anomalous: Bools, params: GridRnnParams, seed: int) -> Fold:
    from haulwatch.algorithms import training

    rng, normal = np.random.default_rng(seed), paths.take(~anomalous)
    traffic = [Tally.of(normal.keys(scale), normal.owner) for scale in SCALES]
    traffic.append(Tally.of(normal.lanes, np.arange(len(normal))))
    vocabulary = Tally.of(paths.keys(), paths.owner)
    known = int(anomalous.sum())
    count = max(1, min(params.negatives * known if known else len(normal), len(normal) // 2))
    negatives = detoured(normal.take(rng.integers(len(normal), size=count)), rng)
    # Repeating the anomalous routes balances the classes better than a weight in small batches.
    repeats = np.where(anomalous, np.clip(len(normal) // (4 * max(known, 1)), 1, 20), 1)
    rows = np.repeat(np.arange(len(paths)), repeats)
    label = np.append(anomalous[rows], np.ones(count)).astype(np.float32)
    weight = (0.5 / np.where(label, label.mean(), 1 - label.mean())).astype(np.float32)
    examples = Paths.concat(paths.take(rows), negatives)
    with training.seeded(seed):
        fold = Fold(_network(vocabulary, params), [vocabulary, *traffic], paths, anomalous)
        schedule = training.Schedule(
            params.learning_rate,
            params.max_epochs,
            params.max_steps,
            patience=3,
            weight_decay=params.weight_decay,
        )
        inputs = fold.inputs(examples, np.append(rows, np.full(count, -1)))
        training.fit(fold.network, [*inputs, label, weight], schedule)
    return fold


def _network(vocabulary: Tally, params: GridRnnParams) -> "RouteRnn":
    from haulwatch.algorithms.route_rnn import RouteRnn  # Importing torch is slow.

    cells = len(vocabulary.keys) + 2  # One number more stands for padding, and one for a rare cell.
    return RouteRnn(cells, FEATURES, params.variant, params.width, params.layers, params.dropout)
