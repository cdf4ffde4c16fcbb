"""Bring the running results up to the store's last batch, scoring only trips that have changed."""

import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from haulwatch.detectors.context import Context
from haulwatch.model import Model
from haulwatch.params import Params
from haulwatch.pipeline import reporting, scoring
from haulwatch.pipeline.folders import Folders
from haulwatch.pipeline.store import Partition, TripStore
from haulwatch.pipeline.workers import spread
from haulwatch.quality import devices
from haulwatch.report import sketches
from haulwatch.runtime.arrays import Ints
from haulwatch.scoring.ensemble import Ensemble
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.ids import among
from haulwatch.tracks.spans import Spans, from_times
from haulwatch.workspace.incremental import day_files
from haulwatch.workspace.incremental.day_files import Draft
from haulwatch.workspace.incremental.recorded import RecordedVerdicts
from haulwatch.workspace.incremental.state import HIDDEN, State
from haulwatch.workspace.incremental.window import Recutting, Window, trip_spans
from haulwatch.workspace.store import journal
from haulwatch.workspace.store.batches import Store

INDEXES = HIDDEN / "indexes"
LARGEST_MERGE = 30_000_000
"""It counts fixes. Larger indexes stay apart, which bounds the slowest update."""


@dataclass(frozen=True)
class Revision:
    """One step from the last `state` to the next. What it writes goes to the `draft`."""

    state: State
    store: Store
    model: Model
    recorded: RecordedVerdicts
    params: Params
    draft: Draft

    @property
    def number(self) -> int:
        return self.state.progress.revision + 1

    def run(self, work: Path) -> State:
        state, progress = self.state, self.state.progress
        catalog, folders = state.catalog.extended(self.store), Folders(work / "window")
        recutting = Recutting(self.store, state.catalog, catalog, state.trips, folders, self.params)
        window = recutting.window(set(progress.to_rescore))
        cut = window.store.only(window.store.table["in_core"])
        versions = pd.concat(spread(self.params, _versions, cut.partitions()))
        cut = replace(cut, table=cut.table.drop(columns="in_core").assign(version=versions))

        changed = cut.only(~cut.table["version"].isin(state.trips["version"]))
        gone = ~window.outside & ~state.trips["version"].isin(cut.table["version"]).to_numpy()
        kept = state.trips[~gone]
        indexes = self._add_index(changed)
        indexed = Context.open([self.draft.find(INDEXES / n) for n in indexes], holds_history=True)
        context = indexed.keeping(pd.concat([kept["version"], changed.table["version"]]))
        affected = self._affected_trips(
            changed, kept, indexed.keeping(state.trips["version"]), context
        )
        due = cut.only(cut.table["trip_id"].isin({*changed.table["trip_id"], *affected}))
        judged, found = self._judge(due, context)

        kept = kept[~among(kept["trip_id"], judged["trip_id"])]
        standing = state.findings[among(state.findings["trip_id"], kept["trip_id"])]
        found = journal.identified(found, judged, state.announced, standing["finding_id"])
        moved = [trip_spans(table, self.params) for table in (changed.table, state.trips[gone])]
        drawn = self._replace_fixes(window, Spans.of(window.core.frame, *moved), judged, found)
        set_aside = pd.read_parquet(folders.validated / "set_aside.parquet")
        changes = {
            "revision": self.number,
            "batch": len(self.store),
            "to_rescore": sorted(affected - set(due.table["trip_id"])),
            "indexes": self._merge_indexes(indexes, work),
            "set_aside": day_files.replace_set_aside(
                set_aside, window.core, self.store, progress.set_aside, self.draft
            ),
        }
        still_drawn = state.sketches[among(state.sketches["trip_id"], kept["trip_id"])]
        return State(
            progress=progress.model_copy(update=changes),
            catalog=catalog,
            announced=journal.with_new(state.announced, found, self.number),
            trips=pd.concat([kept, judged] if len(kept) else [judged], ignore_index=True),
            findings=pd.concat([standing, found], ignore_index=True),
            devices=self._grade_devices(window, set_aside),
            sketches=pd.concat([still_drawn, drawn], ignore_index=True),
        )

    def _add_index(self, changed: TripStore) -> dict[str, int]:
        """Index the changed trips, and return the name and size of every index."""
        name = f"{self.number:06d}"
        scoring.write_context(changed, self.model, self.params, self.draft.staging / INDEXES / name)
        return self.state.progress.indexes | {name: int(changed.table["fixes"].sum())}

    def _affected_trips(
        self, changed: TripStore, kept: pd.DataFrame, earlier: Context, context: Context
    ) -> set[str]:
        """A late trip may be the original of an earlier one, or show that a silence was shared."""
        state = self.state
        if kept.empty:
            return set()
        affected = context.affected_since(earlier)
        lost = set(state.trips["trip_id"]) - set(kept["trip_id"])
        affected.update(state.findings["trip_id"][state.findings["related_trip"].isin(lost)])
        late = changed.only(changed.table["start"] <= kept["end"].max())
        implicated = partial(_implicated, self.model.ensemble.with_context(context))
        affected.update(*spread(self.params, implicated, late.partitions()))
        return (affected | set(state.progress.to_rescore)) & set(kept["trip_id"])

    def _judge(self, due: TripStore, context: Context) -> tuple[pd.DataFrame, pd.DataFrame]:
        groups = self.recorded.by_model(due.table, self.model)
        tables, findings = zip(
            *(scoring.judge(due.only(rows), model, context, self.params) for model, rows in groups),
            strict=True,
        )
        judged = pd.concat(tables).assign(batch=len(self.store), revision=self.number)
        return self.recorded.dated(judged), pd.concat(findings, ignore_index=True)

    def _replace_fixes(
        self, window: Window, region: Spans, judged: pd.DataFrame, found: pd.DataFrame
    ) -> pd.DataFrame:
        """Write the fixes of the region, and return the sketches of the trips worth showing."""
        shown = sketches.wanted(judged, found, sketches.SPARE * self.params.report.max_maps)
        drawn: dict[str, str] = {}
        fills, quality = self.model.manifest.groundwork.fills, self.store.quality()
        rows = reporting.exported(window.store, fills, shown, quality, self.params, drawn)
        day_files.replace_fixes(rows, region, self.draft)
        return pd.DataFrame({"trip_id": list(drawn), "sketch": list(drawn.values())}, dtype="str")

    def _grade_devices(self, window: Window, set_aside: pd.DataFrame) -> pd.DataFrame:
        earlier, zone = self.state.devices, self.params.input.zone
        days = pd.read_parquet(window.folders.trips / "days.parquet")
        graded = devices.grade(days, set_aside, zone)

        def in_core(days: pd.DataFrame) -> pd.Series:
            noon = pd.to_datetime(days["day"], format="ISO8601") + pd.Timedelta(hours=12)
            noon_s = seconds(noon.dt.tz_localize(zone, nonexistent="shift_forward"))
            spans = from_times(days["vehicle_id"], noon_s - 12 * 3600, noon_s + 12 * 3600)
            return pd.Series(window.core.meet(spans), days.index)

        kept = [earlier[~in_core(earlier)]] if len(earlier) else []
        return devices.worst_first(pd.concat([*kept, graded[in_core(graded)]]))

    def _merge_indexes(self, indexes: dict[str, int], work: Path) -> dict[str, int]:
        """Keep each index larger than all the later ones together, so that there are few."""
        names = list(indexes)
        joining = [names.pop()]
        size = indexes[joining[0]]
        while names and indexes[names[-1]] <= size < LARGEST_MERGE:
            size += indexes[names[-1]]
            joining.insert(0, names.pop())
        if len(joining) > 1:
            Context.merge([self.draft.find(INDEXES / name) for name in joining], work / "merged")
            shutil.rmtree(newest := self.draft.staging / INDEXES / joining[-1])
            (work / "merged").replace(newest)
            self.draft.outdated.update(INDEXES / name for name in joining)
        return {name: indexes[name] for name in names} | {joining[-1]: size}


def _versions(partition: Partition) -> pd.Series:
    """A number for each trip that changes with anything that its score depends on."""
    trips = partition.trips()
    names = [n for n in trips.fixes if n not in ("trip", "place", "source", "row", "borrowed")]
    fixes = pd.DataFrame({name: np.nan_to_num(trips[name] + 0.0, nan=-1) for name in names})
    sums = np.append(np.uint64(0), _hashed(fixes).cumsum())
    bills = trips.table.filter(like="waybill_").sort_index(axis=1)
    billed = bills.notna().any(axis=1).to_numpy()
    facts = trips.table[["trip_id", "vehicle_id"]].assign(fixes=np.diff(sums[trips.offsets]))
    facts["bill"] = _hashed(bills.astype("str")) * billed if billed.any() else np.uint64(0)
    return pd.Series(_hashed(facts).view(np.int64), trips.table.index)


def _hashed(rows: pd.DataFrame) -> Ints:
    return np.asarray(pd.util.hash_pandas_object(rows, index=False))


def _implicated(ensemble: Ensemble, partition: Partition) -> set[str]:
    return ensemble.affected_trips(partition.trips())
