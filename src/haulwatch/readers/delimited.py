"""CSV, TSV and their kin."""

import csv
import io
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv

from haulwatch.errors import InputError
from haulwatch.readers import limits, sheet
from haulwatch.readers.headers import Wanted
from haulwatch.readers.sheet import Block, Sheet

SEPARATORS = ",;\t| "
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]


@dataclass(frozen=True)
class _Layout:
    encoding: str
    separator: str
    header: list[str]
    lines_above: int
    width: int


def encoding_of(head: bytes, wanted: Wanted) -> str:
    encoding = wanted.params.encoding or chardet.detect(
        head, include_encodings=ENCODINGS, no_match_encoding="utf-8", compat_names=False
    ).get("encoding")
    if not encoding:
        raise InputError("is not text. Does its name end in the right extension?")
    return encoding


def read(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    pieces = sheet.unpacked(path)
    head = next(pieces, b"")
    if path.suffix == ".gz":
        deque(pieces, maxlen=0)  # Arrow unpacks without a limit, so see first that it is kept.
    encoding = encoding_of(head, wanted) if head else "utf-8"
    text = head.decode(encoding, errors="replace").lstrip("\ufeff")
    if not text.strip():
        raise InputError("is empty. Export it again, or leave it out.")
    lines = list(islice(io.StringIO(text, newline=None), 2 * limits.TITLE_ROWS))
    if len(head) == limits.LINE_BYTES and len(lines) == 1:
        raise limits.long_line()
    layout = _find_layout(lines, encoding, wanted)
    limits.check_columns(layout.width)
    has_rows = len(lines) > layout.lines_above
    yield Sheet(layout.header, partial(_blocks, path, layout) if has_rows else lambda _: [])


def _find_layout(lines: list[str], encoding: str, wanted: Wanted) -> _Layout:
    """Under the right separator, some row names the wanted columns."""
    candidates = []
    for separator in SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
        rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
        limits.check_columns(len(rows[0]) * (separator != " "))
        above, header = wanted.locate(
            [row[: limits.COLUMNS + 1] for row in rows[: limits.TITLE_ROWS + 1]]
        )
        widths = [len(row) for row in rows[above:] if any(row)] or [len(header)]
        usual = max(set(widths), key=widths.count)
        layout = _Layout(
            encoding, separator, header, ends[above - 1] if above else 0, max(usual, len(header))
        )
        if above and wanted.fit(header)[0]:
            return layout
        candidates.append(
            ((wanted.fit(header), usual == len(header), usual * (separator != " ")), layout)
        )
    (_, same_width, _), layout = max(candidates, key=lambda candidate: candidate[0])
    if not layout.lines_above and not same_width:
        raise InputError(
            f"has no header, and its rows do not have the {len(layout.header)} cells that "
            "input.header names. List every column."
        )
    return layout


def _blocks(path: Path, layout: _Layout, positions: list[int]) -> Iterator[Block]:
    # Cells past the header are read too: a value there means that the row has shifted.
    spare = list(range(len(layout.header), layout.width))
    ragged: dict[int, str] = {}
    batches: list[pa.RecordBatch] = []
    next_row, waiting = layout.lines_above + 1, 0
    for batch in _batches(path, layout, positions + spare, ragged):
        batches.append(batch)
        waiting += len(batch)
        if waiting >= sheet.BLOCK_ROWS:
            block, next_row = _numbered(batches, next_row, list(ragged))
            yield _without_shifted(block, spare, layout)
            batches, waiting = [], 0
    if batches:
        yield _without_shifted(_numbered(batches, next_row, list(ragged))[0], spare, layout)
    if ragged:
        yield _ragged_block(ragged, layout, positions)


def _batches(
    path: Path, layout: _Layout, positions: list[int], ragged: dict[int, str]
) -> Iterator[pa.RecordBatch]:
    """Arrow parses the rows of the usual width. The others are put in `ragged`."""

    def put_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number] = row.text
        return "skip"

    names = [str(k) for k in positions]
    try:
        yield from pyarrow.csv.open_csv(
            path,
            pyarrow.csv.ReadOptions(
                use_threads=False,  # else the rows put aside come without their numbers
                block_size=limits.LINE_BYTES,
                skip_rows=layout.lines_above,
                column_names=[str(k) for k in range(layout.width)],
                encoding="utf8" if layout.encoding.startswith("utf-8") else layout.encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=put_aside,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=names,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except (pa.ArrowInvalid, UnicodeError) as error:
        if "straddl" in str(error):
            raise limits.long_line() from None
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            raise InputError(
                f"starts as {layout.encoding} text but does not go on so. "
                "Name its encoding with --set input.encoding=NAME."
            ) from None
        raise


def _numbered(batches: list[pa.RecordBatch], first: int, ragged: list[int]) -> tuple[Block, int]:
    """The batches as a block, and the number of the row after it."""
    table = pa.Table.from_batches(batches)
    rows = np.arange(first, first + len(table) + len(ragged))
    rows = rows[~np.isin(rows, ragged)][: len(table)]
    cells = {int(name): table[name].combine_chunks() for name in table.column_names}
    return Block(cells, rows), int(rows[-1]) + 1 if len(rows) else first


def _without_shifted(block: Block, spare: list[int], layout: _Layout) -> Block:
    for position in spare:
        if block.cells[position].null_count < len(block.rows):
            row = block.rows[block.cells[position].is_valid().index(True).as_py()]
            raise InputError(
                f"row {row} has {layout.width} cells but the header has {len(layout.header)}. "
                f"Does a value hold an unquoted '{layout.separator}', such as a decimal mark?"
            )
    return block


def _ragged_block(ragged: dict[int, str], layout: _Layout, positions: list[int]) -> Block:
    """Rows that only lack or add empty cells at the end are read. The rest are malformed."""
    rows, malformed = {}, {}
    for number, text in ragged.items():
        if text.count('"') % 2 and len(text.splitlines()) > 1:
            raise InputError(
                f"row {number} opens a quote that is never closed. Close or remove it."
            )
        cells = next(csv.reader([text], delimiter=layout.separator))
        if any(cell.strip() for cell in cells[len(layout.header) :]):
            malformed[number] = text
        else:
            rows[number] = cells
    return replace(Block.of_rows(list(rows.values()), positions, rows), malformed=malformed)
