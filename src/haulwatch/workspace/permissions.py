"""Close a workspace's data to the other users of the machine, wherever DVC keeps copies of it."""

import configparser
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from haulwatch import privacy


def close_workspace(root: Path) -> None:
    """Close the outer folders, which protects whatever any program writes in them later.

    This is checked at every command, because git and DVC create these folders open.
    """
    for folder in (root / "data", root / ".dvc", *_outside_copies(root / ".dvc")):
        if privacy.close(folder):
            for child in folder.iterdir():
                # The files in the inbox are the user's own.
                (privacy.close if child.name == "inbox" else privacy.close_tree)(child)


def _outside_copies(dvc_folder: Path) -> Iterator[Path]:
    """Yield DVC's folder in each local remote or relocated cache, and create it ahead of DVC."""
    config = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error, UnicodeError):  # DVC reports a damaged file itself.
        config.read([dvc_folder / "config", dvc_folder / "config.local"], "utf-8")
    for section in config.sections():
        place = config[section].get("dir" if section == "cache" else "url", "").strip("'\"")
        if place and "://" not in place and section.strip("'").startswith(("cache", "remote")):
            # The folder may be on a disk that is not mounted, or that is read-only.
            with suppress(OSError, RuntimeError):
                files = dvc_folder / Path(place).expanduser() / "files"
                files.parent.mkdir(privacy.FOLDER_MODE, exist_ok=True)
                files.mkdir(privacy.FOLDER_MODE, exist_ok=True)
                yield files
