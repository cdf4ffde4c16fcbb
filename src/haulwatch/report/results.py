"""The results of one job, as the frames that users see."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from haulwatch.cutting.lanes import NO_LANE
from haulwatch.quality.summary import Quality

_PLAIN = ["trip_id", "vehicle_id", "start", "end", "fixes", "distance_km"]
_DECIMALS = {"distance_km": 3, "unobserved_km": 3, "driving_h": 3}


@dataclass(frozen=True)
class Results:
    trips: pd.DataFrame
    """By score, highest first, once scored."""
    findings: pd.DataFrame | None
    """None if there was no model."""
    quality: Quality
    set_aside: pd.DataFrame
    devices: pd.DataFrame

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        findings: pd.DataFrame | None,
        quality: Quality,
        set_aside: pd.DataFrame,
        devices: pd.DataFrame,
        zone: str,
    ) -> Self:
        table = table.sort_values(["vehicle_id", "start", "trip_id"]).assign(
            driving_h=table["driving_s"] / 3600
        )
        scores = [str(name) for name in table if str(name).startswith("score")]
        columns = [*_PLAIN, "unobserved_km", "driving_h", "device_faults"]
        if findings is not None:
            columns = [*_PLAIN, "verdict", *scores, *columns[len(_PLAIN) :], "lane", "note"]
            if "bill_amount" in table:
                at_risk = table["bill_amount"].where(table["verdict"] == "suspicious", 0)
                table = table.assign(amount=table["bill_amount"], amount_at_risk=at_risk)
                columns[-1:-1] = ["amount", "amount_at_risk"]
            table = table.assign(lane=table["lane"].astype("Int64").mask(table["lane"] == NO_LANE))
            table = table.round(dict.fromkeys(scores, 5)).sort_values(
                "score", ascending=False, kind="stable"
            )
            findings = findings.round({"lat": 6, "lon": 6, "score": 5}).sort_values(
                ["score", "finding_id"], ascending=[False, True]
            )
            findings = _in_zone(findings, zone)
        files = pd.Series([source.name for source in quality.sources], dtype="str")
        set_aside = set_aside.assign(file=set_aside["source"].map(files))[
            ["file", "row", "reason", "detail"]
        ]
        return cls(
            _in_zone(table[columns].round(_DECIMALS), zone), findings, quality, set_aside, devices
        )

    def count(self, verdict: str) -> int:
        return int((self.trips["verdict"] == verdict).sum())


def _in_zone(frame: pd.DataFrame, zone: str) -> pd.DataFrame:
    times = {name: frame[name].dt.tz_convert(zone) for name in ("start", "end")}
    return frame.assign(**times).reset_index(drop=True)
