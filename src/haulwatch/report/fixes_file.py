"""`fixes.parquet`: the kept fixes, with their trip, marks and source row."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from haulwatch.tracks.columns import FILLABLE, READINGS, bit
from haulwatch.tracks.trips import Trips

_PLAIN = [
    "lat",
    "lon",
    *READINGS,
    "acceleration_ms2",
    "step_m",
    "device_fault",
    "frozen",
    "stopped",
    "unobserved",
]
_NAMES_OF_BITS = pa.array(
    [" ".join(name for name in FILLABLE if bits & bit(name)) for bits in range(2 ** len(FILLABLE))]
)


class FixesFile:
    def __init__(self, out: Path, files: Sequence[str], zone: str) -> None:
        self._path, self._files, self._zone = out / "fixes.parquet", pa.array(files), zone
        self._writer: pq.ParquetWriter | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._writer:
            self._writer.close()

    def add(self, fixes: pd.DataFrame, filled: Trips) -> None:
        """`filled` holds the trips among these fixes."""
        in_trip = (fixes["trip"] >= 0).to_numpy()
        values = {name: fixes[name].to_numpy(copy=True) for name in (*_PLAIN, "filled", "derived")}
        rows = np.flatnonzero(in_trip)[np.argsort(fixes["trip"].to_numpy()[in_trip], kind="stable")]
        for name in (*FILLABLE, "filled"):
            values[name][rows] = filled[name]
        owner = np.zeros(len(fixes), dtype=np.int64)
        owner[rows] = filled.owner
        table = pa.table(
            {
                "vehicle_id": pa.array(fixes["vehicle_id"]),
                "trip_id": pa.array(filled.table["trip_id"], pa.large_string()).take(
                    pa.array(owner, mask=~in_trip)
                ),
                "time": pa.array(fixes["time"].dt.tz_convert(self._zone)),
                **{name: pa.array(values[name], from_pandas=True) for name in _PLAIN},
                **{name: _NAMES_OF_BITS.take(values[name]) for name in ("filled", "derived")},
                "file": pa.DictionaryArray.from_arrays(
                    fixes["source"].to_numpy(np.int32), self._files
                ),
                "row": pa.array(fixes["row"]),
            }
        )
        texts = ["vehicle_id", "trip_id", "filled", "derived", "file"]
        self._writer = self._writer or pq.ParquetWriter(
            self._path, table.schema, use_dictionary=texts
        )
        self._writer.write_table(
            table.filter(~fixes["borrowed"].to_numpy()) if "borrowed" in fixes else table
        )
