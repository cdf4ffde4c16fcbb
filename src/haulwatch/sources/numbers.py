"""Read cells that hold numbers, with either decimal mark, a unit or a hemisphere."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from haulwatch.runtime.arrays import Floats
from haulwatch.sources.texts import blanked, groups, matches
from haulwatch.sources.vocabulary import find_unit

SAMPLE = 5000
PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_QUANTITY = r"^(?P<number>[+-]?[\d.]+(?:[eE][+-]?\d+)?)\s*(?P<unit>[^\d\s.][^\d]*)$"
_DEGREES = (
    r"^(?P<before>[NSEW+-]?)\s*(?P<d>\d+(?:\.\d+)?)\s*[°度º]?\s*(?:(?P<m>\d+(?:\.\d+)?)\s*['′分])?"
    r"""\s*(?:(?P<s>\d+(?:\.\d+)?)\s*(?:"|''|′′|秒)?)?\s*(?P<after>[NSEW]?)$"""
)
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def is_coordinate(column: str) -> bool:
    return column.endswith(("lat", "lon"))


def decimal_mark(columns: Iterable[tuple[pa.Array, bool]]) -> str | None:
    """Return the decimal mark of the first cell that shows one.

    A number such as 1,234 shows nothing, unless its column is marked as holding degrees.
    """
    for cells, holds_degrees in columns:
        if pa.types.is_floating(cells.type) and (_floats(cells[:SAMPLE]) % 1 > 0).any():
            return "."
        for number in _marked_numbers(cells):
            last = number[max(number.rfind("."), number.rfind(","))]
            if number.count(last) > 1:
                return "," if last == "." else "."
            if holds_degrees or not _MAYBE_THOUSANDS.fullmatch(number):
                return last
    return None


def first_with_comma(cells: pa.Array) -> str | None:
    return next((number for number in _marked_numbers(cells) if "," in number), None)


def read_numbers(cells: pa.Array, column: str, decimal: str) -> tuple[Floats, Floats]:
    """Return the values, and the size of the unit that each cell states, or NaN if it has none.

    If all cells are bare numbers, a single NaN stands for all of their sizes.
    """
    if decimal == "." or not pa.types.is_string(cells.type):
        try:
            return _floats(cells), np.array([np.nan])
        except pa.ArrowInvalid:
            pass  # Some cell is more than a bare number.
    text = _with_decimal_point(blanked(cells), decimal)
    values = plain_numbers(text)
    rest, sizes = np.flatnonzero(np.isnan(values)), np.full(len(cells), np.nan)
    if is_coordinate(column):
        values[rest] = _degrees(text.take(rest))
    else:
        amounts, units = groups(text.take(rest), _QUANTITY)
        units = units.dictionary_encode()
        known = [find_unit(column, unit) for unit in units.dictionary.to_pylist()]
        size = pa.array([unit and unit.size for unit in known], pa.float64())
        sizes[rest] = _floats(size.take(units.indices))
        # A number in a unit that we do not know is unreadable.
        values[rest] = np.where(np.isnan(sizes[rest]), np.nan, plain_numbers(amounts))
    return values, sizes


def in_hemisphere(degrees: Floats, letters: pa.Array) -> Floats:
    """Make the degrees negative where a column of their own says south or west."""
    return np.where(matches(blanked(letters), "^[SWsw南西]"), -np.abs(degrees), degrees)


def plain_numbers(text: pa.Array) -> Floats:
    return _floats(pc.if_else(pc.match_substring_regex(text, PLAIN), text, None))


def _floats(cells: pa.Array) -> Floats:
    values = np.asarray(cells.cast(pa.float64(), safe=False), dtype=np.float64)
    return np.where(np.isinf(values), np.nan, values)


def _marked_numbers(cells: pa.Array) -> list[str]:
    """Return a sample of the numbers that have a point or a comma."""
    if not pa.types.is_string(cells.type):
        return []
    sample = cells[:: len(cells) // SAMPLE + 1]
    (numbers,) = groups(sample, r"(?P<number>\d*(?:[.,]\d+)+)")
    return list(numbers.drop_null()[:200].to_pylist())


def _with_decimal_point(text: pa.Array, decimal: str) -> pa.Array:
    thousands = "," if decimal == "." else "."
    grouped = rf"^[^\d.,]*\d{{1,3}}([{thousands} '’]\d{{3}})+($|[^\d°])"
    ungrouped = pc.replace_substring_regex(text, rf"[{thousands} '’](\d{{3}})", r"\1")
    text = pc.if_else(pc.match_substring_regex(text, grouped), ungrouped, text)
    return pc.replace_substring(pc.replace_substring(text, decimal, "."), "−", "-")


def _degrees(text: pa.Array) -> Floats:
    """Read coordinates such as `30.5°N`, `S 16.8` and `114°01'12"E`."""
    before, *parts, after = groups(pc.utf8_upper(text), _DEGREES)
    degrees, minutes, seconds = map(plain_numbers, parts)
    total = degrees + np.nan_to_num(minutes) / 60 + np.nan_to_num(seconds) / 3600
    return np.where(matches(before, "[SW-]") | matches(after, "[SW]"), -total, total)
