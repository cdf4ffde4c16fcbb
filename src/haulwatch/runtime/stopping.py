"""Leave no scratch folder and no child process behind when the process is told to stop.

The signal handler does not raise an exception. Libraries can swallow one, and it would have to wait
for every busy thread. Our files survive a kill at any moment, so the handler only has to tidy up.
"""

import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

SIGNALS = [signal.SIGTERM, *([signal.SIGHUP] if os.name == "posix" else [])]
GRACE_S = 5
"""A child has this long to stop by itself before it is killed."""

_PARENT = "HAULWATCH_PARENT_PID"
_folders: list[Path] = []
if os.name == "posix":
    # A forked copy of this process must not remove the folders of the original.
    os.register_at_fork(after_in_child=_folders.clear)


@contextmanager
def tidy_on_signal(*folders: Path) -> Iterator[None]:
    """If SIGTERM or SIGHUP ends the process in this block, stop our children and remove `folders`.

    A signal that the host program handles, or that `nohup` ignores, is left as it is.
    """
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    _folders.extend(folders)
    for number in taken:
        signal.signal(number, _stop)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        for folder in folders:
            _folders.remove(folder)


def child_environment() -> dict[str, str]:
    """Return the variable that marks a child process as ours, and tells it who its parent is."""
    return {_PARENT: str(os.getpid())}


def is_our_child() -> bool:
    """Return whether this process was started directly by one that gave it `child_environment`."""
    return os.environ.get(_PARENT) == str(os.getppid())


def stop_with_parent() -> None:
    """In a child that has `child_environment`, stop as soon as the parent is gone."""
    parent = int(os.environ[_PARENT])

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def stop_children() -> None:
    """Stop our children and their descendants. The host program's other children are spared."""
    import psutil

    def is_alive(process: Any) -> bool:
        with suppress(psutil.Error):
            return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
        return False

    ours = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if _PARENT in process.environ():
                ours.append(process)
                process.terminate()
    deadline = time.monotonic() + GRACE_S
    while any(map(is_alive, ours)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for process in filter(is_alive, ours):
        with suppress(psutil.Error):
            process.kill()


def _stop(number: int, _frame: object) -> None:
    for other in SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    stop_children()
    # Other threads may still be writing to the folders. Replacing the program ends them all.
    os.execv(sys.executable, [sys.executable, "-I", __file__, str(number), *map(str, _folders)])


def _remove_and_exit(number: int, folders: list[str]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    sys.exit(128 + number)  # The first process of a container survives its own signal.


if __name__ == "__main__":
    _remove_and_exit(int(sys.argv[1]), sys.argv[2:])
