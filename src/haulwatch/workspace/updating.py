"""Run `haulwatch update`, once it is known that there is something to do.

Three steps each take effect at once or not at all: a batch joins the store, the results are
replaced, and the journal notes what was announced. The next update resumes after any of them.
"""

import logging
import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import pandas as pd

from haulwatch.engine import Scored
from haulwatch.model import Model
from haulwatch.params import Params, with_sites
from haulwatch.pipeline import reporting, training
from haulwatch.pipeline.folders import Storage
from haulwatch.quality.summary import Quality
from haulwatch.quality.watching import Watch
from haulwatch.report import desk_files, sketches, writing
from haulwatch.report.language import Language, in_english
from haulwatch.report.place_names import PlaceNames
from haulwatch.report.results import Results
from haulwatch.runtime.atomic import publishing
from haulwatch.schema.columns import LabelTable
from haulwatch.tracks.ids import among
from haulwatch.workspace import scaffold
from haulwatch.workspace.incremental import day_files
from haulwatch.workspace.incremental.draft import Draft
from haulwatch.workspace.incremental.format_1 import Format1Results
from haulwatch.workspace.incremental.indexes import INDEXES
from haulwatch.workspace.incremental.recorded import RecordedVerdicts
from haulwatch.workspace.incremental.revision import Revision
from haulwatch.workspace.incremental.state import State
from haulwatch.workspace.live.following import Following
from haulwatch.workspace.operation import Operation, cutting_digest, read_model, serving_params
from haulwatch.workspace.outcomes import Update
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.store import journal
from haulwatch.workspace.store.batches import Store
from haulwatch.workspace.store.inbox import Inbox
from haulwatch.workspace.store.ingesting import prepare_all, take_in
from haulwatch.workspace.store.labels import add_decisions, stored_decisions, stored_labels
from haulwatch.workspace.store.register import Register
from haulwatch.workspace.versioning import track_store

_LASTING = (day_files.FIXES, day_files.ASIDE, INDEXES)
"""An update rewrites only a part of these folders of the results."""

log = logging.getLogger(__name__)


def update(operation: Operation, readmitted: Collection[str] = ()) -> Update:
    paths, inbox, restored = operation.paths, Inbox(operation.paths), operation.inspection.restored
    store, unused = take_in(inbox, operation.params, readmitted)
    scaffold.mend(paths)
    quality = store.quality()
    quality.refused_files += unused
    if not quality.rows_read:
        remove_results(paths)
        advice = [] if operation.params.databases.by_name else [f"Put GPS files in {paths.gps}."]
        warnings = [*map(in_english, quality.refused_files), *advice]
        if not (problems := track_store(paths) if len(store) else []):
            inbox.stamp(math.inf, warnings)
        problems += Following(operation).finish(store, State.fresh(paths, ""), None, False)
        return Update("no fixes", restored=restored, warnings=warnings + problems)

    register = Register.read(paths)
    replaced = register.serving if operation.is_provisional(register, store) else None
    if register.serving and not replaced:
        remedy = "Or else run `haulwatch retrain`, which trains it again."
        model, trained = read_model(paths, operation.inspection, register.serving, remedy), None
    else:
        model = _train(operation, store, stored_labels(paths, operation.params))
        trained = model.manifest
        replaced = None if replaced == trained.model_id else replaced
        register = register.superseding(*filter(None, [replaced]))
        register = register.choosing(trained.model_id, len(store)).save(paths, model)

    params = serving_params(model, operation.params)
    state, results = _Scoring(operation, store, model, params, quality).run(register)
    watch = results.quality.watch
    unsent = Following(operation).finish(store, state, watch, is_new_model=trained is not None)
    problems = track_store(paths)
    lost = [
        f"{paths.store / name} is damaged or missing, so that model's verdicts cannot be "
        "reproduced. Run `dvc fetch`, or copy the file from a backup."
        for name in operation.inspection.damaged_models.values()
    ]
    if watch and not problems:
        stale_from_s = math.inf if watch.feed_is_silent else watch.silent_from.timestamp()
        inbox.stamp(stale_from_s, [*map(in_english, watch.warnings), *lost])
    report = paths.results / "report.html"
    return Update("scored", results, report, trained, replaced, restored, lost + problems + unsent)


def remove_results(paths: Paths) -> None:
    """Remove the files that Haulwatch wrote. The folder stays, so verdicts keep their models."""
    if paths.results.exists():
        with publishing(paths.results, "results"):
            pass


def _train(operation: Operation, store: Store, labels: LabelTable | None) -> Model:
    with Storage(operation.paths.data) as storage:
        folders = storage.use_disk()
        trips = prepare_all(store, storage, operation.params).store
        return training.learn(trips, labels, folders, operation.params).without_old_tracks()


