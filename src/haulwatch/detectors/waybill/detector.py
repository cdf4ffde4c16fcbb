"""Does a waybill agree with its track, with the truck's other waybills, and with usual prices?"""

from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, PositiveFloat

from haulwatch.detectors import storage
from haulwatch.detectors.checks import failed_checks
from haulwatch.detectors.protocol import Detector, DetectorParams, Evidence, Scores, Subject
from haulwatch.detectors.waybill.prices import Prices
from haulwatch.schema.messages import Message
from haulwatch.schema.trips import ENDS, TRIP_WAYBILLS
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import distance_m
from haulwatch.tracks.trips import Trips

ROAD_OVER_LINE = 1.4
"""What is allowed for the road where only a straight line is known."""
SURE = 4.0
"""The strength of a check that has no degrees, and the most for one that has."""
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
"""For each check, the id of its message and the column that holds each of its values."""
CHECKED_PARTS = {
    "origin_not_visited": Message("unchecked.origin"),
    "destination_not_visited": Message("unchecked.destination"),
    "created_after_haul": Message("unchecked.date"),
    "distance_overbilled": Message("unchecked.distance"),
    "amount_out_of_line": Message("unchecked.amount"),
}
"""The part of a waybill that a remark names if this check cannot be made."""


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
    """And by this much more."""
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
        bills = _facts(history.table)
        return cls(
            params,
            Prices.fit(bills["priced_km"], bills["waybill_weight_t"], bills["waybill_amount"]),
        )

    def score(self, trips: Trips) -> Scores:
        bills, strengths = self._checked(trips)
        billed = bills["waybill_id"].notna().to_numpy()
        unchecked = strengths[list(CHECKED_PARTS)].isna().to_numpy()
        remarks = np.full(len(trips), None)
        for trip in np.flatnonzero(billed & unchecked.any(axis=1)):
            parts = list(compress(CHECKED_PARTS.values(), unchecked[trip]))
            remarks[trip] = Message("remark.unchecked", parts=parts)
        worst = strengths.max(axis=1).clip(0.01, SURE).to_numpy()
        return Scores(np.where(billed, worst, np.nan), remarks)

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        bills, strengths = self._checked(trips)
        each = zip(bills.iterrows(), failed_checks(strengths), strict=True)
        return [[_evidence(kind, bill) for kind in kinds] for (_, bill), kinds in each]

    def save(self, folder: Path) -> None:
        storage.write_state(folder, asdict(self.prices))

    @classmethod
    def load(cls, folder: Path, params: WaybillParams) -> Self:
        return cls(params, Prices(**storage.read_state(folder)))

    def _checked(self, trips: Trips) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The facts, and each check as a multiple of its limit, blank where it cannot be made."""
        bills, params = _facts(trips.table), self.params
        bills["usual_amount"] = self.prices.usual(bills["priced_km"], bills["waybill_weight_t"])
        excess_km = bills["waybill_distance_km"] - bills["most_km"]
        stood = (bills["most_km"] < params.min_haul_km) & ~(bills["line_km"] < params.min_haul_km)
        strengths = {
            "origin_not_visited": bills["waybill_origin_miss_km"] / params.miss_km,
            "destination_not_visited": bills["waybill_dest_miss_km"] / params.miss_km,
            "wrong_direction": bills["waybill_wrong_order"].astype(float) * SURE,
            "no_haul": stood * SURE,
            "double_haul": bills["waybill_rival"].notna() * SURE,
            "created_after_haul": bills["late_h"] * 3600 / params.late_s,
            "distance_overbilled": excess_km
            / (params.distance_share * bills["most_km"] + params.distance_km),
            "amount_out_of_line": np.log(
                (bills["waybill_amount"] / bills["usual_amount"]).clip(lower=1)
            )
            / self.prices.log_limit(params.amount_ratio),
        }
        return bills, pd.DataFrame(strengths, dtype=float)


def _facts(table: pd.DataFrame) -> pd.DataFrame:
    """The table, with blank `waybill_` columns where there is no waybill, and what follows."""
    bills = TRIP_WAYBILLS.complete(table)
    proven = bills["waybill_confirmed"].to_numpy(bool, na_value=False)
    start_s, end_s = seconds(bills["start"]), seconds(bills["end"])
    # A track bounds the distance only if it spans the haul.
    spanned_s = np.minimum(end_s, bills["waybill_arrive_s"]) - np.maximum(
        start_s, bills["waybill_depart_s"]
    )
    whole = proven | (spanned_s >= 0.9 * (bills["waybill_arrive_s"] - bills["waybill_depart_s"]))
    sound = (bills["fixes"] > 1) & (bills["device_faults"] <= bills["fixes"] / 2)
    line_km = distance_m(*(bills[f"waybill_{name}"] for name in ENDS)) / 1000
    most_km = (bills["distance_km"] + (ROAD_OVER_LINE - 1) * bills["unobserved_km"]).where(
        whole & sound
    )
    ended_s = np.where(proven, end_s, np.fmax(bills["waybill_arrive_s"], end_s))
    return bills.assign(
        start_s=np.where(np.isnan(start_s), np.nan_to_num(end_s), start_s),
        end_s=np.where(np.isnan(end_s), np.nan_to_num(start_s), end_s),
        line_km=line_km,
        most_km=most_km,
        priced_km=bills["waybill_distance_km"]
        .fillna(most_km)
        .fillna(pd.Series(ROAD_OVER_LINE * line_km, bills.index)),
        late_h=(bills["waybill_created_s"] - ended_s) / 3600,
    )


def _evidence(kind: str, bill: pd.Series) -> Evidence:
    end = "dest" if kind == "destination_not_visited" else "origin"
    place = [
        bill[[f"waybill_{end}_{axis}", f"{end}_{axis}"]].astype(float).bfill().iloc[0]
        for axis in ("lat", "lon")
    ]
    message_id, columns = REASONS[kind]
    reason = Message(message_id, **{name: bill[column] for name, column in columns.items()})
    return Evidence(kind, bill["start_s"], bill["end_s"], place[0], place[1], reason)
