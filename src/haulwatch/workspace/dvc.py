"""Run DVC through its command line, which is its only public interface for stages."""

import os
import re
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path

from filelock import FileLock

from haulwatch.runtime import caches, privacy, stopping
from haulwatch.runtime.errors import InputError

_DERIVED = {
    "dvc.lock": r"dvc\.lock'.{0,40}(validation failed|is corrupted|is invalid)",
    ".dvc/tmp/rwlock": r"RWLock-file",
}
"""DVC writes these files in place, so a kill or a full disk can cut them short.

It can also make them anew. Each is listed with the complaint that shows it to be damaged.
"""


class DvcError(OSError):
    """DVC failed, for example because another DVC command holds its lock."""


def dvc(root: Path, *arguments: str) -> str:
    """Return what DVC printed. A stage's complaint about its input is raised as `InputError`."""
    done = _run(root, arguments)
    if done.returncode == 0:
        return done.stdout
    complaint = re.search(r"^Error: (.*)", done.stderr, re.MULTILINE)
    if complaint and "exited with 2" in done.stderr:
        raise InputError(complaint[1])
    for file, damage in _DERIVED.items():
        if re.search(damage, done.stderr) and (root / file).exists():
            (root / file).unlink()
            return dvc(root, *arguments)
    raise DvcError(f"dvc {' '.join(arguments)} failed: {done.stderr.strip()}")


def _run(root: Path, arguments: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
    with subprocess.Popen(
        [sys.executable, "-m", __name__, *arguments],
        cwd=root,
        env=_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    ) as process:
        try:
            printed, complaints = process.communicate()
        except BaseException:
            # SIGTERM lets it stop the stage that it runs. `subprocess.run` would kill only DVC.
            process.terminate()
            process.communicate()
            raise
    return subprocess.CompletedProcess(process.args, process.returncode, printed, complaints)


def _environment() -> dict[str, str]:
    # By default DVC keeps file names and pickles in /var/tmp/dvc, where every user can write.
    defaults = {"DVC_SITE_CACHE_DIR": str(caches.private_folder() / "dvc")}
    required = {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")]),
        "PYTHONIOENCODING": "utf-8",
    }
    if not caches.has_home():
        # DVC and git fail if they cannot look for the user's settings.
        required["HOME"] = str(caches.private_folder())
    if os.name == "posix":
        # DVC runs stages in the login shell, which is `nologin` for a service account.
        required["SHELL"] = "/bin/sh"
        # DVC needs a user name, and an account in a container may have none.
        defaults["USER"] = str(os.getuid())
    return defaults | dict(os.environ) | required | stopping.child_environment()


if __name__ == "__main__":
    privacy.restrict_umask()
    stopping.stop_with_parent()
    # A DVC command whose parent was killed holds the lock until it has stopped its stage.
    with stopping.tidy_on_signal(), FileLock("data/.dvc-lock"):
        runpy.run_module("dvc", run_name="__main__")
