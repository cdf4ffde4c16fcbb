"""Fixes on disk: Parquet, partitioned by a hash of the vehicle.

A *partition* is what one worker takes at a time: all fixes of some vehicles.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from haulwatch.runtime import arrays

SHARDS = 32
PARTITION_ROWS = 400_000
"""About how many fixes a worker holds in memory at once."""


def save(fixes: pd.DataFrame | pa.Table, path: Path) -> None:
    """For the next stage to read, so speed counts and size does not."""
    table = fixes if isinstance(fixes, pa.Table) else as_table(fixes)
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(
        table,
        path,
        compression="none",
        use_dictionary=["vehicle_id"],
        column_encoding=_as_differences(table.schema),
        write_statistics=False,
    )


def _as_differences(schema: pa.Schema) -> dict[str, str]:
    """Parquet's encoding for the columns that mostly count up."""
    kinds = (pa.types.is_integer, pa.types.is_timestamp)
    return {f.name: "DELTA_BINARY_PACKED" for f in schema if any(is_a(f.type) for is_a in kinds)}


def as_table(fixes: pd.DataFrame) -> pa.Table:
    """NaN stays a number, which spares Parquet the bookkeeping of nulls."""
    plain = {name: isinstance(column.dtype, np.dtype) for name, column in fixes.items()}
    columns = [pa.array(c.to_numpy() if plain[name] else c) for name, c in fixes.items()]
    fields = [pa.field(n, c.type, not plain[n]) for n, c in zip(plain, columns, strict=True)]
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def as_frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(split_blocks=True, use_threads=False)
    return frame


def read(files: Sequence[Path], columns: list[str] | None = None) -> pd.DataFrame:
    return as_frame(pa.concat_tables(_table(file, columns) for file in files))


def scatter(
    table: pa.Table, folder: Path, part: int, shards: int = SHARDS, prefix: str = "shard"
) -> pd.Index:
    """Add fixes to a folder of shards, as the part with this number. Returns their vehicles."""
    codes, vehicles = pd.factorize(table["vehicle_id"].to_pandas(), use_na_sentinel=False)
    names = np.asarray(vehicles.fillna(""), dtype=object)
    shard = (pd.util.hash_array(names, hash_key=prefix.ljust(16)) % shards).astype(np.int16)
    for number, rows in (arrays.groups(shard[codes]) or {0: codes}).items():
        save(table.take(rows), folder / f"{prefix}-{number:02d}" / f"{part:05d}.parquet")
    return pd.Index(vehicles)


def overfull(folder: Path) -> list[Path]:
    """The shards that are too large for a partition."""
    return [s for s in sorted(folder.iterdir()) if _rows(list(s.iterdir())) > 1.5 * PARTITION_ROWS]


def subdivide(shard: Path) -> Path:
    """Write a shard again as several. Returns it, for the caller to remove."""
    files = sorted(shard.iterdir())
    pieces = -(-_rows(files) // PARTITION_ROWS)
    for part, table in enumerate(pooled(map(_table, files))):
        scatter(table, shard.parent, part, pieces, shard.name)
    return shard


def pooled(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Many small tables as a few large ones, so that a shard does not get many tiny files."""
    pool: list[pa.Table] = []
    rows = 0
    for table in tables:
        pool.append(table)
        rows += len(table)
        if rows >= 2 * PARTITION_ROWS:
            yield pa.concat_tables(pool).combine_chunks()
            pool, rows = [], 0
    if pool:
        yield pa.concat_tables(pool).combine_chunks()


def partitions(folder: Path) -> list[list[Path]]:
    """The files of each partition."""
    found: list[list[Path]] = []
    room = -1
    for shard in sorted(folder.iterdir()):
        files = sorted(shard.iterdir())
        rows = _rows(files)
        if rows > room:
            found.append([])
            room = PARTITION_ROWS
        found[-1] += files
        room -= rows
    return found


def _table(file: Path, columns: list[str] | None = None) -> pa.Table:
    with pq.ParquetFile(file) as opened:
        return opened.read(columns, use_threads=False)


def _rows(files: Sequence[Path]) -> int:
    return sum(pq.read_metadata(file).num_rows for file in files)
