"""Find one vehicle in the batches and the journal, and write their files again without it."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from haulwatch.pipeline import partitions
from haulwatch.report import tables
from haulwatch.runtime.errors import InputError
from haulwatch.sources.vocabulary import squash
from haulwatch.tracks.clock import seconds
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.store import batches, journal
from haulwatch.workspace.store.batches import Store, row_keys
from haulwatch.workspace.store.catalog import Catalog, count_days
from haulwatch.workspace.store.erased import as_words, without_names
from haulwatch.workspace.store.intake import write_fixes, write_record
from haulwatch.workspace.store.records import Batch, Kind

_NAMES_AN_ERASED_TRIP = "The reason was erased, since it named a trip of an erased vehicle."


def spellings(store: Store, vehicle: str) -> set[str]:
    """Return the vehicle's id if the store has it, and any other way in which waybills spell it."""
    tracked: set[str] = set()
    for number in range(len(store)):
        for rows in store.stored_rows(number + 1, columns=["vehicle_id"]):
            tracked.update(rows["vehicle_id"].unique().to_pylist())
    billed = {id_ for rows in store.frames(batches.WAYBILLS) for id_ in rows["vehicle_id"].dropna()}
    alike = {id_ for id_ in billed - tracked if squash(id_) == squash(vehicle)}
    if others := [id_ for id_ in tracked - {None} if squash(id_) == squash(vehicle)]:
        if vehicle not in others:
            raise InputError(f"vehicle {vehicle!r} is not in the store. Is it {min(others)!r}?")
        return {vehicle, *alike}
    return alike


def standing_ids(store: Store) -> set[str]:
    return set(Catalog.empty().extended(store).days["vehicle_id"])


def mistyped_ids(store: Store, ids: set[str]) -> set[str]:
    """Return the ids under which a wrong file had this vehicle's positions."""
    corrections = store.corrections[store.corrections["by_vehicle_id"].isin(ids)]
    keys, found = pd.Index(_keys(corrections)), set[str]()
    for number in np.unique(store.batch_of(corrections["source"].to_numpy())).tolist():
        for table in store.stored_rows(number, columns=["source", "row", "vehicle_id"]):
            rows = partitions.as_frame(table)
            found.update(rows["vehicle_id"][_is_among(rows, keys)])
    return found


def erase_from_batches(store: Store, ids: set[str], staged: Paths) -> Counter[tuple[Kind, int]]:
    """Write to `staged` a new version of each file that holds the vehicle.

    Return how many rows were erased from each source.
    """
    # A row that the vehicle's own rows corrected has its position under another plate.
    corrections = pd.concat([store.corrections, *store.frames(batches.CORRECTIONS)])
    mistyped = pd.Index(_keys(corrections[corrections["by_vehicle_id"].isin(ids)])).unique()
    targets = [staged.batches / folder.name for folder in store.folders]
    fixes = [_erase_fixes(store, k + 1, ids, mistyped, target) for k, target in enumerate(targets)]
    erased_keys = mistyped.append([pd.Index(_keys(erased)) for erased in fixes]).unique()

    counts = Counter[tuple[Kind, int]]()
    for k, (folder, target, erased) in enumerate(zip(store.folders, targets, fixes, strict=True)):
        counts.update(("gps", source) for source in erased["source"].tolist())
        if (folder / batches.CORRECTIONS).exists():
            rows = pd.read_parquet(folder / batches.CORRECTIONS)
            _write_rest(rows, _is_among(rows, erased_keys), target / batches.CORRECTIONS)
        if (folder / batches.WAYBILLS).exists():
            rows = pd.read_parquet(folder / batches.WAYBILLS)
            is_erased = rows["vehicle_id"].isin(ids).to_numpy()
            counts.update(("waybills", source) for source in rows["source"][is_erased])
            _write_rest(rows, is_erased, target / batches.WAYBILLS)
        record = without_names(_without_fixes(store, k + 1, erased), ids)
        if record != store.batches[k]:
            write_record(record, target)
    return counts


