"""How a text file is laid out: its encoding, its separator and its header."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import chardet

from haulwatch.runtime.errors import InputError
from haulwatch.sources import limits, sheet
from haulwatch.sources.headers import Wanted

SEPARATORS = ",;\t| "
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]
SURE_ENOUGH = 0.005
"""On tables of fixes, chardet gives cp1252 up to 0.003 where the text is in another encoding."""
_PADDING = re.compile(rb"\0{2,}")
"""Loggers pad their cells with NUL, which would make the file look binary."""


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    lines_above: int
    width: int
    sample: Sequence[Sequence[str]]


def encoding_of(head: bytes, wanted: Wanted) -> tuple[str, bool]:
    """Return the encoding, and whether it is only a doubtful guess."""
    if wanted.params.encoding:
        return wanted.params.encoding, False
    guess = chardet.detect(
        _PADDING.sub(b"", head),
        include_encodings=ENCODINGS,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    if not guess["encoding"]:
        raise InputError("is not text. Does its name end in the right extension?")
    # Nearly any bytes are valid cp1252. The other encodings fail on bytes that are not theirs.
    return guess["encoding"], guess["encoding"] == "cp1252" and guess["confidence"] < SURE_ENOUGH


def whole_text(path: Path, wanted: Wanted) -> tuple[str, bool]:
    """Return the text of a file that is held in memory, and whether its encoding is doubtful."""
    limits.check_document(path.stat().st_size)
    raw = bytearray()
    for piece in sheet.unpacked(path):
        raw += piece
        limits.check_document(len(raw))
    encoding, is_doubtful = encoding_of(bytes(raw[: limits.MB]), wanted)
    text = raw.decode(encoding).lstrip("\ufeff")
    if not text.strip():
        raise sheet.empty_file()
    return text, is_doubtful


def find_layout(lines: list[str], wanted: Wanted) -> Layout:
    """Under the right separator, some row names the wanted columns."""
    candidates = []
    for separator in SEPARATORS:
        reader = csv.reader(
            (line[: csv.field_size_limit()] for line in lines),
            delimiter=separator,
            skipinitialspace=separator != " ",
        )
        rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
        limits.check_columns(len(rows[0]) * (separator != " "))
        above, header = wanted.locate(
            [row[: limits.COLUMNS + 1] for row in rows[: limits.TITLE_ROWS + 1]]
        )
        widths = [len(row) for row in rows[above:] if any(row)] or [len(header)]
        usual = max(set(widths), key=widths.count)
        lines_above = ends[above - 1] if above else 0
        layout = Layout(separator, header, lines_above, max(usual, len(header)), rows[above:])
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
