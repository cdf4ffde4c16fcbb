"""What the report's scripts are given. Each part is bounded, and the page says so."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from haulwatch.detectors.registry import DETECTORS
from haulwatch.model import Model
from haulwatch.params import ReportParams
from haulwatch.report import sketches as sketching
from haulwatch.report.language import Language
from haulwatch.report.results import Results
from haulwatch.report.tables import iso_times
from haulwatch.schema.trips import ENDS
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.ids import among

MAX_GROUPS = 1000
"""Of vehicles, and of lanes."""
MAX_DRAWN_LANES = 200
_TRIP = [
    *("trip_id", "vehicle_id", "start", "end", "fixes", "device_faults", "distance_km"),
    *("unobserved_km", "verdict", "score", "lane", "amount", "decision", "labelled_as"),
    *("model", "batch", "note", "waybill_distance_km", "waybill_depart_s", "waybill_arrive_s"),
    *(f"waybill_{end}" for end in ENDS),
    *(f"part_{name}" for name in DETECTORS),
]


def page_data(
    results: Results, sketches: Mapping[str, str], model: Model | None, params: ReportParams
) -> dict[str, Any]:
    table, evidence = results.table, results.evidence
    listed = sketching.by_urgency(table).head(params.max_trips)
    shown = [trip_id for trip_id in listed["trip_id"].tolist() if trip_id in sketches]
    shown, listed = shown[: params.max_maps], listed.sort_index()
    notes, texts = pd.factorize(listed.get("note", pd.Series("", listed.index)))
    trips = listed.assign(note=notes).round(dict.fromkeys(listed.filter(like="part_"), 2))
    if evidence is not None:
        evidence = evidence[among(evidence["trip_id"], listed["trip_id"])].drop(columns="stretch")
        evidence["original"] = evidence["original"].where(evidence["trip_id"].isin(shown))
    labels = results.labels
    return {
        "language": params.language,
        "messages": Language.named(params.language).labels,
        "zone": str(table["start"].dt.tz),
        "tiles": params.tiles,
        "model": model and model.manifest.model_id,
        "detectors": list(DETECTORS),
        "trips": _columns(trips.filter(_TRIP)),
        "notes": texts.tolist(),
        "findings": _columns(evidence),
        "labels": _columns(labels if labels is None else _with_iso_times(labels)),
        "vehicles": _columns(_groups(table, "vehicle_id")),
        "lanes": _columns(_groups(table, "lane") if model else None),
        "routes": _routes(model, table["lane"]) if model else {},
        "files": [source.name for source in results.quality.sources],
        "sketch": {"steps": sketching.STEPS, "marks": sketching.MARKS, "blank": sketching.BLANK},
        "sketches": {trip_id: sketches[trip_id] for trip_id in shown},
    }


def _groups(table: pd.DataFrame, key: str) -> pd.DataFrame:
    """Over all trips, the worst first."""
    verdict = table.get("verdict", pd.Series("", table.index))
    counts = table.filter(["distance_km", "fixes", "device_faults", "amount_at_risk"]).assign(
        trips=1,
        suspicious=verdict == "suspicious",
        unverifiable=verdict == "unverifiable",
        confirmed=table.get("decision", verdict) == "confirmed",
    )
    groups = counts.groupby(table[key]).sum()
    if key == "lane":
        groups = groups.join(table.groupby(key)[ENDS].median())
    groups = groups.sort_values(["suspicious", "unverifiable", "device_faults"], ascending=False)
    return groups.head(MAX_GROUPS).reset_index().assign(of_all=len(groups))


def _routes(model: Model, lanes: pd.Series) -> dict[str, list[Any]]:
    """The usual routes of the lanes whose trips rank highest, as lines of lon and lat."""
    return {
        str(lane): [route[:, ::-1].round(4).tolist() for route in model.usual_routes(lane)]
        for lane in lanes.dropna().unique()[:MAX_DRAWN_LANES]
    }


def _with_iso_times(labels: pd.DataFrame) -> pd.DataFrame:
    return labels.assign(start=iso_times(labels["start"]), end=iso_times(labels["end"]))


def _columns(frame: pd.DataFrame | None) -> dict[str, Any]:
    """Names and rows, with times as seconds."""
    if frame is None:
        return {"columns": [], "data": []}
    times = {str(name): seconds(frame[name]) for name in frame.select_dtypes("datetimetz")}
    text = frame.assign(**times).to_json(orient="split", index=False, double_precision=5)
    return dict(json.loads(text))
