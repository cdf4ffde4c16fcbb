"""Large fleets for timing, made quickly."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from haulwatch.simulation.fleet import simulate
from haulwatch.simulation.settings import SimulationParams


def tiled(rows: int) -> Iterator[pd.DataFrame]:
    """One simulated fleet over and over, under new plates."""
    fleet = pd.concat(truck.fixes for truck in simulate(SimulationParams(vehicles=60)))
    for copy, start in enumerate(range(0, rows, len(fleet))):
        yield fleet.assign(vehicle_id=f"{copy}-" + fleet["vehicle_id"])[: rows - start]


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
