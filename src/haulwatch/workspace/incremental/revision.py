"""Bring the running results up to the store's last batch, scoring only trips that have changed."""

import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from haulwatch.detectors.context import Fleet
from haulwatch.detectors.copies.index import TrackIndex
from haulwatch.detectors.motion.outages import Outages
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

MEMORIES = HIDDEN / "memory"
LARGEST_MERGE = 30_000_000
"""In remembered fixes. Larger memories stay apart, which bounds the slowest update."""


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
        fleet, silences, memories = self._fleet(changed, kept)
        affected = self._affected_trips(changed, kept, fleet)
        due = cut.only(cut.table["trip_id"].isin({*changed.table["trip_id"], *affected}))
        judged, found = self._judge(due, fleet)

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
            "memories": self._merge_memories(memories, work),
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
            silences=silences,
            sketches=pd.concat([still_drawn, drawn], ignore_index=True),
        )

    def _fleet(
        self, changed: TripStore, kept: pd.DataFrame
    ) -> tuple[Fleet, pd.DataFrame, dict[str, int]]:
        """Return all trips as they now stand, with their silences and the size of each memory."""
        state, name = self.state, f"{self.number:06d}"
        folder = self.draft.staging / MEMORIES / name
        new_silences = scoring.remember(changed, self.model, self.params, folder)
        memories = state.progress.memories | {name: int(changed.table["fixes"].sum())}
        standing = pd.concat([kept, changed.table])
        earlier = state.silences[among(state.silences["trip_id"], kept["trip_id"])]
        silences = pd.concat([earlier, new_silences], ignore_index=True)
        opened = [TrackIndex.open(self.draft.find(MEMORIES / name)) for name in memories]
        current = [
            m.forgetting(~m.table["version"].isin(standing["version"]).to_numpy()) for m in opened
        ]
        return Fleet(current, Outages.of(standing, silences), True), silences, memories

    def _affected_trips(self, changed: TripStore, kept: pd.DataFrame, fleet: Fleet) -> set[str]:
        """A late trip may be the original of an earlier one, or show that a silence was shared."""
        state = self.state
        if kept.empty:
            return set()
        times = state.silences[["start_s", "end_s"]].to_numpy().T
        before = Outages.of(state.trips, state.silences).shared(*times)
        affected = set(state.silences["trip_id"][before != fleet.outages.shared(*times)])
        lost = set(state.trips["trip_id"]) - set(kept["trip_id"])
        affected.update(state.findings["trip_id"][state.findings["related_trip"].isin(lost)])
        late = changed.only(changed.table["start"] <= kept["end"].max())
        implicated = partial(_implicated, self.model.ensemble.with_context(fleet))
        affected.update(*spread(self.params, implicated, late.partitions()))
        return (affected | set(state.progress.to_rescore)) & set(kept["trip_id"])

    def _judge(self, due: TripStore, fleet: Fleet) -> tuple[pd.DataFrame, pd.DataFrame]:
        groups = self.recorded.by_model(due.table, self.model)
        tables, findings = zip(
            *(scoring.judge(due.only(rows), model, fleet, self.params) for model, rows in groups),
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

    def _merge_memories(self, memories: dict[str, int], work: Path) -> dict[str, int]:
        """Keep each memory larger than all the later ones together, so that there are few."""
        names = list(memories)
        joining = [names.pop()]
        size = memories[joining[0]]
        while names and memories[names[-1]] <= size < LARGEST_MERGE:
            size += memories[names[-1]]
            joining.insert(0, names.pop())
        if len(joining) > 1:
            TrackIndex.merged(
                [self.draft.find(MEMORIES / name) for name in joining], work / "merged"
            )
            shutil.rmtree(newest := self.draft.staging / MEMORIES / joining[-1])
            (work / "merged").replace(newest)
            self.draft.outdated.update(MEMORIES / name for name in joining)
        return {name: memories[name] for name in names} | {joining[-1]: size}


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
