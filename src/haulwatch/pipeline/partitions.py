"""Divide a fleet's fixes by vehicle, so that a worker holds only a part of them at a time.

Rows are scattered over *shards* by a hash of the vehicle. A *partition* is a run of shards that is
small enough for one worker, and so it has all fixes of some vehicles. Both consist of *pieces*.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from haulwatch.runtime import arrays
from haulwatch.runtime.arrow import as_arrow
from haulwatch.schema.fixes import CUT_FIXES, ROWS

SHARDS = 32
PARTITION_ROWS = 400_000
"""A worker holds about this many fixes in memory at once."""

Piece: TypeAlias = pd.DataFrame | Path
"""Some rows, which are either in memory or in an Arrow file."""
Shards = dict[str, list[Path]]

_DTYPES = ROWS.dtypes | CUT_FIXES.dtypes


def keep(rows: pd.DataFrame, folder: Path | None, number: int) -> Piece:
    """Keep rows for the next step, in a numbered file if there is a folder and else in memory."""
    if folder is None:
        return rows.reset_index(drop=True)
    return _write(compact(as_table(rows)), folder, number)


def read(pieces: Sequence[Piece]) -> pd.DataFrame:
    """Return the rows of a partition, which has either one piece in memory or only files."""
    if isinstance(pieces[0], pd.DataFrame):
        return pieces[0]
    return as_frame(_concatenated(map(_table, cast(Sequence[Path], pieces))))


def as_table(fixes: pd.DataFrame) -> pa.Table:
    """Convert a frame to Arrow. NaN stays a number, which is quicker to store than a null."""
    plain = {name: isinstance(column.dtype, np.dtype) for name, column in fixes.items()}
    columns = [as_arrow(c.to_numpy()) if plain[name] else pa.array(c) for name, c in fixes.items()]
    fields = [pa.field(n, c.type, not plain[n]) for n, c in zip(plain, columns, strict=True)]
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def as_frame(table: pa.Table) -> pd.DataFrame:
    """Convert a table to pandas. The columns that `compact` has emptied get their types back."""
    if emptied := [f.name for f in table.schema if pa.types.is_null(f.type) and f.name in _DTYPES]:
        texts = pa.nulls(len(table), pa.large_string())
        numbers = pa.array(np.full(len(table), np.nan))
        blanks = {name: texts if _DTYPES[name] == "str" else numbers for name in emptied}
        table = pa.table({name: blanks.get(name, table[name]) for name in table.column_names})
    frame: pd.DataFrame = table.to_pandas(split_blocks=True, use_threads=False)
    return frame


def compact(table: pa.Table) -> pa.Table:
    """Give each blank column the null type, which takes no room. Most feeds lack most columns."""
    columns = [pa.nulls(len(table)) if _is_blank(column) else column for column in table.columns]
    return pa.table(columns, table.column_names)


def pooled(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Join many small tables into a few large ones, so that no shard gets many tiny files."""
    pool: list[pa.Table] = []
    rows = 0
    for table in tables:
        pool.append(table)
        rows += len(table)
        if rows >= 2 * PARTITION_ROWS:
            yield _concatenated(pool)
            pool, rows = [], 0
    if pool:
        yield _concatenated(pool)


def scatter(
    rows: pa.Table, folder: Path, number: int, count: int = SHARDS, prefix: str = "shard"
) -> Shards:
    """Divide the rows among `count` shards, and keep them as the piece with this number."""
    codes, vehicles = pd.factorize(as_frame(rows.select(["vehicle_id"]))["vehicle_id"])
    names = np.append(vehicles.to_numpy(object), "")  # A blank id has the code -1.
    shard_of = (pd.util.hash_array(names, hash_key=prefix.ljust(16)) % count).astype(np.int16)
    shards = {}
    for shard, positions in (arrays.groups(shard_of[codes]) or {0: codes}).items():
        name = f"{prefix}-{shard:02d}"
        shards[name] = [_write(rows.take(positions), folder / name, number)]
    return shards


def joined(several: Iterable[Shards]) -> Shards:
    shards: Shards = defaultdict(list)
    for some in several:
        for name, pieces in some.items():
            shards[name] += pieces
    return shards


def is_overfull(shard: Sequence[Path]) -> bool:
    return _count_rows(shard) > 1.5 * PARTITION_ROWS


def subdivide(folder: Path, shard: tuple[str, list[Path]]) -> Shards:
    """Scatter the rows of one shard again, over as many as it takes for each to fit."""
    name, pieces = shard
    count = -(-_count_rows(pieces) // PARTITION_ROWS)
    pools = enumerate(pooled(map(_table, pieces)))
    return joined(scatter(rows, folder, number, count, name) for number, rows in pools)


def grouped(shards: Mapping[str, list[Path]]) -> list[list[Piece]]:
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


def _write(rows: pa.Table, folder: Path, number: int) -> Path:
    """The file is short-lived, so it holds the columns just as they lie in memory."""
    folder.mkdir(parents=True, exist_ok=True)
    with pa.ipc.new_file(str(file := folder / f"{number:05d}.arrow"), rows.schema) as writer:
        writer.write_table(rows)
    return file


def _table(file: Path) -> pa.Table:
    with pa.OSFile(str(file)) as opened:
        return pa.ipc.open_file(opened).read_all()


def _count_rows(files: Sequence[Path]) -> int:
    return sum(pa.ipc.open_file(pa.memory_map(str(file))).read_all().num_rows for file in files)


def _concatenated(tables: Iterable[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="default").combine_chunks()


def _is_blank(column: pa.ChunkedArray) -> bool:
    if pa.types.is_floating(column.type):
        return all(np.isnan(np.asarray(part)).all() for part in (column[:1], column))
    return pa.types.is_large_string(column.type) and bool(column.null_count == len(column))
