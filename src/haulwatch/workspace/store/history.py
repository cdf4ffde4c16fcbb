"""Add to the store what is new in the inbox, and give the whole history to the stages."""

import logging
import shutil
from pathlib import Path

import pandas as pd

from haulwatch.errors import InputError
from haulwatch.params import Params
from haulwatch.publishing import commit, write_text
from haulwatch.readers.labels import read_labels
from haulwatch.scratch import scratch
from haulwatch.stages import preparing
from haulwatch.stages.folders import Folders
from haulwatch.workspace import layout
from haulwatch.workspace.store.arrivals import arrivals
from haulwatch.workspace.store.batches import Store
from haulwatch.workspace.store.inbox import Inbox
from haulwatch.workspace.store.intake import write_batch
from haulwatch.workspace.store.register import Register

log = logging.getLogger(__name__)


def take_in(inbox: Inbox, params: Params, notes: list[str]) -> Store:
    """`notes` gets a line for each file that is left for another time."""
    store = Store.open()
    if not layout.REGISTER.exists():
        Register().save()
    with scratch(layout.DATA) as work:
        if _next_batch(inbox, store, params, work / "batch", notes):
            commit(work / "batch", folder := layout.BATCHES / f"{len(store) + 1:06d}")
            store = store.plus(folder)
        _keep_labels(params, work, notes)
    if not layout.HISTORY.exists() or layout.HISTORY.read_text("utf-8") != marker(len(store)):
        write_text(layout.HISTORY, marker(len(store)))
    return store


def marker(batches: int) -> str:
    return f"Batches in the store: {batches}\n"


def ingest(folders: Folders, params: Params) -> None:
    """The store, and whatever the inbox holds beyond it. Nothing is added to the store."""
    store = Store.open()
    with scratch(layout.DATA) as work:
        if _next_batch(Inbox.look()[0], store, params, work / "batch", []):
            store = store.plus(work / "batch")
        if not store.quality().rows_read:
            refusals = " ".join(store.quality().refused_files[-1:])
            raise InputError(f"{layout.GPS}: holds no usable fixes. {refusals}")
        store.ingest(folders, params)


def cut_all(store: Store, folders: Folders, params: Params) -> None:
    store.ingest(folders, params)
    preparing.validate_and_cut(folders, params)


def labels(params: Params, *places: Path) -> pd.DataFrame | None:
    """From the first of the places that exists."""
    found = [place for place in places if place.exists()]
    return read_labels(found[:1], params.input) if found else None


def _next_batch(inbox: Inbox, store: Store, params: Params, folder: Path, notes: list[str]) -> bool:
    new = list(arrivals(inbox, store, params, notes))
    if new:
        write_batch(new, inbox, store, params, folder)
    names = (arrival.file.name for arrival in new)
    notes += [f"{name} is still being written." for name in names if inbox.has_changed(Path(name))]
    return bool(new)


def _keep_labels(params: Params, work: Path, notes: list[str]) -> None:
    """The store has the last copy that could be read."""
    if not layout.LABELS.exists():
        return
    copy = Path(shutil.copyfile(layout.LABELS, work / "labels.csv"))
    if not layout.STORED_LABELS.exists() or layout.STORED_LABELS.read_bytes() != copy.read_bytes():
        try:
            read_labels([copy], params.input)
        except InputError as error:
            notes.append(str(error).replace(str(copy), layout.LABELS.as_posix()))
        else:
            commit(copy, layout.STORED_LABELS)
