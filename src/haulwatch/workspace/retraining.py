"""Train on the stored history through DVC, and let the new model serve if it is no worse."""

import logging
from dataclasses import replace

import pandas as pd

from haulwatch import jobs
from haulwatch.model import Model
from haulwatch.params import Params, resolve
from haulwatch.pipeline import scoring, training
from haulwatch.pipeline.folders import Folders
from haulwatch.pipeline.store import TripStore
from haulwatch.report.language import in_english
from haulwatch.runtime.errors import InputError
from haulwatch.scoring.comparison import ModelComparison
from haulwatch.simulation.planting import planted
from haulwatch.tracks.labels import attach
from haulwatch.workspace import scaffold
from haulwatch.workspace.context import Context, read_model
from haulwatch.workspace.dvc import dvc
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


def retrain(context: Context) -> Retraining:
    paths = context.paths
    store, notes = take_in(Inbox(paths), context.params)
    unused = list(map(in_english, notes))
    if not store.standing_rows():
        raise InputError(f"there are no fixes to train on. Put GPS files in {paths.gps}.")
    scaffold.mend(paths)
    log.info("Running the DVC pipeline")
    dvc(paths.root, "repro", "assemble")
    register, new = Register.read(paths), Model.read(Folders(paths.data).model)
    outcome = Retraining(new.manifest, "promoted", new.manifest.model_id, warnings=unused)
    name, serving, damaged = outcome.serving, register.serving, context.inspection.damaged_models

    if (
        serving
        and serving != name
        and (serving in damaged or context.is_provisional(register, store))
    ):
        return _replace(context, register.superseding(serving), len(store), new, outcome)
    if name == serving:
        outcome = replace(outcome, decision="mended" if name in damaged else "unchanged")
    elif serving and name in register.rolled_back:
        outcome = replace(outcome, decision="rolled back before", serving=serving)
    elif serving:
        log.info("Comparing the models")
        contest = _contest(paths, Model.read(paths.models / serving), new, context.params)
        outcome = replace(outcome, contest=contest)
        if not contest.is_no_worse:
            outcome = replace(outcome, decision="worse", serving=serving)
    is_stored = outcome.decision not in ("promoted", "mended")
    register.choosing(outcome.serving, len(store)).save(paths, None if is_stored else new)
    return replace(outcome, warnings=unused + track_store(paths))


def roll_back(context: Context) -> Rollback:
    paths = context.paths
    register = Register.read(paths).rolling_back(len(Store.open(paths)))
    read_model(paths, context.inspection, register.served[-1], remedy="")
    register.save(paths)
    return Rollback(register.served[-1], track_store(paths))


def _replace(
    context: Context, register: Register, batch: int, new: Model, outcome: Retraining
) -> Retraining:
    """Replace a provisional or damaged model without a comparison, and score its trips again."""
    damaged = dict(context.inspection.damaged_models)
    lost = register.served[-1:] if damaged.pop(register.served[-1], None) else []
    register = register.model_copy(update={"served": [n for n in register.served if n not in lost]})
    with changing_store(context.paths, removed_models=lost) as staged:
        new.write(staged.models / outcome.serving)
        register.choosing(outcome.serving, batch).write(staged)
    damaged.pop(outcome.serving, None)
    context = replace(context, inspection=replace(context.inspection, damaged_models=damaged))
    return replace(outcome, update=update(context))


def _contest(paths: Paths, serving: Model, new: Model, params: Params) -> ModelComparison:
    store, labels = Folders(paths.data).store, stored_labels(paths, params)
    table = store.table.assign(
        label=float("nan") if labels is None else attach(store.table, labels)["label"]
    )
    table = table[training.held_out(table, params)].sort_values("end", ascending=False)
    table = table.sort_values("label", key=pd.Series.isna, kind="stable")
    table = table[table["fixes"].cumsum() - table["fixes"] < params.promotion.max_fixes]
    models = {"serving": serving, "new": new}
    trips = [
        _flags(store.only(table.index), models, params).assign(label=table["label"], planted=False)
    ]

    honest = store.only(table.index[table["label"] != 1])
    forged = planted(honest.sample(params.promotion.max_fixes, 0), params.training.seed)
    if len(forged):
        with jobs.prepared(forged, resolve(params.model_dump(exclude={"input"}))) as folders:
            trips.append(_flags(folders.store, models, params).assign(planted=True))
    return ModelComparison.of(pd.concat(trips, ignore_index=True), params.promotion)


def _flags(store: TripStore, models: dict[str, Model], params: Params) -> pd.DataFrame:
    tables = {name: scoring.judge_among(store, store, m, params)[0] for name, m in models.items()}
    return pd.DataFrame({name: table["verdict"] == "suspicious" for name, table in tables.items()})
