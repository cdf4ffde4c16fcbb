"""Read the columns that Spark and pandas store as folders, as in `vehicle_id=T1/0.parquet`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from haulwatch.sources.headers import Wanted
from haulwatch.sources.sheet import Block, Sheet

_BLANK = "__HIVE_DEFAULT_PARTITION__"
_FIELDS = ("vehicle_id", "trip_id", "waybill_id", "label", "date")


def folder_columns(path: Path, sheet: Sheet, wanted: Wanted) -> dict[str, str | None]:
    """Return the value of each folder's key that names a field which the file itself lacks."""
    pairs = (unquote(folder).partition("=") for folder in path.absolute().parent.parts)
    values = {key: None if value == _BLANK else value for key, sign, value in pairs if sign}
    if not values:
        return {}
    if {"year", "month", "day"} <= values.keys():
        values["date"] = "-".join(str(values.pop(key)) for key in ("year", "month", "day"))
    own = wanted.match(sheet.header)
    # Times that have their own dates need none from a folder, and are read faster without.
    clocks = sheet.sampled(own["time"].position) if "time" in own else []
    needs_date = any(0 < len(cell) <= len("00:00:00.000") and ":" in cell for cell in clocks)
    return {
        heading.text: values[heading.text]
        for name, heading in wanted.match([*sheet.header, *values]).items()
        if name in _FIELDS and name not in own and heading.text in values
        if name != "date" or needs_date
    }


def with_columns(sheet: Sheet, values: dict[str, str | None]) -> Sheet:
    """Return the sheet with further columns, each of which has one value in every row."""
    if not values:
        return sheet
    width = len(sheet.header)
    added = {width + k: pa.scalar(value, pa.string()) for k, value in enumerate(values.values())}

    def blocks(positions: list[int]) -> Iterator[Block]:
        for block in sheet.blocks([k for k in positions if k < width]):
            cells = {k: pa.repeat(value, len(block.rows)) for k, value in added.items()}
            yield replace(block, cells=block.cells | cells)

    sample = [
        [*row[:width], *[None] * (width - len(row)), *values.values()] for row in sheet.sample
    ]
    return replace(sheet, header=[*sheet.header, *values], blocks=blocks, sample=sample)
