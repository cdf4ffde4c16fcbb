"""Train on the stored history through DVC, and let the new model serve if it is no worse."""

import logging

import pandas as pd

from haulwatch import jobs
from haulwatch.errors import InputError
from haulwatch.model import Model
from haulwatch.params import Params, from_file, resolve
from haulwatch.report import terminal
from haulwatch.simulation.planting import planted
from haulwatch.stages import learning, scoring
from haulwatch.stages.folders import Folders
from haulwatch.tracks.labels import attach
from haulwatch.tracks.store import TripStore
from haulwatch.verdicts.contest import Contest
from haulwatch.workspace import layout, runner, scaffold
from haulwatch.workspace.store import history
from haulwatch.workspace.store.inbox import Inbox
from haulwatch.workspace.store.register import Register

log = logging.getLogger(__name__)


def retrain() -> list[str]:
    params, notes = resolve(from_file(layout.PARAMS)), list[str]()
    if not history.take_in(Inbox.look()[0], params, notes).quality().rows_read:
        raise InputError(f"there are no fixes to train on. Put GPS files in {layout.GPS}.")
    scaffold.adopt_store()
    log.info("Running the DVC pipeline")
    runner.dvc(layout.DATA.parent, "repro", "assemble")
    register, new = Register.read(), Model.read(Folders(layout.DATA).model)
    name, lines = new.manifest.model_id, list(terminal.of_model(new.manifest))
    if name in register.served[-1:]:
        lines.append(f"Nothing has changed since model {name} was trained. It goes on serving.")
    elif name in register.rolled_back:
        lines.append(f"This is model {name} again, which was rolled back. It is not promoted.")
    else:
        log.info("Comparing the models")
        contest = register.serving and _contest(Model.read(register.serving), new, params)
        lines += terminal.of_contest(contest) if contest else ()
        if contest and not contest.is_no_worse:
            lines.append(f"The new model is worse. Model {register.served[-1]} goes on serving.")
        else:
            register.promote(new)
            lines.append(f"Promoted model {name}.")
    return [*notes, *lines, *runner.track_store()]


def roll_back() -> list[str]:
    register = Register.read()
    register.roll_back()
    return [f"Model {register.served[-1]} serves again.", *runner.track_store()]


def _contest(serving: Model, new: Model, params: Params) -> Contest:
    store, labels = (
        Folders(layout.DATA.absolute()).store,
        history.labels(params, layout.STORED_LABELS),
    )
    table = store.table.assign(
        label=float("nan") if labels is None else attach(store.table, labels)["label"]
    )
    table = table[learning.held_out(table, params)].sort_values("end", ascending=False)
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
    return Contest.of(pd.concat(trips, ignore_index=True), params.promotion)


def _flags(store: TripStore, models: dict[str, Model], params: Params) -> pd.DataFrame:
    tables = {name: scoring.judge_among(store, store, m, params)[0] for name, m in models.items()}
    return pd.DataFrame({name: table["verdict"] == "suspicious" for name, table in tables.items()})
