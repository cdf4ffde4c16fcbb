"""Check each waybill against its track, the truck's other waybills, and the usual prices."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, PositiveFloat

from haulwatch.detectors import storage
from haulwatch.detectors.checks import failed_checks
from haulwatch.detectors.protocol import Detector, DetectorParams, Evidence, Scores, Subject
from haulwatch.detectors.waybill.facts import FactTable, facts_of
from haulwatch.detectors.waybill.prices import Prices
from haulwatch.schema.messages import Message
from haulwatch.tracks.trips import Trips

SURE = 4.0
"""A failed yes-or-no check has this strength, and no other check can be stronger."""
REASONS = {
    "origin_not_visited": ("finding.origin_not_visited", {"km": "waybill_origin_miss_km"}),
    "destination_not_visited": ("finding.destination_not_visited", {"km": "waybill_dest_miss_km"}),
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


@dataclass(frozen=True)
class Waybill(Detector):
    name: ClassVar[str] = "waybill"
    Params: ClassVar[type[DetectorParams]] = WaybillParams
    subject: ClassVar[Subject] = "waybill"
    leaves_itself_out: ClassVar[bool] = True

    params: WaybillParams
    prices: Prices

    @classmethod
    def fit(cls, history: Trips, params: WaybillParams, seed: int) -> Self:
        facts = facts_of(history.table)
        prices = Prices.fit(facts["priced_km"], facts["waybill_weight_t"], facts["waybill_amount"])
        return cls(params, prices)

    def score(self, trips: Trips) -> Scores:
        facts, strengths = self._checked(trips)
        has_waybill = facts["waybill_id"].notna().to_numpy()
        unchecked = strengths[list(CHECKED_PARTS)].isna().to_numpy()
        remarks = np.full(len(trips), None)
        for trip in np.flatnonzero(has_waybill & unchecked.any(axis=1)):
            parts = list(compress(CHECKED_PARTS.values(), unchecked[trip]))
            remarks[trip] = Message("remark.unchecked", parts=parts)
        worst = strengths.max(axis=1).clip(0.01, SURE).to_numpy()
        return Scores(np.where(has_waybill, worst, np.nan), remarks)

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        facts, strengths = self._checked(trips)
        each = zip(facts.iterrows(), failed_checks(strengths), strict=True)
        return [[_evidence(kind, row) for kind in kinds] for (_, row), kinds in each]

    def save(self, folder: Path) -> None:
        storage.write_state(folder, self.prices)

    @classmethod
    def load(cls, folder: Path, params: WaybillParams) -> Self:
        return cls(params, Prices(**storage.read_state(folder)))

    def _checked(self, trips: Trips) -> tuple[FactTable, pd.DataFrame]:
        """Return the facts with a `usual_amount`, and a column of strengths for each check.

        A strength is a multiple of the check's limit. It is blank if the check cannot be made.
        """
        facts, params = facts_of(trips.table), self.params
        facts["usual_amount"] = self.prices.usual(facts["priced_km"], facts["waybill_weight_t"])
        excess_km = facts["waybill_distance_km"] - facts["most_km"]
        allowed_km = params.distance_share * facts["most_km"] + params.distance_km
        log_ratio = np.log((facts["waybill_amount"] / facts["usual_amount"]).clip(lower=1))
        stood = (facts["most_km"] < params.min_haul_km) & ~(facts["line_km"] < params.min_haul_km)
        strengths = {
            "origin_not_visited": facts["waybill_origin_miss_km"] / params.miss_km,
            "destination_not_visited": facts["waybill_dest_miss_km"] / params.miss_km,
            "wrong_direction": facts["waybill_wrong_order"].astype(float) * SURE,
            "no_haul": stood * SURE,
            "double_haul": facts["waybill_rival"].notna() * SURE,
            "created_after_haul": facts["late_h"] * 3600 / params.late_s,
            "distance_overbilled": excess_km / allowed_km,
            "amount_out_of_line": log_ratio / self.prices.log_limit(params.amount_ratio),
        }
        return facts, pd.DataFrame(strengths, dtype=float)


def _evidence(kind: str, row: pd.Series) -> Evidence:
    end = "dest" if kind == "destination_not_visited" else "origin"
    place = [
        row[[f"waybill_{end}_{axis}", f"{end}_{axis}"]].astype(float).bfill().iloc[0]
        for axis in ("lat", "lon")
    ]
    message_id, columns = REASONS[kind]
    reason = Message(message_id, **{name: row[column] for name, column in columns.items()})
    return Evidence(kind, row["start_s"], row["end_s"], place[0], place[1], reason)
