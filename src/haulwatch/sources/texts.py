"""Read cells that hold ids and flags, and prepare the text of any cell."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from haulwatch.runtime.arrays import Bools, Floats
from haulwatch.runtime.errors import InputError
from haulwatch.sources.vocabulary import BLANKS, FLAGS

FORMULA = r"'*[=+\-@\t\r]"
"""A spreadsheet would run text that starts like this, so CSV gives it one more apostrophe."""
ROUNDED = r"^\d(?:[.,]\d+)?[eE]\+\d\d$"
"""A spreadsheet writes a long id like this once it has taken it for a number."""


def trimmed(cells: pa.Array) -> pa.Array:
    text = cells.cast(pa.string())
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pc.utf8_normalize(pc.replace_substring(text, "º", "°"), "NFKC")
    return pc.utf8_trim(pc.utf8_trim_whitespace(text), '"')


def blanked(cells: pa.Array) -> pa.Array:
    """Return the trimmed text, with null for every spelling of "no value"."""
    text = trimmed(cells)
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(BLANKS)), None, text)


def as_written(cells: pa.Array) -> pa.Array:
    """Return the cells as text, without the marks that keep a spreadsheet from changing them."""
    if pa.types.is_floating(cells.type):
        cells = pa.array([_whole(x) for x in cells.to_pylist()], pa.string())
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    text = pc.replace_substring_regex(text, r'^=?"([^"]*)"$', r"\1")
    return pc.replace_substring_regex(text, f"^'({FORMULA})", r"\1")


def read_ids(cells: pa.Array, heading: str) -> pd.Series:
    """Return the ids as text. An id that has lost its last digits is an error."""
    encoded = cells.dictionary_encode()
    ids = as_written(encoded.dictionary)
    rounded = ids.filter(pc.match_substring_regex(ids, ROUNDED))
    if len(rounded):
        raise InputError(
            f"{heading!r} holds {rounded[0].as_py()}: an id that was stored as a number and lost "
            "its last digits. Export the column again as text."
        )
    return pd.Series(pc.if_else(pc.equal(ids, ""), None, ids).take(encoded.indices), dtype="str")


def matches(text: pa.Array, pattern: str) -> Bools:
    """Return which cells contain the pattern. A blank cell does not."""
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def groups(text: pa.Array, pattern: str) -> list[pa.Array]:
    """Return the text of each named group of the pattern, which is null where it does not match."""
    return list(pc.extract_regex(text, pattern).flatten())


def read_flags(cells: pa.Array) -> Floats:
    """Return 1 for each spelling of yes, 0 for each spelling of no, and otherwise NaN."""
    words = pc.replace_substring_regex(pc.utf8_lower(trimmed(cells)), r"([.,]0*)?(e\+0+)?$", "")
    index = pc.index_in(words, pa.array(list(FLAGS)))
    return np.asarray(pa.array(list(FLAGS.values())).take(index), dtype=float)


def _whole(number: float | None) -> str | None:
    """A number that has lost digits gets an exponent, so that it is refused as an id."""
    if number is None or np.isnan(number):
        return None
    return f"{number:.15e}" if abs(number) >= 2**53 else repr(number).removesuffix(".0")
