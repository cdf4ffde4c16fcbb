"""Short summaries for the terminal, as plain lines."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from haulwatch.detectors.registry import DETECTORS
from haulwatch.model import Manifest
from haulwatch.quality.summary import Quality
from haulwatch.report.language import in_english
from haulwatch.report.results import Results
from haulwatch.schema.trips import DID_NOT_GO, NOT_SEEN_TO_LEAVE, NOT_TRACKED, WENT
from haulwatch.scoring.comparison import ModelComparison

TOP = 5
_STATUSES = {
    WENT: "whose truck went",
    DID_NOT_GO: "whose truck was tracked and did not go",
    NOT_SEEN_TO_LEAVE: "whose truck was not seen to leave",
    NOT_TRACKED: "outside their truck's tracked times",
}


def of_quality(quality: Quality) -> Iterator[str]:
    line = f"Read {quality.rows_read:,} rows and kept {quality.rows_kept:,}."
    reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in quality.rows_set_aside.items())
    yield f"{line} Set aside: {reasons}." if reasons else line
    yield from (f"  Not used: {in_english(refusal)}" for refusal in quality.refused_files[-TOP:])
    yield from (f"  {in_english(warning)}" for warning in quality.warnings)
    of_files = (note for s in (*quality.sources, *quality.waybill_sources) for note in s.notes)
    notes = Counter(map(in_english, (*of_files, *quality.notes)))
    for note, _ in notes.most_common(TOP):
        yield f"  {note}"
    if len(notes) > TOP:
        yield f"  {len(notes) - TOP:,} more notes are in quality.json."


def of_results(results: Results) -> Iterator[str]:
    trips = results.trips
    yield from of_quality(results.quality)
    yield (
        f"Trips: {len(trips):,}, of {trips['distance_km'].sum():,.0f} km in all. "
        f"Vehicles: {trips['vehicle_id'].nunique():,}. "
        f"Device faults: {results.quality.device_faults:,} fixes."
    )
    if results.findings is not None:
        counts = (f"{results.count(v):,} {v}" for v in ("suspicious", "unverifiable", "clear"))
        yield f"Verdicts: {', '.join(counts)}."
        if "amount_at_risk" in trips:
            yield from _of_waybills(trips)


def _of_waybills(trips: pd.DataFrame) -> Iterator[str]:
    counts = trips["waybill_status"].value_counts()
    parts = [
        f"{counts[status]:,} {words}" for status, words in _STATUSES.items() if status in counts
    ]
    if parts:
        yield f"Waybills: {', '.join(parts)}."
    if trips["amount"].notna().any():
        yield (
            f"Amount at risk: {trips['amount_at_risk'].sum():,.2f}. "
            f"Excess, where it can be known: {trips['excess'].sum():,.2f}."
        )


def of_findings(findings: pd.DataFrame) -> Iterator[str]:
    for finding in findings.itertuples():
        yield f"  {finding.score:.2f}  {finding.finding_id}  {finding.trip_id}  {finding.reason}"


def of_top_findings(results: Results) -> Iterator[str]:
    if results.findings is not None:
        waiting = results.findings[results.findings["trip_id"].isin(results.queue["trip_id"])]
        top = waiting.drop_duplicates("trip_id").head(TOP)
        trips = results.trips[results.trips["trip_id"].isin(top["trip_id"])].set_index("trip_id")
        routes = top["trip_id"].map(results.names.routes(trips).dropna().to_dict())
        for line, route in zip(of_findings(top), routes.tolist(), strict=True):
            yield line if pd.isna(route) else f"{line} ({route})"


def of_trends(quality: Quality) -> Iterator[str]:
    for trend in quality.watch.trends if quality.watch else ():
        yield f"{trend.measure}: {trend.recent:g} lately, {trend.usual:g} before."


def of_comparison(comparison: ModelComparison) -> Iterator[str]:
    for row in comparison.errors.itertuples():
        yield (
            f"  Errors on {row.trips:,} {row.Index} trips: "
            f"{row.serving:,} by the serving model, {row.new:,} by the new one."
        )


def of_model(manifest: Manifest) -> Iterator[str]:
    trained = len(DETECTORS) - len(manifest.absent)
    yield (
        f"Trained {trained} detectors on {manifest.trips:,} trips. "
        f"Lanes: {len(manifest.preprocessor.lanes.ends):,}. "
        f"Deviating trips, kept out of training: {len(manifest.deviating):,}."
    )
    for name, why in manifest.absent.items():
        yield f"  {name} was not trained: {why}."


def of_evaluation(figures: Mapping[str, Any]) -> Iterator[str]:
    yield "{labelled:,} of {trips:,} trips are labelled, {anomalous:,} as anomalous.".format(
        **figures
    )
    columns = {
        "roc_auc": "AUC",
        "pr_auc": "PR-AUC",
        "recall_at_2pct": "at 2%",
        "precision": "precision",
        "recall": "recall",
        "f1": "F1",
        "false_positive_rate": "FPR",
    }
    yield " " * 16 + "".join(f"{title:>10}" for title in columns.values())
    for name, row in {"overall": figures["overall"], **figures["by_detector"]}.items():
        yield f"{name:16}" + "".join(
            f"{'-':>10}" if row[c] is None else f"{row[c]:10.3f}" for c in columns
        )
