"""Where a job keeps its unfinished work."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from haulwatch.runtime.scratch import scratch


class Folders:
    """The folder of each step, under a workspace's `data/` or under a scratch folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.trips = root / "trips"
        self.deviations = root / "deviations"
        self.model = root / "model"

    def detector(self, name: str) -> Path:
        return self.root / "detectors" / name


class Storage(ExitStack):
    """Decides where a job's fixes are kept: in memory, until some step calls `use_disk`.

    That call makes a scratch folder in `parent`, which is removed at the end of the `with` block.
    """

    def __init__(self, parent: Path | None = None) -> None:
        super().__init__()
        self.parent = parent
        self.root: Path | None = None

    def use_disk(self) -> Folders:
        self.root = self.root or self.enter_context(scratch(self.parent))
        return Folders(self.root)

    def fixes(self, step: str) -> Path | None:
        """Return the folder for the fixes that a step gives, or None to keep them in memory."""
        return self.root and self.root / step / "fixes"

    def remove(self, step: str, shard: str = "") -> None:
        """Delete the fixes that a step gave, or only one shard of them."""
        if folder := self.fixes(step):
            shutil.rmtree(folder / shard)
