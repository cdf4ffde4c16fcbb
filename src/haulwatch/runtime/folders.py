"""List the user's files in a folder."""

from collections.abc import Iterator
from pathlib import Path

from haulwatch.runtime import atomic

_SPARK_RECORDS = ("_SUCCESS", "_metadata", "_common_metadata", "_committed_", "_started_")
_NOT_THE_USERS = (".", "~$", "__MACOSX", *_SPARK_RECORDS)


def walk(folder: Path, ours: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the files at any depth, except hidden ones, Excel's locks and our own output."""
    ours |= {folder / name for name in atomic.written_in(folder)}
    for path in sorted(folder.iterdir()):
        if path.name.startswith(_NOT_THE_USERS) or path in ours:
            continue
        if not path.is_dir():
            yield path
        elif not folder.resolve().is_relative_to(path.resolve()):
            yield from walk(path, ours)
