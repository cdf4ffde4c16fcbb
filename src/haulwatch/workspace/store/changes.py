"""The one way in which the store changes: all at once, with a checksum for every new file."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from haulwatch.runtime.atomic import publishing
from haulwatch.workspace.paths import Paths


@contextmanager
def changing_store(paths: Paths, removed_models: Collection[str] = ()) -> Iterator[Paths]:
    """Yield paths whose store is an empty folder. What is written there joins the real store."""

    def keep(name: str) -> bool:
        return not name.startswith("models/") or name.split("/")[1] not in removed_models

    with publishing(paths.store, "store", keep, with_checksums=True) as staging:
        yield Paths(paths.root, store=staging)
