"""Write `fixes.parquet`: the kept fixes, each with its trip, its flags and its source row."""

import base64
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from haulwatch.runtime.arrays import Ints
from haulwatch.runtime.arrow import as_arrow
from haulwatch.schema.columns import FILLABLE, READINGS, bit
from haulwatch.schema.fixes import FixTable
from haulwatch.schema.trips import TripTable
from haulwatch.tracks.trips import Trips

_FLAGS = ["device_fault", "frozen", "stopped", "unobserved"]
_PLAIN = ["lat", "lon", *READINGS, "acceleration_ms2", "step_m", *_FLAGS]
_NAMES_OF_BITS = [
    " ".join(name for name in FILLABLE if bits & bit(name)) for bits in range(2 ** len(FILLABLE))
]
_TEXTS = {
    **dict.fromkeys(("vehicle_id", "trip_id"), pa.large_string()),
    **dict.fromkeys(("filled", "derived"), pa.string()),
}
OPTIONS = {
    "use_dictionary": [*_TEXTS, "file"],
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
    sources, used = pd.factorize(fixes["source"].to_numpy()[own])
    vehicles, plates = pd.factorize(fixes["vehicle_id"])
    return pa.table(
        {
            "vehicle_id": _coded(vehicles[own], plates.tolist()),
            "trip_id": _coded(owner, table["trip_id"].tolist()),
            "time": pa.array(fixes["time"].dt.tz_convert(zone).array[own]),
            **{name: as_arrow(values[name][own], nan_is_null=True) for name in _PLAIN},
            **{name: _coded(values[name][own], _NAMES_OF_BITS) for name in ("filled", "derived")},
            "file": _coded(sources, [files[k] for k in used]),
            "row": pa.array(fixes["row"].to_numpy()[own]),
        }
    )


def plain(rows: pa.Table) -> pa.Table:
    """Return the rows with the types that readers get. Only `file` stays a dictionary."""
    fields = (field.with_type(_TEXTS.get(field.name, field.type)) for field in rows.schema)
    return rows.cast(pa.schema(fields))


def write(parts: Iterator[pa.Table], path: Path) -> None:
    first = next(parts)
    # Writing dictionaries takes half the time, but the stored schema must promise plain text.
    schema = base64.b64encode(plain(first[:0]).schema.serialize())
    with pq.ParquetWriter(path, first.schema, store_schema=False, **OPTIONS) as writer:
        for part in chain([first], parts):
            writer.write_table(part)
        writer.add_key_value_metadata({"ARROW:schema": schema})


def _coded(codes: Ints, texts: list[str]) -> pa.DictionaryArray:
    """Return the text for each code, or null for -1. Equal texts share an entry."""
    distinct = pa.array(texts, pa.string()).dictionary_encode()
    indices = np.append(distinct.indices, np.int32(0))[codes]
    return pa.DictionaryArray.from_arrays(indices, distinct.dictionary, codes < 0, safe=False)
