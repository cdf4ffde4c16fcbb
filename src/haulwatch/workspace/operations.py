"""What the command line and the flows do in a workspace. One operation runs at a time.

Heavy imports wait, since most scheduled updates find nothing to do.
"""

from collections.abc import Callable
from pathlib import Path

from haulwatch.workspace.layout import entered
from haulwatch.workspace.store.inbox import Inbox


def update(root: Path, announce: Callable[[list[str]], None]) -> list[str]:
    with entered(root):
        inbox, last = Inbox.look()
        if inbox.is_as(last):
            return ["Nothing is new.", *last.warnings]
        from haulwatch.workspace import updating

        return updating.update(inbox, announce)


def retrain(root: Path) -> list[str]:
    from haulwatch.workspace import retraining

    with entered(root):
        return retraining.retrain()


def roll_back(root: Path) -> list[str]:
    from haulwatch.workspace import retraining

    with entered(root):
        return retraining.roll_back()


def reproduce(root: Path, trip_id: str, batch: int | None, out: Path) -> tuple[bool, list[str]]:
    from haulwatch.workspace import reproducing

    out = out.absolute()
    with entered(root):
        return reproducing.reproduce(trip_id, batch, out)
