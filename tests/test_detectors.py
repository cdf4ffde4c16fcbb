"""These tests check the contract that every detector keeps, then what is particular to each."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples
import torch
from itineraries import daily
from samples import at, b, cut, drive, north

import haulwatch
from haulwatch.algorithms.bilstm import BiLstm
from haulwatch.detectors.bilstm_svdd.features import GAP_INPUTS, INPUTS, TARGETS, Neighbourhoods
from haulwatch.detectors.context import Context
from haulwatch.detectors.protocol import CannotLearnError, highest
from haulwatch.detectors.registry import DETECTORS
from haulwatch.params import resolve
from haulwatch.pipeline.folders import Storage
from haulwatch.pipeline.preparing import prepare_files
from haulwatch.report.language import Language
from haulwatch.schema.columns import READINGS
from haulwatch.simulation.fleet import simulate
from haulwatch.simulation.settings import SimulationParams
from haulwatch.tracks.labels import attach

DATA_ONLY = {".json", ".safetensors", ".parquet", ".npy", ".bin"}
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
    "detours": ["detour"],
    "side_trips": ["side_trip"],
    "waybill": ["false_destination", "late_waybill", "padded_distance", "padded_amount"],
}
QUICK = resolve(samples.QUICK)


@pytest.fixture(params=DETECTORS)
def name(request):
    return request.param


def prepared(model, trips):
    return model.manifest.preprocessor.apply(trips).with_table(label=np.nan, normal=True)


def with_kinds(trips, labels):
    return trips.with_table(kind=attach(trips.table, labels)["kind"].to_numpy())


@pytest.fixture(scope="module")
def unseen(model):
    """Return trips of other trucks on the model's lanes, with many anomalies."""
    fixes, labels = samples.fleet(vehicles=22, anomalous_share=0.5)
    trips = prepared(model, cut(fixes[fixes["vehicle_id"] > "HW-008"])[1])
    return with_kinds(trips.take((trips.table["lane"] >= 0).to_numpy()), labels)


def hauls(model, without=()):
    """Return trips that have waybills, some of them false, from a feed without some columns."""
    settings = samples.SMALL_FLEET | {"vehicles": 22, "anomalous_share": 0.3}
    trucks = list(simulate(SimulationParams(**settings)))
    fixes, waybills, labels = (
        pd.concat((getattr(truck, part) for truck in trucks), ignore_index=True)
        for part in ("fixes", "waybills", "labels")
    )
    with Storage() as storage:
        found, _ = prepare_files(fixes.drop(columns=list(without)), waybills, storage, resolve())
        (partition,) = found.store.partitions()
        trips = partition.trips()
    trips = trips.take(trips.table["waybill_id"].notna().to_numpy())
    return with_kinds(prepared(model, trips), labels)


@pytest.fixture(scope="module")
def long_hauls(model):
    """Return trips along one road, of which the first six leave it for a while."""
    routes = [[(0, 0), (0, y), (y / 5, y), 50 + y, (0, y), (0, 90)] for y in range(20, 50, 5)]
    trips = prepared(model, cut(daily(*routes, *[[(0, k), (0, 90 + 9 * k)] for k in range(8)]))[1])
    return trips.with_table(kind=np.where(trips.table["standing_s"] > 0, "side_trip", "honest"))


@pytest.fixture(scope="module")
def inputs(model, unseen, long_hauls):
    """Return the trips for each detector."""
    return dict.fromkeys(DETECTORS, unseen) | {"waybill": hauls(model), "side_trips": long_hauls}


@pytest.fixture(scope="module")
def bare_inputs(model, fleet):
    """Return trips from feeds that have only positions, by whether a detector judges waybills."""
    trips = prepared(model, cut(fleet[0].drop(columns=list(READINGS)))[1])
    return {False: with_kinds(trips, fleet[1]), True: hauls(model, without=READINGS)}


def judges_waybills(name):
    return DETECTORS[name].subject == "waybill"


@pytest.fixture
def trips(name, inputs):
    return inputs[name]


@pytest.fixture
def context(model, trips):
    return Context.build(trips, model.detector_params)


@pytest.fixture
def trained(name, model, trips):
    """The shared model has seen no waybills, so a detector of those learns from these trips."""
    if judges_waybills(name):
        return DETECTORS[name].fit(trips, QUICK.of_detector(name), 0)
    return model.detectors[name]


@pytest.fixture
def detector(trained, context):
    return context.give_to(trained)


def assert_same_scores(first, second, trips):
    values = first.score(trips).values
    assert len(np.unique(values[np.isfinite(values)])) > 5
    np.testing.assert_array_equal(values, second.score(trips).values)


def test_the_same_seed_gives_the_same_scores(name, trips):
    first, second = (DETECTORS[name].fit(trips, QUICK.of_detector(name), 5) for _ in range(2))
    assert_same_scores(first, second, trips)


def test_saved_and_loaded_agree(name, trips, tmp_path, trained, context):
    trained.save(tmp_path)
    loaded = DETECTORS[name].load(tmp_path, resolve().of_detector(name))
    assert_same_scores(context.give_to(trained), context.give_to(loaded), trips)
    assert {path.name for path in tmp_path.iterdir()} <= set(DETECTORS[name].files)
    assert {path.suffix for path in tmp_path.iterdir()} <= DATA_ONLY


def test_alone_and_in_a_batch_agree(detector, trips):
    together = detector.score(trips).values
    some = np.argsort(-together)[::9]
    alone = [detector.score(trips.take(np.array([k]))).values[0] for k in some]
    np.testing.assert_allclose(alone, together[some], rtol=1e-4)


