"""Turn the detectors' evidence into the table of findings, with one row for each incident."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from haulwatch.detectors.protocol import Evidence, Subject
from haulwatch.runtime.arrays import Array, Floats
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
    """The trusted fixes of its trip, as rows of time, lat, lon and the metres driven to it."""

    @property
    def stretch(self) -> Floats:
        """Return the rows of the track that the evidence is about."""
        time_s = self.track[:, 0]
        return self.track[(time_s >= self.evidence.start_s) & (time_s <= self.evidence.end_s)]

    def is_same_incident(self, other: "Finding") -> bool:
        ours, theirs = self.evidence, other.evidence
        overlap = ours.start_s <= theirs.end_s and theirs.start_s <= ours.end_s
        if self.subject == other.subject and self.subject in ("track", "origin"):
            return overlap
        # Two detectors may blame different parts of one odd route.
        return ours.kind == theirs.kind and (overlap or self.detectors[0] != other.detectors[0])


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


def flagged_km(findings: Iterable[Finding], trip_ids: Array) -> Floats:
    """Return the length of the longest stretch of each trip that has a finding, or 0."""
    longest: dict[str, float] = {}
    for finding in findings:
        km = finding.stretch[1:, 3].sum() / 1000
        longest[finding.trip_id] = max(km, longest.get(finding.trip_id, 0))
    return np.array([longest.get(trip, 0) for trip in trip_ids], float)


def as_table(findings: Sequence[Finding]) -> FindingTable:
    """A finding's id comes from its trip, its kind, and how many of that kind came before it."""
    if not findings:
        return FINDINGS.empty()
    table = pd.DataFrame(map(_row, findings), columns=FINDINGS.names)
    earlier = table.sort_values("start").groupby(["trip_id", "kind"]).cumcount().sort_index()
    names = zip(table["trip_id"], table["kind"], earlier, strict=True)
    ids = [finding_id(trip, f"{kind} {n}" if n else kind) for trip, kind, n in names]
    return table.assign(finding_id=ids).astype(FINDINGS.dtypes)


def finding_id(*names: str) -> str:
    return "F-" + hashlib.sha256("\n".join(names).encode()).hexdigest()[:12]


def _row(finding: Finding) -> dict[str, object]:
    evidence = finding.evidence
    start, end = from_seconds(np.array([evidence.start_s, evidence.end_s]))
    return {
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
        "stretch": _outline(finding.stretch[:, 1:3]),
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
