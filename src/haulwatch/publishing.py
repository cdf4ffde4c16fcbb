"""Put finished files into a folder, all or none, and touch nothing that we did not write.

The new files first arrive in one step, as a hidden folder. From there they are moved into place.
If that is interrupted, whoever comes next finishes it.

The files are closed to the other users of the machine, whatever the umask of the process is.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from haulwatch import privacy
from haulwatch.errors import InputError
from haulwatch.scratch import scratch

_ARRIVED = ".haulwatch-arrived"
_LOCK = ".haulwatch.lock"


def written_in(folder: Path, kind: str = "*") -> list[str]:
    """The files that Haulwatch wrote, and so may replace. A hidden ledger lists each kind."""
    ledgers = folder.glob(f".haulwatch-{kind}.json")
    names = [name for ledger in ledgers for name in json.loads(ledger.read_text("utf-8"))]
    return [name for name in names if not Path(name).anchor and ".." not in Path(name).parts]


@contextmanager
def publishing(
    folder: Path, kind: str, keep: Callable[[str], bool] = lambda name: False
) -> Iterator[Path]:
    """Gives an empty folder, whose files replace the last of their kind if all goes well.

    `keep` says which of the earlier files stay although they were not written again.
    """
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: is a file. Name a folder for the {kind}.")
    with scratch(nearest) as work:
        (work / "files").mkdir()
        yield work / "files"
        folder.mkdir(privacy.FOLDER_MODE, parents=True, exist_ok=True)
        with FileLock(folder / _LOCK):
            _move_in(folder)
            new, old = set(_names(work / "files")), set(written_in(folder, kind))
            _refuse_to_overwrite(folder, new - old, kind)
            listed = sorted(new | set(filter(keep, old)))
            (work / f".haulwatch-{kind}.json").write_text(json.dumps(listed), "utf-8")
            commit(work, folder / _ARRIVED)
            _move_in(folder)


def finish(folder: Path) -> None:
    """Call before reading several files of a folder that belong together."""
    if (folder / _ARRIVED).exists():
        with FileLock(folder / _LOCK):
            _move_in(folder)


def commit(finished: Path, place: Path) -> None:
    """Move a file, or a new folder, into place in one step, once it is safely on the disk."""
    for file in [finished] if finished.is_file() else map(finished.joinpath, _names(finished)):
        with file.open("r+b") as written:
            os.fsync(written.fileno())
    privacy.close_tree(finished)
    place.parent.mkdir(parents=True, exist_ok=True)
    finished.replace(place)


def write_text(path: Path, text: str) -> None:
    """For a file that only the holder of a workspace's lock writes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text, "utf-8", newline="\n")
    commit(draft, path)


def _names(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def _refuse_to_overwrite(folder: Path, names: set[str], kind: str) -> None:
    for name in sorted(names):
        for path in (folder / name, *(folder / parent for parent in Path(name).parents)):
            if path.is_file() or (path == folder / name and path.exists()):
                raise InputError(
                    f"{path}: already exists, and Haulwatch did not write it. "
                    f"Move it, or name another folder for the {kind}."
                )


def _move_in(folder: Path) -> None:
    """Each step can be taken again."""
    arrived = folder / _ARRIVED
    for ledger in arrived.glob(".haulwatch-*.json"):
        kind = ledger.stem.removeprefix(".haulwatch-")
        for name in _names(arrived / "files"):
            (folder / name).parent.mkdir(privacy.FOLDER_MODE, parents=True, exist_ok=True)
            (arrived / "files" / name).replace(folder / name)
        for name in set(written_in(folder, kind)) - set(written_in(arrived, kind)):
            _remove(folder / name, folder)
        ledger.replace(folder / ledger.name)
    shutil.rmtree(arrived, ignore_errors=True)


def _remove(file: Path, folder: Path) -> None:
    if file.parent.resolve().is_relative_to(folder.resolve()):
        file.unlink(missing_ok=True)
        if file.parent != folder and file.parent.is_dir() and not any(file.parent.iterdir()):
            file.parent.rmdir()
