"""Put finished files into a user's folder, without touching anything that we did not write."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from haulwatch.errors import InputError


def written_in(folder: Path, kind: str = "*") -> list[str]:
    """The files that Haulwatch wrote, and so may replace. A hidden ledger lists each kind."""
    ledgers = folder.glob(f".haulwatch-{kind}.json")
    names = [name for ledger in ledgers for name in json.loads(ledger.read_text("utf-8"))]
    return [name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())]


@contextmanager
def publishing(folder: Path, kind: str) -> Iterator[Path]:
    """Gives an empty folder, whose files replace the last of their kind if all goes well."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: is a file. Name a folder for the {kind}.")
    staging = Path(tempfile.mkdtemp(prefix=".haulwatch-staging-", dir=nearest))
    try:
        yield staging
        _move_in(staging, folder, kind)
    finally:
        shutil.rmtree(staging)


def _move_in(staging: Path, folder: Path, kind: str) -> None:
    new = {path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()}
    old = set(written_in(folder, kind))
    for name in sorted(new - old):
        if (folder / name).exists():
            raise InputError(
                f"{folder / name}: already exists, and Haulwatch did not write it. "
                f"Move it, or name another folder for the {kind}."
            )

    def record(names: set[str]) -> None:
        ledger = staging / f".haulwatch-{kind}.json"
        ledger.write_text(json.dumps(sorted(names)), "utf-8")
        ledger.replace(folder / ledger.name)

    folder.mkdir(parents=True, exist_ok=True)
    record(old | new)
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(folder / name)
    for name in old - new:
        (folder / name).unlink(missing_ok=True)
    record(new)
