"""Score trips with every detector, and give each trip its verdict and findings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.detectors.context import Context
from haulwatch.detectors.protocol import Detector, Scores
from haulwatch.detectors.registry import DETECTORS
from haulwatch.runtime.arrays import Floats
from haulwatch.schema.findings import FindingTable
from haulwatch.schema.messages import Message
from haulwatch.schema.trips import ScoredTripTable, TripTable
from haulwatch.scoring import findings
from haulwatch.scoring.findings import Finding
from haulwatch.scoring.fusion import Fusion
from haulwatch.scoring.notes import POOR_TRACKS, notes, why_unverifiable
from haulwatch.scoring.thresholds import VerdictParams, score_of
from haulwatch.tracks.trips import Trips

WILD_JUMPS, WILD_SHARE = 4, 0.05
"""A tracker is wild on a trip that has this many jumps and this share of device faults."""
WILD_MARGIN = -0.7
"""The track of a wild tracker gets at most this margin, which ranks just above ordinary trips."""


@dataclass(frozen=True)
class Ensemble:
    detectors: Mapping[str, Detector]
    """The trained detectors, by falling weight. The first to see an incident gives its reason."""
    fusion: Fusion
    params: VerdictParams

    def with_context(self, context: Context) -> Self:
        """Return a copy whose detectors can compare trips with those in `context`."""
        detectors = {name: context.give_to(d) for name, d in self.detectors.items()}
        return replace(self, detectors=detectors)

    def affected_trips(self, trips: Trips) -> set[str]:
        """Return the ids of the trips in the context whose scores these trips may change."""
        return set().union(*(d.affected_trips(trips) for d in self.detectors.values()))

    def judge(self, trips: Trips) -> tuple[ScoredTripTable, FindingTable]:
        """Return the table of the trips with their verdicts, and their findings."""
        table = trips.table
        scores = {name: self._scores(name, trips) for name in self.detectors}
        values = {name: own.values for name, own in scores.items()}
        raw = pd.DataFrame(values, table.index, list(DETECTORS), float)
        own_margins = self.fusion.margins(raw)
        margins = self.fusion.joined(own_margins)

        is_wild, on_track = _has_wild_tracker(table), list(self.fusion.track_handicaps)
        in_doubt = is_wild & (margins[on_track] >= 0).any(axis=1)
        margins.loc[is_wild, on_track] = margins.loc[is_wild, on_track].clip(upper=WILD_MARGIN)
        margin = margins.max(axis=1)
        doubts = [own.doubts for own in scores.values() if own.doubts is not None]
        causes = why_unverifiable(table, doubts, in_doubt, margin.isna(), self.params)

        # The route detectors share one joint margin, so the report shows what each gave alone.
        parts = margins.assign(**{name: own_margins[name] for name in self.fusion.route_weights})
        parts = parts.reindex(columns=raw.columns)
        parts = pd.DataFrame(score_of(parts.to_numpy()), raw.index, raw.columns)
        seen = [own.seen for own in scores.values() if own.seen is not None]
        # The packed halts are large, and nothing needs them after scoring.
        table = table.drop(columns="waybill_halts", errors="ignore")
        columns = [table, raw.add_prefix("score_"), parts.add_prefix("part_"), *seen]
        judged = pd.concat(columns, axis=1)
        for name, own in scores.items():
            if own.excess is not None:
                judged["excess"] = np.where(margins[name] >= 0, own.excess, np.nan)
        judged = judged.assign(
            is_observed=~np.isin(causes, POOR_TRACKS),
            verdict=np.select([margin >= 0, causes != ""], ["suspicious", "unverifiable"], "clear"),
            score=score_of(margin.to_numpy()),
            note=pd.array(notes(causes, {n: own.remarks for n, own in scores.items()}), "str"),
        )
        found = findings.merged(self._findings(trips, margins, own_margins))
        return judged, findings.as_table(found)

    def _scores(self, name: str, trips: Trips) -> Scores:
        """A detector that knows only one fleet abstains on the trips of another."""
        scores = self.detectors[name].score(trips)
        if not self.detectors[name].knows_one_fleet:
            return scores
        stranger = trips.table["stranger"].to_numpy()
        remarks = scores.remarks.copy()
        remarks[stranger] = Message("remark.abstained", why=Message("abstained.stranger"))
        return replace(scores, values=np.where(stranger, np.nan, scores.values), remarks=remarks)

    def _findings(
        self, trips: Trips, margins: pd.DataFrame, own_margins: pd.DataFrame
    ) -> Iterator[Finding]:
        """The first route detector explains a route. Another joins it only if it is sure alone."""
        route_is_explained = np.zeros(len(trips), bool)
        for name, detector in self.detectors.items():
            flagged = (margins[name] >= 0).to_numpy()
            if name in self.fusion.route_weights:
                flagged = flagged & (~route_is_explained | (own_margins[name] >= 0).to_numpy())
                route_is_explained |= flagged
            if flagged.any():
                scores = score_of(margins[name].to_numpy()[flagged])
                yield from _explained(detector, trips.take(flagged), scores)


def _has_wild_tracker(table: TripTable) -> pd.Series:
    """Where positions jump again and again, those between the jumps may be wrong as well."""
    return (table["jumps"] >= WILD_JUMPS) & (table["device_faults"] >= WILD_SHARE * table["fixes"])


def _explained(detector: Detector, flagged: Trips, scores: Floats) -> Iterator[Finding]:
    trusted = flagged.trusted()
    tracks = np.column_stack([trusted[name] for name in ("time_s", "lat", "lon")])
    ids, vehicles = flagged.table["trip_id"].tolist(), flagged.table["vehicle_id"].tolist()
    subject, name = detector.subject, detector.name
    for k, all_evidence in enumerate(detector.explain(flagged)):
        track = tracks[trusted.span(k)]
        for evidence in all_evidence:
            yield Finding(ids[k], vehicles[k], subject, [name], scores[k], evidence, track)
