"""One of `grid_rnn`'s networks, with the part of the history that it knows."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from haulwatch.detectors.grid_rnn.cells import SCALES, Paths, Tally, detoured, likeness
from haulwatch.runtime.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from haulwatch.algorithms.route_rnn import RouteRnn
    from haulwatch.detectors.grid_rnn.detector import GridRnnParams

FEATURES = len(SCALES) + 6
MIN_VISITS = 3
"""A cell needs this many training routes to get an embedding of its own."""
EVEN_LIKENESS, PRIOR_SLOPE = 0.75, 20
"""Before training, a route this like its nearest normal ones has even odds."""


@dataclass(frozen=True)
class Fold:
    network: "RouteRnn"
    traffic: list[Tally]
    """The normal routes in each cell at each scale, and last in each lane."""
    vocabulary: Tally
    known: Paths
    anomalous: Bools
    """Of the known routes."""

    def inputs(self, paths: Paths, origins: Ints | None = None) -> tuple[Ints, Floats, Floats]:
        """Cell numbers, features and prior log-odds. `origins` are places in `known`, or -1."""
        origins = np.full(len(paths), -1) if origins is None else origins
        own = ((origins >= 0) & ~self.anomalous[origins])[paths.owner]
        alike = likeness(paths, self.known) * (origins[:, None] != np.arange(len(self.known)))
        normal = np.sort((alike * ~self.anomalous).astype(np.float32), axis=1)
        nearest = np.column_stack(
            [normal[:, -1], normal[:, -5:].mean(axis=1), (alike * self.anomalous).max(axis=1)]
        )
        others = np.maximum(self.traffic[-1].find(paths.lanes)[1][paths.owner] - own, 1)
        shares = [
            (tally.find(paths.keys(scale))[1] - own) / others
            for tally, scale in zip(self.traffic, SCALES, strict=False)
        ]
        so_far = (np.arange(len(own)) - paths.offsets[paths.owner]) / 50
        features = np.column_stack(
            [
                shares[0],
                *(np.log(share + 0.003) / 2 + 1 for share in shares),
                so_far,
                shares[-1] < 0.02,
                5 * nearest[paths.owner] - 4,
            ]
        )
        place, visits = self.vocabulary.find(paths.keys())
        return (
            paths.padded(np.where(visits >= MIN_VISITS, place + 2, 1)),
            paths.padded(features.astype(np.float32)),
            (PRIOR_SLOPE * (EVEN_LIKENESS - nearest[:, :2].mean(axis=1))).astype(np.float32),
        )

    def state(self) -> dict[str, Any]:
        from haulwatch.algorithms.training import weights_of

        tallies = [asdict(tally) for tally in (self.vocabulary, *self.traffic)]
        known = {"known": asdict(self.known), "anomalous": self.anomalous}
        return {"weights": weights_of(self.network), "tallies": tallies} | known

    @classmethod
    def restore(cls, state: dict[str, Any], params: "GridRnnParams") -> Self:
        from haulwatch.algorithms.training import set_weights

        vocabulary, *traffic = (Tally(**tally) for tally in state["tallies"])
        network = _network(vocabulary, params)
        set_weights(network, state["weights"])
        return cls(network, traffic, vocabulary, Paths(**state["known"]), state["anomalous"])


def fit_fold(paths: Paths, anomalous: Bools, params: "GridRnnParams", seed: int) -> Fold:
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
        fold = Fold(_network(vocabulary, params), traffic, vocabulary, paths, anomalous)
        schedule = training.Schedule(
            params.learning_rate, params.max_epochs, patience=3, weight_decay=params.weight_decay
        )
        training.fit(
            fold.network,
            fold.network.loss,
            [*fold.inputs(examples, np.append(rows, np.full(count, -1))), label, weight],
            schedule,
        )
    return fold


def _network(vocabulary: Tally, params: "GridRnnParams") -> "RouteRnn":
    from haulwatch.algorithms.route_rnn import RouteRnn  # Only those who need torch wait for it.

    return RouteRnn(
        len(vocabulary.keys) + 2,
        FEATURES,
        params.variant,
        params.width,
        params.layers,
        params.dropout,
    )