def test_empty_and_tiny_inputs(name, model, trained):
    tiny = prepared(model, cut(pd.concat([b(), b(vehicle="T2")[:1]]))[1])
    tiny = tiny.with_table(waybill_id=tiny.table["trip_id"])
    for trips in (tiny, tiny.take(np.array([], int))):
        scores = trained.score(trips)
        assert len(scores.values) == len(trips)
        assert all(scores.remarks[np.isnan(scores.values)])
        assert not (scores.values >= QUICK.of_detector(name).min_score).any()
        with suppress(CannotLearnError):
            learned = DETECTORS[name].fit(trips, QUICK.of_detector(name), 0)
            assert len(learned.score(tiny).values) == len(tiny)


def test_a_feed_with_positions_only(name, model, trained, bare_inputs):
    trips = bare_inputs[judges_waybills(name)]
    scores, km = trained.score(trips), trips.table["distance_km"].to_numpy()
    margins = highest(model.manifest.calibration.margins(name, scores.measures(name), km), len(km))
    honest = margins[trips.table["kind"].isin(["honest", "device_fault"])]
    assert np.isfinite(scores.values).mean() > 0.9
    assert np.mean(honest >= 0) < 0.03
    learned = DETECTORS[name].fit(trips, QUICK.of_detector(name), 0)
    assert np.isfinite(learned.score(trips).values).mean() > 0.9


def test_anomalies_of_its_kind_outrank_normal_trips(name, detector, trips):
    scores, kinds = detector.score(trips).values, trips.table["kind"]
    normal = scores[kinds.isin(["honest", "device_fault"])]
    for kind in ITS_KINDS[name]:
        assert np.nanmedian(scores[kinds == kind]) > np.nanquantile(normal, 0.95), kind


def test_evidence_lies_within_its_trip(detector, trips):
    worst = trips.take(np.argsort(-detector.score(trips).values)[:5])
    for several, trip in zip(detector.explain(worst), worst.table.itertuples(), strict=True):
        evidence = several[0]
        assert trip.start.timestamp() <= evidence.start_s <= evidence.end_s <= trip.end.timestamp()
        for language in ("en", "zh"):
            said = Language.named(language)(
                evidence.reason, start="", end="", related_trip="", where=""
            )
            assert "nan" not in said


def test_only_the_registry_imports_it(name):
    package = Path(haulwatch.__file__).parent
    importers = {
        file.relative_to(package).as_posix().removesuffix(".py")
        for file in package.rglob("*.py")
        if re.search(rf"haulwatch\.detectors(\.| import .*\b){name}\b", file.read_text("utf-8"))
    }
    strangers = {module for module in importers if not module.startswith(f"detectors/{name}/")}
    assert strangers == {"detectors/registry"}


@pytest.fixture(scope="module")
def pairs(model):
    """T0, T1 and T2 share an outage, and T3 copies T4. A trip's version is its truck's number."""
    outage = [
        drive(k, f"T{k}").assign(lon=lambda f, k=k: f["lon"] + k).drop(range(60, 120))
        for k in range(3)
    ]
    reused = [drive(7, "T3", at(9000)), drive(7, "T4", at(5000))]
    trips = prepared(model, cut(pd.concat([*outage, *reused]))[1])
    trips = trips.take(np.argsort(trips.table["vehicle_id"].to_numpy()))
    return trips.with_table(version=np.arange(5))


def flagged(model, context, trips):
    """Return the vehicles that each detector with an index flags in this context."""
    found = {}
    for name in context.indexes:
        scores = context.give_to(model.detectors[name]).score(trips).values
        found[name] = trips.table["vehicle_id"][
            scores >= QUICK.of_detector(name).min_score
        ].tolist()
    return found


def test_a_context_is_the_same_in_memory_in_parts_and_merged(model, pairs, tmp_path):
    parts = [tmp_path / name for name in ("first", "empty", "last")]
    for folder, rows in zip(parts, ([0, 3], [], [1, 2, 4]), strict=True):
        Context.build(pairs.take(np.array(rows, int)), model.detector_params).write(folder)
    Context.merge(parts, tmp_path / "merged")
    in_memory = Context.build(pairs, model.detector_params)
    for context in (in_memory, Context.open(parts), Context.open([tmp_path / "merged"])):
        assert flagged(model, context, pairs) == {"motion": [], "copies": ["T3"], "waybill": []}


def test_a_context_forgets_trips_and_says_which_others_that_affects(model, pairs):
    whole, kept = Context.build(pairs, model.detector_params), pairs.take(np.array([0, 3]))
    fewer = whole.keeping(kept.table["version"])
    assert flagged(model, fewer, kept) == {"motion": ["T0"], "copies": [], "waybill": []}
    silent_id, copy_id = kept.table["trip_id"]
    assert whole.affected_since(fewer) == {silent_id}
    assert whole.affected_since(whole) == set()
    original = pairs.take(np.array([4]))
    assert model.ensemble.with_context(whole).affected_trips(original) == {copy_id}


def shuttle(day, bulge_deg=0.0):
    fixes = north((20, 1), start=at(day * 1440), trip_id=f"S{day:03d}")
    bulge = bulge_deg * np.sin(np.linspace(0, np.pi, len(fixes)))
    return fixes.assign(
        lon=114 + bulge,
        time=fixes["time"] + pd.to_timedelta(fixes.index * 400 * bulge_deg, unit="s"),
    )


def test_only_the_long_route_among_identical_shuttles_deviates():
    bulges = [0] * 30 + list(np.linspace(0.0002, 0.002, 10)) + [1.0]
    fixes = pd.concat(shuttle(day, bulge) for day, bulge in enumerate(bulges))
    on_routes = {name: {"enabled": kind.subject == "route"} for name, kind in DETECTORS.items()}
    model = haulwatch.train(fixes, params=on_routes)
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
