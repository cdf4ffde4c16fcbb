"""Know which batches hold each vehicle's days, and so how far new rows reach into the store."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.params import Params
from haulwatch.pipeline import partitions
from haulwatch.quality.rules import rolled_over_days
from haulwatch.runtime.arrays import Array, Floats, offsets_from_sizes
from haulwatch.schema.columns import WaybillTable
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.spans import DAY_S, Spans, from_times, on_line
from haulwatch.trips.waybills import due_s, with_plates
from haulwatch.workspace.store import batches
from haulwatch.workspace.store.batches import Store

CONTEXT_ROWS = 50
"""However long a tracker slept, this many fixes on each side are cut together with new ones."""
_COUNTED = ["source", "row", "vehicle_id", "time"]


def count_days(vehicles: pd.Series, time_s: Floats) -> pd.DataFrame:
    """Return a row for each vehicle and UTC day, with the day as a span and its number of fixes."""
    start_s = np.floor(time_s / DAY_S) * DAY_S
    keys = pd.DataFrame({"vehicle_id": vehicles.fillna(""), "start_s": start_s})
    days = keys.groupby(["vehicle_id", "start_s"]).size().rename("rows").reset_index()
    return days.assign(end_s=days["start_s"] + DAY_S)


def with_openness(waybills: WaybillTable, store: Store, params: Params) -> WaybillTable:
    """Add `is_open`, which says that more of a waybill's haul may be yet to come.

    An export is taken to be whole, but a database goes on. Its trucks may be late by a long rest.
    """
    closes_s = due_s(waybills, params.hauls) + params.joining.longest_rest_s
    return waybills.assign(is_open=store.pulled_until_s < closes_s)


@dataclass(frozen=True)
class Catalog:
    """What the store held when the batch with this `number` was its last."""

    number: int
    days: pd.DataFrame
    """How many fixes stand, for each batch, vehicle and day."""
    waybill_rows: pd.DataFrame

    @classmethod
    def empty(cls) -> Self:
        days = count_days(pd.Series(dtype="str"), np.empty(0))
        return cls(0, days.assign(batch=0), pd.DataFrame())

    def extended(self, store: Store) -> Self:
        """Return the catalog of the whole store, reading only what has changed since this one."""
        waybills = [self.waybill_rows] if len(self.waybill_rows) else []
        waybills += store.frames(batches.WAYBILLS, self.number)
        days = pd.concat([self.days, *store.frames(batches.DAYS, self.number)])
        amended = self._amended_batches(store)
        recounted = [
            count_days(rows["vehicle_id"], seconds(rows["time"])).assign(batch=number)
            for number in amended
            for rows in map(partitions.as_frame, store.rows(number, columns=_COUNTED))
        ]
        return type(self)(
            len(store),
            pd.concat([days[~days["batch"].isin(amended)], *recounted], ignore_index=True),
            pd.concat(waybills, ignore_index=True) if waybills else self.waybill_rows,
        )

    def _amended_batches(self, store: Store) -> list[int]:
        """Return the batches in which rows have been withdrawn, replaced or reinstated since."""
        withdrawals = (w for batch in store.batches[self.number :] for w in batch.withdrawals)
        sources = [withdrawal.source for withdrawal in withdrawals if withdrawal.kind == "gps"]
        both = pd.concat([store.up_to(self.number).corrections, store.corrections])
        sources += both.drop_duplicates(["source", "row"], keep=False)["source"].unique().tolist()
        return sorted(set(store.batch_of(np.array(sources)).tolist()))

    @property
    def dates(self) -> Array:
        return np.asarray((self.days["start_s"].unique() // DAY_S).astype("datetime64[D]"))

    def waybills(self, store: Store, params: Params) -> pd.DataFrame | None:
        store = store.up_to(self.number)
        waybills = store.current_waybills([self.waybill_rows])
        plates = self.days["vehicle_id"].drop_duplicates()
        if waybills is None:
            return None
        return with_openness(with_plates(waybills, plates[plates != ""]), store, params)

    def changed_days(self, earlier: "Catalog") -> pd.DataFrame:
        """Return the days that have gained or lost rows, or now seem to be 1024 weeks early."""
        early = np.setxor1d(rolled_over_days(self.dates), rolled_over_days(earlier.dates))
        redated = self.days["start_s"].isin(early.astype(np.int64) * DAY_S)
        recounted = pd.concat([earlier.days, self.days]).drop_duplicates(keep=False)
        return pd.concat([self.days[redated], recounted])

    def widened(self, spans: Spans, params: Params) -> Spans:
        """Widen spans to whole days, and as far beyond as one fix can affect how another is cut."""
        reach_s = max(
            params.trips.reuse_gap_s,
            2 * params.trips.believe_after_s,
            params.trips.long_stop_s,
            params.joining.longest_rest_s if params.joining.enabled else 0,
        )
        margin_s, frame = np.ceil(reach_s / DAY_S) * DAY_S, spans.frame
        start_s, end_s = frame["start_s"] // DAY_S * DAY_S, -(-frame["end_s"] // DAY_S) * DAY_S

        # Put the vehicles' days in order on one line, with a running count of their fixes.
        own = self.days[self.days["vehicle_id"].isin(spans.vehicles)]
        places = on_line(
            spans.vehicles.get_indexer(pd.Index(own["vehicle_id"])), own["start_s"].to_numpy()
        )
        order, codes = np.argsort(places), spans.starts.real
        places, counts = places[order], offsets_from_sizes(own["rows"].to_numpy()[order])
        day_s = np.append(places.imag, np.nan)

        # From each end of a span, go on to the day that completes CONTEXT_ROWS of its vehicle.
        first, after = (
            np.searchsorted(places, on_line(codes, s.to_numpy())) for s in (start_s, end_s)
        )
        lowest, beyond = (np.searchsorted(places.real, codes, side) for side in ("left", "right"))
        back = np.maximum(
            np.searchsorted(counts, counts[first] - CONTEXT_ROWS, "right") - 1, lowest
        )
        ahead = np.minimum(np.searchsorted(counts, counts[after] + CONTEXT_ROWS), beyond)
        start_s = np.fmin(start_s - margin_s, np.where(back < first, day_s[back], np.nan))
        end_s = np.fmax(end_s + margin_s, np.where(ahead > after, day_s[ahead - 1] + DAY_S, np.nan))
        return Spans.of(from_times(frame["vehicle_id"], start_s, end_s))
