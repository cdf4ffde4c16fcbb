"""Cells that hold ids and flags."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from haulwatch.runtime.arrays import Floats
from haulwatch.runtime.errors import InputError
from haulwatch.sources.vocabulary import BLANKS, FLAGS

FORMULA = r"'*[=+\-@\t\r]"
"""How text starts that a spreadsheet would run. In CSV it gets one more leading apostrophe."""
_NOT_ASCII = r"[^\x00-\x7f]"
_GBK_PLATE_AS_UTF8 = "^[³ԥ][A-Z]"
"""The GBK bytes of the provinces 鲁 and 豫 happen to be valid UTF-8 for these two characters."""


def trimmed(cells: pa.Array) -> pa.Array:
    text = cells.cast(pa.string())
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pc.utf8_normalize(pc.replace_substring(text, "º", "°"), "NFKC")
    return pc.utf8_trim(pc.utf8_trim_whitespace(text), '"')


def blanked(cells: pa.Array) -> pa.Array:
    """Trimmed text, with null for every spelling of "no value"."""
    text = trimmed(cells)
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(BLANKS)), None, text)


def read_ids(cells: pa.Array, heading: str) -> pa.Array:
    if pa.types.is_floating(cells.type):
        cells = pa.array([_whole(x) for x in cells.to_pylist()], pa.string())
    encoded = cells.dictionary_encode()
    ids = pc.utf8_trim_whitespace(encoded.dictionary.cast(pa.string()))
    ids = pc.replace_substring_regex(ids, r'^=?"([^"]*)"$', r"\1")
    ids = pc.replace_substring_regex(ids, f"^'({FORMULA})", r"\1")
    rounded = ids.filter(pc.match_substring_regex(ids, r"^\d([.,]\d+)?[eE]\+\d\d$"))
    if len(rounded):
        raise InputError(
            f"{heading!r} holds {rounded[0].as_py()}: an id that was stored as a number and lost "
            "its last digits. Export the column again as text."
        )
    return pc.if_else(pc.equal(ids, ""), None, ids).take(encoded.indices)


def check_decoding(cells: pa.Array, name: str, encoding_is_doubtful: bool) -> None:
    """Refuse ids that a guessed encoding may have garbled, since they would match nothing."""
    pattern = _NOT_ASCII if encoding_is_doubtful else _GBK_PLATE_AS_UTF8
    if not pa.types.is_string(cells.type) or pc.all(pc.string_is_ascii(cells)).as_py():
        return
    ids = cells.unique()
    if len(garbled := ids.filter(pc.match_substring_regex(ids, pattern))):
        raise InputError(
            f"nothing settles its encoding, so the {name} {garbled[0].as_py()!r} may be "
            "garbled. Name it, as in --set input.encoding=gbk or --set input.encoding=cp1252."
        )


def read_flags(cells: pa.Array) -> Floats:
    words = pc.replace_substring_regex(pc.utf8_lower(trimmed(cells)), r"([.,]0*)?(e\+0+)?$", "")
    index = pc.index_in(words, pa.array(list(FLAGS)))
    return np.asarray(pa.array(list(FLAGS.values())).take(index), dtype=float)


def _whole(number: float | None) -> str | None:
    if number is None or np.isnan(number):
        return None
    return f"{number:.15e}" if abs(number) >= 2**53 else repr(number).removesuffix(".0")
