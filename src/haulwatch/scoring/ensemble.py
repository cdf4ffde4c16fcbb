"""Score trips with every detector, and give each trip its verdict and findings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from haulwatch.detectors.context import Context
from haulwatch.detectors.protocol import Detector, Evidence, Measures, Scores, highest
from haulwatch.detectors.registry import DETECTORS
from haulwatch.runtime.arrays import Bools
from haulwatch.schema.findings import FindingTable
from haulwatch.schema.messages import Message
from haulwatch.schema.trips import ScoredTripTable
from haulwatch.scoring import findings
from haulwatch.scoring.calibration import Calibration
from haulwatch.scoring.findings import Finding
from haulwatch.scoring.notes import POOR_TRACKS, notes, why_unverifiable
from haulwatch.scoring.thresholds import VerdictParams, score_of
from haulwatch.tracks.trips import Trips

DOUBTED_MARGIN = -0.5
"""Evidence that a wild tracker may explain ranks halfway between an ordinary trip and a finding."""


@dataclass(frozen=True)
class Ensemble:
    detectors: Mapping[str, Detector]
    """The trained detectors, by falling weight. The first to see an incident gives its reason."""
    calibration: Calibration
    params: VerdictParams
    outdated: Sequence[str] = ()
    """An earlier version trained these detectors by a method that is gone, so they abstain."""

    def with_context(self, context: Context) -> Self:
        """Return a copy whose detectors can compare trips with those in `context`."""
        detectors = {name: context.give_to(d) for name, d in self.detectors.items()}
        return replace(self, detectors=detectors)

    def affected_trips(self, trips: Trips) -> set[str]:
        """Return the ids of the trips in the context whose scores these trips may change."""
        return set().union(*(d.affected_trips(trips) for d in self.detectors.values()))

    def judge(self, trips: Trips) -> tuple[ScoredTripTable, FindingTable]:
        """Return the table of the trips with their verdicts, and their findings."""
        scores = {name: self._scores(name, trips) for name in self.detectors}
        checks, in_doubt = self._margins(trips, scores)
        margins = {name: highest(own, len(trips)) for name, own in checks.items()}
        margin = highest(margins, len(trips))
        doubts = [own.doubts for own in scores.values() if own.doubts is not None]
        causes = why_unverifiable(trips, doubts, in_doubt, np.isnan(margin), self.params)
        found = findings.merged(self._findings(trips, checks))
        retrain = Scores.of(np.full(len(trips), np.nan), "abstained.outdated")
        scores |= dict.fromkeys(self.outdated, retrain)

        columns = _columns_of_detectors(scores, margins, len(trips)) | {
            "is_observed": ~np.isin(causes, POOR_TRACKS),
            "verdict": np.select(
                [margin >= 0, causes != ""], ["suspicious", "unverifiable"], "clear"
            ),
            "score": score_of(margin),
            "flagged_km": findings.flagged_km(found, trips.column("trip_id")),
            "note": pd.array(notes(causes, {n: own.remarks for n, own in scores.items()}), "str"),
        }
        # The packed halts are large, and nothing needs them after scoring.
        table = trips.table.drop(columns="waybill_halts", errors="ignore")
        judged = pd.concat([table, pd.DataFrame(columns, table.index)], axis=1)
        return judged, findings.as_table(found)

    def _scores(self, name: str, trips: Trips) -> Scores:
        """A detector that knows only one fleet abstains on the trips of another."""
        scores = self.detectors[name].score(trips)
        if not self.detectors[name].knows_one_fleet:
            return scores
        stranger = trips.column("stranger")
        remarks = scores.remarks.copy()
        remarks[stranger] = Message("remark.abstained", why=Message("abstained.stranger"))
        return replace(scores, values=np.where(stranger, np.nan, scores.values), remarks=remarks)

    def _margins(
        self, trips: Trips, scores: Mapping[str, Scores]
    ) -> tuple[dict[str, Measures], Bools]:
        """Return the margins of each detector's checks, and which trips had a finding withheld.

        Where positions jump again and again, those between the jumps may be wrong as well.
        """
        km, vehicles = trips.column("distance_km"), trips.column("vehicle_id")
        is_wild = trips.column("jumps") >= self.params.wild_jumps
        is_wild &= trips.column("device_faults") >= self.params.wild_share * trips.column("fixes")
        checks, in_doubt = {}, np.zeros(len(trips), bool)
        for name, own in scores.items():
            margins = self.calibration.margins(name, own.measures(name), km, vehicles)
            if self.detectors[name].subject == "track":
                in_doubt |= is_wild & (highest(margins, len(trips)) >= 0)
                ceiling = np.where(is_wild, DOUBTED_MARGIN, np.inf)
                margins = {check: np.minimum(each, ceiling) for check, each in margins.items()}
            checks[name] = margins
        return checks, in_doubt

    def _findings(self, trips: Trips, checks: Mapping[str, Measures]) -> Iterator[Finding]:
        for name, detector in self.detectors.items():
            is_flagged = highest(checks[name], len(trips)) >= 0
            if is_flagged.any():
                margins = {check: own[is_flagged] for check, own in checks[name].items()}
                yield from self._explained(detector, trips.take(is_flagged), margins)

    def _explained(
        self, detector: Detector, flagged: Trips, margins: Measures
    ) -> Iterator[Finding]:
        """Yield the evidence that reaches its limit, the strongest of each trip first."""
        trusted, name = flagged.trusted(), detector.name
        tracks = np.column_stack([trusted[column] for column in ("time_s", "lat", "lon", "step_m")])
        for k, all_evidence in enumerate(detector.explain(flagged)):
            trip, vehicle = flagged.column("trip_id")[k], flagged.column("vehicle_id")[k]
            weighed = [(self._margin_of(name, e, flagged, k, margins), e) for e in all_evidence]
            strong = [(margin, evidence) for margin, evidence in weighed if margin >= 0]
            for margin, evidence in sorted(strong, key=lambda pair: -pair[0]):
                score, track = float(score_of(np.array(margin))), tracks[trusted.span(k)]
                yield Finding(trip, vehicle, detector.subject, [name], score, evidence, track)

    def _margin_of(
        self, name: str, evidence: Evidence, trips: Trips, trip: int, margins: Measures
    ) -> float:
        """Evidence has the margin of its check on that trip, or that of a measure of its own."""
        check = evidence.check or name
        margin = margins[check][trip] if check in margins else np.nan
        if margin >= 0 and evidence.measure is not None:
            km, vehicle = trips.column("distance_km")[trip], trips.column("vehicle_id")[trip]
            margin = self.calibration.margin(name, check, np.array(evidence.measure), km, vehicle)
        return float(margin)


def _columns_of_detectors(
    scores: Mapping[str, Scores], margins: Measures, trips: int
) -> dict[str, Any]:
    """Return what each detector adds to the table. One that was not trained has blank columns."""
    blank = np.full(trips, np.nan)
    columns: dict[str, Any] = {
        **{
            f"score_{n}": np.asarray(scores[n].values, float) if n in scores else blank
            for n in DETECTORS
        },
        **{f"part_{name}": score_of(margins.get(name, blank)) for name in DETECTORS},
    }
    for own in scores.values():
        columns |= own.seen
    for name, own in scores.items():
        if own.excess is not None:
            columns["excess"] = np.where(margins[name] >= 0, own.excess, np.nan)
        if own.excused is not None:
            columns["excused"] = pd.array(own.excused, "str")
    return columns
