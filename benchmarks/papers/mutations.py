"""Measure `mutation_lstm` (paper B) record by record, on trucks that it did not train on.

Every threshold flags 3% of the training trucks' own records.
"""

import numpy as np
import pandas as pd
from sklearn.cluster import DBSCAN
from sklearn.neighbors import NearestNeighbors

from haulwatch.detectors.mutation_lstm.detector import MutationLstm, MutationLstmParams
from haulwatch.simulation.fleet import simulate
from haulwatch.simulation.settings import SHUTTLES_ONLY, SimulationParams
from haulwatch.tracks.geodesy import METRES_PER_DEGREE
from papers import measured, show, trips_of

MUTATED_SHARE = 0.36
FLAGGED_IN_TRAINING = 0.03
REPORTED = {"precision": 0.927, "recall": 0.890, "false_positive_rate": 0.040}


def by_vehicle(trips):
    """Every third vehicle is held out, which is near the paper's 100 of 450."""
    held_out = pd.factorize(trips.table["vehicle_id"], sort=True)[0] % 3 == 2
    return trips.take(~held_out), trips.take(held_out)


def threshold(scores):
    return np.quantile(scores, 1 - FLAGGED_IN_TRAINING)


def own_test(train, test, **settings):
    detector, rng = (
        MutationLstm.fit(train, MutationLstmParams(**settings), 0),
        np.random.default_rng(1),
    )
    known, new = detector.predict(train), detector.predict(test)
    truth = rng.random(len(new.observed)) < MUTATED_SHARE
    mutated = detector.mutated(new.observed, detector.params.mutation_lambda, rng)
    scores = detector.log_odds(new, np.where(truth[:, None], mutated, new.observed))
    return measured(truth, scores, threshold(detector.log_odds(known, known.observed)))


def numeric(fixes, rng):
    """Move records far from all normal ones: 300 m or more aside, or to an impossible speed."""
    aside = rng.random(len(fixes["lat"])) < 0.5
    return {
        "lat": fixes["lat"] + aside * rng.uniform(300, 600, len(aside)) / METRES_PER_DEGREE,
        "speed_kmh": np.where(aside, fixes["speed_kmh"], rng.uniform(160, 240, len(aside))),
    }


def business(fixes, rng):
    """Each value is normal elsewhere, but not here: a faster truck's speed, or another load."""
    faster = rng.random(len(fixes["lat"])) < 0.5
    return {
        "speed_kmh": fixes["speed_kmh"] + 25 * faster,
        "load_t": np.where(faster, fixes["load_t"], (fixes["load_t"] + 12) % 30),
    }


def novel(fixes, rng):
    """Make an anomaly of a kind that the history does not hold: the truck points backwards."""
    return {"heading_deg": (fixes["heading_deg"] + 180) % 360}


def dbscan(known, new):
    """Yield the distance to the nearest core point, for several densities."""
    records = [np.nan_to_num(p.observed) for p in (known, new)]
    records = [r / np.maximum(records[0].std(axis=0), 0.05) for r in records]
    sample = records[0][::8]
    for eps in (0.5, 1, 2):
        cores = sample[DBSCAN(eps, min_samples=10).fit(sample).core_sample_indices_]
        yield [NearestNeighbors(n_neighbors=1).fit(cores).kneighbors(r)[0][:, 0] for r in records]


def markov(known, new):
    """Yield the surprise of each cell-to-cell move, given the direction of the destination."""

    def moves(fixes, cell_m):
        cells = np.column_stack([fixes["lat"], fixes["lon"]]) * METRES_PER_DEGREE // cell_m
        move = np.diff(cells, axis=0, prepend=cells[:1]).clip(-4, 4) + 4
        towards = np.sign(cells[fixes.offsets[1:][fixes.owner] - 1] - cells) + 1
        return (np.column_stack([towards, move]) @ [243, 81, 9, 1]).astype(int)

    for cell_m in (100, 200, 400):
        counts = np.bincount(moves(known.fixes, cell_m), minlength=729).reshape(9, 81) + 1
        surprise = -np.log(counts / counts.sum(axis=1, keepdims=True)).ravel()
        yield [surprise[moves(p.fixes, cell_m)] for p in (known, new)]


def against_baselines(train, test, change, share):
    """The baselines get their best setting by test F1, which favours them."""
    detector, rng = (
        MutationLstm.fit(train, MutationLstmParams(min_step_s=10), 0),
        np.random.default_rng(1),
    )
    test = test.trusted().thinned(detector.step_s)
    hit = rng.random(len(test["lat"])) < share
    changed = {
        name: np.where(hit, values, test[name]) for name, values in change(test.fixes, rng).items()
    }
    known = detector.predict(train)
    # A changed fix shows in the step out of it too. The two after that are neither kind.
    flags = {"hit": hit | np.roll(hit, 1), "aftermath": np.roll(hit, 2) | np.roll(hit, 3)}
    new = detector.predict(test.with_fixes(**changed | flags))
    truth = new.fixes["hit"]
    counted = truth | ~new.fixes["aftermath"]
    methods = {
        "mutation_lstm": [[detector.log_odds(p, p.observed) for p in (known, new)]],
        "DBSCAN": dbscan(known, new),
        "Markov": markov(known, new),
    }
    return {
        (change.__name__, name): max(
            (measured(truth[counted], b[counted], threshold(a)) for a, b in settings),
            key=lambda row: row["f1"],
        )
        for name, settings in methods.items()
    }


def main(shared):
    real = by_vehicle(trips_of(shared / "real" / "trucks"))
    sweep = {f"lambda {x}": own_test(*real, mutation_lambda=x) for x in (0.2, 0.4, 0.6, 0.8, 1.0)}
    sweep["lambda 1.0, plain LSTM"] = own_test(*real, transform_gate=False)
    sweep["lambda 1.0, reported"] = REPORTED
    show("B: mutated records of held-out real trucks", pd.DataFrame(sweep).T)

    fleet = simulate(SimulationParams(anomalous_share=0, step_s=10, **SHUTTLES_ONLY))
    loaded = by_vehicle(trips_of(pd.concat(truck.fixes for truck in fleet)))
    rows = (
        against_baselines(*real, numeric, 0.1)
        | against_baselines(*loaded, business, 0.1)
        | against_baselines(*real, novel, 0.015)
    )
    show(
        "B: kinds of anomaly. Business ones need a load, so their trucks are simulated",
        pd.DataFrame(rows).T,
    )
