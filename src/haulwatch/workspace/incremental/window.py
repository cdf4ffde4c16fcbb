"""Cut again only the stretch of history around what has changed.

The *core* is where trips may differ from before. It is cut together with a margin, whose own trips
may be cut short by its edge, and are dropped.
"""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from haulwatch.params import Params
from haulwatch.pipeline import ingesting, preparing
from haulwatch.pipeline.folders import Folders
from haulwatch.pipeline.store import TripStore
from haulwatch.runtime.arrays import Array, Bools
from haulwatch.tracks.clock import from_seconds, seconds
from haulwatch.tracks.spans import Spans, from_times
from haulwatch.trips.table import name
from haulwatch.workspace.store.batches import Store
from haulwatch.workspace.store.catalog import Catalog


@dataclass(frozen=True)
class Window:
    folders: Folders
    core: Spans
    store: TripStore
    """With the margin's trips too. `in_core` tells them apart."""
    outside: Bools
    """For each earlier trip, whether it lies beyond the core."""


@dataclass(frozen=True)
class Recutting:
    store: Store
    last: Catalog
    catalog: Catalog
    earlier: pd.DataFrame
    """The trips as of the `last` catalog."""
    folders: Folders
    params: Params

    def window(self, again: set[str]) -> Window:
        """The trips named in `again` are taken into the core too."""
        known, needed = trip_spans(self.earlier, self.params), list[pd.DataFrame]()
        changes = self.catalog.changed_days(self.last), self._spans(self._amended)
        while True:
            asked = self.earlier["trip_id"].isin(again).to_numpy()
            core = self._widened(*changes, known[asked])
            outside = ~self._in_core(self.earlier, core) & ~asked
            loaded = self._widened(core.frame, known[~outside], *needed)
            table = self._cut(loaded)
            inside = self._in_core(table, core)
            ids, renamed = _named(table[inside], self.earlier[outside])
            needed.append(trip_spans(table[inside], self.params))
            if not renamed and loaded.cover(self._widened(needed[-1])):
                table.loc[inside, "trip_id"] = ids
                store = TripStore(self.folders.trips, table.assign(in_core=inside))
                return Window(self.folders, core, store, outside)
            again = again | renamed

    @cached_property
    def _waybills(self) -> pd.DataFrame | None:
        return self.catalog.waybills(self.store)

    @cached_property
    def _amended(self) -> pd.DataFrame:
        """Both versions of each waybill that is new, changed or gone."""
        both = [
            bills for bills in (self.last.waybills(self.store), self._waybills) if bills is not None
        ]
        if not both:
            return pd.DataFrame(
                columns=["waybill_id", "vehicle_id", "depart_s", "arrive_s"], dtype="str"
            )
        return pd.concat(both, ignore_index=True).drop_duplicates(keep=False)

    def _spans(self, waybills: pd.DataFrame) -> pd.DataFrame:
        signed = waybills[["depart_s", "arrive_s"]].to_numpy(float).T
        slack_s = self.params.hauls.sign_off_s
        return from_times(
            waybills["vehicle_id"], np.fmin(*signed) - slack_s, np.fmax(*signed) + slack_s + 1
        )

    def _widened(self, *spans: pd.DataFrame) -> Spans:
        return self.catalog.widened(Spans.of(*spans), self.params)

    def _in_core(self, table: pd.DataFrame, core: Spans) -> Bools:
        """A waybill with no times lies nowhere, and is known by its id."""
        bills = table.get("waybill_id", pd.Series(index=table.index, dtype="str"))
        amended = bills.isin(self._amended["waybill_id"])
        return np.asarray(core.meet(trip_spans(table, self.params)) | amended)

    def _cut(self, loaded: Spans) -> pd.DataFrame:
        if (bills := self._waybills) is not None:
            amended = bills["waybill_id"].isin(self._amended["waybill_id"])
            bills = bills[loaded.meet(self._spans(bills)) | amended].reset_index(drop=True)
        folders, params = self.folders, self.params
        shutil.rmtree(folders.root, ignore_errors=True)
        ingesting.ingest_rows(self._rows(loaded), bills, self.store.quality(), folders, params)
        preparing.validate_and_cut(folders, params, self.catalog.dates)
        return folders.store.table

    def _rows(self, loaded: Spans) -> Iterator[pa.Table]:
        """All rows of the new batches, and the earlier ones that lie in the spans."""
        earlier = self.catalog.days[self.catalog.days["batch"] <= self.last.number]
        for number, days in earlier[loaded.meet(earlier)].groupby("batch"):
            start, end = from_seconds(np.array([days["start_s"].min(), days["end_s"].max()]))
            where = (pc.field("time") >= start) & (pc.field("time") < end)
            for rows in self.store.rows(int(str(number)), where):
                yield rows.filter(loaded.hold(rows.select(["vehicle_id", "time"]).to_pandas()))
        for number in range(self.last.number, len(self.store)):
            yield from self.store.rows(number + 1)


def trip_spans(table: pd.DataFrame, params: Params) -> pd.DataFrame:
    """A waybill's trip depends on the fixes around its signed times as well."""
    signed = table.reindex(columns=["waybill_depart_s", "waybill_arrive_s"]).to_numpy(float).T
    slack_s = params.hauls.sign_off_s
    times = [
        seconds(table["start"]),
        seconds(table["end"]),
        *(signed - slack_s),
        *(signed + slack_s),
    ]
    return from_times(table["vehicle_id"], np.fmin.reduce(times), np.fmax.reduce(times) + 1)


def _named(new: pd.DataFrame, kept: pd.DataFrame) -> tuple[Array, set[str]]:
    """The ids of the new trips, and the kept ones whose ids would change.

    A given id that comes a second time changes the name of its first trip too.
    """
    both = pd.concat(
        [t[["given_id", "vehicle_id", "start"]] for t in (kept, new)], ignore_index=True
    )
    old_ids, new_ids = np.split(name(both)["trip_id"].to_numpy(), [len(kept)])
    return new_ids, set(kept["trip_id"][kept["trip_id"] != old_ids])
