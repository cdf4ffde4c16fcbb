"""Find a safe place for the caches of numba and DVC, even for an account that has no home.

Both load pickles from their caches, so whoever can write there can run code as this user.
"""

import atexit
import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def private_folder() -> Path:
    """Return a folder that only this user can write to. It lasts between runs where possible."""
    with suppress(OSError, RuntimeError):  # RuntimeError means that the account has no home.
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        caches.mkdir(0o700, exist_ok=True)
        return _claim(caches / "haulwatch")
    with suppress(OSError):
        return _claim(Path(tempfile.gettempdir()) / f"haulwatch-cache-{_user_id()}")
    folder = tempfile.mkdtemp(prefix="haulwatch-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def has_home(access: int = os.X_OK) -> bool:
    """Return whether this account has a home folder that it may enter, or use as `access` says."""
    try:
        return Path.home().is_dir() and os.access(Path.home(), access)
    except (OSError, RuntimeError):
        return False


def place_numba_cache() -> None:
    """Move numba's cache out of a read-only installation. Call this before defining a kernel."""
    package = Path(__file__).parent
    beside_source = [path for path in (package, package / "__pycache__") if path.exists()]
    if "NUMBA_CACHE_DIR" in os.environ or all(os.access(p, os.W_OK) for p in beside_source):
        return
    os.environ["NUMBA_CACHE_DIR"] = str(private_folder() / "numba")
    if numba := sys.modules.get("numba"):
        numba.config.reload_config()


def _claim(folder: Path) -> Path:
    """Create the folder if need be, and refuse it if another user could fill it or replace it."""
    folder = folder.parent.resolve() / folder.name
    folder.mkdir(0o700, exist_ok=True)
    if os.name == "posix":
        own = folder.lstat()
        is_private = stat.S_ISDIR(own.st_mode) and own.st_uid == _user_id()
        if not is_private or own.st_mode & 0o077 or not all(map(_is_trusted, folder.parents)):
            raise PermissionError(f"{folder}: other users could write here.")
    tempfile.TemporaryFile(dir=folder).close()
    return folder


def _is_trusted(parent: Path) -> bool:
    """In a sticky folder, such as /tmp, users cannot rename each other's files."""
    status = parent.stat()
    is_shared = status.st_mode & 0o022 and not status.st_mode & stat.S_ISVTX
    return status.st_uid in (0, _user_id()) and not is_shared


def _user_id() -> int:
    return os.geteuid() if os.name == "posix" else 0
