"""Score trips with every detector, and give each trip its verdict and findings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.detectors.context import Fleet
from haulwatch.detectors.protocol import Detector, Scores
from haulwatch.detectors.registry import DETECTORS
from haulwatch.runtime.arrays import Floats
from haulwatch.schema.trips import TRIP_WAYBILLS
from haulwatch.scoring import findings
from haulwatch.scoring.findings import Finding
from haulwatch.scoring.fusion import Fusion
from haulwatch.scoring.thresholds import VerdictParams, score_of
from haulwatch.tracks.trips import Trips

WILD_JUMPS, WILD_SHARE = 4, 0.05
STRANGER = "both its vehicle and its region are new to the model"
EXCUSED_MARGIN = -0.7
"""Such a trip ranks just above the ordinary ones."""


@dataclass(frozen=True)
class Ensemble:
    detectors: Mapping[str, Detector]
    """The trained ones, in the order in which they speak: the weightiest first."""
    fusion: Fusion
    params: VerdictParams

    def with_context(self, fleet: Fleet) -> Self:
        return replace(
            self, detectors={name: d.with_context(fleet) for name, d in self.detectors.items()}
        )

    def affected_trips(self, trips: Trips) -> set[str]:
        return set().union(
            *(detector.affected_trips(trips) for detector in self.detectors.values())
        )

    def judge(self, trips: Trips, zone: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The table of the trips with their verdicts, and their findings."""
        table = trips.table
        scores = {name: self._scores(name, trips) for name in self.detectors}
        raw = pd.DataFrame(
            {name: s.values for name, s in scores.items()}, table.index, list(DETECTORS), float
        )
        own = self.fusion.margins(raw)
        margins = self.fusion.joined(own)
        excused = self._has_wild_tracker(table)
        doubted = list(self.fusion.track_handicaps)
        in_doubt = excused & (margins[doubted] >= 0).any(axis=1)
        margins.loc[excused, doubted] = margins.loc[excused, doubted].clip(upper=EXCUSED_MARGIN)
        margin = margins.max(axis=1)

        gaps = self._gaps(table, in_doubt, margin.isna())
        verdict = np.select([margin >= 0, gaps.notna()], ["suspicious", "unverifiable"], "clear")
        remarks = pd.DataFrame({name: s.remarks for name, s in scores.items()}, table.index)
        parts = margins.assign(**{name: own[name] for name in self.fusion.route_weights})
        parts = parts.reindex(columns=raw.columns)
        parts = pd.DataFrame(score_of(parts.to_numpy()), raw.index, raw.columns)
        judged = pd.concat([table, raw.add_prefix("score_"), parts.add_prefix("part_")], axis=1)
        judged = judged.assign(verdict=verdict, score=score_of(margin.to_numpy()))
        judged["note"] = (gaps.fillna("") + _notes(remarks)).str.strip()
        return judged, findings.as_frame(findings.merged(self._findings(trips, margins, own)), zone)

    def _scores(self, name: str, trips: Trips) -> Scores:
        """A detector that knows only one fleet has no say on the trips of another."""
        scores = self.detectors[name].score(trips)
        if not self.detectors[name].knows_one_fleet:
            return scores
        stranger = trips.table["stranger"].to_numpy()
        remarks = np.where(stranger, f"abstained, as {STRANGER}", scores.remarks)
        return Scores(np.where(stranger, np.nan, scores.values), remarks)

    def _findings(
        self, trips: Trips, margins: pd.DataFrame, own: pd.DataFrame
    ) -> Iterator[Finding]:
        spoken_for = np.zeros(len(trips), bool)
        for name, detector in self.detectors.items():
            speaks = (margins[name] >= 0).to_numpy()
            if name in self.fusion.route_weights:  # One explains the route. Others join if sure.
                speaks, spoken_for = (
                    speaks & (~spoken_for | (own[name] >= 0).to_numpy()),
                    spoken_for | speaks,
                )
            if speaks.any():
                scores = score_of(margins[name].to_numpy()[speaks])
                yield from _explained(detector, trips.take(speaks), scores)

    def _has_wild_tracker(self, table: pd.DataFrame) -> pd.Series:
        """Where positions jump again and again, those between the jumps may be wrong as well."""
        return (table["jumps"] >= WILD_JUMPS) & (
            table["device_faults"] >= WILD_SHARE * table["fixes"]
        )

    def _gaps(self, table: pd.DataFrame, in_doubt: pd.Series, unjudged: pd.Series) -> pd.Series:
        """Why each trip is unverifiable, if it is."""
        trusted = table["fixes"] - table["device_faults"]
        observed_km, least = (
            table["distance_km"] - table["unobserved_km"],
            self.params.min_observed_share,
        )
        sites = TRIP_WAYBILLS.complete(table)[["waybill_site_unseen", "waybill_site_only_named"]]
        unseen, only_named = sites.to_numpy(bool, na_value=False).T
        causes = {
            "No track was found for it.": table["fixes"] == 0,
            "It has too few usable fixes.": trusted < self.params.min_fixes,
            "Too many of its fixes are device faults.": trusted < least * table["fixes"],
            "Too much of its distance was not observed.": observed_km
            < least * table["distance_km"],
            "Its track does not cover both of its sites.": unseen & ~only_named,
            "Its waybill names a place but gives no coordinates, so the place was not checked.": (
                only_named
            ),
            "Its track looks odd, but its tracker's faults could explain that.": in_doubt,
            "No detector could judge it.": unjudged,
        }
        gaps = pd.Series(np.select(list(causes.values()), list(causes), ""), table.index)
        return gaps.where(gaps != "")


def _explained(detector: Detector, flagged: Trips, scores: Floats) -> Iterator[Finding]:
    trusted = flagged.trusted()
    tracks = np.column_stack([trusted[name] for name in ("time_s", "lat", "lon")])
    ids, vehicles = flagged.table["trip_id"].tolist(), flagged.table["vehicle_id"].tolist()
    for k, several in enumerate(detector.explain(flagged)):
        for evidence in several:
            yield Finding(
                ids[k],
                vehicles[k],
                detector.subject,
                [detector.name],
                scores[k],
                evidence,
                tracks[trusted.span(k)],
            )


def _notes(remarks: pd.DataFrame) -> pd.Series:
    """Each remark once, after the detectors that made it."""

    def note(row: tuple[str, ...]) -> str:
        by_remark: dict[str, list[str]] = {}
        for name, remark in zip(remarks.columns, row, strict=True):
            by_remark.setdefault(remark, []).append(name)
        return "".join(
            f" {', '.join(names)}: {remark}." for remark, names in by_remark.items() if remark
        )

    rows = list(map(tuple, remarks.to_numpy()))
    notes = {row: note(row) for row in set(rows)}
    return pd.Series([notes[row] for row in rows], remarks.index, dtype="str")
