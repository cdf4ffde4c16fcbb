"""Detectors' evidence to findings: one for each incident, in plain words."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from haulwatch.detectors.protocol import Evidence, Subject
from haulwatch.runtime.arrays import Floats
from haulwatch.schema.table import TIME
from haulwatch.tracks.clock import from_seconds

OUTLINE_POINTS = 100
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
    "stretch": "str",
    "original": "str",
}
SHAPES = ["stretch", "original"]
"""Lines of lon and lat, in JSON."""


@dataclass
class Finding:
    trip_id: str
    vehicle_id: str
    subject: Subject
    detectors: list[str]
    score: float
    evidence: Evidence
    track: Floats
    """Rows of time, lat and lon: the trusted fixes of its trip."""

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


def finding_id(*names: str) -> str:
    return "F-" + hashlib.sha256("\n".join(names).encode()).hexdigest()[:12]


def _row(finding: Finding, zone: str) -> dict[str, object]:
    evidence = finding.evidence
    start, end = from_seconds(np.array([evidence.start_s, evidence.end_s])).tz_convert(zone)
    time_s = finding.track[:, 0]
    within = (time_s >= evidence.start_s) & (time_s <= evidence.end_s)
    spelling = "%H:%M" if evidence.end_s - evidence.start_s < 86400 else "%m-%d %H:%M"
    return {
        "finding_id": finding_id(finding.trip_id, evidence.kind),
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
        "stretch": _outline(finding.track[within, 1:]),
        "original": None if evidence.original is None else _outline(evidence.original),
    }


def _outline(track: Floats) -> str | None:
    """With few enough points for a map. None for what is no line, or crosses the date line."""
    if len(track) < 2 or not np.ptp(track, axis=0).any() or np.ptp(track[:, 1]) > 180:
        return None
    rows = np.unique(np.linspace(0, len(track) - 1, OUTLINE_POINTS).round().astype(int))
    return json.dumps(track[rows, ::-1].round(5).tolist(), separators=(",", ":"))
