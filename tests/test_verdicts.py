import numpy as np
import pandas as pd
import pytest
import samples
from samples import b, north

import haulwatch
from haulwatch.detectors.protocol import Prior
from haulwatch.scoring.calibration import Calibration
from haulwatch.scoring.evaluation import classification, ranking
from haulwatch.scoring.rarity import Rarity
from haulwatch.scoring.thresholds import VerdictParams, score_of
from haulwatch.tracks.labels import attach


def odds(prior, measure, history=(), km=30, history_km=30):
    """Return how many honest trips of that length it takes to see such a measure."""
    history = np.array(history, float)
    rarity = Rarity.fit(prior, history, np.broadcast_to(history_km, history.shape))
    return float(np.exp(rarity.surprise(np.array(measure, float), np.array(km, float))))


def test_without_a_history_the_prior_says_how_rare_a_measure_is():
    prior = Prior(common=1, rare=3, per_km=True)
    assert [odds(prior, 1), odds(prior, 3)] == pytest.approx([1, 1000])
    assert [odds(prior, 3, km=5), odds(prior, 3, km=1200)] == pytest.approx([1000, 25])
    assert odds(Prior(common=1, rare=3), 3, km=1200) == pytest.approx(1000)


def test_a_quiet_history_makes_nothing_rarer_than_the_prior_says():
    quiet = np.random.default_rng(0).exponential(0.01, 1000)
    assert odds(Prior(1, 3), 3, quiet) == pytest.approx(1000)


def test_the_history_gives_the_rate_for_each_km_although_it_holds_fraud():
    rng, prior = np.random.default_rng(0), Prior(common=0.1, rare=0.3, per_km=True)
    km = rng.choice([30, 120, 1200], 4000)
    # One honest stretch of 30 km in a thousand exceeds 0.3 * (1000 ** 0.2 - 1), which is 0.89.
    honest = np.array([0.3 * rng.pareto(5, length // 30).max() for length in km])
    tainted = np.where(rng.random(len(km)) < 0.15, 40, honest)
    for history in (honest, tainted):
        assert 600 < odds(prior, 0.89, history, history_km=km) < 1600


def test_a_small_history_leaves_more_doubt_than_a_large_one():
    small, large = (np.quantile(np.arange(100), np.linspace(0, 1, n)) for n in (20, 2000))
    assert odds(Prior(1, 3), 300, small) < odds(Prior(1, 3), 300, large) / 3


def test_frauds_cannot_vouch_for_each_other():
    history = [0] * 2000 + list(range(10, 60))
    assert odds(Prior(1, 3), 3, history) == pytest.approx(1000)
    assert odds(Prior(1, 3, sure=9), 9, range(5, 50), km=1200) == pytest.approx(1000)


def test_a_check_that_is_noise_changes_no_other():
    rng, params = np.random.default_rng(0), VerdictParams()
    trips = pd.DataFrame({"km": 50.0, "label": np.nan}, range(300))
    measures = {name: pd.DataFrame({name: rng.lognormal(0, 0.5, 300)}) for name in "ab"}
    priors = {name: {name: Prior(0.1, 0.3)} for name in "ab"}
    both = Calibration.fit(priors, measures, trips, params)
    alone = Calibration.fit({"a": priors["a"]}, measures, trips, params)
    assert (both.checks["a"], both.limit) == (alone.checks["a"], alone.limit)
    assert (
        both.margins("b", {"b": measures["b"]["b"].to_numpy()}, trips["km"].to_numpy())["b"].max()
        < 0
    )


def test_scaled_scores():
    assert score_of(np.array([-1, 0, 1])) == pytest.approx([0.05, 0.5, 0.95])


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
