"""What every format gives: sheets, whose cells come in blocks of rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from haulwatch.runtime.arrays import Ints
from haulwatch.runtime.errors import InputError
from haulwatch.schema.messages import Message
from haulwatch.sources import limits

BLOCK_ROWS = 500_000
SAMPLE_ROWS = 100


@dataclass(frozen=True)
class Block:
    cells: dict[int, pa.Array]
    """By position in the header. Text, unless the format has types."""
    rows: Ints
    """Row numbers as the user's editor or spreadsheet shows them."""
    malformed: dict[int, str] = field(default_factory=dict)
    """Further rows, by number, that could not be split into these cells, with their text."""

    @classmethod
    def of_rows(
        cls, rows: Sequence[Sequence[str | None]], wanted: list[int], numbers: Iterable[int]
    ) -> "Block":
        cells = {k: texts(row[k] if k < len(row) else None for row in rows) for k in wanted}
        return cls(cells, np.fromiter(numbers, np.int64))


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    blocks: Callable[[list[int]], Iterable[Block]]
    """Given the positions of the wanted columns."""
    sample: Sequence[Sequence[str | None]] = ()
    """The first rows as text, which can show what a column with an unknown name holds."""
    tab: str = ""
    vehicle: str = ""
    """The vehicle, where the sheet's name gives it."""
    notes: Sequence[Message] = ()
    encoding_is_doubtful: bool = False
    """Whether the text was decoded by a guess that is too weak to vouch for an id."""

    def sampled(self, position: int) -> list[str]:
        """One column of the sample, with "" for a blank cell. Empty rows are left out."""
        rows = (row for row in self.sample if any(row))
        return [(row[position] or "").strip() if position < len(row) else "" for row in rows]


def empty_file() -> InputError:
    return InputError("is empty. Export it again, or leave it out.")


def texts(cells: Iterable[str | None]) -> pa.Array:
    return pa.array([cell or None for cell in cells], pa.string())


def unpacked(path: Path) -> Iterator[bytes]:
    """A file's bytes in pieces, decompressed if its name says so."""
    size, packed = 0, path.stat().st_size
    with pa.input_stream(path) as stream:
        while piece := stream.read(limits.LINE_BYTES):
            size += len(piece)
            limits.check_packing(size, packed)
            yield piece
