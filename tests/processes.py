"""Start Haulwatch as a service account would, and watch the processes that it starts."""

import os
import stat
from contextlib import suppress

import psutil
import samples


def service_environment(folder):
    """Return the environment of an account with no shell, no home and its own temporary folder."""
    (folder / "tmp").mkdir(exist_ok=True)
    # Not even root can make a folder inside a file.
    home = samples.write(folder / "not-a-folder", "") / "home"
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PREFECT_", "XDG_", "DVC_")) and not name.lower().endswith("_proxy")
    }
    own = {"SHELL": "/usr/sbin/nologin", "HOME": str(home), "TMPDIR": str(folder / "tmp")}
    return inherited | own


def family(process):
    return psutil.Process(process.pid).children(recursive=True)


def alive(processes):
    """A zombie has ended, though nobody has collected its exit code."""
    living = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def running(process, words):
    """Return the descendants whose command line contains `words`."""
    found = []
    for child in family(process):
        with suppress(psutil.NoSuchProcess):
            if words in " ".join(child.cmdline()):
                found.append(child)
    return found


def scratch_folders(folder):
    return list(folder.rglob(".haulwatch-scratch-*"))


def open_to_others(folder):
    """Return the files under `folder` that a user outside its group could reach and read."""
    if not folder.stat().st_mode & stat.S_IXOTH:
        return []
    found = []
    for path in folder.iterdir():
        if path.is_dir():
            found += open_to_others(path)
        elif path.stat().st_mode & stat.S_IROTH:
            found.append(path)
    return found
