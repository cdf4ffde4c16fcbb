"""Check each waybill against its track, the truck's other waybills, and the usual prices."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, PositiveFloat

from haulwatch.detectors import storage
from haulwatch.detectors.protocol import Detector, DetectorParams, Evidence, Index, Scores, Subject
from haulwatch.detectors.records import Record
from haulwatch.detectors.waybill import names, records
from haulwatch.detectors.waybill.addresses import Addresses
from haulwatch.detectors.waybill.drivers import DriverIndex
from haulwatch.detectors.waybill.facts import FactTable, facts_of
from haulwatch.detectors.waybill.prices import Prices
from haulwatch.runtime.arrays import Array
from haulwatch.schema.messages import Message
from haulwatch.schema.trips import TRIP_WAYBILLS
from haulwatch.tracks.trips import Trips

SURE = 4.0
"""A failed yes-or-no check has this strength, and no other check can be stronger."""
REASONS = {
    "origin_not_visited": ("finding.origin_not_visited", {"km": "origin_miss_km"}),
    "destination_not_visited": ("finding.destination_not_visited", {"km": "dest_miss_km"}),
    "wrong_direction": ("finding.wrong_direction", {}),
    "no_haul": ("finding.no_haul", {"km": "distance_km"}),
    "double_haul": ("finding.double_haul", {"rival": "waybill_rival"}),
    "created_after_haul": ("finding.created_after_haul", {"hours": "late_h"}),
    "distance_overbilled": (
        "finding.distance_overbilled",
        {"billed": "waybill_distance_km", "most": "most_km"},
    ),
    "amount_out_of_line": (
        "finding.amount_out_of_line",
        {"billed": "waybill_amount", "usual": "usual_amount"},
    ),
}
"""Each check has the id of a message, and the column that holds each of its values."""
NAMED_REASONS = {
    "origin_not_visited": ("finding.named_origin_not_visited", "waybill_origin_place"),
    "destination_not_visited": ("finding.named_destination_not_visited", "waybill_dest_place"),
}
"""These messages are used instead if the place that was missed has a name."""
CHECKED_PARTS = {
    "origin_not_visited": Message("unchecked.origin"),
    "destination_not_visited": Message("unchecked.destination"),
    "created_after_haul": Message("unchecked.date"),
    "distance_overbilled": Message("unchecked.distance"),
    "amount_out_of_line": Message("unchecked.amount"),
}
"""If one of these checks cannot be made, a remark names this part of the waybill."""


class WaybillParams(DetectorParams):
    """Waybills against their tracks and each other."""

    min_score: PositiveFloat = 1.0
    """The score is the worst check as a multiple of its limit."""
    sure_score: PositiveFloat | None = 1.5
    """A score this high makes a finding, however wild the history is."""
    miss_km: PositiveFloat = 3
    """The truck must have stayed this far from a site. Nearer may be a wrong address."""
    min_haul_km: PositiveFloat = 1
    """A truck that moved less did no haul."""
    late_s: PositiveFloat = 3600
    """A waybill may be created this long after its haul, for slow paperwork."""
    distance_share: NonNegativeFloat = 0.2
    """Billed distance may exceed the track's by this share, for unseen bends and for tables."""
    distance_km: PositiveFloat = 5
    """Billed distance may exceed that by this much more."""
    amount_ratio: PositiveFloat = 1.6
    """An amount may be this multiple of the usual one, or more where prices vary widely."""
    two_trucks_s: PositiveFloat = 1800
    """One driver's two trucks must both drive for this long. Less may be a handover."""


