"""Read Parquet files and pandas frames, whose columns already have types."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from haulwatch.sources import limits, sheet
from haulwatch.sources.headers import Wanted
from haulwatch.sources.sheet import Block, Sheet


def read_parquet(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    with pq.ParquetFile(path) as file:
        header = file.schema_arrow.names
        limits.check_columns(len(header))
        groups = (file.metadata.row_group(k) for k in range(file.num_row_groups))
        # Repeated values take no room even when unpacked, so count a number's worth for each row.
        unpacked = sum(max(group.total_byte_size, 8 * group.num_rows) for group in groups)
        limits.check_packing(unpacked, path.stat().st_size)

        in_utc = _int96_columns(file)

        def cells_of(batch: pa.RecordBatch, name: str) -> pa.Array:
            if name in in_utc:
                return batch[name].cast(pa.timestamp("us", "UTC"), safe=False)
            return plain(batch[name])

        def blocks(positions: list[int]) -> Iterator[Block]:
            first, names = 1, [header[k] for k in positions]
            for batch in file.iter_batches(sheet.BLOCK_ROWS, columns=names):
                cells = {k: cells_of(batch, header[k]) for k in positions}
                yield Block(cells, np.arange(first, first + len(batch)))
                first += len(batch)

        head = next(file.iter_batches(sheet.SAMPLE_ROWS), None)
        columns = [sampled(cells) for cells in head.columns] if head else []
        yield Sheet(header, blocks, list(zip(*columns, strict=True)))


def _int96_columns(file: pq.ParquetFile) -> set[str]:
    """Spark and Hive store UTC in INT96 times, which name no zone. Impala stores local time."""
    if (file.metadata.created_by or "").startswith("impala"):
        return set()
    return {column.path for column in file.schema if column.physical_type == "INT96"}


def sampled(cells: pa.Array) -> list[str | None]:
    """A column that has no form as text, such as a list, counts as blank."""
    try:
        return list(cells.cast(pa.string()).to_pylist())
    except pa.ArrowException:
        return [None] * len(cells)


def from_frame(frame: pd.DataFrame) -> Sheet:
    """Row numbers count from 1, whatever the index. Named index levels count as columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(levels) if levels else frame

    def cells(column: pd.Series) -> pa.Array:
        values = pa.array(column.astype("str") if column.dtype == object else column)
        return plain(values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values)

    def blocks(positions: list[int]) -> Iterator[Block]:
        for first in range(0, len(frame), sheet.BLOCK_ROWS):
            part = frame.iloc[first : first + sheet.BLOCK_ROWS]
            rows = np.arange(len(part)) + first + 1
            yield Block({k: cells(part.iloc[:, k]) for k in positions}, rows)

    head = frame.head(sheet.SAMPLE_ROWS).to_numpy(object)
    sample = [list(map(str, row)) for row in np.where(pd.isna(head), "", head).tolist()]
    return Sheet([str(name) for name in frame.columns], blocks, sample)


def plain(cells: pa.Array) -> pa.Array:
    """Return numbers and timestamps as they are, and anything else as text."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp)
    return cells if any(kind(cells.type) for kind in kinds) else cells.cast(pa.string())
