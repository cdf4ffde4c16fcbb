"""Notice damaged or missing files, and restore them where a sound copy exists.

The store and the results each have a ledger with the checksum of every file. This module imports
nothing heavy, because it runs before every update, even one that finds nothing to do.
"""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from haulwatch.runtime import atomic
from haulwatch.runtime.atomic import checksum, ledger_name
from haulwatch.runtime.errors import InputError, require_known_format
from haulwatch.runtime.scratch import scratch
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.versioning import Cache

STORE_FORMAT = 2
_CLOCK_SLACK_NS = 2 * 10**9
"""File systems round their times, so a file that changed just before a check is read again."""


@dataclass(frozen=True)
class Inspection:
    """What a check of the workspace found, after restoring all that it could."""

    checksums: dict[str, str] = field(default_factory=dict)
    """The checksum that each file of the store should have."""
    restored: list[str] = field(default_factory=list)
    damaged_models: dict[str, str] = field(default_factory=dict)
    """For each model that could not be restored, one of its damaged files."""
    damaged_results: list[str] = field(default_factory=list)
    is_serving_model_damaged: bool = False


def inspect(paths: Paths, every_byte: bool = False) -> Inspection:
    """Check the store and the results. Raise an error if rows or verdicts cannot be restored.

    Unless `every_byte` is set, only the files that have changed since the last check are read.
    """
    for folder in (paths.store, paths.results):
        atomic.finish(folder)
    _refuse_newer_format(paths)
    started_ns, since_ns, suspects = time.time_ns(), 0, set[str]()
    with suppress(OSError, ValueError):
        if not every_byte:
            since_ns, listed = json.loads(paths.last_check.read_bytes())
            suspects = set(listed)

    checksums = _store_checksums(paths)
    damaged = list(_damaged(paths.store, checksums, since_ns, suspects))
    lost = [name for name in damaged if not _restore(paths, name, checksums[name])]
    for name in lost:
        if not name.startswith("models/"):
            raise InputError(describe_loss(paths, name))
    results = _damaged_results(paths, since_ns, suspects)

    with suppress(OSError):  # A clone that is only read need not be writable.
        paths.last_check.write_text(json.dumps([started_ns - _CLOCK_SLACK_NS, lost + results]))
    damaged_models = {name.split("/")[1]: name for name in lost}
    served = json.loads(paths.register.read_bytes())["served"] if lost else []
    return Inspection(
        checksums,
        restored=[paths.name(paths.store / name) for name in damaged if name not in lost],
        damaged_models=damaged_models,
        damaged_results=results,
        is_serving_model_damaged=bool(damaged_models.keys() & served[-1:]),
    )


def describe_loss(paths: Paths, name: str) -> str:
    """Return the message for a file of the store of which no sound copy was found."""
    file = paths.store / name
    return (
        f"{file}: is {'damaged' if file.exists() else 'missing'}, and DVC's cache has no copy. "
        "Run `dvc fetch` if the store was pushed, or copy the file from a backup, and try again. "
        "Without any copy, make a new workspace from your exports."
    )


def record_checksums(paths: Paths, inspection: Inspection) -> None:
    """Write the store's ledger if it is missing or damaged, as it must exist before any change."""
    if inspection.checksums and inspection.checksums != _ledger(paths.store, "store"):
        text = json.dumps(inspection.checksums, indent=0)
        atomic.write_text(paths.store / ledger_name("store"), text)


def reclaim_results(paths: Paths) -> None:
    """If the ledger of the results is lost, list their files again so that they can be replaced."""
    from haulwatch.report.writing import RESULT_FILES

    if paths.results.is_dir() and not _ledger(paths.results, "results"):
        ours = (*RESULT_FILES, ".state")
        names = [name for name in _result_files(paths) if name.split("/")[0] in ours]
        atomic.write_text(paths.results / ledger_name("results"), json.dumps(names))


def _ledger(folder: Path, kind: str) -> dict[str, str]:
    with suppress(InputError):
        return atomic.written_in(folder, kind)
    return {}


def _refuse_newer_format(paths: Paths) -> None:
    try:
        found = json.loads(paths.register.read_bytes())["format_version"]
    except (OSError, ValueError):
        return  # The checksums deal with a file that is damaged.
    require_known_format(paths.store, "store", found, STORE_FORMAT)


def _store_checksums(paths: Paths) -> dict[str, str]:
    """Return the ledger. A store of format 1 has none, and a ledger can be lost like any file.

    DVC's last listing then stands in for it, and files that came since are taken as they are.
    """
    if ledger := _ledger(paths.store, "store"):
        return ledger
    checksums = Cache.of(paths).listing()
    for name in atomic.names(paths.store):
        # The two files at the top change, so DVC's checksum may be out of date.
        if name not in checksums or ("/" not in name and (paths.store / name).stat().st_size):
            checksums[name] = checksum(paths.store / name)
    return {name: md5 for name, md5 in checksums.items() if not name.startswith(".")}


def _damaged_results(paths: Paths, since_ns: int, suspects: set[str]) -> list[str]:
    if checksums := _ledger(paths.results, "results"):
        return list(_damaged(paths.results, checksums, since_ns, suspects))
    return [f".state/{ledger_name('results')}"] if _result_files(paths) else []


def _result_files(paths: Paths) -> list[str]:
    """Return the files among the results, apart from the ledger and the lock."""
    return [name for name in atomic.names(paths.results) if not name.startswith(".haulwatch")]


def _damaged(
    folder: Path, checksums: dict[str, str], since_ns: int, suspects: set[str]
) -> Iterator[str]:
    for name, md5 in checksums.items():
        try:
            is_touched = os.stat(f"{folder}/{name}").st_ctime_ns >= since_ns  # noqa: PTH116
            if not md5 or ((is_touched or name in suspects) and checksum(folder / name) != md5):
                yield name
        except OSError as error:
            if isinstance(error, PermissionError):
                raise
            yield name


def _restore(paths: Paths, name: str, md5: str) -> bool:
    """Put the first copy that has the right checksum in the place of a damaged file."""
    with scratch(paths.data) as work:
        for copy in _copies(paths, name, md5, work):
            if copy.is_file() and checksum(copy) == md5:
                atomic.commit(Path(shutil.copyfile(copy, work / "sound")), paths.store / name)
                return True
    return False


def _copies(paths: Paths, name: str, md5: str, work: Path) -> Iterator[Path]:
    """Yield the places where a copy of a file of the store may be, the cheapest first."""
    cached = Cache.of(paths).file(md5)
    yield cached
    cached.unlink(missing_ok=True)  # It is damaged too, and `dvc fetch` would not replace it.
    if name == paths.stored_labels.name:
        yield paths.labels
    elif name.startswith("batches/") and name.endswith(".parquet"):
        from haulwatch.workspace.store.intake import write_batch_again

        _, number, within = name.split("/", 2)
        with suppress(InputError, OSError, ValueError):  # More than this one file may be lost.
            write_batch_again(paths, int(number), work / "batch")
        yield work / "batch" / within
