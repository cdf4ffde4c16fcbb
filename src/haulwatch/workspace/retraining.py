"""Train on the store through DVC, and let the new model serve if it is no worse."""

import logging
from dataclasses import replace

import pandas as pd

from haulwatch.model import Model
from haulwatch.params import Params, resolve
from haulwatch.pipeline import preparing, scoring, stages, training
from haulwatch.pipeline.folders import Storage
from haulwatch.pipeline.store import TripStore
from haulwatch.report.language import in_english
from haulwatch.runtime.errors import InputError
from haulwatch.scoring.comparison import ModelComparison
from haulwatch.simulation.planting import planted
from haulwatch.tracks.labels import attach
from haulwatch.workspace import scaffold
from haulwatch.workspace.dvc import dvc
from haulwatch.workspace.operation import Operation, read_model
from haulwatch.workspace.outcomes import Retraining, Rollback
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.store.batches import Store
from haulwatch.workspace.store.changes import changing_store
from haulwatch.workspace.store.inbox import Inbox
from haulwatch.workspace.store.ingesting import take_in
from haulwatch.workspace.store.labels import stored_labels
from haulwatch.workspace.store.register import Register
from haulwatch.workspace.updating import update
from haulwatch.workspace.versioning import track_store

log = logging.getLogger(__name__)


def retrain(operation: Operation) -> Retraining:
    paths = operation.paths
    store, notes = take_in(Inbox(paths), operation.params)
    unused = list(map(in_english, notes))
    if not store.standing_rows():
        raise InputError(f"there are no fixes to train on. Put GPS files in {paths.gps}.")
    scaffold.mend(paths)
    log.info("Running the DVC pipeline")
    dvc(paths.root, "repro", "assemble")
    register, new = Register.read(paths), Model.read(paths.stages.model).without_old_tracks()
    outcome = Retraining(new.manifest, "promoted", new.manifest.model_id, warnings=unused)
    name, serving, damaged = outcome.serving, register.serving, operation.inspection.damaged_models

    if serving and serving != name and _must_be_replaced(operation, register, store):
        return _replace(operation, register.superseding(serving), len(store), new, outcome)
    if name == serving:
        outcome = replace(outcome, decision="mended" if name in damaged else "unchanged")
    elif serving and name in register.rolled_back:
        outcome = replace(outcome, decision="rolled back before", serving=serving)
    elif serving:
        log.info("Comparing the models")
        comparison = _compare(paths, Model.read(paths.models / serving), new, operation.params)
        outcome = replace(outcome, comparison=comparison)
        if not comparison.is_no_worse:
            outcome = replace(outcome, decision="worse", serving=serving)
    is_stored = outcome.decision not in ("promoted", "mended")
    register.choosing(outcome.serving, len(store)).save(paths, None if is_stored else new)
    return replace(outcome, warnings=unused + track_store(paths))


def roll_back(operation: Operation) -> Rollback:
    paths = operation.paths
    register = Register.read(paths).rolling_back(len(Store.open(paths)))
    read_model(paths, operation.inspection, register.served[-1], remedy="")
    register.save(paths)
    return Rollback(register.served[-1], track_store(paths))


def _must_be_replaced(operation: Operation, register: Register, store: Store) -> bool:
    """Return whether the serving model cannot be compared fairly with a new one."""
    name = register.served[-1]
    if name in operation.inspection.damaged_models or operation.is_provisional(register, store):
        return True
    joins_legs = resolve(Model.read(operation.paths.models / name).manifest.params).joining.enabled
    return joins_legs != operation.params.joining.enabled


def _replace(
    operation: Operation, register: Register, batch: int, new: Model, outcome: Retraining
) -> Retraining:
    """Replace the serving model without a comparison, and score its trips again."""
    damaged = dict(operation.inspection.damaged_models)
    lost = register.served[-1:] if damaged.pop(register.served[-1], None) else []
    register = register.model_copy(update={"served": [n for n in register.served if n not in lost]})
    with changing_store(operation.paths, removed_models=lost) as staged:
        new.write(staged.models / outcome.serving)
        register.choosing(outcome.serving, batch).write(staged)
    damaged.pop(outcome.serving, None)
    operation = replace(operation, inspection=replace(operation.inspection, damaged_models=damaged))
    return replace(outcome, update=update(operation))


def _compare(paths: Paths, serving: Model, new: Model, params: Params) -> ModelComparison:
    """Score the decided trips, held-out ones, and forgeries made from them, with both models.

    Every decided trip counts, because the new model is meant to have learned from each. A few of
    them would decide by chance, and for the serving model, which chose the trips to be decided.
    """
    store, labels = stages.read_store(paths.stages.trips), stored_labels(paths, params)
    table = store.table.assign(
        label=float("nan") if labels is None else attach(store.table, labels)["label"]
    )
    # Labelled trips come first, and then the most recent ones.
    table = table[training.held_out(table, params) | table["label"].notna()]
    table = table.sort_values("end", ascending=False)
    table = table.sort_values("label", key=pd.Series.isna, kind="stable")
    table = table[table["fixes"].cumsum() - table["fixes"] < params.promotion.max_fixes]
    models = {"serving": serving, "new": new}
    held_out = _suspicious(store.only(table.index), models, paths, params)
    trips = [held_out.assign(label=table["label"], planted=False)]

    honest = store.only(table.index[(table["label"] != 1) & training.held_out(table, params)])
    forged = planted(honest.sample(params.promotion.max_fixes, 0, params), params.training.seed)
    if len(forged):
        # The forged fixes are canonical already, so the settings for reading files do not apply.
        canonical = resolve(params.model_dump(exclude={"input"}))
        with Storage(paths.data) as storage:
            forgeries = preparing.prepare_files(forged, None, storage, canonical)[0].store
            trips.append(_suspicious(forgeries, models, paths, params).assign(planted=True))
    return ModelComparison.of(pd.concat(trips, ignore_index=True), params.promotion)


def _suspicious(
    store: TripStore, models: dict[str, Model], paths: Paths, params: Params
) -> pd.DataFrame:
    """Return a column for each model, which says which trips it finds suspicious."""
    with Storage(paths.data) as storage:
        scored = {name: scoring.score_all(store, m, storage, params) for name, m in models.items()}
    return pd.DataFrame({name: s.trips["verdict"] == "suspicious" for name, s in scored.items()})
