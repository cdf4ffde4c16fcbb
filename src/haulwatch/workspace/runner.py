"""Run DVC through its command line, which is its only public interface for stages."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from haulwatch.errors import InputError
from haulwatch.workspace.layout import GRAPH


def dvc(root: Path, *arguments: str) -> str:
    """Returns what it printed. A stage's complaint about its input comes back as `InputError`."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    done = subprocess.run(
        [sys.executable, "-m", "dvc", *arguments],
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
    raise RuntimeError(f"dvc {' '.join(arguments)} failed: {done.stderr.strip()}")


def require_workspace(root: Path) -> None:
    if not (root / GRAPH).is_file():
        raise InputError(f"{root}: is not a workspace. Make one with `haulwatch init DIR`.")
