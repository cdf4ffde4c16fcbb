"""Score trips with every detector, and give each trip its verdict and findings."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from haulwatch.arrays import Array, Floats
from haulwatch.detectors.protocol import Detector, Evidence
from haulwatch.detectors.table import DETECTORS
from haulwatch.tracks.clock import TIME, from_seconds
from haulwatch.tracks.trips import Trips
from haulwatch.verdicts.thresholds import Threshold, VerdictParams

SUSPICIOUS_FROM = 0.5
FINDINGS = [
    "finding_id",
    "trip_id",
    "vehicle_id",
    "kind",
    "detector",
    "start",
    "end",
    "lat",
    "lon",
    "score",
    "reason",
]


@dataclass(frozen=True)
class Panel:
    """The trained detectors with their thresholds, and why each of the others is absent."""

    detectors: Mapping[str, Detector]
    thresholds: Mapping[str, Threshold]
    absent: Mapping[str, str]
    params: VerdictParams

    def judge(self, trips: Trips, zone: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The table of the trips with their verdicts, and their findings."""
        raw: dict[str, Floats | float] = {}
        why_not: dict[str, Array | str] = {}
        scaled = {}
        findings: list[dict[str, object]] = []
        for name in DETECTORS:
            if name not in self.detectors:
                raw[f"score_{name}"] = np.nan
                why_not[name] = self.absent.get(name, "the model predates it")
                continue
            scores = self.detectors[name].score(trips)
            scaled[name] = self.thresholds[name].scaled(scores.values)
            raw[f"score_{name}"], why_not[name] = scores.values, scores.why_not
            findings += self._findings(name, trips, scaled[name], zone)

        table = trips.table
        score = pd.DataFrame(scaled, table.index, dtype=float).max(axis=1)
        gaps = self._lack_of_data(table).mask(
            lambda gap: gap.isna() & score.isna(), "No detector could judge it."
        )
        verdict = np.select(
            [score >= SUSPICIOUS_FROM, gaps.notna()], ["suspicious", "unverifiable"], "clear"
        )
        note = gaps.fillna("")
        for detector, reason in pd.DataFrame(why_not, table.index).items():
            note += (f" {detector} abstained: " + reason + ".").where(reason != "", "")
        judged = table.assign(verdict=verdict, score=score, **raw, note=note.str.strip())
        return judged, findings_frame(findings)

    def _findings(
        self, name: str, trips: Trips, scaled: Floats, zone: str
    ) -> list[dict[str, object]]:
        flagged = trips.take(scaled >= SUSPICIOUS_FROM)
        if not len(flagged):
            return []
        found = zip(
            flagged.table["trip_id"],
            flagged.table["vehicle_id"],
            scaled[scaled >= SUSPICIOUS_FROM],
            self.detectors[name].explain(flagged),
            strict=True,
        )
        return [
            {"trip_id": trip_id, "vehicle_id": vehicle, "detector": name, "score": score}
            | _worded(evidence, trip_id, zone)
            for trip_id, vehicle, score, several in found
            for evidence in several
        ]

    def _lack_of_data(self, table: pd.DataFrame) -> pd.Series:
        trusted = table["fixes"] - table["device_faults"]
        observed_km, least = (
            table["distance_km"] - table["unobserved_km"],
            self.params.min_observed_share,
        )
        causes = {
            "It has too few usable fixes.": trusted < self.params.min_fixes,
            "Too many of its fixes are device faults.": trusted < least * table["fixes"],
            "Too much of its distance was not observed.": observed_km
            < least * table["distance_km"],
        }
        gaps = pd.Series(np.select(list(causes.values()), list(causes), ""), table.index)
        return gaps.where(gaps != "")


def findings_frame(findings: list[dict[str, object]]) -> pd.DataFrame:
    types = (
        dict.fromkeys(FINDINGS, "str")
        | {"start": TIME, "end": TIME}
        | dict.fromkeys(("lat", "lon", "score"), "float64")
    )
    return pd.DataFrame(findings, columns=FINDINGS).astype(types)


def _worded(evidence: Evidence, trip_id: str, zone: str) -> dict[str, object]:
    start, end = from_seconds(np.array([evidence.start_s, evidence.end_s]))
    clock = {"start": f"{start.tz_convert(zone):%H:%M}", "end": f"{end.tz_convert(zone):%H:%M}"}
    return {
        "finding_id": "F-"
        + hashlib.sha256(f"{trip_id}\n{evidence.kind}".encode()).hexdigest()[:12],
        "kind": evidence.kind,
        "start": start,
        "end": end,
        "lat": evidence.lat,
        "lon": evidence.lon,
        "reason": evidence.reason.format(**evidence.values, **clock),
    }
