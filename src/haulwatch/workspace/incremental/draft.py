"""The next version of the results, while it is being written."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from haulwatch.runtime.atomic import publishing

HIDDEN = Path(".state")
"""The folder among the results that only later updates read."""


class Draft:
    """New files go to `staging`. Files in the lasting folders stay unless they are discarded.

    Folders are named relative to the results.
    """

    staging: Path

    def __init__(self, published: Path, lasting: Iterable[Path]) -> None:
        self.published = published
        self._lasting = set(lasting)
        self._discarded: set[Path] = set()

    @contextmanager
    def publishing(self) -> Iterator[None]:
        """Replace the published results with this draft, if the block ends without an error."""
        with publishing(self.published, "results", self._stays, with_checksums=True) as staging:
            self.staging = staging
            yield

    def find(self, name: Path) -> Path:
        """Return the newest version of a file or folder."""
        return (self.staging if (self.staging / name).exists() else self.published) / name

    def subfolders(self, folder: Path, pattern: str) -> list[str]:
        """Return the names in a published folder, or none if that folder does not last."""
        found = (self.published / folder).glob(pattern) if folder in self._lasting else ()
        return [path.name for path in found]

    def discard(self, folders: Iterable[Path]) -> None:
        self._discarded.update(folders)

    def _stays(self, name: str) -> bool:
        folders = set(Path(name).parents)
        return bool(folders & self._lasting) and not folders & self._discarded
