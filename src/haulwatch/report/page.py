"""Write `report.html`, a single page that works offline."""

import base64
import hashlib
import json
import math
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

import jinja2

from haulwatch.model import Model
from haulwatch.params import ReportParams
from haulwatch.quality.devices import FORMULAS
from haulwatch.report.language import Language
from haulwatch.report.page_data import page_data
from haulwatch.report.results import Results

MAX_LISTED = 50
"""The page lists at most this many files, and this many notes."""
SCRIPTS = (
    "words",
    "decisions",
    "sketch",
    "map",
    "timeline",
    "case",
    "queue",
    "groups",
    "ranking",
    "main",
)


def render(template: str, language: str = "en", **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["count"] = "{:,.0f}".format
    environment.filters["percent"] = lambda share: "–" if math.isnan(share) else f"{share:.1%}"
    return environment.get_template(template).render(say=Language.named(language), **values)


def write(
    results: Results,
    sketches: Mapping[str, str],
    model: Model | None,
    params: ReportParams,
    path: Path,
) -> None:
    folder = files(__package__).joinpath("scripts")
    script = "\n".join(folder.joinpath(f"{name}.js").read_text("utf-8") for name in SCRIPTS)
    data = page_data(results, sketches, model, params)
    tiles = urlsplit(params.tiles or "")
    html = render(
        "report.html",
        params.language,
        results=results,
        manifest=model and model.manifest,
        listed=len(data["trips"]["data"]),
        drawn=len(data["sketches"]),
        roles=list(data["ranking"]["tallies"]),
        formulas=FORMULAS,
        max_listed=MAX_LISTED,
        # With no "<" in it, users' text cannot end the element that holds it.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        tile_server=f"{tiles.scheme}://{tiles.netloc}" if params.tiles else "",
    )
    path.write_text(html, "utf-8", newline="\n")
