"""Parquet files and pandas frames, whose columns already have types."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from haulwatch.readers import limits, sheet
from haulwatch.readers.headers import Wanted
from haulwatch.readers.sheet import Block, Sheet


def read(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    with pq.ParquetFile(path) as file:
        header = file.schema_arrow.names
        limits.check_columns(len(header))
        groups = (file.metadata.row_group(k) for k in range(file.num_row_groups))
        # Repeated values take no room even when unpacked, so count a number's worth for each row.
        unpacked = sum(max(group.total_byte_size, 8 * group.num_rows) for group in groups)
        limits.check_packing(unpacked, path.stat().st_size)

        def blocks(positions: list[int]) -> Iterator[Block]:
            first = 1
            for batch in file.iter_batches(
                sheet.BLOCK_ROWS, columns=[header[k] for k in positions]
            ):
                cells = {k: _plain(batch[header[k]]) for k in positions}
                yield Block(cells, np.arange(first, first + len(batch)))
                first += len(batch)

        yield Sheet(header, blocks)


def from_frame(frame: pd.DataFrame) -> Sheet:
    """Row numbers count from 1, whatever the index. Named index levels count as columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(levels) if levels else frame

    def cells(column: pd.Series) -> pa.Array:
        values = pa.array(column.astype("str") if column.dtype == object else column)
        return _plain(values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values)

    def blocks(positions: list[int]) -> Iterator[Block]:
        for first in range(0, len(frame), sheet.BLOCK_ROWS):
            part = frame.iloc[first : first + sheet.BLOCK_ROWS]
            rows = np.arange(len(part)) + first + 1
            yield Block({k: cells(part.iloc[:, k]) for k in positions}, rows)

    return Sheet([str(name) for name in frame.columns], blocks)


def _plain(cells: pa.Array) -> pa.Array:
    """Numbers and timestamps as they are, anything else as text."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp)
    return cells if any(kind(cells.type) for kind in kinds) else cells.cast(pa.string())
