"""Compare the distances in a `check` or `run` folder with the trucks' own odometers.

python benchmarks/real_trucks.py OUT
"""

import sys
from pathlib import Path

import pandas as pd


def main(out):
    trips = pd.read_csv(Path(out) / "trips.csv", index_col="trip_id")
    fixes = pd.read_parquet(Path(out) / "fixes.parquet").dropna(subset="trip_id")
    steps = fixes.groupby("trip_id")[["odometer_km", "time"]].diff()
    possible_km = steps["time"].dt.total_seconds() / 3600 * 200 + 1
    odometer_km = steps["odometer_km"].where(steps["odometer_km"].between(0, possible_km), 0)
    trips["odometer_km"] = odometer_km.groupby(fixes["trip_id"]).sum()
    long = trips[trips[["distance_km", "odometer_km"]].max(axis=1) >= 10]
    ratio = long["distance_km"] / long["odometer_km"]
    print(f"{len(long)} trips of 10 km or more")
    print(f"median ratio to the odometer: {ratio.median():.3f}")
    print(f"median absolute error: {(ratio - 1).abs().median():.1%}")
    print(f"more than 20% over: {(ratio > 1.2).sum()} ({(ratio > 1.2).mean():.1%})")


if __name__ == "__main__":
    main(*sys.argv[1:])
