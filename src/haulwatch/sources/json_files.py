"""Read JSON, JSON Lines and GeoJSON."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from haulwatch.runtime.errors import InputError
from haulwatch.sources import json_records, limits, sheet
from haulwatch.sources.decoding import whole_text
from haulwatch.sources.headers import Wanted
from haulwatch.sources.sheet import Block, Sheet

# Numbers stay text, so that long ids keep their digits.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_ALL_BUT_BRACKETS = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[^\[\]{}"]++')


def read(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    text, is_doubtful = whole_text(path, wanted.params)
    items, is_list = _parse(text)
    table, malformed = json_records.flatten(items, wanted, is_list)
    if not len(table.columns):
        raise InputError(
            "holds no records. Expected a list of objects, or one object on each line."
        )
    sample = [list(map(_text, row)) for row in table.head(sheet.SAMPLE_ROWS).to_numpy()]

    def blocks(positions: list[int]) -> Iterator[Block]:
        cells = {k: sheet.text_cells(map(_text, table.iloc[:, k].tolist())) for k in positions}
        yield Block(cells, table.index.to_numpy(np.int64), malformed)

    yield Sheet(list(table.columns), blocks, sample, encoding_is_doubtful=is_doubtful)


def _parse(text: str) -> tuple[dict[int, Any], bool]:
    """Return the outermost values by their line or place, and whether they came as a list."""
    first_line = re.split(r"[\r\n]", text.lstrip(), maxsplit=1)[0].strip()
    if first_line.startswith("{") and first_line.endswith("}") and first_line != text.strip():
        lines = enumerate(io.StringIO(text, newline=None), start=1)
        return {number: _parse_line(line) for number, line in lines if line.strip()}, True
    _check_nesting(text)
    document = _DECODER.decode(text)
    if isinstance(document, list):
        return dict(enumerate(document, start=1)), True
    return {1: document}, False


def _parse_line(line: str) -> Any:
    """A line that is not JSON is returned as text, and becomes a malformed row."""
    if len(line) > limits.LINE_BYTES:
        raise limits.long_line()
    if line.count("[") + line.count("{") > limits.NESTING:
        _check_nesting(line)
    try:
        return _DECODER.decode(line)
    except json.JSONDecodeError:
        return line.strip()


def _check_nesting(text: str) -> None:
    brackets = np.frombuffer(_ALL_BUT_BRACKETS.sub("", text).encode(), np.uint8)
    depth = np.cumsum(np.where(np.isin(brackets, list(b"[{")), 1, -1))
    limits.check_nesting(int(depth.max(initial=0)))


def _text(value: object) -> str | None:
    if isinstance(value, str):
        return value
    return str(value) if isinstance(value, bool) else None
