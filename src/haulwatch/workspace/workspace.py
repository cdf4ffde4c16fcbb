"""A workspace and its operations. One operation runs at a time, and the others wait.

Heavy imports wait too, because most scheduled updates find nothing to do.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from haulwatch.quality import judging
from haulwatch.runtime.errors import InputError
from haulwatch.workspace import integrity, outcomes
from haulwatch.workspace.live import runs
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.permissions import close_workspace
from haulwatch.workspace.store.inbox import Inbox

if TYPE_CHECKING:
    import pandas as pd

    from haulwatch.workspace.operation import Operation

log = logging.getLogger(__name__)


class Workspace:
    def __init__(
        self, root: Path, announce: Callable[[pd.DataFrame], object] = lambda findings: None
    ) -> None:
        """`announce` is given each new finding once, before the journal notes it as announced."""
        self.paths = Paths(root.absolute())
        self.announce = announce

    def initialize(self, git: bool | None = None) -> None:
        """Make the workspace, or bring it up to this version. `git` defaults to what is there."""
        from haulwatch.workspace import scaffold

        scaffold.create(self.paths, git)
        close_workspace(self.paths)

    def update(self) -> outcomes.Update:
        """Take in what is new in the inbox and in the databases, and score it."""
        with self.locked(), runs.reported(self.paths, "update"):
            found, is_connected = integrity.inspect(self.paths), runs.is_connected(self.paths)
            if is_connected:
                from haulwatch.workspace.live import updating as live

                live.pull(self.paths)
            inbox = Inbox(self.paths)
            if inbox.has_news() or found.damaged_results or found.is_serving_model_damaged:
                judging.start_process()
                from haulwatch.workspace.updating import update

                return update(self._operation(found))
            unsent = live.keep_watch(self.paths, self.announce) if is_connected else []
            warnings = inbox.last_warnings + unsent
            return outcomes.Update("nothing new", restored=found.restored, warnings=warnings)

    def update_live(self) -> outcomes.LiveUpdate:
        """Judge only the trucks that are on the road. This does not wait for other operations."""
        from haulwatch.workspace.live.updating import update_live

        self.require()
        close_workspace(self.paths)
        try:
            only_one = FileLock(self.paths.data / ".live-update-lock", timeout=0).acquire()
        except Timeout:
            return outcomes.LiveUpdate({}, None, ["Another live update is still running."])
        with only_one, runs.reported(self.paths, "update --live"):
            return update_live(self.paths, self.announce)

    def send_sample(self) -> dict[str, str]:
        """Send a sample alert. Return for each receiver why it did not arrive, or an empty text."""
        from haulwatch.workspace.live.sample import send_sample

        self.require()
        return send_sample(self.paths)

    def withdraw(self, file: Path, every_version: bool = False) -> outcomes.FileWithdrawal:
        """Take the rows of a file out of the results. They stay in the store."""
        from haulwatch.workspace.withdrawing import withdraw

        with self.locked():
            return withdraw(self._operation(integrity.inspect(self.paths)), file, every_version)

    def readmit(self, file: Path) -> outcomes.Update:
        """Take in a withdrawn file again."""
        from haulwatch.workspace.withdrawing import readmit

        with self.locked():
            return readmit(self._operation(integrity.inspect(self.paths)), file)

    def erase(self, vehicle: str) -> outcomes.Erasure:
        """Remove a vehicle for good."""
        from haulwatch.workspace.erasing import erase

        with self.locked():
            return erase(self._operation(integrity.inspect(self.paths, every_byte=True)), vehicle)

    def retrain(self) -> outcomes.Retraining:
        """Train on the store, and promote the new model if it is no worse."""
        from haulwatch.workspace.retraining import retrain

        with self.locked(), runs.reported(self.paths, "retrain"):
            return retrain(self._operation(integrity.inspect(self.paths, every_byte=True)))

    def roll_back(self) -> outcomes.Rollback:
        """Go back to the model that served before."""
        from haulwatch.workspace.retraining import roll_back

        with self.locked():
            return roll_back(self._operation(integrity.inspect(self.paths)))

    def reproduce(self, trip_id: str, out: Path, batch: int | None = None) -> outcomes.Reproduction:
        """Give a trip's last verdict again, or the one that it had as of a batch."""
        from haulwatch.workspace.reproducing import reproduce

        with self.locked():
            found = integrity.inspect(self.paths, every_byte=True)
            return reproduce(self.paths, found, trip_id, batch, out)

    def run_stage(self, name: str) -> None:
        """Run one stage of `dvc.yaml`. The command that started DVC may hold the lock."""
        from haulwatch.workspace.graph import run_stage

        close_workspace(self.paths)
        run_stage(self.paths, name)

    def require(self) -> None:
        if not self.paths.graph.is_file() or not self.paths.data.is_dir():
            raise InputError(
                f"{self.paths.root}: is not a workspace, since it lacks dvc.yaml or data/. "
                "Make one, or mend this one, with `haulwatch init DIR`."
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait until no other command works in this workspace, and keep the others out."""
        self.require()
        close_workspace(self.paths)
        log.info("Waiting for any other command in this workspace")
        with FileLock(self.paths.data / ".lock"):
            log.info("Starting")
            yield

    def _operation(self, inspection: integrity.Inspection) -> Operation:
        from haulwatch.workspace.operation import Operation

        return Operation.prepare(self.paths, inspection, self.announce)