@dataclass(frozen=True)
class _Scoring:
    """The steps from the store and the serving model to the published results."""

    operation: Operation
    store: Store
    model: Model
    params: Params
    quality: Quality

    def run(self, register: Register) -> tuple[State, Results]:
        paths, recorded = self.operation.paths, RecordedVerdicts()
        # The files at the top are written whole by every update. The folders carry over.
        is_damaged = any("/" in name for name in self.operation.inspection.damaged_results)
        if state := None if is_damaged else State.read(paths):
            self._announce(state)
        if not state or not self._can_continue(state, register):
            state = State.fresh(paths, cutting_digest(self.params))
            # A user who deletes the whole folder asks for the serving model's verdicts.
            recorded = self._recorded(register) if paths.results.exists() else recorded
            if recorded.models and (old := Format1Results.read(paths)):
                # The batches that have come since then follow as in any update.
                as_it_was = replace(self, store=self.store.up_to(old.batch))
                state = as_it_was._publish(state, replace(recorded, format_1=old))[0]
                self._announce(state)
                recorded = RecordedVerdicts()
        while True:
            state, results = self._publish(state, recorded)
            self._announce(state)
            if not state.progress.to_rescore:
                return state, results

    def _can_continue(self, state: State, register: Register) -> bool:
        progress = state.progress
        return (
            progress.cutting == cutting_digest(self.params)
            and not state.trips["model"].isin(register.superseded).any()
            # DVC may have put another version of the store in place.
            and progress.batch <= len(self.store)
            and progress.revision == journal.last_revision(self.operation.paths)
        )

    def _recorded(self, register: Register) -> RecordedVerdicts:
        operation = self.operation
        verdicts = journal.verdicts(operation.paths).drop_duplicates("trip_id", keep="last")
        unusable = {*register.superseded, *operation.inspection.damaged_models}
        names = set(verdicts["model"]) - unusable
        models = {name: Model.read(operation.paths.models / name) for name in sorted(names)}
        alike = {
            name: model
            for name, model in models.items()
            if cutting_digest(serving_params(model, operation.params))
            == cutting_digest(self.params)
        }
        return RecordedVerdicts(verdicts, alike)

    def _publish(self, state: State, recorded: RecordedVerdicts) -> tuple[State, Results]:
        paths = self.operation.paths
        draft = Draft(paths.results, _LASTING if state.progress.batch else ())
        with draft.publishing():
            if state.progress.batch < len(self.store) or state.progress.to_rescore:
                live = Following(self.operation).seen_live()
                revision = Revision(
                    state, self.store, self.model, recorded, self.params, draft, live
                )
                state = revision.run(paths.data)
            return self._write(state, draft)

    def _write(self, state: State, draft: Draft) -> tuple[State, Results]:
        log.info("Writing the results")
        # Trips are cut with the model's sites, but they are named with today's.
        params, model = with_sites(self.params, self.operation.params.sites.given), self.model
        # Each model numbers its lanes in its own way, and the results use the serving model's.
        trips = state.trips.assign(lane=model.manifest.preprocessor.lanes.assign(state.trips))
        scored, quality = Scored(trips, state.findings), self._quality(trips, state)
        decisions = stored_decisions(self.operation.paths)
        results = reporting.report(
            state.prepared, quality, params, None, model, scored, decisions
        ).with_undated(day_files.undated(state.progress.set_aside, draft))
        if results.decisions is not None:  # New labels are now pinned to their findings.
            add_decisions(self.operation.paths, results.decisions)
        urgent = sketches.by_urgency(results.table).head(sketches.SPARE * params.report.max_maps)
        drawn = state.sketches[among(state.sketches["trip_id"], urgent["trip_id"])]
        shown = dict(zip(drawn["trip_id"].tolist(), drawn["sketch"].tolist(), strict=True))
        overview = writing.write(results, shown, model, params.report, draft.staging)
        revision, damaged = state.progress.revision, self.operation.inspection.damaged_results
        announced = desk_files.with_shown(
            state.announced, results, revision, draft.published, damaged
        )
        desk_files.write(results, overview, announced, params, draft.staging)
        day_files.join_set_aside(state.progress.set_aside, draft)
        state = replace(state, trips=trips, sketches=drawn)
        state.write(draft.staging)
        return state, results

    def _quality(self, trips: pd.DataFrame, state: State) -> Quality:
        """Join the store's account of what was read with the state's of what became of it."""
        reasons: Counter[str] = Counter()
        for counts in state.progress.set_aside.values():
            reasons.update(counts)
        batches = self.store.batches
        arrived = max(b.received for b in batches if any(s.rows for s in b.sources["gps"]))
        watch = Watch.of(trips, state.devices, arrived, datetime.now(UTC), self.params.watch)
        return self.quality.with_set_aside(reasons).model_copy(update={"watch": watch})

    def _announce(self, state: State) -> None:
        """Announce the findings of the last revision, unless the journal has them already."""
        paths, revision = self.operation.paths, state.progress.revision
        if revision == journal.last_revision(paths) + 1:
            ids = state.announced["finding_id"][state.announced["revision"] == revision]
            new = state.findings[state.findings["finding_id"].isin(ids)]
            new = new.sort_values("score", ascending=False, kind="stable")
            zone = self.params.input.zone
            if len(unheard := Following(self.operation).add(new, state.trips)):
                self.operation.announce(
                    PlaceNames.of(self.operation.params).with_reasons(unheard, zone)
                )
            new = Language.named("en").with_reasons(new, zone)
            journal.record(paths, revision, state.trips[state.trips["revision"] == revision], new)
