"""Turn the bytes of a file into text. A compressed file is unpacked on the way."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

import chardet
import pyarrow as pa
import pyarrow.compute as pc

from haulwatch.runtime.errors import InputError
from haulwatch.sources import limits
from haulwatch.sources.settings import SourceParams

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]
SURE_ENOUGH = 0.005
"""On tables of fixes, chardet gives cp1252 up to 0.003 where the text is in another encoding."""
_PADDING = re.compile(rb"\0{2,}")
"""Loggers pad their cells with NUL, which would make the file look binary."""
_PLAIN_TEXT = re.compile(rb"[ -~\t\r\n]*")
_NOT_ASCII = r"[^\x00-\x7f]"
_GBK_PLATE_AS_UTF8 = "^[³ԥ][A-Z]"
"""The GBK bytes of the provinces 鲁 and 豫 happen to be valid UTF-8 for these two characters."""


def unpacked(path: Path) -> Iterator[bytes]:
    """Yield the bytes of a file in pieces, decompressed if its name says so."""
    size, packed = 0, path.stat().st_size
    with pa.input_stream(path) as stream:
        while piece := stream.read(limits.LINE_BYTES):
            size += len(piece)
            limits.check_packing(size, packed)
            yield piece


def encoding_of(head: bytes, params: SourceParams) -> tuple[str, bool]:
    """Return the encoding, and whether it is only a doubtful guess."""
    if params.encoding:
        return params.encoding, False
    if _PLAIN_TEXT.fullmatch(head):  # ASCII shows no encoding, so chardet could only guess.
        return "utf-8", False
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


def whole_text(path: Path, params: SourceParams) -> tuple[str, bool]:
    """Return all the text of a file at once, and whether its encoding is doubtful."""
    limits.check_document(path.stat().st_size)
    raw = bytearray()
    for piece in unpacked(path):
        raw += piece
        limits.check_document(len(raw))
    encoding, is_doubtful = encoding_of(bytes(raw[: limits.MB]), params)
    text = raw.decode(encoding).lstrip("\ufeff")
    if not text.strip():
        raise limits.empty_file()
    return text, is_doubtful


def utf8_pieces(path: Path, encoding: str) -> Iterator[bytes]:
    """Yield the text of a file as UTF-8, without the NULs with which loggers pad their cells."""
    pieces = unpacked(path)
    if not encoding.startswith("utf-8"):
        pieces = (text.encode() for text in codecs.iterdecode(pieces, encoding))
    pieces = (piece.replace(b"\0", b"") if b"\0" in piece else piece for piece in pieces)
    yield next(pieces, b"").removeprefix(codecs.BOM_UTF8)
    yield from pieces


def check_ids(cells: pa.Array, name: str, encoding_is_doubtful: bool) -> None:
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
