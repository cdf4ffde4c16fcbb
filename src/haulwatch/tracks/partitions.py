"""Fixes on disk: Parquet, partitioned by vehicle and date.

Vehicles are hashed into a fixed number of shards and dates are grouped by month, since a folder
for each vehicle and day would turn a large fleet into millions of tiny files.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

SHARDS = 32
BATCH_ROWS = 2_000_000
"""About how many fixes a stage holds in memory at once."""


def write(fixes: pd.DataFrame, folder: Path, part: int) -> None:
    """Add fixes to a folder, as its part number `part`."""
    codes, vehicles = pd.factorize(fixes["vehicle_id"], use_na_sentinel=False)
    shards = pd.util.hash_array(np.asarray(vehicles.fillna(""), dtype=object)) % SHARDS
    months = fixes["time"].to_numpy(dtype="datetime64[us]").astype("datetime64[M]")
    month_codes, names = pd.factorize(months.view(np.int64))
    keys = pd.Series(shards[codes].astype(np.int64) * len(names) + month_codes)
    table = pa.Table.from_pandas(fixes, preserve_index=False).combine_chunks()
    for rows in keys.groupby(keys).indices.values():
        place = folder / f"shard={shards[codes[rows[0]]]:02d}" / f"month={months[rows[0]]}"
        place.mkdir(parents=True, exist_ok=True)
        pq.write_table(table.take(rows), place / f"{part:05d}.parquet", use_dictionary=False)


def batches(folder: Path, columns: list[str] | None = None) -> Iterator[pd.DataFrame]:
    """The fixes of a folder, a few shards at a time. A vehicle is never split."""
    files: list[Path] = []
    rows = 0
    for shard in sorted(folder.glob("shard=*")):
        more = sorted(shard.glob("*/*.parquet"))
        more_rows = ds.dataset(more).count_rows()
        if files and rows + more_rows > BATCH_ROWS:
            yield ds.dataset(files).to_table(columns).to_pandas()
            files, rows = [], 0
        files, rows = files + more, rows + more_rows
    if files:
        yield ds.dataset(files).to_table(columns).to_pandas()
