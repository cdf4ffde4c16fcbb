"""Each paper has a module here, and this one holds what they share."""

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve

from haulwatch.params import resolve
from haulwatch.pipeline.folders import Storage
from haulwatch.pipeline.preparing import prepare_files
from haulwatch.scoring.evaluation import classification, ranking


def trips_of(fixes, **settings):
    """Return `Trips` as a detector gets them, from a frame or a path."""
    data = fixes if isinstance(fixes, pd.DataFrame) else [fixes]
    params = resolve(settings)
    with Storage() as storage:
        store = prepare_files(data, None, storage, params)[0].store
        return store.sample(10**9, 0, params).with_table(label=np.nan, normal=True)


def labelled(trips, labels):
    label = trips.table["trip_id"].map(labels.set_index("trip_id")["label"]).to_numpy(float)
    return trips.with_table(label=label, normal=label != 1)


def best_f1(truth, scores, weights=None):
    """Return the highest F1, and a threshold that gives it."""
    precision, recall, thresholds = precision_recall_curve(truth, scores, sample_weight=weights)
    f1 = (2 * precision * recall / np.maximum(precision + recall, 1e-9))[:-1]
    best = f1.argmax()
    return f1[best], (thresholds[best] + thresholds[max(best - 1, 0)]) / 2


def measured(truth, scores, threshold):
    return classification(truth, scores >= threshold) | {
        "roc_auc": ranking(truth, scores)["roc_auc"]
    }


def show(title, table):
    print(f"\n{title}\n{table.astype(float).round(3).to_string()}", flush=True)
