"""Turn the detectors' evidence into the table of findings, with one row for each incident."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from haulwatch.detectors.protocol import Evidence, Subject
from haulwatch.runtime.arrays import Floats
from haulwatch.schema.findings import FINDINGS, FindingTable
from haulwatch.schema.messages import VALUES
from haulwatch.tracks.clock import from_seconds

OUTLINE_POINTS = 100


@dataclass
class Finding:
    trip_id: str
    vehicle_id: str
    subject: Subject
    detectors: list[str]
    score: float
    evidence: Evidence
    track: Floats
    """The trusted fixes of its trip, as rows of time, lat and lon."""

    def is_same_incident(self, other: "Finding") -> bool:
        ours, theirs = self.evidence, other.evidence
        overlap = ours.start_s <= theirs.end_s and theirs.start_s <= ours.end_s
        return ours.kind == theirs.kind or (self.subject == other.subject == "track" and overlap)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Keep the first finding of each incident, with the best score and all of its detectors."""
    by_trip: dict[str, list[Finding]] = {}
    for finding in findings:
        kept = by_trip.setdefault(finding.trip_id, [])
        if first := next((other for other in kept if other.is_same_incident(finding)), None):
            first.detectors = list(dict.fromkeys(first.detectors + finding.detectors))
            first.score = max(first.score, finding.score)
        else:
            kept.append(finding)
    return [finding for kept in by_trip.values() for finding in kept]


def as_table(findings: Iterable[Finding]) -> FindingTable:
    return pd.DataFrame(map(_row, findings), columns=FINDINGS.names).astype(FINDINGS.dtypes)


def finding_id(*names: str) -> str:
    return "F-" + hashlib.sha256("\n".join(names).encode()).hexdigest()[:12]


def _row(finding: Finding) -> dict[str, object]:
    evidence = finding.evidence
    start, end = from_seconds(np.array([evidence.start_s, evidence.end_s]))
    time_s = finding.track[:, 0]
    within = (time_s >= evidence.start_s) & (time_s <= evidence.end_s)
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
        "message_id": evidence.reason.id,
        "message_values": VALUES.dump_json(evidence.reason.values).decode(),
        "related_trip": evidence.related_trip,
        "stretch": _outline(finding.track[within, 1:]),
        "original": None if evidence.original is None else _outline(evidence.original),
    }


def _outline(track: Floats) -> str | None:
    """Return a line with few enough points for a map, as JSON.

    A track that stays in one place, or that crosses the date line, has no outline.
    """
    if len(track) < 2 or not np.ptp(track, axis=0).any() or np.ptp(track[:, 1]) > 180:
        return None
    rows = np.unique(np.linspace(0, len(track) - 1, OUTLINE_POINTS).round().astype(int))
    return json.dumps(track[rows, ::-1].round(5).tolist(), separators=(",", ":"))
