"""Put finished files into a folder, all or none, and touch nothing that we did not write.

The new files first arrive in one step, as a hidden folder. From there they are moved into place.
If that is interrupted, whoever comes next finishes it.

The files are closed to the other users of the machine, whatever the umask of the process is.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock

from haulwatch.runtime import privacy
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.scratch import scratch

_ARRIVED = ".haulwatch-arrived"
_LOCK = ".haulwatch.lock"


def written_in(folder: Path, kind: str = "*") -> dict[str, str]:
    """Return the files that Haulwatch wrote, and so may replace, each with its checksum or "".

    A hidden ledger lists the files of each kind.
    """
    files: dict[str, str] = {}
    for ledger in folder.glob(ledger_name(kind)):
        try:
            listed = json.loads(ledger.read_bytes())
        except ValueError:
            raise InputError(
                f"{ledger}: is damaged. Delete it, and the files that Haulwatch wrote beside it."
            ) from None
        files |= listed if isinstance(listed, dict) else dict.fromkeys(listed, "")
    return files


def ledger_name(kind: str) -> str:
    return f".haulwatch-{kind}.json"


def checksum(file: Path) -> str:
    """Return the MD5 of a file, which is also the name under which DVC caches it."""
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, partial(hashlib.md5, usedforsecurity=False)).hexdigest()


@contextmanager
def publishing(
    folder: Path,
    kind: str,
    keep: Callable[[str], bool] = lambda name: False,
    with_checksums: bool = False,
) -> Iterator[Path]:
    """Yield an empty folder, whose files replace the last ones of their kind if all goes well.

    `keep` says which of the earlier files stay although they were not written again.
    """
    with scratch(_nearest_folder(folder, kind)) as work:
        staging = work / "files"
        staging.mkdir()
        yield staging
        new = {name: checksum(staging / name) if with_checksums else "" for name in names(staging)}
        folder.mkdir(privacy.FOLDER_MODE, parents=True, exist_ok=True)
        with FileLock(folder / _LOCK):
            _move_in(folder)
            _refuse_foreign_files(folder, kind, new)
            kept = {name: md5 for name, md5 in written_in(folder, kind).items() if keep(name)}
            (work / ledger_name(kind)).write_text(json.dumps(kept | new, indent=0), "utf-8")
            commit(work, folder / _ARRIVED)
            _move_in(folder)


def refuse_to_overwrite(folder: Path, kind: str, wanted: Iterable[str]) -> None:
    """Fail before any work is done if publishing the `wanted` files would be refused."""
    _nearest_folder(folder, kind)
    finish(folder)
    _refuse_foreign_files(folder, kind, wanted)


def _nearest_folder(folder: Path, kind: str) -> Path:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: is a file. Name a folder for the {kind}.")
    return nearest


def _refuse_foreign_files(folder: Path, kind: str, wanted: Iterable[str]) -> None:
    for name in sorted(set(wanted) - written_in(folder, kind).keys()):
        for path in (folder / name, *(folder / parent for parent in Path(name).parents)):
            if path.is_file() or (path == folder / name and path.exists()):
                raise InputError(
                    f"{path}: already exists, and Haulwatch did not write it. "
                    f"Move it, or name another folder for the {kind}."
                )


def finish(folder: Path) -> None:
    """Finish an interrupted move. Call this before reading files that belong together."""
    if (folder / _ARRIVED).exists():
        with FileLock(folder / _LOCK):
            _move_in(folder)


def commit(finished: Path, place: Path) -> None:
    """Move a file, or a new folder, into place in one step, once it is safely on the disk."""
    for file in [finished] if finished.is_file() else map(finished.joinpath, names(finished)):
        with file.open("r+b") as written:
            os.fsync(written.fileno())
    privacy.close_tree(finished)
    place.parent.mkdir(parents=True, exist_ok=True)
    finished.replace(place)


def write_text(path: Path, text: str) -> None:
    """Replace a file in one step. The caller must be the only one that writes it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text, "utf-8", newline="\n")
    commit(draft, path)


def names(folder: Path) -> list[str]:
    """Return the paths of all files under a folder, relative to it."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [file.relative_to(folder).as_posix() for file in files]


def _move_in(folder: Path) -> None:
    """Move the arrived files into place. Each step is safe to repeat after a kill."""
    arrived = folder / _ARRIVED
    for ledger in arrived.glob(ledger_name("*")):
        kind = ledger.stem.removeprefix(".haulwatch-")
        for name in names(arrived / "files"):
            (folder / name).parent.mkdir(privacy.FOLDER_MODE, parents=True, exist_ok=True)
            (arrived / "files" / name).replace(folder / name)
        for name in set(written_in(folder, kind)) - set(written_in(arrived, kind)):
            _remove(folder / name, folder)
        ledger.replace(folder / ledger.name)
    shutil.rmtree(arrived, ignore_errors=True)


def _remove(file: Path, folder: Path) -> None:
    """Remove a file and the folders that this leaves empty, unless it lies outside of `folder`."""
    folder, parent = folder.resolve(), file.parent.resolve()
    if parent.is_relative_to(folder) and not file.is_dir():
        file.unlink(missing_ok=True)
        while parent != folder and parent.is_dir() and not any(parent.iterdir()):
            parent.rmdir()
            parent = parent.parent
