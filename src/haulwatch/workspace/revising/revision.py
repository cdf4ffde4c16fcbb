"""Bring the running results up to the store's last batch, scoring only trips that have changed."""

import shutil
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from haulwatch.arrays import Bools, Ints
from haulwatch.detectors.fleet import Fleet
from haulwatch.detectors.physics.outages import Outages
from haulwatch.detectors.reuse.memory import Memory
from haulwatch.model import Model
from haulwatch.params import Params
from haulwatch.quality import devices
from haulwatch.report import sketches
from haulwatch.stages import concluding, scoring
from haulwatch.stages.folders import Folders
from haulwatch.stages.workers import spread
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.ids import among
from haulwatch.tracks.spans import Spans, from_times
from haulwatch.tracks.store import Portion, TripStore
from haulwatch.verdicts.judging import Panel
from haulwatch.workspace import layout
from haulwatch.workspace.revising import day_files
from haulwatch.workspace.revising.state import HIDDEN, State
from haulwatch.workspace.revising.window import Recutting, Window, trip_spans
from haulwatch.workspace.store import journal
from haulwatch.workspace.store.batches import Store

MEMORIES = HIDDEN / "memory"
LARGEST_MERGE = 30_000_000
"""In remembered fixes. Larger memories stay apart, which bounds the slowest update."""


