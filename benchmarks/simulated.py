"""On a simulated fleet: what is caught, and whether findings point to the right stretch.

python benchmarks/simulated.py
"""

import pandas as pd

import haulwatch
from haulwatch.simulation.fleet import simulate
from haulwatch.simulation.settings import SHUTTLES_ONLY, SimulationParams
from haulwatch.tracks.labels import attach

HISTORY = 24


def joined(trucks, part):
    return pd.concat((getattr(truck, part) for truck in trucks), ignore_index=True)


def main():
    history = list(simulate(SimulationParams(seed=7, vehicles=HISTORY, **SHUTTLES_ONLY)))
    later = SimulationParams(seed=7, vehicles=3 * HISTORY, anomalous_share=0.25, **SHUTTLES_ONLY)
    new = list(simulate(later, first=HISTORY))
    model = haulwatch.train(joined(history, "fixes"), waybills=joined(history, "waybills"))
    result = model.score(joined(new, "fixes"), waybills=joined(new, "waybills"))
    labels = joined(new, "labels")
    # `attach` carries `kind` across, so it can carry each label's row instead.
    rows = attach(result.trips, labels.assign(kind=labels.index))["kind"]
    trips = result.trips[["trip_id", "verdict"]].join(
        labels.drop(columns="trip_id").reindex(rows).set_axis(rows.index)
    )
    flagged = (trips["verdict"] == "suspicious").groupby(trips["kind"]).agg(["size", "mean"])
    print(flagged.round(3).to_string())
    pairs = result.findings.merge(trips[trips["label"] == 1], on="trip_id", suffixes=("", "_true"))
    overlaps = (
        ((pairs["start"] <= pairs["to"]) & (pairs["end"] >= pairs["from"]))
        .groupby(pairs["trip_id"])
        .any()
    )
    print(
        f"A finding overlaps the true stretch in {overlaps.sum()} of {len(overlaps)} caught trips"
    )


if __name__ == "__main__":
    main()
