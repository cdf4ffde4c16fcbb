"""Each of paper A's baselines yields training and test scores for every setting to tune among.

Training scores are always made without the trip itself.
"""

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_predict
from tslearn.metrics._lcss import _njit_lcss
from xgboost import XGBClassifier

from haulwatch.detectors.routes import LaneFrame
from haulwatch.tracks.geodesy import bearing_deg, turn_deg

LCSS_REFERENCES = 150


def lines(train, test, spacing_m):
    frame = LaneFrame.fit(train.table, 10**6, spacing_m)
    resampled = (frame.resample(trips.trusted(), 400).tracks for trips in (train, test))
    return ([tracks[k][:, :2] for k in range(len(tracks))] for tracks in resampled)


def nearest_by_lcss(train, test):
    """This calls the kernel behind `tslearn.metrics.lcss`, whose checks take far longer."""
    truth = train.table["label"].to_numpy() == 1
    references = np.append(np.flatnonzero(truth), np.flatnonzero(~truth)[:LCSS_REFERENCES])
    known, new = lines(train, test, train.table["distance_km"].median() * 1000 / 32)
    spacing_m = np.linalg.norm(known[0][1] - known[0][0])
    for eps in spacing_m * np.array([0.6, 1.2]):
        similar = np.array(
            [
                # tslearn divides by the shorter length, which would excuse any detour.
                [
                    _njit_lcss(a, b, eps, 0, None, None) * min(len(a), len(b)) / max(len(a), len(b))
                    for b in (known[k] for k in references)
                ]
                for a in known + new
            ]
        )
        similar[references, np.arange(len(references))] = 0
        normal = -np.sort(-similar[:, ~truth[references]], axis=1)
        anomalous = similar[:, truth[references]].max(axis=1)
        for scores in (anomalous - normal[:, 0], -normal[:, 0], -normal[:, :5].mean(axis=1)):
            yield np.split(scores, [len(train)])


def xgboost_on_distances_and_angles(train, test):
    truth = train.table["label"].to_numpy()
    known, new = (
        np.array([shape_features(line) for line in some]) for some in lines(train, test, 100)
    )
    for depth in (2, 4, 6):
        for weight in (1, np.sum(truth == 0) / truth.sum()):
            model = XGBClassifier(
                n_estimators=150,
                max_depth=depth,
                learning_rate=0.1,
                scale_pos_weight=weight,
                n_jobs=1,
            )
            held_out = cross_val_predict(
                model, known, truth, cv=min(4, int(truth.sum())), method="predict_proba"
            )
            yield held_out[:, 1], model.fit(known, truth).predict_proba(new)[:, 1]


def shape_features(line):
    steps, chord = np.diff(line, axis=0), line[-1] - line[0]
    length, span = np.linalg.norm(steps, axis=1).sum(), np.linalg.norm(chord)
    aside = (line - line[0]) @ (chord[::-1] * [1, -1]) / span
    off_course = np.abs(turn_deg(bearing_deg(chord), bearing_deg(steps)))
    turns = np.abs(turn_deg(bearing_deg(steps[:-1]), bearing_deg(steps[1:])))
    spread = [
        f(values)
        for values in (aside, off_course, turns)
        for f in (np.min, np.mean, np.std, np.max)
    ]
    return [length, span, length / span, turns.sum(), *spread]


def lotad(train, test):
    """Measure how thin the traffic is in the space-time segments that a trip crosses."""
    hours = np.concatenate([trips.table["start"].dt.hour for trips in (train, test)])
    every = [line for some in lines(train, test, 50) for line in some]
    trip = np.repeat(np.arange(len(every)), [len(line) for line in every])
    for cell_m in (100, 200, 400):
        for slot_h in (6, 24):
            x, y = (np.concatenate(every) // cell_m).T
            visits = pd.DataFrame(
                {"trip": trip, "x": x, "y": y, "slot": hours[trip] // slot_h}
            ).drop_duplicates()
            known = visits["trip"] < len(train)
            traffic = (
                known.groupby([visits["x"], visits["y"], visits["slot"]]).transform("sum") - known
            )
            for thinness in (-np.log(traffic + 1), 1 / (traffic + 1)):
                yield np.split(thinness.groupby(visits["trip"]).mean().to_numpy(), [len(train)])