@dataclass(frozen=True)
class Waybill(Detector):
    name: ClassVar[str] = "waybill"
    Params: ClassVar[type[DetectorParams]] = WaybillParams
    subject: ClassVar[Subject] = "waybill"
    leaves_itself_out: ClassVar[bool] = True
    index_type: ClassVar[type[Index] | None] = DriverIndex

    params: WaybillParams
    prices: Prices
    addresses: Addresses
    drivers: DriverIndex = field(default_factory=DriverIndex.none)

    @classmethod
    def fit(cls, history: Trips, params: WaybillParams, seed: int) -> Self:
        addresses = Addresses.fit(TRIP_WAYBILLS.complete(history.table))
        facts = facts_of(history.table, addresses, params.miss_km)
        prices = Prices.fit(facts["priced_km"], facts["waybill_weight_t"], facts["waybill_amount"])
        return cls(params, prices, addresses)

    def with_context(self, indexes: Sequence[DriverIndex], holds_history: bool) -> Self:
        return replace(self, drivers=DriverIndex.joined(indexes))

    def affected_trips(self, trips: Trips) -> set[str]:
        return self.drivers.overlapping(trips)

    def score(self, trips: Trips) -> Scores:
        has_waybill, remarks = pd.notna(trips.column("waybill_id")), np.full(len(trips), None)
        if not has_waybill.any():
            return Scores(np.full(len(trips), np.nan), remarks)
        facts, strengths = self._checked(trips)
        unchecked = strengths[list(CHECKED_PARTS)].isna().to_numpy()
        for trip in np.flatnonzero(has_waybill & unchecked.any(axis=1)):
            parts = list(compress(CHECKED_PARTS.values(), unchecked[trip]))
            remarks[trip] = Message("remark.unchecked", parts=parts)
        worst = strengths.max(axis=1).clip(0.01, SURE).to_numpy()
        values = np.where(has_waybill, worst, np.nan)
        seen = {
            f"seen_{name}": own for name, own in (*facts[records.SEEN].items(), *strengths.items())
        }
        return Scores(values, remarks, seen, _doubts(facts, strengths), _excess(facts, strengths))

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        facts, strengths = self._checked(trips)
        each = zip(facts.iterrows(), _failed_checks(strengths), strict=True)
        return [[_evidence(kind, row) for kind in kinds] for (_, row), kinds in each]

    @classmethod
    def records(cls, table: pd.DataFrame, is_flagged: pd.Series) -> Iterable[Record]:
        return records.records(table, is_flagged) if "seen_most_km" in table else ()

    def save(self, folder: Path) -> None:
        storage.write_state(folder, vars(self.prices) | {"addresses": self.addresses})

    @classmethod
    def load(cls, folder: Path, params: WaybillParams) -> Self:
        state = storage.read_state(folder)
        # A model of format 1 has learned no addresses.
        learned = state.pop("addresses", vars(Addresses.none()))
        return cls(params, Prices(**state), Addresses(**learned))

    def _checked(self, trips: Trips) -> tuple[FactTable, pd.DataFrame]:
        """Return the facts with a `usual_amount`, and a column of strengths for each check.

        A strength is a multiple of the check's limit. It is blank if the check cannot be made.
        """
        facts, params = facts_of(trips.table, self.addresses, self.params.miss_km), self.params
        facts["usual_amount"] = self.prices.usual(facts["priced_km"], facts["waybill_weight_t"])
        excess_km = facts["waybill_distance_km"] - facts["most_km"]
        allowed_km = params.distance_share * facts["most_km"] + params.distance_km
        log_ratio = np.log((facts["waybill_amount"] / facts["usual_amount"]).clip(lower=1))
        stood = (facts["most_km"] < params.min_haul_km) & ~(facts["line_km"] < params.min_haul_km)
        facts["driver_clash"] = np.array(self.drivers.clashes(trips, params.two_trucks_s), object)
        strengths = {
            "origin_not_visited": _missed(facts, "origin"),
            "destination_not_visited": _missed(facts, "dest"),
            "wrong_direction": facts["wrong_order"] * _is_sure(facts) * SURE,
            "no_haul": stood * SURE,
            "double_haul": facts["waybill_rival"].notna() * SURE,
            "driver_in_two_trucks": facts["driver_clash"].notna() * SURE,
            "created_after_haul": facts["late_h"] * 3600 / params.late_s,
            "distance_overbilled": excess_km / allowed_km,
            "amount_out_of_line": log_ratio / self.prices.log_limit(params.amount_ratio),
        }
        return facts, pd.DataFrame(strengths, dtype=float)


def _failed_checks(strengths: pd.DataFrame) -> list[list[str]]:
    """Return each trip's failed checks, the strongest first, or else the one nearest to failing."""
    return [
        own[(own >= min(1, own.max())) & (own > 0)].sort_values(ascending=False).index.tolist()
        for _, own in strengths.iterrows()
    ]


def _missed(facts: FactTable, end: str) -> pd.Series:
    """A name gives no exact position, so its miss has no degrees."""
    share = facts[f"{end}_miss_km"] / facts[f"{end}_limit_km"]
    is_named = facts[f"{end}_source"].notna() & share.notna()
    return share.mask(is_named, (share >= 1) * SURE)


def _is_sure(facts: FactTable) -> pd.Series:
    """Return whether both places are known well enough to accuse."""
    return facts["origin_limit_km"] + facts["dest_limit_km"] < np.inf


def _doubts(facts: FactTable, strengths: pd.DataFrame) -> Array:
    """A place that is only named keeps its trip from being clear until the truck is seen there."""
    sources = facts[["origin_source", "dest_source"]]
    is_named, miss_km = sources.notna().to_numpy(), facts[["origin_miss_km", "dest_miss_km"]]
    is_spared = strengths[list(NAMED_REASONS)].to_numpy() < 1
    is_missed = (is_named & is_spared & (miss_km > 0)).any(axis=1)
    causes = {
        "unverifiable.name_unknown": (sources == names.UNKNOWN).any(axis=1),
        "unverifiable.site_unseen": (is_named & miss_km.isna()).any(axis=1),
        "unverifiable.name_vague": is_missed | ((facts["wrong_order"] == 1) & ~_is_sure(facts)),
    }
    return np.select(list(causes.values()), list(causes), "")


def _excess(facts: FactTable, strengths: pd.DataFrame) -> Array:
    """Return the amount beyond the price of what was hauled, where a failed check measures that."""
    amount, failed = facts["waybill_amount"], strengths >= 1
    driven_share = facts["most_km"] / facts["waybill_distance_km"]
    fair = facts["usual_amount"].where(failed["amount_out_of_line"], amount)
    fair = (fair * driven_share.where(failed["distance_overbilled"], 1)).mask(failed["no_haul"], 0)
    is_known = failed[["amount_out_of_line", "distance_overbilled", "no_haul"]].any(axis=1)
    return np.asarray((amount - fair).where(is_known))


def _evidence(kind: str, row: pd.Series) -> Evidence:
    if kind == "driver_in_two_trucks":
        clash: Evidence = row["driver_clash"]
        return clash
    end = "dest" if kind == "destination_not_visited" else "origin"
    place = [
        row[[f"{end}_{axis}", f"track_{end}_{axis}"]].astype(float).bfill().iloc[0]
        for axis in ("lat", "lon")
    ]
    message_id, columns = REASONS[kind]
    if kind in NAMED_REASONS and pd.notna(row[NAMED_REASONS[kind][1]]):
        message_id, columns = NAMED_REASONS[kind][0], columns | {"name": NAMED_REASONS[kind][1]}
    if kind == "no_haul" and pd.isna(row["waybill_arrive_s"]):
        message_id, columns = "finding.did_not_go", {}
    reason = Message(message_id, **{name: row[column] for name, column in columns.items()})
    return Evidence(kind, row["start_s"], row["end_s"], place[0], place[1], reason)
