"""Detection quality on the labelled suites, with default settings.

python benchmarks/detection.py BENCH [SUITE...]
"""

import sys
from pathlib import Path

import pandas as pd
import suites

from haulwatch.verdicts.evaluation import decisions, ranking


def figures(trips):
    truth = (trips["label"] == 1).to_numpy()
    row = ranking(truth, trips["score"].to_numpy()) | decisions(
        truth, (trips["verdict"] == "suspicious").to_numpy()
    )
    row = {
        name: row[name]
        for name in ("roc_auc", "recall_at_2pct", "recall", "false_positive_rate", "f1")
    }
    for column in [*trips.filter(like="score_"), "distance_km"]:
        row[column.removeprefix("score_")] = ranking(truth, trips[column].to_numpy())["roc_auc"]
    return row


def by_kind(trips):
    rows = {}
    for kind, some in trips.groupby("kind"):
        rows[kind] = {"trips": len(some), "flagged": (some["verdict"] == "suspicious").mean()}
        if some["label"].any():
            against_normal = figures(pd.concat([some, trips[trips["label"] == 0]]))
            rows[kind] |= {
                k: v
                for k, v in against_normal.items()
                if k not in ("recall", "false_positive_rate", "f1")
            }
    return pd.DataFrame(rows).T


def main(bench, *names):
    for suite in names or suites.SUITES:
        results = {
            task.name: suites.scored(task, suites.train(task))
            for task in suites.tasks(Path(bench), suite)
        }
        table = pd.DataFrame(
            {name: figures(trips) for name, trips in results.items()}, dtype=float
        ).T
        if len(table) > 1:
            table.loc["mean"] = table.mean()
        print(f"\n{suite}: the verdict, then the AUC of each detector and of trip length alone")
        print(table.round(3).to_string())
        if suite.startswith("trucks"):
            print(by_kind(results[suite]).astype(float).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
