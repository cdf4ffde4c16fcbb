"""The analyst's decisions. The store keeps the last version of them that could be read."""

from pathlib import Path

import pandas as pd

from haulwatch.params import Params
from haulwatch.report.tables import write_csv
from haulwatch.runtime.errors import InputError
from haulwatch.schema.columns import LABELS
from haulwatch.sources.labels import read_labels
from haulwatch.sources.read import read_whole
from haulwatch.tracks.labels import DERIVED_ID
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.store.changes import changing_store
from haulwatch.workspace.store.erased import ErasedVehicles
from haulwatch.workspace.store.register import Register


def stored_labels(paths: Paths, params: Params) -> pd.DataFrame | None:
    if not paths.stored_labels.exists():
        return None
    return read_labels([paths.stored_labels], params.input, paths.root)


def current_labels(paths: Paths, params: Params) -> pd.DataFrame | None:
    """Return the labels in the inbox or, if those cannot be used, the stored ones."""
    try:
        if paths.labels.exists():
            return _read_inbox(paths, params)
    except InputError:
        if not paths.has_store():
            raise
    return stored_labels(paths, params)


def store_labels(paths: Paths, params: Params) -> list[str]:
    """Copy the labels from the inbox to the store. Return why that was not possible."""
    if not paths.labels.exists() or (content := paths.labels.read_bytes()) == _stored(paths):
        return []
    try:
        _read_inbox(paths, params)
    except InputError as error:
        return [str(error)]
    if content == paths.labels.read_bytes():
        with changing_store(paths) as staged:
            staged.stored_labels.write_bytes(content)
            drop_erased(staged.stored_labels, ErasedVehicles(Register.read(paths).erased), params)
    return []


def drop_erased(file: Path, erased: ErasedVehicles, params: Params) -> None:
    """Write a file of labels again without the erased vehicles, if it has any of them."""
    rows = read_whole([file], LABELS, params.input)[0]
    vehicles = rows["vehicle_id"].fillna(rows["trip_id"].str.extract(DERIVED_ID)[0])
    if (is_erased := erased.covers(vehicles, rows["start"])).any():
        write_csv(rows.loc[~is_erased, [column.name for column in LABELS.columns]], file)


def _read_inbox(paths: Paths, params: Params) -> pd.DataFrame:
    content, stored = paths.labels.read_bytes(), _stored(paths)
    rest = stored.removeprefix(content)
    if len(rest) < len(stored) and rest[:1] not in b"\r\n" and not content.endswith(b"\n"):
        raise InputError(
            f"{paths.name(paths.labels)}: ends in the middle of a row. Download it again, or copy "
            f"{paths.name(paths.stored_labels)} to its place."
        )
    return read_labels([paths.labels], params.input, paths.root)


def _stored(paths: Paths) -> bytes:
    return paths.stored_labels.read_bytes() if paths.stored_labels.exists() else b""
