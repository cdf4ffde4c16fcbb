"""Cells that hold numbers: either decimal mark, thousands marks, units and hemispheres."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from haulwatch.runtime.arrays import Floats
from haulwatch.sources.texts import blanked
from haulwatch.sources.vocabulary import find_unit

SAMPLE = 5000
PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_QUANTITY = r"^(?P<number>[+-]?[\d.]+(?:[eE][+-]?\d+)?)\s*(?P<unit>[^\d\s.][^\d]*)$"
_DEGREES = (
    r"^(?P<before>[NSEW+-]?)\s*(?P<d>\d+(?:\.\d+)?)\s*[°度º]?\s*(?:(?P<m>\d+(?:\.\d+)?)\s*['′分])?"
    r"""\s*(?:(?P<s>\d+(?:\.\d+)?)\s*(?:"|''|′′|秒)?)?\s*(?P<after>[NSEW]?)$"""
)
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def decimal_mark(columns: Iterable[tuple[pa.Array, bool]]) -> str | None:
    """The mark that the first telling cell shows. Each column says if it holds coordinates."""
    for cells, is_coordinate in columns:
        if pa.types.is_floating(cells.type) and (_floats(cells[:SAMPLE]) % 1 > 0).any():
            return "."
        for number in _marked_numbers(cells):
            last = number[max(number.rfind("."), number.rfind(","))]
            if number.count(last) > 1:
                return "," if last == "." else "."
            if is_coordinate or not _MAYBE_THOUSANDS.fullmatch(number):
                return last
    return None


def first_with_comma(cells: pa.Array) -> str | None:
    return next((number for number in _marked_numbers(cells) if "," in number), None)


def read_numbers(cells: pa.Array, column: str, decimal: str) -> tuple[Floats, Floats]:
    """The values, and the sizes of the units that their cells state, which broadcast to them."""
    if decimal == "." or not pa.types.is_string(cells.type):
        try:
            return _floats(cells), np.array([np.nan])
        except pa.ArrowInvalid:
            pass  # Some cell is more than a bare number.
    text = _with_decimal_point(blanked(cells), decimal)
    values = plain_numbers(text)
    rest, sizes = np.flatnonzero(np.isnan(values)), np.full(len(cells), np.nan)
    if column.endswith(("lat", "lon")):
        values[rest] = _degrees(text.take(rest))
    else:
        parts = pc.extract_regex(text.take(rest), _QUANTITY)
        units = pc.struct_field(parts, "unit").dictionary_encode()
        known = [find_unit(column, unit) for unit in units.dictionary.to_pylist()]
        size = pa.array([unit and unit.size for unit in known], pa.float64())
        sizes[rest] = _floats(size.take(units.indices))
        # A number in a unit that we do not know is unreadable.
        values[rest] = np.where(
            np.isnan(sizes[rest]), np.nan, plain_numbers(pc.struct_field(parts, "number"))
        )
    return values, sizes


def in_hemisphere(degrees: Floats, letters: pa.Array) -> Floats:
    """Make the degrees negative where a column of their own says south or west."""
    negative = pc.match_substring_regex(blanked(letters), "^[SWsw南西]").fill_null(False)
    return np.where(np.asarray(negative), -np.abs(degrees), degrees)


def plain_numbers(text: pa.Array) -> Floats:
    return _floats(pc.if_else(pc.match_substring_regex(text, PLAIN), text, None))


def _floats(cells: pa.Array) -> Floats:
    values = np.asarray(cells.cast(pa.float64(), safe=False), dtype=np.float64)
    return np.where(np.isinf(values), np.nan, values)


def _marked_numbers(cells: pa.Array) -> list[str]:
    if not pa.types.is_string(cells.type):
        return []
    sample = cells[:: len(cells) // SAMPLE + 1]
    found = pc.extract_regex(sample, r"(?P<number>\d*(?:[.,]\d+)+)")
    numbers: list[str] = pc.struct_field(found, "number").drop_null()[:200].to_pylist()
    return numbers


def _with_decimal_point(text: pa.Array, decimal: str) -> pa.Array:
    thousands = "," if decimal == "." else "."
    grouped = rf"^[^\d.,]*\d{{1,3}}([{thousands} '’]\d{{3}})+($|[^\d°])"
    ungrouped = pc.replace_substring_regex(text, rf"[{thousands} '’](\d{{3}})", r"\1")
    text = pc.if_else(pc.match_substring_regex(text, grouped), ungrouped, text)
    return pc.replace_substring(pc.replace_substring(text, decimal, "."), "−", "-")


def _degrees(text: pa.Array) -> Floats:
    """`30.5°N`, `S 16.8` and `114°01'12"E`."""
    parts = pc.extract_regex(pc.utf8_upper(text), _DEGREES)
    degrees, minutes, seconds = (plain_numbers(pc.struct_field(parts, part)) for part in "dms")
    side = pc.binary_join_element_wise(
        pc.struct_field(parts, "before"), pc.struct_field(parts, "after"), ""
    )
    negative = np.asarray(pc.match_substring_regex(side, "[SW-]").fill_null(False))
    total = degrees + np.nan_to_num(minutes) / 60 + np.nan_to_num(seconds) / 3600
    return np.where(negative, -total, total)
