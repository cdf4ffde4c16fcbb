import numpy as np
import pandas as pd
import pytest
import samples
from samples import b, north

import haulwatch
from haulwatch.detectors.protocol import DetectorParams
from haulwatch.params import resolve
from haulwatch.scoring.evaluation import classification, ranking
from haulwatch.scoring.fusion import Fusion
from haulwatch.scoring.thresholds import Threshold, VerdictParams, score_of
from haulwatch.tracks.labels import attach


def test_a_threshold_extends_the_tail_of_the_honest_scores():
    honest = np.random.default_rng(0).pareto(3, 20_000) + 1
    limit = Threshold.fit(honest, DetectorParams(min_score=0.1), 0.01).limit
    assert np.mean(honest > limit) == pytest.approx(0.01, abs=0.006)
    assert (
        Threshold.fit(np.append(honest, [50] * 8000), DetectorParams(min_score=0.1), 0.01).limit
        < 2 * limit
    )
    assert Threshold.fit(honest, DetectorParams(min_score=9), 0.01).limit == pytest.approx(9)
    assert Threshold.fit(honest, DetectorParams(min_score=1, sure_score=2), 0.01).limit == 2


def test_scaled_scores():
    assert score_of(
        Threshold(typical=1, limit=3, knee=1).margin(np.array([1, 3, 7]))
    ) == pytest.approx([0.05, 0.5, 0.95])


def test_metrics_by_hand():
    truth = np.array([1, 1, 0, 0, 0], bool)
    assert classification(truth, np.array([1, 0, 1, 0, 0], bool)) == {
        "accuracy": 0.6, "precision": 0.5, "recall": 0.5, "f1": 0.5, "false_positive_rate": 0.3333,
    }  # fmt: skip
    assert ranking(truth, np.array([9, np.nan, 3, 2, 1])) == {
        "roc_auc": 0.5,
        "pr_auc": 0.7,
        "recall_at_2pct": 0.5,
    }


def fused(scores, labels=np.nan):
    scores, params = pd.DataFrame(scores), resolve()
    settings = {name: params.of_detector(name) for name in scores}
    fusion = Fusion.fit(scores, pd.Series(labels, scores.index), settings, VerdictParams())
    return fusion, fusion.joined(fusion.margins(scores)).max(axis=1)


def test_noise_does_not_dilute_a_detector_that_is_sure():
    rng = np.random.default_rng(0)
    noise = {
        name: rng.uniform(0.1, 0.3, 300)
        for name in ("motion", "bilstm_svdd", "dtw_lof", "corridor", "grid_rnn")
    }
    noise["motion"][0], noise["corridor"][1] = 1.5, 30
    assert np.flatnonzero(fused(noise)[1] >= 0).tolist() == [0, 1]


def test_labels_shift_weight_to_the_route_detector_that_agrees_with_them():
    rng, labels = np.random.default_rng(0), np.arange(400) < 30
    scores = {
        "corridor": rng.lognormal(0, 0.3, 400),
        "grid_rnn": rng.lognormal(-2, 0.5, 400) * np.where(labels, 40, 1),
    }
    fusion, margins = fused(scores, labels * 1.0)
    assert fusion.route_weights["grid_rnn"] > fusion.route_weights["corridor"]
    assert (margins[labels] >= 0).mean() > 0.9 > 0.02 > (margins[~labels] >= 0).mean()


def test_anomalies_are_found_where_they_are(model):
    fixes, labels = samples.fleet(vehicles=20, anomalous_share=0.3)
    fixes = fixes[fixes["vehicle_id"] > "HW-008"]
    result = model.score(fixes)
    trips = result.trips.join(attach(result.trips, labels))
    assert ranking((trips["label"] == 1).to_numpy(), trips["score"].to_numpy())["roc_auc"] > 0.95
    assert set(result.findings["trip_id"]) == set(
        trips.loc[trips["verdict"] == "suspicious", "trip_id"]
    )
    pairs = result.findings.merge(labels, on="vehicle_id")
    overlapping = pairs[(pairs["start_x"] < pairs["to"]) & (pairs["end_x"] > pairs["from"])]
    assert overlapping["finding_id"].nunique() >= 0.9 * len(result.findings) > 0


def test_an_honest_fleet_with_broken_trackers_is_hardly_flagged(model):
    fixes, _ = samples.fleet(vehicles=16, anomalous_share=0, faulty_share=0.5)
    assert (model.score(fixes).trips["verdict"] == "suspicious").mean() <= 0.02


def test_too_little_data_is_unverifiable_and_never_dropped(model):
    dark = north((100, 1), vehicle="dark")
    dark.loc[20:80, "lon"] += np.random.default_rng(0).uniform(1, 9, 61)
    trips = model.score(pd.concat([b()[:1], dark])).trips.set_index("vehicle_id")
    assert trips["verdict"].to_dict() == {"dark": "unverifiable", "T1": "unverifiable"}
    assert "too few usable fixes" in trips.loc["T1", "note"]


def test_a_fleet_with_no_trips():
    parked = north((60, 0))
    result = haulwatch.train(parked).score(parked)
    assert result.trips.empty
    assert result.findings.empty


def test_the_networks_do_not_accuse_another_fleet(model):
    near = samples.drive(vehicle="new").assign(lat=lambda f: f["lat"] + 0.4)
    far = near.assign(
        vehicle_id="foreign",
        lon=lambda f: f["lon"] - 100,
        time=lambda f: f["time"] - pd.Timedelta(days=1),
    )
    trips = model.score(pd.concat([near, far])).trips.set_index("vehicle_id")
    assert trips["score_bilstm_svdd"].notna().to_dict() == {"new": True, "foreign": False}
    assert trips["verdict"]["foreign"] == "clear"
    assert "new to the model" in trips["note"]["foreign"]
