"""The contract that every detector keeps, then what is particular to each."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import samples
import torch
from samples import at, b, cut, north

import haulwatch
from haulwatch.algorithms.bilstm import BiLstm
from haulwatch.detectors.bilstm_svdd.features import GAP_INPUTS, INPUTS, TARGETS, Neighbourhoods
from haulwatch.detectors.context import Context
from haulwatch.detectors.protocol import CannotLearnError
from haulwatch.detectors.registry import DETECTORS
from haulwatch.params import resolve
from haulwatch.report.language import Language
from haulwatch.schema.columns import READINGS
from haulwatch.tracks.labels import attach

ITS_KINDS = {
    "dtw_lof": ["detour"],
    "bilstm_svdd": ["false_speed", "false_heading", "false_altitude"],
    "grid_rnn": ["detour"],
    "mutation_lstm": ["false_speed", "false_heading", "padded_odometer"],
    "sdae_sparse": ["interpolated"],
    "motion": [
        "false_speed",
        "false_heading",
        "padded_odometer",
        "frozen",
        "shifted",
        "dark",
        "speeding",
    ],
    "texture": ["generated", "interpolated"],
    "copies": ["copied"],
    "corridor": ["detour"],
}
QUICK = resolve(samples.QUICK)


@pytest.fixture(params=[name for name in DETECTORS if name != "waybill"])
def name(request):
    """`waybill` judges papers, which `test_waybills.py` gives it."""
    return request.param


@pytest.fixture(scope="module")
def prepare(model):
    return lambda fixes: model.manifest.preprocessor.apply(cut(fixes)[1]).with_table(
        label=np.nan, normal=True
    )


@pytest.fixture(scope="module")
def unseen(prepare):
    """Other trucks on the same lanes, with many anomalies."""
    fixes, labels = samples.fleet(vehicles=22, anomalous_share=0.5)
    trips = prepare(fixes[fixes["vehicle_id"] > "HW-008"])
    trips = trips.take((trips.table["lane"] >= 0).to_numpy())
    return trips.with_table(kind=attach(trips.table, labels)["kind"].to_numpy())


def test_the_same_seed_gives_the_same_scores(name, unseen):
    first, second = (
        DETECTORS[name].fit(unseen, QUICK.of_detector(name), 5).score(unseen).values
        for _ in range(2)
    )
    np.testing.assert_array_equal(first, second)


def test_saved_and_loaded_agree(name, model, unseen, tmp_path):
    model.detectors[name].save(tmp_path)
    loaded = DETECTORS[name].load(tmp_path, resolve().of_detector(name))
    np.testing.assert_array_equal(
        loaded.score(unseen).values, model.detectors[name].score(unseen).values
    )
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}


def test_alone_and_in_a_batch_agree(name, model, unseen):
    score = model.detectors[name].score
    alone = [score(unseen.take(np.array([k]))).values[0] for k in range(0, len(unseen), 9)]
    np.testing.assert_allclose(alone, score(unseen).values[::9], rtol=1e-4)


def test_empty_and_tiny_inputs(name, model, prepare):
    tiny = prepare(pd.concat([b(), b(vehicle="T2")[:1]]))
    for trips in (tiny, tiny.take(np.array([], int))):
        scores = model.detectors[name].score(trips)
        assert len(scores.values) == len(trips)
        assert all(scores.remarks[np.isnan(scores.values)])
        assert not (scores.values >= QUICK.of_detector(name).min_score).any()
        with suppress(CannotLearnError):
            learned = DETECTORS[name].fit(trips, QUICK.of_detector(name), 0)
            assert len(learned.score(tiny).values) == len(tiny)


def test_a_feed_with_positions_only(name, model, fleet, prepare):
    trips = prepare(fleet[0].drop(columns=list(READINGS)))
    honest = (attach(trips.table, fleet[1])["label"] == 0).to_numpy()
    scores = model.detectors[name].score(trips).values
    assert np.isfinite(scores).mean() > 0.9
    assert np.mean(scores[honest] > model.manifest.fusion.thresholds[name].limit) < 0.03
    assert (
        np.isfinite(
            DETECTORS[name].fit(trips, QUICK.of_detector(name), 0).score(trips).values
        ).mean()
        > 0.9
    )


def test_anomalies_of_its_kind_outrank_normal_trips(name, model, unseen):
    detector = Context.build(unseen, model.detector_params).give_to(model.detectors[name])
    scores, kinds = detector.score(unseen).values, unseen.table["kind"]
    normal = scores[kinds.isin(["honest", "device_fault"])]
    for kind in ITS_KINDS[name]:
        assert np.nanmedian(scores[kinds == kind]) > np.nanquantile(normal, 0.95), kind


def test_evidence_lies_within_its_trip(name, model, unseen):
    worst = unseen.take(np.argsort(-model.detectors[name].score(unseen).values)[:5])
    for several, trip in zip(
        model.detectors[name].explain(worst), worst.table.itertuples(), strict=True
    ):
        if name == "copies" and not several:
            continue
        evidence = several[0]
        assert trip.start.timestamp() <= evidence.start_s <= evidence.end_s <= trip.end.timestamp()
        for language in ("en", "zh"):
            said = Language.named(language)(
                evidence.reason, start="", end="", related_trip="", where=""
            )
            assert "nan" not in said


def shuttle(day, bulge_deg=0.0):
    fixes = north((20, 1), start=at(day * 1440))
    bulge = bulge_deg * np.sin(np.linspace(0, np.pi, len(fixes)))
    return fixes.assign(
        lon=114 + bulge,
        time=fixes["time"] + pd.to_timedelta(fixes.index * 400 * bulge_deg, unit="s"),
    )


def test_only_the_long_route_among_identical_shuttles_deviates():
    bulges = [0] * 30 + list(np.linspace(0.0002, 0.002, 10)) + [1.0]
    fixes = pd.concat(shuttle(day, bulge) for day, bulge in enumerate(bulges))
    model = haulwatch.train(fixes, params=samples.QUICK)
    result = model.score(fixes)
    long_one = result.trips.nlargest(1, "distance_km")["trip_id"].tolist()
    assert model.manifest.deviating == long_one
    assert (
        result.findings.loc[result.findings["kind"] == "route_deviation", "trip_id"].tolist()
        == long_one
    )
    assert "0 of 40 other trips went there" in result.findings["reason"].str.cat()


def test_a_lane_keeps_a_bounded_set_of_references(unseen):
    params = QUICK.dtw_lof.model_copy(update={"max_references": 10})
    detector = DETECTORS["dtw_lof"].fit(unseen, params, 0)
    assert {len(lane.references) for lane in detector.lanes.values()} == {10}
    assert np.isfinite(detector.score(unseen).values).mean() > 0.9


@pytest.mark.parametrize("variant", ["lstm", "gru", "attention"])
def test_grid_rnn_learns_what_the_labels_call_anomalous(variant):
    """A side road that a quarter of the trips take is nothing unusual, until it is labelled."""
    banned = np.arange(80) % 4 == 0
    trips = cut(pd.concat(shuttle(day, 0.03 * side) for day, side in enumerate(banned)))[1]
    trips = trips.with_table(lane=0, label=banned.astype(float), normal=~banned)
    params = resolve({"grid_rnn": {"variant": variant}}).grid_rnn
    scores = DETECTORS["grid_rnn"].fit(trips, params, 0).score(trips).values
    assert scores[banned].min() > 1 > scores[~banned].max()


def test_sdae_sparse_learns_from_labels(unseen):
    odd = unseen.table["kind"].isin(["false_heading", "generated", "interpolated"]).to_numpy()
    detector = DETECTORS["sdae_sparse"].fit(
        unseen.with_table(label=odd * 1.0, normal=~odd), QUICK.sdae_sparse, 0
    )
    log_odds = detector.features(unseen) @ detector.classifier[:-1]
    assert np.median(log_odds[odd]) > np.quantile(log_odds[~odd], 0.9)
    assert np.linalg.norm(detector.weights) == pytest.approx(1)


def test_a_prediction_does_not_see_its_own_fix(unseen):
    trip = unseen.take(np.array([0])).trusted()
    moved = {name: values.copy() for name, values in trip.fixes.items()}
    for column, change in {
        "lat": 0.002,
        "lon": 0.002,
        "speed_kmh": 30,
        "heading_deg": 90,
        "altitude_m": 50,
    }.items():
        moved[column][20] += change
    network = BiLstm(INPUTS, GAP_INPUTS, len(TARGETS), 8, 0).eval()

    def predict(fixes):
        around = Neighbourhoods.of(fixes, np.zeros(3, bool))
        return network(*(torch.tensor(x)[None] for x in around.inputs))[0]

    before, after = predict(trip), predict(replace(trip, fixes=moved))
    assert torch.equal(before[20], after[20])
    assert not torch.equal(before[21], after[21])
