"""`haulwatch update`, where there is something to do.

Three steps each take effect at once or not at all: a batch joins the store, the results are
replaced, and the journal notes what was announced. The next update resumes after any of them.
"""

import hashlib
import logging
import math
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from haulwatch import jobs
from haulwatch.model import Model
from haulwatch.params import Params, from_file, resolve
from haulwatch.publishing import finish, publishing
from haulwatch.quality.summary import Quality
from haulwatch.quality.validation import SET_ASIDE
from haulwatch.quality.watching import Watch
from haulwatch.report import sketches, terminal, writing
from haulwatch.report.language import Language
from haulwatch.report.results import Results
from haulwatch.scratch import scratch
from haulwatch.stages.folders import Folders
from haulwatch.tracks.ids import among
from haulwatch.workspace import layout, runner, scaffold
from haulwatch.workspace.revising import day_files
from haulwatch.workspace.revising.revision import MEMORIES, Revision
from haulwatch.workspace.revising.state import State
from haulwatch.workspace.store import history, journal
from haulwatch.workspace.store.batches import Store
from haulwatch.workspace.store.inbox import Inbox
from haulwatch.workspace.store.register import Register

Announce = Callable[[list[str]], None]
_KEPT_FOLDERS = (day_files.FIXES, day_files.ASIDE, MEMORIES)

log = logging.getLogger(__name__)


def update(inbox: Inbox, announce: Announce) -> list[str]:
    """Returns a summary. New findings go to `announce`."""
    own, notes = resolve(from_file(layout.PARAMS)), list[str]()
    finish(layout.RESULTS)
    store = history.take_in(inbox, own, notes)
    scaffold.adopt_store()
    quality = store.quality()
    quality.refused_files += notes
    if not quality.rows_read:
        waiting = [*quality.refused_files, f"No fixes yet. Put GPS files in {layout.GPS}."]
        inbox.stamp(math.inf, waiting)
        return waiting

    labels, lines = history.labels(own, layout.STORED_LABELS), list[str]()
    model = _serving_model(store, own, labels, lines)
    params = serving_params(model, own)
    state = State.read()
    _announce(state, params, announce)
    if state.progress.cutting != _cutting(params) or not _follows(state, store):
        state = State.fresh()
        state.progress.cutting = _cutting(params)
    while True:
        results = _publish(state, store, model, params, labels, quality)
        _announce(state, params, announce)
        if not state.progress.doubted:
            break

    watch, problems = results.quality.watch, runner.track_store()
    if watch and not problems:
        stale_from_s = math.inf if watch.feed_is_silent else watch.silent_from.timestamp()
        inbox.stamp(stale_from_s, watch.warnings)
    report = f"Report: {layout.RESULTS / 'report.html'}"
    return [*lines, *terminal.of_results(results), *problems, report]


def serving_params(model: Model, own: Params) -> Params:
    """Trips are cut as for the model, so that a verdict follows from its model and its batch."""
    unlearned = {"input", "report", "watch", "cluster"}
    trained = {k: v for k, v in model.manifest.params.items() if k not in unlearned}
    return resolve(trained, own.model_dump(mode="json", include=unlearned))


def _serving_model(
    store: Store, params: Params, labels: pd.DataFrame | None, lines: list[str]
) -> Model:
    register = Register.read()
    if register.serving:
        return Model.read(register.serving)
    with scratch(layout.DATA) as work:
        history.cut_all(store, Folders(work), params)
        model = jobs.learn(Folders(work), params, labels)
    register.promote(model)
    lines += terminal.of_model(model.manifest)
    return model


def _cutting(params: Params) -> str:
    sections = params.model_dump_json(include={"validation", "trips", "hauls"})
    return hashlib.sha256(f"{sections}{params.input.zone}".encode()).hexdigest()[:12]


def _follows(state: State, store: Store) -> bool:
    """It does not if DVC has put another version of the store in place."""
    progress = state.progress
    return progress.batch <= len(store) and progress.revision == journal.last_revision()


def _publish(
    state: State,
    store: Store,
    model: Model,
    params: Params,
    labels: pd.DataFrame | None,
    quality: Quality,
) -> Results:
    outdated: list[Path] = [] if state.progress.batch else list(_KEPT_FOLDERS)

    def stays(name: str) -> bool:
        folders = Path(name).parents
        return any(f in folders for f in _KEPT_FOLDERS) and {*folders}.isdisjoint(outdated)

    with publishing(layout.RESULTS, "results", stays) as staging, scratch(layout.DATA) as work:
        if state.progress.batch < len(store) or state.progress.doubted:
            Revision(state, store, model, params, staging, outdated).run(work)
        log.info("Writing the results")
        # Each model numbers its lanes anew.
        state.trips["lane"] = model.manifest.groundwork.lanes.assign(state.trips)
        results = Results.of(
            state.trips,
            state.findings,
            _completed(quality, state, store, params),
            pd.DataFrame(columns=SET_ASIDE),
            state.devices,
            labels,
            params,
            model.manifest.groundwork.fills,
        )
        worth = sketches.by_urgency(results.table).head(sketches.SPARE * params.report.max_maps)
        state.sketches = state.sketches[among(state.sketches["trip_id"], worth["trip_id"])]
        shown = dict(zip(*(column.tolist() for _, column in state.sketches.items()), strict=True))
        writing.write(results, shown, model, params.report, staging)
        day_files.join_set_aside(state.progress.set_aside, staging)
        state.write(staging)
    return results


def _completed(quality: Quality, state: State, store: Store, params: Params) -> Quality:
    """The store knows what was read. What became of it is in the state."""
    reasons: Counter[str] = sum(map(Counter, state.progress.set_aside.values()), Counter())
    quality.rows_set_aside = dict(reasons.most_common())
    quality.rows_kept = quality.rows_read - reasons.total()
    arrived = max(b.received for b in store.batches if any(s.rows for s in b.sources["gps"]))
    quality.watch = Watch.of(state.trips, state.devices, arrived, datetime.now(UTC), params.watch)
    return quality


def _announce(state: State, params: Params, announce: Announce) -> None:
    """The findings of the last revision, unless the journal has them."""
    revision = state.progress.revision
    if revision == journal.last_revision() + 1:
        ids = state.announced["finding_id"][state.announced["revision"] == revision]
        new = state.findings[state.findings["finding_id"].isin(ids)]
        new = new.sort_values("score", ascending=False, kind="stable")
        if len(new):
            worded = new.assign(reason=Language.named(params.report.language).each(new["reason"]))
            announce([f"New findings: {len(new):,}", *terminal.of_findings(worded)])
        journal.record(revision, state.trips[state.trips["revision"] == revision], new)
