"""`findings.geojson`: each finding as the line of its stretch or, failing that, as a point."""

import json
from pathlib import Path

import pandas as pd

from haulwatch.report.tables import iso_times
from haulwatch.schema.findings import SHAPES


def write(evidence: pd.DataFrame, path: Path) -> None:
    plain = evidence.drop(columns=SHAPES)
    plain = plain.assign(start=iso_times(plain["start"]), end=iso_times(plain["end"]))
    rows = json.loads(plain.to_json(orient="records"))
    features = ",\n".join(
        f'{{"type":"Feature","id":"{row["finding_id"]}","geometry":{_geometry(row, stretch)},'
        f'"properties":{json.dumps(row, ensure_ascii=False)}}}'
        for row, stretch in zip(rows, evidence["stretch"].fillna("").tolist(), strict=True)
    )
    path.write_text(f'{{"type":"FeatureCollection","features":[\n{features}\n]}}\n', "utf-8")


def _geometry(row: dict[str, object], stretch: str) -> str:
    if stretch:
        return f'{{"type":"LineString","coordinates":{stretch}}}'
    place = [row["lon"], row["lat"]]
    return json.dumps(None if None in place else {"type": "Point", "coordinates": place})
