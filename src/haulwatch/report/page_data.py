"""Gather the data that the report's scripts show. Each part has a limit, and the page says so."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from haulwatch.detectors.registry import DETECTORS
from haulwatch.model import Model
from haulwatch.params import ReportParams
from haulwatch.report import checks, ranking
from haulwatch.report import sketches as sketching
from haulwatch.report.language import Language
from haulwatch.report.map_places import map_places
from haulwatch.report.place_names import PlaceNames
from haulwatch.report.results import Results
from haulwatch.report.tables import with_iso_times
from haulwatch.schema.parties import PARTIES
from haulwatch.schema.trips import ENDS
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.ids import among

MAX_GROUPS = 1000
"""The page lists at most this many vehicles, and this many lanes."""
MAX_DRAWN_LANES = 200
_TRIP = [
    *("trip_id", "vehicle_id", "start", "end", "fixes", "device_faults", "distance_km"),
    *("unobserved_km", "verdict", "score", "lane", "amount", "decision", "labelled_as"),
    *("model", "batch", "note", "waybill_distance_km", "waybill_depart_s", "waybill_arrive_s"),
    "route",
    *("excess", "shared_km", "waybill_origin_place", "waybill_dest_place"),
    *(f"waybill_{end}" for end in ENDS),
    *PARTIES,
    *(f"part_{name}" for name in DETECTORS),
]


def page_data(
    results: Results, sketches: Mapping[str, str], model: Model | None, params: ReportParams
) -> dict[str, Any]:
    table, evidence = results.table, results.evidence
    listed = sketching.by_urgency(table).head(params.max_trips)
    shown = [trip_id for trip_id in listed["trip_id"].tolist() if trip_id in sketches]
    shown, listed = shown[: params.max_maps], listed.sort_index()
    # Many trips have the same note, so each trip gets the number of its own.
    numbers, notes = pd.factorize(listed.get("messages", pd.Series("[]", listed.index)))
    trips = listed.assign(note=numbers).round(dict.fromkeys(listed.filter(like="part_"), 2))
    trips["route"] = results.names.routes(listed)
    # A single trip shows its whole track, and the positions that its waybill's names stand for.
    trips = trips.assign(
        distance_km=trips["track_km"].round(3),
        unobserved_km=trips["track_unobserved_km"].round(3),
        **{f"waybill_{end}": trips[f"seen_{end}"] for end in ENDS if f"seen_{end}" in trips},
    )
    if evidence is not None:
        evidence = evidence[among(evidence["trip_id"], listed["trip_id"])].drop(columns="stretch")
        evidence = evidence.drop(columns=list(PARTIES), errors="ignore")
        evidence["original"] = evidence["original"].where(evidence["trip_id"].isin(shown))
    stated = trips.reindex(columns=[f"waybill_{end}" for end in ENDS]).to_numpy(float)
    tracks = [sketching.positions(sketches[trip_id]) for trip_id in shown]
    labels, language = results.labels, Language.named(params.language)
    return {
        "language": params.language,
        "translations": language.labels,
        "between_sentences": language.between_sentences,
        "zone": str(table["start"].dt.tz),
        "tiles": params.tiles,
        "model": model and model.manifest.model_id,
        "detectors": list(DETECTORS),
        "trips": _columns(trips.filter(_TRIP)),
        "notes": [language.sentences(note) for note in notes],
        "checks": None if evidence is None else checks.for_page(listed, evidence, language),
        "findings": _columns(evidence),
        "labels": _columns(labels if labels is None else with_iso_times(labels)),
        "vehicles": _columns(_groups(table, "vehicle_id")),
        "lanes": _columns(_groups(table, "lane") if model else None),
        "lane_names": _lane_names(model, results.names) if model else [],
        **map_places(np.vstack([stated.reshape(-1, 2), *tracks]), results.names),
        "ranking": {
            "z": ranking.Z,
            "outcomes": ranking.OUTCOMES,
            "tallies": ranking.daily_tallies(results.trips) if model else {},
            "from": params.rank_from and str(params.rank_from),
            "to": params.rank_to and str(params.rank_to),
        },
        "routes": _routes(model, table["lane"]) if model else {},
        "files": [source.name for source in results.quality.sources],
        "sketch": {"steps": sketching.STEPS, "flags": sketching.FLAGS, "blank": sketching.BLANK},
        "sketches": {trip_id: sketches[trip_id] for trip_id in shown},
    }


def _groups(table: pd.DataFrame, key: str) -> pd.DataFrame:
    """Return the totals of each vehicle or lane over all of its trips, the worst first."""
    verdict = table.get("verdict", pd.Series("", table.index))
    counts = table.filter(["distance_km", "fixes", "device_faults", "amount_at_risk"]).assign(
        trips=1,
        suspicious=verdict == "suspicious",
        unverifiable=verdict == "unverifiable",
        confirmed=table.get("decision", verdict) == "confirmed",
    )
    groups = counts.groupby(table[key]).sum()
    groups = groups.sort_values(["suspicious", "unverifiable", "device_faults"], ascending=False)
    return groups.head(MAX_GROUPS).reset_index().assign(of_all=len(groups))


def _lane_names(model: Model, names: PlaceNames) -> list[str]:
    """Name each lane by its ends. Lanes that would share a name also show their numbers."""
    ends = pd.DataFrame(model.manifest.preprocessor.lanes.ends, columns=ENDS)
    routes, say = names.routes(names.of_ends(ends)), names.say

    def name(lane: int, route: object, is_shared: bool) -> str:
        if not isinstance(route, str):
            return say("Lane {n}", n=lane)
        return say("{name} (lane {n})", name=route, n=lane) if is_shared else route

    return list(map(name, routes.index, routes, routes.duplicated(keep=False)))


def _routes(model: Model, lanes: pd.Series) -> dict[str, list[Any]]:
    """Return the usual routes of the lanes whose trips rank highest, as lines of lon and lat."""
    return {
        str(lane): [route[:, ::-1].round(4).tolist() for route in model.usual_routes(lane)]
        for lane in lanes.dropna().unique()[:MAX_DRAWN_LANES]
    }


def _columns(frame: pd.DataFrame | None) -> dict[str, Any]:
    """Return the names and the rows of a table for JSON, with its times as seconds."""
    if frame is None:
        return {"columns": [], "data": []}
    times = {str(name): seconds(frame[name]) for name in frame.select_dtypes("datetimetz")}
    text = frame.assign(**times).to_json(orient="split", index=False, double_precision=5)
    return dict(json.loads(text))
