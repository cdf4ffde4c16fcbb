"""CSV, TSV and their kin. Arrow parses chunks of whole rows, on all cores."""

import codecs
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
from haulwatch.sources import limits, sheet, traccar
from haulwatch.sources.headers import Wanted
from haulwatch.sources.layouts import Layout, encoding_of, find_layout
from haulwatch.sources.sheet import Block, Sheet, empty_file

CHUNK_BYTES = 24 * limits.MB
MAX_CHUNK_BYTES = 64 * limits.MB
"""After a stray quote, no line end seems to lie outside quotes."""


@dataclass(frozen=True)
class _Parsed:
    table: pa.Table
    ragged: dict[int, str]
    """The rows of another width, by their place in the chunk."""
    quoted: bool


def read(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    head = next(sheet.unpacked(path), b"")
    encoding, is_doubtful = encoding_of(head, wanted)
    text = head.decode(encoding, errors="replace").lstrip("\ufeff").replace("\0", "")
    if not text.strip():
        raise empty_file()
    lines = list(islice(io.StringIO(text, newline=""), 2 * limits.TITLE_ROWS))
    if len(head) == limits.LINE_BYTES and len(lines) == 1:
        raise limits.long_line()
    layout = find_layout(lines, wanted)
    limits.check_columns(layout.width)
    above = len("".join(lines[: layout.lines_above]).encode())
    numeric = wanted.numeric_positions(layout.header) if wanted.params.decimal != "," else []
    chunks = _chunks(_utf8(path, encoding), above)
    if layout.separator == "," and traccar.is_csv_header(layout.header):
        chunks = map(partial(traccar.without_addresses, layout.header), chunks)
        layout = replace(layout, width=len(layout.header), sample=())
    blocks = partial(_blocks, chunks, layout, numeric)
    yield Sheet(layout.header, blocks, layout.sample, encoding_is_doubtful=is_doubtful)


def _utf8(path: Path, encoding: str) -> Iterator[bytes]:
    """The text in pieces, without the NULs with which loggers pad their cells."""
    pieces = sheet.unpacked(path)
    if not encoding.startswith("utf-8"):
        pieces = (text.encode() for text in codecs.iterdecode(pieces, encoding))
    pieces = (piece.replace(b"\0", b"") if b"\0" in piece else piece for piece in pieces)
    yield next(pieces, b"").removeprefix(codecs.BOM_UTF8)
    yield from pieces


def _chunks(pieces: Iterator[bytes], skip: int) -> Iterator[bytes]:
    """Whole rows: a chunk ends at a line end outside quotes."""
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
                yield _ragged_block(
                    {first + k: text for k, text in parsed.ragged.items()}, layout, positions
                )
            first += len(places)
    except UnicodeError:
        raise InputError(
            "does not go on in the encoding that it starts in. "
            "Name it with --set input.encoding=NAME."
        ) from None


def _parse(layout: Layout, numeric: list[int], positions: list[int], chunk: bytes) -> _Parsed:
    """With numbers as numbers if they are all plain, which is quicker, and else as text."""
    quoted = b'"' in chunk
    # Other columns show where a row has gone wrong: those past the header, or any open quote.
    watched = range(0 if quoted else len(layout.header), layout.width)
    texts = dict.fromkeys(watched, pa.binary()) | dict.fromkeys(positions, pa.string())
    with suppress(pa.ArrowInvalid):
        return _Parsed(*_arrow(chunk, layout, texts | dict.fromkeys(numeric, pa.float64())), quoted)
    try:
        return _Parsed(*_arrow(chunk, layout, texts), quoted)
    except pa.ArrowInvalid:
        chunk.decode()  # The likely cause, which then raises its own error.
        raise


def _arrow(
    chunk: bytes, layout: Layout, types: dict[int, pa.DataType]
) -> tuple[pa.Table, dict[int, str]]:
    ragged = {}

    def put_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = {str(position): kind for position, kind in types.items()}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(chunk),
        pyarrow.csv.ReadOptions(
            use_threads=False,  # else the rows put aside come without their numbers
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
    return table.combine_chunks(), ragged


def _check_rows(block: Block, layout: Layout, quoted: bool) -> None:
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
