"""Find how a delimited file is laid out: its separator and its header."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass

from haulwatch.runtime.errors import InputError
from haulwatch.sources import limits
from haulwatch.sources.headers import Wanted

SEPARATORS = ",;\t| "


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    lines_above: int
    """The number of lines before the first row of data, the header included."""
    width: int
    """The number of cells that most rows have, or that the header has if that is more."""
    sample: Sequence[Sequence[str]]


def find_layout(lines: list[str], wanted: Wanted) -> Layout:
    """Return the layout under which some row names the wanted columns, or else the likeliest."""
    candidates = []
    for separator in SEPARATORS:
        # Any prose splits into many cells at its spaces, so their number means nothing.
        is_space = separator == " "
        shortened = (line[: csv.field_size_limit()] for line in lines)
        reader = csv.reader(shortened, delimiter=separator, skipinitialspace=not is_space)
        rows, last_lines = zip(*((row, reader.line_num) for row in reader), strict=True)
        if not is_space:
            limits.check_columns(len(rows[0]))
        top = [row[: limits.COLUMNS + 1] for row in rows[: limits.TITLE_ROWS + 1]]
        above, header = wanted.find_header(top)
        widths = [len(row) for row in rows[above:] if any(row)] or [len(header)]
        usual = max(set(widths), key=widths.count)
        lines_above = last_lines[above - 1] if above else 0
        layout = Layout(separator, header, lines_above, max(usual, len(header)), rows[above:])
        score = wanted.header_score(header)
        if above and score.is_complete:
            return layout
        candidates.append(((score, usual == len(header), 0 if is_space else usual), layout))
    (_, fits_header, _), layout = max(candidates, key=lambda candidate: candidate[0])
    if not layout.lines_above and not fits_header:
        raise InputError(
            f"has no header, and its rows do not have the {len(layout.header)} cells that "
            "input.header names. List every column."
        )
    return layout
