"""Detection quality on the labelled suites, with default settings, beside two peers.

python benchmarks/detection.py BENCH [SUITE...] [--ablate]

`--ablate` also leaves out each detector, and each kind of forgery that `texture` learns from.
"""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import peers
import suites

from haulwatch.scoring.evaluation import classification, ranking

RANKING = ["roc_auc", "recall_at_2pct"]


def ranked(trips, column="score"):
    figures = ranking((trips["label"] == 1).to_numpy(), trips[column].to_numpy())
    return {name: figures[name] for name in RANKING}


def verdict(trips):
    figures = classification(
        (trips["label"] == 1).to_numpy(), (trips["verdict"] == "suspicious").to_numpy()
    )
    return ranked(trips) | {name: figures[name] for name in ("recall", "false_positive_rate", "f1")}


def detectors(trips):
    return {
        c.removeprefix("score_"): ranked(trips, c)["roc_auc"] for c in trips.filter(like="score_")
    }


def against_peers(trips):
    found = {name: ranked(trips, name) for name in peers.NAMES}
    return {
        f"{name} {figure}": value for name, row in found.items() for figure, value in row.items()
    }


def by_kind(trips):
    rows = {}
    for kind, some in trips.groupby("kind"):
        rows[kind] = {"trips": len(some), "flagged": (some["verdict"] == "suspicious").mean()}
        if some["label"].any():
            with_normal = pd.concat([some, trips[trips["label"] == 0]])
            rows[kind] |= ranked(with_normal) | detectors(with_normal)
    return rows


def show(title, rows, mean=False):
    table = pd.DataFrame(rows, dtype=float).T.dropna(axis=1, how="all")
    if mean and len(table) > 1:
        table.loc["mean"] = table.mean()
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def ablate(task, model):
    rows = {}
    for name in model.detectors:
        if name != "waybill":
            others = {other: d for other, d in model.detectors.items() if other != name}
            rows[f"without {name}"] = verdict(suites.scored(task, replace(model, detectors=others)))
    show(f"{task.name}: ablation", rows)
    if task.name.startswith("trucks"):
        for kind in ("straight", "routed"):
            taught = suites.train(task, {"texture": {"kinds": [kind]}})
            table = by_kind(suites.scored(task, taught))
            show(
                f"{task.name}: texture taught only {kind} forgeries",
                {k: {"recall_at_2pct": r.get("recall_at_2pct")} for k, r in table.items()},
            )


def main(bench, *names):
    for suite in [name for name in names if name != "--ablate"] or suites.SUITES:
        results = {}
        for task in suites.tasks(Path(bench), suite):
            model = suites.train(task)
            results[task.name] = suites.scored(task, model).merge(peers.scores(task), on="trip_id")
        for title, figures in {
            "verdict": verdict,
            "peers": against_peers,
            "AUC of each detector": detectors,
        }.items():
            show(f"{suite}: {title}", {name: figures(t) for name, t in results.items()}, mean=True)
        if suite.startswith("trucks"):
            show(f"{suite}: by kind, with the AUC of each detector", by_kind(results[suite]))
        if "--ablate" in names and len(results) == 1:
            ablate(task, model)


if __name__ == "__main__":
    main(*sys.argv[1:])
