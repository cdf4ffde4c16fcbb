"""Cut again only the stretch of history around what has changed.

The *core* is where trips may differ from before. It is cut together with a margin, whose own trips
may be cut short by its edge, and are dropped.
"""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from haulwatch.arrays import Bools
from haulwatch.cutting.table import name
from haulwatch.params import Params
from haulwatch.stages import ingesting, preparing
from haulwatch.stages.folders import Folders
from haulwatch.tracks.clock import from_seconds, seconds
from haulwatch.tracks.spans import Spans, from_times
from haulwatch.tracks.store import TripStore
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

    @classmethod
    def cut(
        cls,
        store: Store,
        catalogs: tuple[Catalog, Catalog],
        earlier: pd.DataFrame,
        again: set[str],
        folders: Folders,
        params: Params,
    ) -> Self:
        """`catalogs` are the last one and the new one. Trips named in `again` are taken in too."""
        last, catalog = catalogs
        waybills = catalog.waybills(store)
        amended = _amended(last.waybills(store), waybills)
        changes = [catalog.changed_days(last, store), _bill_spans(amended, params)]
        bill_ids = set(amended["waybill_id"])
        known = trip_spans(earlier, params)

        def in_core(table: pd.DataFrame, spans: pd.DataFrame) -> Bools:
            bills = table.get("bill_waybill_id", pd.Series(index=table.index, dtype="str"))
            return np.asarray(core.meet(spans) | bills.isin(bill_ids))

        needed: list[pd.DataFrame] = []
        while True:
            core = catalog.widened(
                Spans.of(*changes, known[earlier["trip_id"].isin(again)]), params
            )
            outside = ~in_core(earlier, known) & ~earlier["trip_id"].isin(again).to_numpy()
            loaded = catalog.widened(Spans.of(core.frame, known[~outside], *needed), params)
            near = waybills
            if waybills is not None:
                wanted = loaded.meet(_bill_spans(waybills, params))
                near = waybills[wanted | waybills["waybill_id"].isin(bill_ids)].reset_index(
                    drop=True
                )
            table = _cut(
                _rows(store, catalog, last.number, loaded), near, store, catalog, folders, params
            )
            spans = trip_spans(table, params)
            inside = in_core(table, spans)

            # A given id that comes a second time changes the name of its first trip too.
            ids = name(
                pd.concat(
                    [
                        t[["given_id", "vehicle_id", "start"]]
                        for t in (earlier[outside], table[inside])
                    ],
                    ignore_index=True,
                )
            )["trip_id"].to_numpy()
            kept_ids = earlier["trip_id"][outside]
            renamed = set(kept_ids[kept_ids != ids[: len(kept_ids)]])
            if not renamed and loaded.cover(catalog.widened(Spans.of(spans[inside]), params)):
                table.loc[inside, "trip_id"] = ids[len(kept_ids) :]
                return cls(
                    folders, core, TripStore(folders.trips, table.assign(in_core=inside)), outside
                )
            again, needed = again | renamed, [*needed, spans[inside]]


def trip_spans(table: pd.DataFrame, params: Params) -> pd.DataFrame:
    """A waybill's trip depends on the fixes around its signed times as well."""
    signed = table.reindex(columns=["bill_depart_s", "bill_arrive_s"]).to_numpy(float).T
    slack_s = params.hauls.sign_off_s
    times = [
        seconds(table["start"]),
        seconds(table["end"]),
        *(signed - slack_s),
        *(signed + slack_s),
    ]
    return from_times(table["vehicle_id"], np.fmin.reduce(times), np.fmax.reduce(times) + 1)


def _bill_spans(waybills: pd.DataFrame, params: Params) -> pd.DataFrame:
    signed, slack_s = waybills[["depart_s", "arrive_s"]].to_numpy(float).T, params.hauls.sign_off_s
    return from_times(
        waybills["vehicle_id"], np.fmin(*signed) - slack_s, np.fmax(*signed) + slack_s + 1
    )


def _amended(before: pd.DataFrame | None, after: pd.DataFrame | None) -> pd.DataFrame:
    """Both versions of each waybill that is new, changed or gone."""
    both = [waybills for waybills in (before, after) if waybills is not None]
    if not both:
        return pd.DataFrame(
            columns=["waybill_id", "vehicle_id", "depart_s", "arrive_s"], dtype="str"
        )
    return pd.concat(both, ignore_index=True).drop_duplicates(keep=False)


def _rows(store: Store, catalog: Catalog, known: int, loaded: Spans) -> Iterator[pa.Table]:
    """All rows of the batches after `known`, and the earlier ones that lie in the spans."""
    days = catalog.days[catalog.days["batch"] <= known]
    for number, own in days[loaded.meet(days)].groupby("batch"):
        start, end = from_seconds(np.array([own["start_s"].min(), own["end_s"].max()]))
        where = (pc.field("time") >= start) & (pc.field("time") < end)
        for rows in store.rows(int(str(number)), where):
            keys = rows.select(["vehicle_id", "time"]).to_pandas()
            yield rows.filter(loaded.hold(keys["vehicle_id"], seconds(keys["time"])))
    for number in range(known, len(store)):
        yield from store.rows(number + 1)


def _cut(
    rows: Iterator[pa.Table],
    waybills: pd.DataFrame | None,
    store: Store,
    catalog: Catalog,
    folders: Folders,
    params: Params,
) -> pd.DataFrame:
    shutil.rmtree(folders.root, ignore_errors=True)
    ingesting.ingest_rows(rows, waybills, store.quality(), folders, params)
    preparing.validate_and_cut(folders, params, catalog.dates)
    return folders.store.table
