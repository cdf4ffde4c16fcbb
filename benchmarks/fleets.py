"""Simulated fleets of awkward shapes, for timing. Each is a folder of CSV files."""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from haulwatch.simulation.fleet import simulate
from haulwatch.simulation.settings import SHUTTLES_ONLY, SimulationParams

MILLION = 1_000_000
FLEET = SHUTTLES_ONLY | {"vehicles": 10**6, "trips_per_vehicle": 40, "depot_pairs": 40}


def trucks(rows: int, first: int = 0, **settings) -> Iterator[pd.DataFrame]:
    """Whole trucks, no two alike, until they have so many rows."""
    for truck in simulate(SimulationParams(**FLEET | settings), first):
        yield truck.fixes
        if (rows := rows - len(truck.fixes)) <= 0:
            return


def one_vehicle(folder: Path) -> None:
    """Three million fixes: five weeks at 1 s."""
    write_csv(trucks(1, trips_per_vehicle=950, step_s=1), folder / "0.csv")


def tiny_vehicles(folder: Path) -> None:
    """100,000 of ten fixes each."""
    fixes = pd.concat(trucks(MILLION), ignore_index=True)[:MILLION]
    plates = fixes["vehicle_id"] + "-" + (fixes.index // 10).astype(str)
    write_csv([fixes.assign(vehicle_id=plates)], folder / "0.csv")


def one_lane(folder: Path) -> None:
    """50,000 trips of 40 fixes."""
    rng, share, trips = np.random.default_rng(0), np.linspace(0, 1, 40), np.arange(50_000)[:, None]
    along = rng.uniform(0.6, 1.4, (len(trips), len(share))).cumsum(axis=1)
    bulge = rng.normal(0, 0.005, trips.shape) * np.sin(np.pi * share)
    columns = {
        "vehicle_id": trips % 500,
        "trip_id": trips,
        "time": 1.77e9 + trips // 500 * 7200 + rng.integers(3600, size=trips.shape) + 2340 * share,
        "lat": 30 + 0.35 * along / along[:, -1:],
        "lon": 114 + bulge + rng.normal(0, 5e-5, bulge.shape),
    }
    fixes = pd.DataFrame({n: np.broadcast_to(c, bulge.shape).ravel() for n, c in columns.items()})
    times = pd.to_datetime(fixes["time"].round(), unit="s", utc=True)
    write_csv([fixes.round(6).assign(time=times)], folder / "0.csv")


def each_second(folder: Path) -> None:
    write_csv(trucks(3 * MILLION, step_s=1, trips_per_vehicle=8, depot_pairs=2), folder / "0.csv")


def small_files(folder: Path) -> None:
    """A million fixes in 3,000 files."""
    numbers = count()
    for fixes in trucks(MILLION):
        for start in range(0, len(fixes), 340):
            write_csv([fixes[start : start + 340]], folder / f"{next(numbers)}.csv")


def write_csv(frames: Iterable[pd.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for number, frame in enumerate(frames):
            if not number:
                file.write((",".join(frame.columns) + "\n").encode())
            table = pa.Table.from_pandas(
                frame.astype({"time": "datetime64[s, UTC]"}), preserve_index=False
            )
            pyarrow.csv.write_csv(
                table, file, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            )


SHAPES = {
    "one-vehicle": one_vehicle,
    "tiny-vehicles": tiny_vehicles,
    "one-lane": one_lane,
    "each-second": each_second,
    "small-files": small_files,
}


def made(name: str, cache: Path) -> Path:
    """It is simulated only the first time."""
    if not (cache / name).exists():
        (cache / f"{name}.draft").mkdir(parents=True, exist_ok=True)
        SHAPES[name](cache / f"{name}.draft")
        (cache / f"{name}.draft").rename(cache / name)
    return cache / name
