"""Measure scored trips against labels. A trip with no score ranks last."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import metrics

from haulwatch.runtime.arrays import Bools, Floats

FALSE_ALARMS = 0.02
GROUPS = 10
Figures = dict[str, float | None]


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any]
    roc: pd.DataFrame
    precision_recall: pd.DataFrame
    groups: pd.DataFrame
    """Predicted against actual fraud rate, in ten groups by score."""

    @classmethod
    def of(cls, trips: pd.DataFrame) -> Self:
        """`trips` is as in `trips.csv`, with `label`, `kind` and each `flag_<detector>`."""
        labelled = trips.dropna(subset="label")
        truth = (labelled["label"] == 1).to_numpy()
        score, flagged = (
            labelled["score"].to_numpy(),
            (labelled["verdict"] == "suspicious").to_numpy(),
        )
        names = [c.removeprefix("score_") for c in trips.columns if c.startswith("score_")]
        detectors = {name: labelled[f"score_{name}"].to_numpy() for name in names}
        figures = {
            "trips": len(trips),
            "suspicious": int((trips["verdict"] == "suspicious").sum()),
            "labelled": len(labelled),
            "anomalous": int(truth.sum()),
            "overall": decisions(truth, flagged) | ranking(truth, score),
            "by_detector": {
                name: {"judged_share": _share(~np.isnan(scores))}
                | decisions(truth, labelled[f"flag_{name}"].to_numpy(dtype=bool))
                | ranking(truth, scores)
                for name, scores in detectors.items()
            },
            "by_kind": {
                kind: _of_kind(
                    (labelled["kind"] == kind).to_numpy(), truth, flagged, score, detectors
                )
                for kind in sorted(labelled["kind"].dropna().unique())
            },
        }
        return cls(figures, *_curves(truth, score), score_groups(truth, score))


def decisions(truth: Bools, flagged: Bools) -> Figures:
    hits, wrong = np.sum(truth & flagged), np.sum(truth != flagged)
    return {
        "accuracy": _share(truth == flagged),
        "precision": _share(truth[flagged]),
        "recall": _share(flagged[truth]),
        "f1": round(float(2 * hits / (2 * hits + wrong)), 4) if hits + wrong else None,
        "false_positive_rate": _share(flagged[~truth]),
    }


def ranking(truth: Bools, scores: Floats) -> Figures:
    """None where the labels are all of one class, or nothing was scored."""
    if truth.all() or not truth.any() or np.isnan(scores).all():
        return dict.fromkeys(("roc_auc", "pr_auc", "recall_at_2pct"))
    scores = _last_if_missing(scores)
    false_rate, recall, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    return {
        "roc_auc": round(float(metrics.auc(false_rate, recall)), 4),
        "pr_auc": round(float(metrics.average_precision_score(truth, scores)), 4),
        "recall_at_2pct": round(float(recall[false_rate <= FALSE_ALARMS].max()), 4),
    }


def _of_kind(
    kind: Bools, truth: Bools, flagged: Bools, score: Floats, detectors: dict[str, Floats]
) -> dict[str, Any]:
    """An anomalous kind is ranked against all the normal trips."""
    figures: dict[str, Any] = {"trips": int(kind.sum()), "flagged_share": _share(flagged[kind])}
    if (kind & truth).any():
        rows = kind | ~truth
        figures |= ranking(truth[rows], score[rows])
        figures["roc_auc_by_detector"] = {
            name: ranking(truth[rows], scores[rows])["roc_auc"]
            for name, scores in detectors.items()
        }
    return figures


def _curves(truth: Bools, score: Floats) -> tuple[pd.DataFrame, pd.DataFrame]:
    false_rate = true_rate = precision = recall = np.empty(0)
    if truth.any() and not truth.all():
        false_rate, true_rate, _ = metrics.roc_curve(truth, _last_if_missing(score))
        precision, recall, _ = metrics.precision_recall_curve(
            truth, _last_if_missing(score), drop_intermediate=True
        )
    return (
        pd.DataFrame({"false_positive_rate": false_rate, "recall": true_rate}),
        pd.DataFrame({"recall": recall[::-1], "precision": precision[::-1]}),
    )


def score_groups(truth: Bools, score: Floats) -> pd.DataFrame:
    ranked = pd.DataFrame({"predicted": score, "actual": truth}).dropna().sort_values("predicted")
    groups = ranked.groupby(np.arange(len(ranked)) * GROUPS // max(len(ranked), 1) + 1)
    return groups.mean().assign(trips=groups.size()).rename_axis("group").reset_index()


def _last_if_missing(scores: Floats) -> Floats:
    return np.where(np.isnan(scores), np.nanmin(scores, initial=0) - 1, scores)


def _share(mask: Bools) -> float | None:
    return round(float(mask.mean()), 4) if len(mask) else None
