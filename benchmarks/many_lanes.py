"""Detours in a history ten times as large as the training sample, with and without outlines.

python benchmarks/many_lanes.py
"""

import pandas as pd

import haulwatch
from haulwatch.detectors.registry import DETECTORS
from haulwatch.simulation.fleet import simulate
from haulwatch.simulation.settings import SHUTTLES_ONLY, SimulationParams
from haulwatch.tracks.labels import attach

FLEET = SimulationParams(
    seed=3, vehicles=100, trips_per_vehicle=40, depot_pairs=50, step_s=10, **SHUTTLES_ONLY
)
ROUTES_ONLY = {name: {"enabled": kind.subject == "route"} for name, kind in DETECTORS.items()}


def main():
    trucks = list(simulate(FLEET))
    fixes = pd.concat(truck.fixes for truck in trucks)
    labels = pd.concat((truck.labels for truck in trucks), ignore_index=True)
    tenth = {"max_fixes": len(fixes) // 10}
    histories = {
        "whole": {"max_fixes": len(fixes)},
        "a tenth": tenth | {"max_outlines": 0},
        "a tenth, and outlines": tenth,
    }
    for name, training in histories.items():
        model = haulwatch.train(fixes, params=ROUTES_ONLY | {"training": training})
        trips = model.score(fixes).trips
        flagged, truth = trips["verdict"] == "suspicious", attach(trips, labels)
        detours, honest = flagged[truth["kind"] == "detour"], flagged[truth["label"] == 0]
        print(
            f"{name}: {trips['score_corridor'].notna().mean():.1%} of the routes are judged. "
            f"Flagged: {detours.sum()} of {len(detours)} detours, "
            f"{honest.sum()} of {len(honest):,} honest trips."
        )


if __name__ == "__main__":
    main()