def _erase_fixes(
    store: Store, number: int, ids: set[str], mistyped: pd.Index, target: Path
) -> pd.DataFrame:
    """Rewrite a batch's fixes and day counts. Return the source and row of each erased fix."""
    erased, days = [pd.DataFrame({"source": [], "row": []}, dtype=int)], []
    for file in store.fix_files(number):
        columns = ["source", "row", "vehicle_id", "time", "detail"]
        rows = partitions.as_frame(pq.read_table(file, columns=columns))
        is_erased = rows["vehicle_id"].isin(ids) | _is_among(rows, mistyped)
        # A row that could not be split into cells is kept as text.
        texts = rows["detail"][rows["vehicle_id"].isna()].dropna()
        if ids:
            is_erased |= rows.index.isin(texts.index[_mention(texts, ids)])
        if is_erased.any():
            rest = pq.read_table(file).filter(~is_erased.to_numpy())
            write_fixes(rest, target / batches.FIXES / file.name)
            erased.append(rows.loc[is_erased, ["source", "row"]])
        days.append(count_days(rows["vehicle_id"][~is_erased], seconds(rows["time"][~is_erased])))
    if any(map(len, erased)):
        pd.concat(days).assign(batch=number).to_parquet(target / batches.DAYS, index=False)
    return pd.concat(erased)


def _without_fixes(store: Store, number: int, erased: pd.DataFrame) -> Batch:
    """Return a batch's record, whose counts and samples no longer include the erased fixes."""
    batch = store.batches[number - 1].model_copy(deep=True)
    sources = dict(enumerate(batch.sources["gps"], int(store.first_sources[number - 1])))
    # The store already takes one row off the count of a file that has grown: its last one.
    source, row = erased.to_numpy().T
    is_last_row = store.is_withdrawn("gps", source, row)
    is_last_row &= ~store.is_withdrawn("gps", source, np.zeros_like(row))
    for own, count in Counter(source[~is_last_row].tolist()).items():
        sources[own].rows -= count
    gone = {(sources[source].name, row) for source, row in erased.to_numpy().tolist()}
    for outcome in batch.expectations:
        outcome.samples = [s for s in outcome.samples if (s.file, s.row) not in gone]
    return batch


def erase_from_journal(paths: Paths, ids: set[str], staged: Paths) -> int:
    """Return how many verdicts were erased. A copy of an erased trip loses its reason."""
    verdicts = journal.verdicts(paths)
    own = verdicts[verdicts["vehicle_id"].isin(ids)]
    for file in sorted(paths.journal.glob("*/*.csv")) if len(own) else ():
        rows = tables.read_csv(file)
        rest = rows[~rows["vehicle_id"].isin(ids)]
        if "reason" in rest:
            names_it = _mention(rest["reason"], ids) & _mention(rest["reason"], set(own["trip_id"]))
            rest = rest.assign(reason=rest["reason"].mask(names_it, _NAMES_AN_ERASED_TRIP))
        if not rest.equals(rows):
            (folder := staged.journal / file.parent.name).mkdir(parents=True, exist_ok=True)
            tables.write_csv(rest, folder / file.name)
    return len(own)


def _mention(texts: pd.Series, ids: set[str]) -> np.ndarray:
    pattern = re.compile(as_words(ids))
    return np.array([bool(pattern.search(text)) for text in texts], bool)


def _write_rest(rows: pd.DataFrame, is_erased: np.ndarray, file: Path) -> None:
    if is_erased.any():
        file.parent.mkdir(parents=True, exist_ok=True)
        rows[~is_erased].to_parquet(file, index=False)


def _is_among(rows: pd.DataFrame, keys: pd.Index) -> np.ndarray:
    """Look the rows up in an index, which unlike `isin` builds its hash table only once."""
    return keys.get_indexer(pd.Index(_keys(rows))) >= 0


def _keys(rows: pd.DataFrame) -> np.ndarray:
    return row_keys(rows["source"].to_numpy(int), rows["row"].to_numpy(int))
