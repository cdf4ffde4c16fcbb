"""Close a workspace's data to the other users of the machine, wherever DVC keeps copies of it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from haulwatch.runtime import privacy
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.versioning import DvcSettings


def close_workspace(paths: Paths) -> None:
    """Close the outer folders, which protects whatever any program writes in them later.

    This is checked at every command, because git and DVC create these folders open.
    """
    for folder in (paths.data, paths.dvc, *_outside_copies(paths)):
        if privacy.close(folder):
            for child in folder.iterdir():
                # The files in the inbox are the user's own.
                (privacy.close if child.name == "inbox" else privacy.close_tree)(child)


def _outside_copies(paths: Paths) -> Iterator[Path]:
    """Yield DVC's folder in each local remote or relocated cache, and create it ahead of DVC."""
    settings = DvcSettings.read(paths)
    for place in filter(None, [settings.cache, *settings.remotes.values()]):
        if "://" not in place:
            # The folder may be on a disk that is not mounted, or that is read-only.
            with suppress(OSError, RuntimeError):
                files = paths.dvc / Path(place).expanduser() / "files"
                files.parent.mkdir(privacy.FOLDER_MODE, exist_ok=True)
                files.mkdir(privacy.FOLDER_MODE, exist_ok=True)
                yield files
