"""What lies in the inbox, and whether anything has changed since the last update."""

import hashlib
import json
import time
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Self

from haulwatch.publishing import write_text
from haulwatch.walking import walk
from haulwatch.workspace import layout

_STAMP = layout.DATA / ".last-update.json"
_UNFINISHED = {".part", ".partial", ".filepart", ".crdownload", ".tmp"}
"""What copying programs call a file until it is whole."""
_WRITTEN = (layout.BATCHES, layout.REGISTER, layout.RESULTS / "trips.csv")


@dataclass
class Inbox:
    stats: dict[str, list[int]]
    """The size and times of each file that an update reads."""
    digests: dict[str, str] = field(default_factory=dict)
    """Of the files whose content is known."""
    written: list[list[int]] = field(default_factory=list)
    haulwatch_version: str = version("haulwatch")
    stale_from_s: float = 0
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def look(cls) -> tuple[Self, Self]:
        """As it is now, and as the last complete update left it."""
        folders = [folder for folder in (layout.GPS, layout.WAYBILLS) if folder.is_dir()]
        files = [f for folder in folders for f in walk(folder) if f.suffix not in _UNFINISHED]
        stats = {file.as_posix(): _stat(file) for file in (*files, layout.PARAMS, layout.LABELS)}
        last = cls(**json.loads(_STAMP.read_bytes())) if _STAMP.exists() else cls({})
        digests = {n: d for n, d in last.digests.items() if stats.get(n) == last.stats[n]}
        return cls(stats, digests, list(map(_stat, _WRITTEN))), last

    def is_as(self, last: "Inbox") -> bool:
        ours, theirs = ((i.stats, i.written, i.haulwatch_version) for i in (self, last))
        return ours == theirs and time.time() < last.stale_from_s

    def files_in(self, folder: Path) -> list[Path]:
        """The oldest first, so that a later export has the last word."""
        names = [name for name in self.stats if name.startswith(f"{folder.as_posix()}/")]
        return [Path(name) for name in sorted(names, key=lambda name: self.stats[name][1:2])]

    def digest(self, file: Path) -> str:
        if file.as_posix() not in self.digests:
            self.digests[file.as_posix()] = digest_of(file)
        return self.digests[file.as_posix()]

    def size(self, file: Path) -> int:
        return self.stats[file.as_posix()][0]

    def has_changed(self, file: Path) -> bool:
        return _stat(file) != self.stats[file.as_posix()]

    def stamp(self, stale_from_s: float, warnings: list[str]) -> None:
        """Until `stale_from_s`, an update has nothing to do unless a file changes."""
        self.written = list(map(_stat, _WRITTEN))
        self.stale_from_s, self.warnings = stale_from_s, warnings
        write_text(_STAMP, json.dumps(asdict(self)))


def digest_of(file: Path, size: float = float("inf")) -> str:
    """Of its first `size` bytes."""
    digest = hashlib.sha256()
    with file.open("rb") as opened:
        while piece := opened.read(int(min(2**20, size - opened.tell()))):
            digest.update(piece)
    return digest.hexdigest()


def _stat(path: Path) -> list[int]:
    try:
        status = path.stat()
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
