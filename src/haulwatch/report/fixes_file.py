"""Write `fixes.parquet`: the kept fixes, each with its trip, its flags and its source row."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from haulwatch.runtime.arrow import as_arrow
from haulwatch.schema.columns import FILLABLE, READINGS, bit
from haulwatch.schema.fixes import FixTable
from haulwatch.schema.trips import TripTable
from haulwatch.tracks.trips import Trips

_FLAGS = ["device_fault", "frozen", "stopped", "unobserved"]
_PLAIN = ["lat", "lon", *READINGS, "acceleration_ms2", "step_m", *_FLAGS]
_NAMES_OF_BITS = pa.array(
    [" ".join(name for name in FILLABLE if bits & bit(name)) for bits in range(2 ** len(FILLABLE))]
)
_TEXTS = ["vehicle_id", "trip_id", "filled", "derived", "file"]
OPTIONS = {
    "use_dictionary": _TEXTS,
    "column_encoding": dict.fromkeys(("time", "row"), "DELTA_BINARY_PACKED"),
    "compression": dict.fromkeys(READINGS, "snappy"),  # Little is gained on the other numbers.
    "write_statistics": ["time"],
}


def rows(
    fixes: FixTable, table: TripTable, filled: Trips, files: Sequence[str], zone: str
) -> pa.Table:
    """Return the fixes as rows of the file.

    `table` has the trips that these fixes belong to. `filled` has those of the trips that had blank
    readings, with the blanks filled in.
    """
    values = {name: fixes[name].to_numpy() for name in (*_PLAIN, "filled", "derived")}
    for name in (*FILLABLE, "filled") if len(filled) else ():
        values[name] = values[name].copy()
        values[name][filled["place"]] = filled[name]
    own = ~fixes["borrowed"].to_numpy()
    owner = table.index.get_indexer(pd.Index(fixes["trip"]))[own]
    trip_ids = pa.array(table["trip_id"], pa.large_string())
    sources, used = pd.factorize(fixes["source"].to_numpy()[own])
    # Sources may share a name, as the batches of one database do.
    names = pa.array([files[k] for k in used], pa.string()).dictionary_encode()
    return pa.table(
        {
            "vehicle_id": pa.array(fixes["vehicle_id"], pa.large_string()).filter(as_arrow(own)),
            "trip_id": trip_ids.take(pa.array(owner, mask=owner < 0)),
            "time": pa.array(fixes["time"].dt.tz_convert(zone).array[own]),
            **{name: as_arrow(values[name][own], nan_is_null=True) for name in _PLAIN},
            **{name: _NAMES_OF_BITS.take(values[name][own]) for name in ("filled", "derived")},
            "file": pa.DictionaryArray.from_arrays(names.indices.take(sources), names.dictionary),
            "row": pa.array(fixes["row"].to_numpy()[own]),
        }
    )


def write(parts: Iterator[pa.Table], path: Path) -> None:
    first = next(parts)
    with pq.ParquetWriter(path, first.schema, **OPTIONS) as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part)
