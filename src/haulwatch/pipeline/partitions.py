"""Divide a fleet's fixes by vehicle, so that a worker holds only a part of them at a time.

Rows are scattered over *shards* by a hash of the vehicle. A *partition* is a run of shards that is
small enough for one worker, and so it has all fixes of some vehicles. Both consist of *pieces*.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from haulwatch.runtime import arrays

SHARDS = 32
PARTITION_ROWS = 400_000
"""A worker holds about this many fixes in memory at once."""

Piece: TypeAlias = pa.Table | Path
"""Some rows, which are either in memory or in a Parquet file."""
Shards = dict[str, list[Piece]]


def keep(rows: pa.Table, folder: Path | None, number: int) -> Piece:
    """Keep rows for the next step, in a numbered file if there is a folder and else in memory."""
    if folder is None:
        return rows
    folder.mkdir(parents=True, exist_ok=True)
    # The file is short-lived, so speed counts and size does not. These columns mostly count up.
    counting = [f for f in rows.schema if pa.types.is_integer(f.type) or f.name == "time"]
    pq.write_table(
        rows,
        file := folder / f"{number:05d}.parquet",
        compression="none",
        use_dictionary=["vehicle_id"],
        column_encoding={field.name: "DELTA_BINARY_PACKED" for field in counting},
        write_statistics=False,
    )
    return file


def read(pieces: Sequence[Piece], columns: list[str] | None = None) -> pd.DataFrame:
    return as_frame(pa.concat_tables(_table(piece, columns) for piece in pieces))


def as_table(fixes: pd.DataFrame) -> pa.Table:
    """Convert a frame to Arrow. NaN stays a number, which is quicker to store than a null."""
    plain = {name: isinstance(column.dtype, np.dtype) for name, column in fixes.items()}
    columns = [pa.array(c.to_numpy() if plain[name] else c) for name, c in fixes.items()]
    fields = [pa.field(n, c.type, not plain[n]) for n, c in zip(plain, columns, strict=True)]
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def as_frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(split_blocks=True, use_threads=False)
    return frame


def pooled(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Join many small tables into a few large ones, so that no shard gets many tiny files."""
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


def scatter(
    rows: pa.Table, folder: Path | None, number: int, count: int = SHARDS, prefix: str = "shard"
) -> Shards:
    """Divide the rows among `count` shards, and keep them as the piece with this number."""
    codes, vehicles = pd.factorize(rows["vehicle_id"].to_pandas(), use_na_sentinel=False)
    names = np.asarray(vehicles.fillna(""), dtype=object)
    shard_of = (pd.util.hash_array(names, hash_key=prefix.ljust(16)) % count).astype(np.int16)
    shards = {}
    for shard, positions in (arrays.groups(shard_of[codes]) or {0: codes}).items():
        name = f"{prefix}-{shard:02d}"
        shards[name] = [keep(rows.take(positions), folder and folder / name, number)]
    return shards


def joined(several: Iterable[Shards]) -> Shards:
    shards: Shards = defaultdict(list)
    for some in several:
        for name, pieces in some.items():
            shards[name] += pieces
    return shards


def is_overfull(shard: Sequence[Piece]) -> bool:
    return _count_rows(shard) > 1.5 * PARTITION_ROWS


def subdivide(folder: Path | None, shard: tuple[str, list[Piece]]) -> Shards:
    """Scatter the rows of one shard again, over as many as it takes for each to fit."""
    name, pieces = shard
    count = -(-_count_rows(pieces) // PARTITION_ROWS)
    pools = enumerate(pooled(map(_table, pieces)))
    return joined(scatter(rows, folder, number, count, name) for number, rows in pools)


def grouped(shards: Mapping[str, list[Piece]]) -> list[list[Piece]]:
    """Group the shards into partitions, and return the pieces of each partition."""
    found: list[list[Piece]] = []
    room = -1
    for name in sorted(shards):
        rows = _count_rows(shards[name])
        if rows > room:
            found.append([])
            room = PARTITION_ROWS
        found[-1] += shards[name]
        room -= rows
    return found


def _table(piece: Piece, columns: list[str] | None = None) -> pa.Table:
    if not isinstance(piece, Path):
        return piece.select(columns or piece.column_names)
    with pq.ParquetFile(piece) as file:
        return file.read(columns, use_threads=False)


def _count_rows(pieces: Sequence[Piece]) -> int:
    return sum((pq.read_metadata(p) if isinstance(p, Path) else p).num_rows for p in pieces)
