"""Read CSV, TSV and other delimited text. Arrow parses chunks of whole rows, on all cores."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from haulwatch.runtime.errors import InputError
from haulwatch.runtime.parallel import mapped
from haulwatch.sources import decoding, limits, traccar
from haulwatch.sources.headers import Wanted
from haulwatch.sources.layouts import Layout, find_layout
from haulwatch.sources.sheet import Block, Sheet

CHUNK_BYTES = 24 * limits.MB
MAX_CHUNK_BYTES = 64 * limits.MB
"""A chunk ends at this size anyway, since after a stray quote every line end seems quoted."""


@dataclass(frozen=True)
class _Parsed:
    table: pa.Table
    ragged: dict[int, str]
    """The text of each row that has too few or too many cells, by its place in the chunk."""
    quoted: bool
    """Whether the chunk has any quotation mark."""


def read(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    head = next(decoding.unpacked(path), b"")
    encoding, is_doubtful = decoding.encoding_of(head, wanted.params)
    text = head.decode(encoding, errors="replace").lstrip("\ufeff").replace("\0", "")
    if not text.strip():
        raise limits.empty_file()
    lines = list(islice(io.StringIO(text, newline=""), 2 * limits.TITLE_ROWS))
    if len(head) == limits.LINE_BYTES and len(lines) == 1:
        raise limits.long_line()
    layout = find_layout(lines, wanted)
    limits.check_columns(layout.width)
    above = len("".join(lines[: layout.lines_above]).encode())
    numeric = [] if wanted.params.decimal == "," else wanted.numeric_positions(layout.header)
    chunks = _chunks(decoding.utf8_pieces(path, encoding), above)
    if layout.separator == "," and traccar.is_csv_header(layout.header):
        chunks = map(partial(traccar.without_addresses, layout.header), chunks)
        layout = replace(layout, width=len(layout.header), sample=())
    blocks = partial(_blocks, chunks, layout, numeric)
    yield Sheet(layout.header, blocks, layout.sample, encoding_is_doubtful=is_doubtful)


def _chunks(pieces: Iterator[bytes], skip: int) -> Iterator[bytes]:
    """Yield chunks of whole rows, after `skip` bytes. Each ends at a line end outside quotes."""
    held: list[bytes] = []
    size = quotes = open_line = 0
    for piece in pieces:
        piece, skip = piece[skip:], max(0, skip - len(piece))
        end = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        open_line = len(piece) - end if end else open_line + len(piece)
        if open_line > limits.LINE_BYTES:
            raise limits.long_line()
        size += len(piece)
        quotes += piece.count(b'"') if b'"' in piece else 0
        outside = (quotes - piece.count(b'"', end)) % 2 == 0
        if end and size >= (CHUNK_BYTES if outside else MAX_CHUNK_BYTES):
            yield b"".join([*held, piece[:end]])
            held, piece = [], piece[end:]
            size, quotes = len(piece), piece.count(b'"')
        held.append(piece)
    if size:
        yield b"".join(held)


def _blocks(
    chunks: Iterator[bytes], layout: Layout, numeric: list[int], positions: list[int]
) -> Iterator[Block]:
    first = layout.lines_above + 1
    try:
        for parsed in mapped(partial(_parse, layout, numeric, positions), chunks):
            places = np.arange(len(parsed.table) + len(parsed.ragged))
            cells = {int(name): parsed.table[name].chunk(0) for name in parsed.table.column_names}
            block = Block(cells, first + np.delete(places, list(parsed.ragged)))
            _check_rows(block, layout, parsed.quoted)
            yield block
            if parsed.ragged:
                ragged = {first + k: text for k, text in parsed.ragged.items()}
                yield _ragged_block(ragged, layout, positions)
            first += len(places)
    except UnicodeError:
        raise InputError(
            "does not go on in the encoding that it starts in. "
            "Name it with --set input.encoding=NAME."
        ) from None


def _parse(layout: Layout, numeric: list[int], positions: list[int], chunk: bytes) -> _Parsed:
    """Parse the numeric columns as numbers, which is quick, or as text if some cell is not one."""
    quoted = b'"' in chunk
    # Other columns show where a row has gone wrong: those past the header, or any open quote.
    watched = range(0 if quoted else len(layout.header), layout.width)
    texts = dict.fromkeys(watched, pa.binary()) | dict.fromkeys(positions, pa.string())
    with suppress(pa.ArrowInvalid):
        return _parse_as(texts | dict.fromkeys(numeric, pa.float64()), chunk, layout, quoted)
    try:
        return _parse_as(texts, chunk, layout, quoted)
    except pa.ArrowInvalid:
        chunk.decode()  # A wrong encoding is the likely cause, and this raises its error.
        raise


def _parse_as(types: dict[int, pa.DataType], chunk: bytes, layout: Layout, quoted: bool) -> _Parsed:
    ragged = {}

    def put_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = {str(position): kind for position, kind in types.items()}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(chunk),
        pyarrow.csv.ReadOptions(
            use_threads=False,  # With threads, the rows put aside come without their numbers.
            block_size=len(chunk) + 1,
            column_names=[str(k) for k in range(layout.width)],
        ),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator, ignore_empty_lines=False, invalid_row_handler=put_aside
        ),
        pyarrow.csv.ConvertOptions(
            include_columns=list(names),
            column_types=names,
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return _Parsed(table.combine_chunks(), ragged, quoted)


def _check_rows(block: Block, layout: Layout, quoted: bool) -> None:
    """Refuse a cell that has swallowed a whole row, and a value beyond the last column."""
    whole_row = rf"[\r\n]([^\r\n]*?[{layout.separator}]){{{layout.width - 1}}}"
    for position, cells in block.cells.items():
        if quoted and not pa.types.is_floating(cells.type):
            swallowed = pc.match_substring_regex(cells, whole_row).index(True).as_py()
            if swallowed >= 0:
                raise _open_quote(block.rows[swallowed])
        if position >= len(layout.header) and cells.null_count < len(cells):
            raise InputError(
                f"row {block.rows[cells.is_valid().index(True).as_py()]} has {layout.width} cells "
                f"but the header has {len(layout.header)}. "
                f"Does a value hold an unquoted '{layout.separator}', such as a decimal mark?"
            )


def _ragged_block(ragged: dict[int, str], layout: Layout, positions: list[int]) -> Block:
    """Rows that only lack or add empty cells at the end are read. The rest are malformed."""
    rows, malformed = {}, {}
    for number, text in ragged.items():
        if text.count('"') % 2 and len(text.splitlines()) > 1:
            raise _open_quote(number)
        cells = next(csv.reader([text], delimiter=layout.separator))
        if any(cell.strip() for cell in cells[len(layout.header) :]):
            malformed[number] = text
        else:
            rows[number] = cells
    return replace(Block.of_rows(list(rows.values()), positions, rows), malformed=malformed)


def _open_quote(row: int) -> InputError:
    return InputError(f"row {row} opens a quote that is not closed in time. Close or remove it.")
