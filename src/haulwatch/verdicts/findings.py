"""Detectors' evidence to findings: one for each incident, in plain words."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from haulwatch.detectors.protocol import Evidence, Subject
from haulwatch.tracks.clock import TIME, from_seconds

COLUMNS = {
    "finding_id": "str",
    "trip_id": "str",
    "vehicle_id": "str",
    "kind": "str",
    "detector": "str",
    "start": TIME,
    "end": TIME,
    "lat": "float64",
    "lon": "float64",
    "score": "float64",
    "reason": "str",
}


@dataclass
class Finding:
    trip_id: str
    vehicle_id: str
    subject: Subject
    detectors: list[str]
    score: float
    evidence: Evidence

    def is_same_incident(self, other: "Finding") -> bool:
        ours, theirs = self.evidence, other.evidence
        overlap = ours.start_s <= theirs.end_s and theirs.start_s <= ours.end_s
        return ours.kind == theirs.kind or (self.subject == other.subject == "track" and overlap)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """The first of each incident speaks for it, and names the other detectors."""
    by_trip: dict[str, list[Finding]] = {}
    for finding in findings:
        kept = by_trip.setdefault(finding.trip_id, [])
        if first := next((other for other in kept if other.is_same_incident(finding)), None):
            first.detectors = list(dict.fromkeys(first.detectors + finding.detectors))
            first.score = max(first.score, finding.score)
        else:
            kept.append(finding)
    return [finding for kept in by_trip.values() for finding in kept]


def as_frame(findings: Iterable[Finding], zone: str) -> pd.DataFrame:
    return pd.DataFrame(
        [_row(finding, zone) for finding in findings], columns=list(COLUMNS)
    ).astype(COLUMNS)


def _row(finding: Finding, zone: str) -> dict[str, object]:
    evidence = finding.evidence
    start, end = from_seconds(np.array([evidence.start_s, evidence.end_s])).tz_convert(zone)
    spelling = "%H:%M" if evidence.end_s - evidence.start_s < 86400 else "%m-%d %H:%M"
    return {
        "finding_id": "F-"
        + hashlib.sha256(f"{finding.trip_id}\n{evidence.kind}".encode()).hexdigest()[:12],
        "trip_id": finding.trip_id,
        "vehicle_id": finding.vehicle_id,
        "kind": evidence.kind,
        "detector": "+".join(finding.detectors),
        "start": start,
        "end": end,
        "lat": evidence.lat,
        "lon": evidence.lon,
        "score": finding.score,
        "reason": evidence.reason.format(
            **evidence.values, start=f"{start:{spelling}}", end=f"{end:{spelling}}"
        ),
    }