@dataclass
class Revision:
    """Changes `state`, and writes to `staging` what replaces the `outdated` folders of results."""

    state: State
    store: Store
    model: Model
    params: Params
    staging: Path
    outdated: list[Path] = field(default_factory=list)

    def run(self, work: Path) -> None:
        state, progress, last = self.state, self.state.progress, self.state.catalog
        state.catalog = last.extended(self.store)
        progress.revision, progress.batch = progress.revision + 1, len(self.store)
        folders = Folders(work / "window")
        recutting = Recutting(self.store, last, state.catalog, state.trips, folders, self.params)
        window = recutting.window(set(progress.doubted))
        cut = window.store.only(window.store.table["in_core"])
        versions = pd.concat(spread(self.params, _versions, cut.portions()))
        cut = replace(cut, table=cut.table.drop(columns="in_core").assign(version=versions))

        changed = cut.only(~cut.table["version"].isin(state.trips["version"]))
        gone = ~window.outside & ~state.trips["version"].isin(cut.table["version"]).to_numpy()
        moved = [trip_spans(table, self.params) for table in (changed.table, state.trips[gone])]
        fleet, doubted = self._meet(changed, gone)
        due = cut.only(cut.table["trip_id"].isin({*changed.table["trip_id"], *doubted}))
        progress.doubted = sorted(doubted - set(due.table["trip_id"]))
        shown = self._judge(due, gone, fleet)
        self._replace_fixes(window, Spans.of(window.core.frame, *moved), shown, last.number > 0)
        self._replace_quality(window)
        self._merge_memories(work)

    def _meet(self, changed: TripStore, gone: Bools) -> tuple[Fleet, set[str]]:
        """All trips as they now stand, and the earlier ones that the changes may bear on."""
        state, memories = self.state, self.state.progress.memories
        kept, new = state.trips[~gone], f"{state.progress.revision:06d}"
        silences = scoring.remember(changed, self.model, self.params, self.staging / MEMORIES / new)
        memories[new] = int(changed.table["fixes"].sum())
        standing = pd.concat([kept, changed.table])
        earlier = state.silences[among(state.silences["trip_id"], kept["trip_id"])]
        silences = pd.concat([earlier, silences], ignore_index=True)
        opened = [Memory.open(self._place(MEMORIES / name)) for name in memories]
        fleet = Fleet(
            [
                m.forgetting(~m.table["version"].isin(standing["version"]).to_numpy())
                for m in opened
            ],
            Outages.of(standing, silences),
        )
        doubted = self._doubted(changed, kept, earlier, fleet) if len(kept) else set()
        state.silences = silences
        return fleet, (doubted | set(state.progress.doubted)) & set(kept["trip_id"])

    def _doubted(
        self, changed: TripStore, kept: pd.DataFrame, silences: pd.DataFrame, fleet: Fleet
    ) -> set[str]:
        """A late trip may be the original of an earlier one, or show that a silence was shared."""
        state, times = self.state, silences[["start_s", "end_s"]].to_numpy().T
        before = Outages.of(state.trips, state.silences).shared(*times)
        doubted = set(silences["trip_id"][before != fleet.outages.shared(*times)])
        lost = set(state.trips["trip_id"]) - {*kept["trip_id"], *changed.table["trip_id"]}
        copies = state.findings.dropna(subset="original")
        for trip_id, reason in zip(copies["trip_id"], copies["reason"], strict=True):
            doubted |= {trip_id for original in lost if original in reason}
        late = changed.only(changed.table["start"] <= kept["end"].max())
        implicated = partial(_implicated, self.model.panel.meet(fleet))
        return doubted.union(*spread(self.params, implicated, late.portions()))

    def _judge(self, due: TripStore, gone: Bools, fleet: Fleet) -> sketches.Wanted:
        state, progress = self.state, self.state.progress
        judged, found = scoring.judge(due, self.model, fleet, self.params)
        judged = judged.assign(batch=progress.batch, revision=progress.revision)
        kept = state.trips[~gone & ~among(state.trips["trip_id"], judged["trip_id"])]
        state.trips = pd.concat([kept, judged] if len(kept) else [judged], ignore_index=True)
        standing = state.findings[among(state.findings["trip_id"], kept["trip_id"])]
        found = journal.identified(found, judged, state.announced, standing["finding_id"])
        state.findings = pd.concat([standing, found], ignore_index=True)
        state.announced = journal.with_new(state.announced, found, progress.revision)
        state.sketches = state.sketches[among(state.sketches["trip_id"], kept["trip_id"])]
        return sketches.wanted(judged, found, sketches.SPARE * self.params.report.max_maps)

    def _replace_fixes(
        self, window: Window, region: Spans, shown: sketches.Wanted, keep_rest: bool
    ) -> None:
        drawn: dict[str, str] = {}
        fills, quality = self.model.manifest.groundwork.fills, self.store.quality()
        rows = concluding.exported(window.store, fills, shown, quality, self.params, drawn)
        self.outdated += day_files.replace_fixes(rows, region, keep_rest, self.staging)
        more = pd.DataFrame({"trip_id": list(drawn), "sketch": list(drawn.values())}, dtype="str")
        self.state.sketches = pd.concat([self.state.sketches, more], ignore_index=True)

    def _replace_quality(self, window: Window) -> None:
        state, folders, zone = self.state, window.folders, self.params.input.zone
        set_aside = pd.read_parquet(folders.validated / "set_aside.parquet")
        self.outdated += day_files.replace_set_aside(
            set_aside, window.core, self.store, state.progress.set_aside, self.staging
        )
        graded = devices.grade(pd.read_parquet(folders.trips / "days.parquet"), set_aside, zone)

        def in_core(days: pd.DataFrame) -> pd.Series:
            noon = pd.to_datetime(days["day"], format="ISO8601") + pd.Timedelta(hours=12)
            noon_s = seconds(noon.dt.tz_localize(zone, nonexistent="shift_forward"))
            spans = from_times(days["vehicle_id"], noon_s - 12 * 3600, noon_s + 12 * 3600)
            return pd.Series(window.core.meet(spans), days.index)

        kept = [state.devices[~in_core(state.devices)]] * bool(len(state.devices))
        state.devices = devices.worst_first(pd.concat([*kept, graded[in_core(graded)]]))

    def _merge_memories(self, work: Path) -> None:
        """Each is kept larger than all the later ones together, so that there are only a few."""
        memories = self.state.progress.memories
        names = list(memories)
        joining = [names.pop()]
        size = memories[joining[0]]
        while names and memories[names[-1]] <= size < LARGEST_MERGE:
            size += memories[names[-1]]
            joining.insert(0, names.pop())
        if len(joining) > 1:
            Memory.merged([self._place(MEMORIES / name) for name in joining], work / "merged")
            shutil.rmtree(self.staging / MEMORIES / joining[-1])
            (work / "merged").replace(self.staging / MEMORIES / joining[-1])
            self.outdated += [MEMORIES / name for name in joining]
            self.state.progress.memories = {n: memories[n] for n in names} | {joining[-1]: size}

    def _place(self, name: Path) -> Path:
        return (
            self.staging if (self.staging / name).exists() else layout.RESULTS.absolute()
        ) / name


def _versions(portion: Portion) -> pd.Series:
    """A number for each trip that changes with anything that its score depends on."""
    trips = portion.trips()
    names = [n for n in trips.fixes if n not in ("trip", "place", "source", "row", "borrowed")]
    fixes = pd.DataFrame({name: np.nan_to_num(trips[name] + 0.0, nan=-1) for name in names})
    sums = np.append(np.uint64(0), _hashed(fixes).cumsum())
    bills = trips.table.filter(like="bill_").sort_index(axis=1)
    billed = bills.notna().any(axis=1).to_numpy()
    facts = trips.table[["trip_id", "vehicle_id"]].assign(fixes=np.diff(sums[trips.offsets]))
    facts["bill"] = _hashed(bills.astype("str")) * billed if billed.any() else np.uint64(0)
    return pd.Series(_hashed(facts).view(np.int64), trips.table.index)


def _hashed(rows: pd.DataFrame) -> Ints:
    return np.asarray(pd.util.hash_pandas_object(rows, index=False))


def _implicated(panel: Panel, portion: Portion) -> set[str]:
    return panel.implicates(portion.trips())
