"""Keep confidential files from the other users of the machine.

Only the permissions of "others" are taken away. The group keeps what the user's umask gives it.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

FOLDER_MODE = 0o770
"""The mode for `mkdir`, which narrows it further by the umask."""


def restrict_umask() -> None:
    """Close every file that this process and its children create. A library must not call this."""
    os.umask(os.umask(0o077) | stat.S_IRWXO)


def close(path: Path) -> bool:
    """Close a file or a folder to others, and return whether that changed it."""
    # The path may be absent, belong to a colleague, or lie on a disk that has no permissions.
    with suppress(OSError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & stat.S_IRWXO:
            path.chmod(mode & ~stat.S_IRWXO)
            return not path.stat().st_mode & stat.S_IRWXO
    return False


def close_tree(path: Path) -> None:
    """Close a file, or a folder and all that it holds. Symbolic links are not followed."""
    if not path.is_symlink():
        close(path)
        with suppress(OSError):
            for child in path.iterdir():
                close_tree(child)
