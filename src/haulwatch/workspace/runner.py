"""Run DVC through its command line, which is its only public interface for stages."""

import os
import re
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path

from filelock import FileLock

from haulwatch.errors import InputError
from haulwatch.workspace import layout

_DERIVED = (Path("dvc.lock"), layout.STORE_POINTER)
"""DVC writes these in place, so a kill or a full disk can cut them short. It can make them anew."""


class DvcError(OSError):
    """Such as a lock that another DVC command holds."""


def dvc(root: Path, *arguments: str) -> str:
    """Returns what it printed. A stage's complaint about its input comes back as `InputError`."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    done = subprocess.run(
        [sys.executable, "-m", __name__, *arguments],
        cwd=root,
        env=os.environ | {"PATH": path, "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if done.returncode == 0:
        return done.stdout
    complaint = re.search(r"^Error: (.*)", done.stderr, re.MULTILINE)
    if complaint and "exited with 2" in done.stderr:
        raise InputError(complaint[1])
    for file in _DERIVED:
        damage = rf"{re.escape(file.name)}'.{{0,40}}(validation failed|is corrupted|is invalid)"
        if re.search(damage, done.stderr) and (root / file).exists():
            (root / file).unlink()
            return dvc(root, *arguments)
    raise DvcError(f"dvc {' '.join(arguments)} failed: {done.stderr.strip()}")


def track_store() -> list[str]:
    """Let DVC version the store. Returns why it could not, which costs no result."""
    try:
        dvc(Path(), "add", "--no-relink", "--quiet", str(layout.STORE))
    except DvcError as error:
        return [f"The next update will version the store, since {error}"]
    return []


if __name__ == "__main__":
    # A DVC command that outlives a killed parent holds this, and the next one waits for it.
    with FileLock(layout.DATA / ".dvc-lock"):
        runpy.run_module("dvc", run_name="__main__")
