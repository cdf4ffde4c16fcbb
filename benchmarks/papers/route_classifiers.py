"""Compare `grid_rnn` (paper A) with its baselines, and measure it as anomalies get rarer."""

from functools import partial

import numpy as np
import pandas as pd
import suites

from haulwatch.detectors.grid_rnn.detector import GridRnn, GridRnnParams
from haulwatch.trips.lanes import LaneParams, Lanes
from papers import best_f1, labelled, measured, route_baselines, show, trips_of


def grid_rnn(train, test, **settings):
    detector = GridRnn.fit(train, GridRnnParams(**settings), 0)
    yield [np.log(np.nan_to_num(detector.score(trips).values, nan=1e-9)) for trips in (train, test)]


METHODS = {
    "grid_rnn, attention": grid_rnn,
    "grid_rnn, GRU": partial(grid_rnn, variant="gru"),
    "grid_rnn, LSTM": partial(grid_rnn, variant="lstm"),
    "grid_rnn, paper's size": partial(grid_rnn, width=64, layers=5, learning_rate=0.003),
    "LCSS": route_baselines.nearest_by_lcss,
    "XGBoost": route_baselines.xgboost_on_distances_and_angles,
    "LoTAD": route_baselines.lotad,
    "trip length": lambda *both: [[trips.table["distance_km"].to_numpy() for trips in both]],
}


def trial(method, train, test):
    """The setting and the threshold are those with the best F1 on the training trips.

    Anomalies are far commoner in the test, so they are also tuned with both classes weighed alike.
    """
    truth = train.table["label"].to_numpy() == 1
    settings = list(method(train, test))

    def tuned(weights):
        known, new = max(settings, key=lambda scores: best_f1(truth, scores[0], weights)[0])
        return measured(test.table["label"].to_numpy() == 1, new, best_f1(truth, known, weights)[1])

    return tuned(None) | {
        "f1, balanced": tuned(np.where(truth, 1 / truth.mean(), 1 / (1 - truth.mean())))["f1"]
    }


def with_share(train, share):
    """Leave out normal trips, or anomalous ones, until this share is anomalous."""
    anomalous, normal = (np.flatnonzero(train.table["label"] == label) for label in (1, 0))
    anomalous = anomalous[: round(len(normal) * share / (1 - share))]
    return train.take(np.append(anomalous, normal[: round(len(anomalous) * (1 - share) / share)]))


def mean_over(lanes, method, share=None):
    rows = [
        trial(method, with_share(train, share) if share else train, test) for train, test in lanes
    ]
    return pd.DataFrame(rows, dtype=float).mean()


def main(shared):
    lanes = []
    for task in suites.tasks(shared / "bench", "supervised"):
        both = [
            labelled(trips_of(path), suites.labels_of(path)) for path in (task.history, *task.tests)
        ]
        found = Lanes.fit(both[0].table, LaneParams())
        lanes.append([trips.with_table(lane=found.assign(trips.table)) for trips in both])
    show(
        "A: means over the Porto lanes",
        pd.DataFrame({n: mean_over(lanes, m) for n, m in METHODS.items()}).T,
    )
    sweep = {
        f"{percent}%": mean_over(lanes, grid_rnn, percent / 100) for percent in (5, 4, 3, 2, 1)
    }
    show("A: by the share of anomalies in training", pd.DataFrame(sweep).T)
