"""Compare `sdae_sparse` (paper C) with two baselines, on balanced and on skewed data.

Labels for the classifier, thresholds and predicted rates come from our own falsifications of the
history.
"""

import numpy as np
import pandas as pd
import suites
from falsify import falsified
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression

from haulwatch.algorithms.sparse import reconstruct
from haulwatch.detectors.sdae_sparse.detector import SdaeSparse, SdaeSparseParams
from haulwatch.detectors.sdae_sparse.features import Views
from haulwatch.detectors.steps import Steps
from haulwatch.scoring.evaluation import score_groups
from papers import best_f1, labelled, measured, show, trips_of

SHARES = {"balanced": 0.5, "skewed": 0.05}


def raw_features(trips):
    """Return the mean and spread of the windows that the autoencoders read."""
    fixes = trips.trusted()
    views = Views.of(Steps.of(fixes), 5, 2)
    windows = pd.DataFrame(np.hstack(views.both)).groupby(fixes.owner[views.index[:, 0]])
    return windows.agg(["mean", "std"]).reindex(range(len(trips))).fillna(0).to_numpy()


def isolation_forests(train):
    for features in (0.3, 1.0):
        forest = IsolationForest(n_estimators=300, max_features=features, random_state=0).fit(
            raw_features(train)
        )
        yield lambda trips, forest=forest: -forest.score_samples(raw_features(trips))


def sparse_on_raw_features(train):
    known = raw_features(train)

    def scaled(features):
        return (features - known.mean(axis=0)) / known.std(axis=0) / np.sqrt(known.shape[1])

    for penalty in (0.03, 0.1, 0.3):
        yield lambda trips, penalty=penalty: reconstruct(
            scaled(raw_features(trips)), scaled(known), penalty
        )[0]


def sdae_sparse(train):
    detector = SdaeSparse.fit(train, SdaeSparseParams(), 0)
    yield lambda trips: np.log(np.nan_to_num(detector.score(trips).values, nan=0.1))


def with_share(truth, share):
    """Return some rows, of which this share is anomalous."""
    anomalous, normal = np.flatnonzero(truth), np.flatnonzero(~truth)
    rng = np.random.default_rng(0)
    anomalous = rng.permutation(anomalous)[: round(len(normal) * share / (1 - share))]
    return np.append(
        anomalous, rng.permutation(normal)[: round(len(anomalous) * (1 - share) / share)]
    )


def main(shared):
    (task,) = suites.tasks(shared / "bench", "trucks")
    history = pd.read_parquet(task.history)
    kept = pd.factorize(history["trip_id"])[0] % 3 == 0
    train = trips_of(history[~kept])
    fixes, labels = falsified(history[~kept], 0.4)
    with_labels = labelled(trips_of(fixes), labels)
    checks = [
        labelled(trips_of(f), labels)
        for f, labels in (falsified(history[kept], 0.5, seed) for seed in range(6))
    ]
    tests = [labelled(trips_of(path), suites.labels_of(path)) for path in task.tests]
    known, truth = (
        np.concatenate([t.table["label"] == 1 for t in some]) for some in (checks, tests)
    )
    methods = {
        "sdae_sparse": sdae_sparse(train),
        "sdae_sparse, with labels": sdae_sparse(with_labels),
        "isolation forest": isolation_forests(train),
        "sparse, raw features": sparse_on_raw_features(train),
    }
    table, groups = {}, {}
    for name, scorers in methods.items():
        scored = [
            [np.concatenate(list(map(score, some))) for some in (checks, tests)]
            for score in scorers
        ]
        checked, scores = max(scored, key=lambda both: best_f1(known, both[0])[0])
        for data, share in SHARES.items():
            seen, rows = with_share(known, share), with_share(truth, share)
            table[data, name] = measured(
                truth[rows], scores[rows], best_f1(known[seen], checked[seen])[1]
            )
            if name == "sdae_sparse":
                rate = LogisticRegression(C=100).fit(checked[seen, None], known[seen])
                groups[data] = score_groups(
                    truth[rows], rate.predict_proba(scores[rows, None])[:, 1]
                ).set_index("group")
    show("C: the truck suite", pd.DataFrame(table).T.sort_index())
    show("C: fraud rate in ten groups by the score of sdae_sparse", pd.concat(groups, axis=1))
