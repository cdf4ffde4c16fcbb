"""How a text file is laid out: its encoding, its separator and its header."""

import csv
from dataclasses import dataclass
from pathlib import Path

import chardet

from haulwatch.errors import InputError
from haulwatch.readers import limits, sheet
from haulwatch.readers.headers import Wanted

SEPARATORS = ",;\t| "
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]


@dataclass(frozen=True)
class Layout:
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


def whole_text(path: Path, wanted: Wanted) -> str:
    """For a format that ends up in memory whole."""
    limits.check_document(path.stat().st_size)
    raw = bytearray()
    for piece in sheet.unpacked(path):
        raw += piece
        limits.check_document(len(raw))
    head = bytes(raw[: limits.MB])
    text = raw.decode(encoding_of(head, wanted)).lstrip("\ufeff") if raw else ""
    if not text.strip():
        raise sheet.empty_file()
    return text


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
        layout = Layout(separator, header, ends[above - 1] if above else 0, max(usual, len(header)))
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
