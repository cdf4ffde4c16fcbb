"""Write `findings.geojson`: each finding as the line of its stretch, or else as a point."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from haulwatch.report.tables import with_iso_times
from haulwatch.schema.findings import SHAPES


def write(evidence: pd.DataFrame, path: Path) -> None:
    rows = json.loads(with_iso_times(evidence.drop(columns=SHAPES)).to_json(orient="records"))
    features = list(map(_feature, rows, evidence["stretch"].fillna("").tolist()))
    collection = {"type": "FeatureCollection", "features": features}
    path.write_text(json.dumps(collection, ensure_ascii=False, separators=(",", ":")), "utf-8")


def _feature(row: dict[str, Any], stretch: str) -> dict[str, Any]:
    place, geometry = [row["lon"], row["lat"]], None
    if stretch:
        geometry = {"type": "LineString", "coordinates": json.loads(stretch)}
    elif None not in place:
        geometry = {"type": "Point", "coordinates": place}
    return {"type": "Feature", "id": row["finding_id"], "geometry": geometry, "properties": row}
