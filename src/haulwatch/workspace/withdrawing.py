"""`haulwatch withdraw`: take a file's rows out of the results, as if it had never come."""

import os
from datetime import UTC, datetime
from pathlib import Path

from haulwatch.runtime.errors import InputError
from haulwatch.runtime.section import unknown_name
from haulwatch.workspace.operation import Operation
from haulwatch.workspace.outcomes import FileWithdrawal, Update
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.store.arrivals import KnownFiles, describe
from haulwatch.workspace.store.batches import Store
from haulwatch.workspace.store.changes import changing_store
from haulwatch.workspace.store.inbox import Inbox
from haulwatch.workspace.store.ingesting import next_folder
from haulwatch.workspace.store.intake import write_record
from haulwatch.workspace.store.records import KINDS, Batch, Reading
from haulwatch.workspace.updating import update


def withdraw(operation: Operation, file: Path, every_version: bool) -> FileWithdrawal:
    """Add a batch that notes the withdrawal. The rows stay, so old verdicts can be reproduced."""
    paths, store, inbox = operation.paths, Store.open(operation.paths), Inbox(operation.paths)
    known = KnownFiles(store)
    name = _resolve(paths, file, {*known.last_at_path, *_data_files(inbox)})
    versions = _versions(name, store, known, _current(operation, inbox, name))
    if not versions:
        raise InputError(f"{name}: none of its rows count, so there is nothing to withdraw.")
    chosen = versions if every_version else versions[-1:]
    batch = Batch(
        number=len(store) + 1,
        received=datetime.now(UTC),
        files=[version.model_copy(update={"withdrawn": True}) for version in chosen],
        withdrawals=[withdrawal for version in chosen for withdrawal in version.withdrawals()],
    )
    with changing_store(paths) as staged:
        write_record(batch, next_folder(staged, store))
    sources = {kind: store.sources(kind) for kind in KINDS}
    lost = {(withdrawal.kind, withdrawal.source) for withdrawal in batch.withdrawals}
    rows = sum(sources[kind][number].rows for kind, number in lost)
    return FileWithdrawal(name, rows, len(versions) - len(chosen), update(operation))


def readmit(operation: Operation, file: Path) -> Update:
    inbox, known = Inbox(operation.paths), KnownFiles(Store.open(operation.paths))
    name = _resolve(operation.paths, file, {*known.last_at_path, *_data_files(inbox)})
    if (current := _current(operation, inbox, name)) is None:
        raise InputError(f"{name}: is no longer in the inbox. Put it back there, and try again.")
    if not known.is_withdrawn(current):
        raise InputError(f"{name}: has not been withdrawn, so there is nothing to undo.")
    return update(operation, readmitted=[name])


def _versions(name: str, store: Store, known: KnownFiles, current: Reading | None) -> list[Reading]:
    """Return the versions of a file that count, the oldest first. A file that grew is one."""
    at_path = [reading for reading in store.readings if reading.name == name]
    # The content may have been taken in under another name.
    identities = map(known.identity, [*at_path, *filter(None, [current])])
    found = [known.standing[identity] for identity in identities if identity in known.standing]
    latest: dict[int, Reading] = {}
    for version in found:
        latest.pop(version.sources[0], None)
        latest[version.sources[0]] = version
    return list(latest.values())


def _current(operation: Operation, inbox: Inbox, name: str) -> Reading | None:
    return next((file for file in describe(inbox, operation.params)[0] if file.name == name), None)


def _data_files(inbox: Inbox) -> list[str]:
    return [*inbox.names_in(inbox.paths.gps), *inbox.names_in(inbox.paths.waybills)]


def _resolve(paths: Paths, file: Path, names: set[str]) -> str:
    """Find a file by its path from the current folder or the workspace, or by the end of that."""
    whole = Path(
        os.path.relpath(file.parent.resolve() / file.name, paths.root.resolve())
    ).as_posix()
    if whole in names:
        return whole
    found = sorted(name for name in names if f"/{name}".endswith(f"/{file.as_posix()}"))
    if len(found) > 1:
        raise InputError(f"{file}: could be {found[0]} or {found[1]}. Give more of its path.")
    if not found:
        advice = unknown_name("file", str(file), names) if names else "no file has been taken in."
        raise InputError(advice)
    return found[0]
