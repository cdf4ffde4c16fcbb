"""JSON and JSON Lines of flat records. Nested values are ignored."""

import io
import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from haulwatch.errors import InputError
from haulwatch.readers import limits, sheet
from haulwatch.readers.headers import Wanted
from haulwatch.readers.layouts import whole_text
from haulwatch.readers.sheet import Block, Sheet

# Numbers stay text, so that long ids keep their digits.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_ALL_BUT_BRACKETS = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[^\[\]{}"]++')


def read(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    records, malformed = _parse(whole_text(path, wanted), wanted)
    header = list({key: None for record in records.values() for key in record})
    limits.check_columns(len(header))
    if not header:
        raise InputError(
            "holds no records. Expected a list of objects, or one object on each line."
        )
    yield Sheet(header, partial(_blocks, records, malformed, header))


def _parse(text: str, wanted: Wanted) -> tuple[dict[int, dict[str, Any]], dict[int, str]]:
    """Records and what is no record, numbered by their line or their place in the list."""
    items: dict[int, Any]
    first_line = re.split(r"[\r\n]", text.lstrip(), maxsplit=1)[0].strip()
    if first_line.startswith("{") and first_line.endswith("}") and first_line != text.strip():
        lines = enumerate(io.StringIO(text, newline=None), start=1)
        items = {number: _parse_line(line) for number, line in lines if line.strip()}
    else:
        _check_nesting(text)
        items = dict(enumerate(_record_list(_DECODER.decode(text), wanted), start=1))
    records = {number: item for number, item in items.items() if isinstance(item, dict)}
    return records, {number: str(item) for number, item in items.items() if number not in records}


def _parse_line(line: str) -> Any:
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


def _record_list(document: Any, wanted: Wanted) -> list[Any]:
    """The document itself, or the one list of records in an API's envelope."""
    if isinstance(document, dict) and not wanted.fit(list(document)[: limits.COLUMNS])[0]:
        lists = {
            key: value
            for key, value in document.items()
            if isinstance(value, list) and value and isinstance(value[0], dict)
        }
        if len(lists) > 1:
            raise InputError(
                f"holds several lists of records ({', '.join(list(lists)[:5])}). Export one."
            )
        return next(iter(lists.values()), [document])
    return document if isinstance(document, list) else [document]


def _blocks(
    records: dict[int, dict[str, Any]],
    malformed: dict[int, str],
    header: list[str],
    positions: list[int],
) -> Iterator[Block]:
    cells = {
        k: sheet.texts(_text(record.get(header[k])) for record in records.values())
        for k in positions
    }
    yield Block(cells, np.fromiter(records, np.int64), malformed)


def _text(value: object) -> str | None:
    return str(value) if isinstance(value, str | bool) else None
