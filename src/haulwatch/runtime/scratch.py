"""Folders for unfinished work, which do not outlive it for long even if it is killed."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from haulwatch.runtime.stopping import tidy_on_signal

PREFIX = ".haulwatch-scratch-"
_GRACE_S = 5
"""A younger folder is not swept, because its owner may not have taken its lock yet."""


@contextmanager
def scratch(parent: Path | None = None) -> Iterator[Path]:
    """Yield an empty folder, by default among the system's temporary files."""
    parent = (parent or Path(tempfile.gettempdir())).absolute()
    sweep(parent)
    holder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    with tidy_on_signal(holder):
        try:
            with FileLock(holder / "lock"):
                (holder / "work").mkdir()
                yield holder / "work"
        finally:
            shutil.rmtree(holder, ignore_errors=True)


def sweep(parent: Path) -> None:
    """Remove what killed jobs have left."""
    for holder in parent.glob(f"{PREFIX}*"):
        with suppress(OSError):  # It is in use, or another user's.
            if not holder.is_symlink() and time.time() - holder.stat().st_mtime > _GRACE_S:
                with FileLock(holder / "lock", timeout=0):
                    pass
                shutil.rmtree(holder)
