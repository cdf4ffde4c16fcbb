"""Let DVC version the store, and find the copies that it keeps in its cache."""

import configparser
import json
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from haulwatch.runtime.atomic import ledger_name
from haulwatch.workspace.dvc import DvcError, dvc
from haulwatch.workspace.paths import Paths


@dataclass(frozen=True)
class DvcSettings:
    """Where the workspace's DVC configuration keeps data. Paths are relative to `.dvc/`."""

    cache: str | None
    """The folder of the cache, if it has been moved. Other projects may then share it."""
    remotes: dict[str, str]

    @classmethod
    def read(cls, paths: Paths) -> Self:
        config = configparser.ConfigParser(interpolation=None, strict=False)
        with suppress(configparser.Error, UnicodeError):  # DVC reports a damaged file itself.
            config.read([paths.dvc / "config", paths.dvc / "config.local"], "utf-8")
        remotes = {
            remote[1]: config[section].get("url", "").strip("'\"")
            for section in config.sections()
            if (remote := re.search(r'remote "(.*)"', section))
        }
        return cls(config.get("cache", "dir", fallback="").strip("'\"") or None, remotes)


@dataclass(frozen=True)
class Cache:
    """DVC's cache, in which each file is named for the MD5 of its content."""

    paths: Paths
    folder: Path

    @classmethod
    def of(cls, paths: Paths) -> Self:
        place = Path(DvcSettings.read(paths).cache or "cache").expanduser()
        return cls(paths, paths.dvc / place / "files" / "md5")

    def file(self, md5: str) -> Path:
        return self.folder / md5[:2] / md5[2:]

    def version(self) -> str | None:
        """Return the name of the listing that `store.dvc` points to."""
        pointer = self.paths.store_pointer
        found = pointer.exists() and re.search(rb"[0-9a-f]{32}\.dir", pointer.read_bytes())
        return found[0].decode() if found else None

    def listing(self) -> dict[str, str]:
        """Return the checksum of each file of the store as DVC last saw it, if that is known."""
        with suppress(OSError, ValueError):
            if version := self.version():
                entries = json.loads(self.file(version).read_bytes())
                return {entry["relpath"]: entry["md5"] for entry in entries}
        return {}


def track_store(paths: Paths) -> list[str]:
    """Add the store to DVC. Return why that was not possible, which costs no result.

    Each version has two files that list the whole store: DVC's listing and our ledger. Keeping them
    all would take space in the square of the number of updates, so they are kept only for the
    current version and for those that git has. All the data stays in the cache.
    """
    cache = Cache.of(paths)
    version, listing = cache.version(), cache.listing()
    _drop_truncated_copies(cache, listing)
    try:
        dvc(paths.root, "add", "--no-relink", paths.name(paths.store))
    except DvcError as error:
        return [f"The next update will version the store, since {error}"]
    if version and version != cache.version() and not _is_in_git(paths, version):
        ledger = ledger_name("store")
        cache.file(version).unlink(missing_ok=True)
        if listing.get(ledger) not in (None, cache.listing().get(ledger)):
            cache.file(listing[ledger]).unlink(missing_ok=True)
    return []


def forget_earlier_versions(paths: Paths) -> None:
    """Remove everything from the cache that the workspace does not hold now."""
    dvc(paths.root, "gc", "--workspace", "--force")


def _drop_truncated_copies(cache: Cache, listing: dict[str, str]) -> None:
    """DVC trusts its cache and would push a truncated copy. It does replace a missing one."""
    for name, md5 in listing.items():
        with suppress(OSError):
            is_immutable = "/" in name
            size = (cache.paths.store / name).stat().st_size
            if is_immutable and cache.file(md5).stat().st_size < size:
                cache.file(md5).unlink()
    if not listing and (version := cache.version()):
        cache.file(version).unlink(missing_ok=True)


def _is_in_git(paths: Paths, version: str) -> bool:
    """Return whether the last commit, or the next one, points to this version."""
    with suppress(FileNotFoundError):  # Git is not installed.
        for revision in ("HEAD", ""):
            command = ["git", "show", f"{revision}:./{paths.name(paths.store_pointer)}"]
            shown = subprocess.run(command, cwd=paths.root, capture_output=True, check=False)
            if version.encode() in shown.stdout:
                return True
    return False
