"""`report.html`: one page that works offline."""

from collections.abc import Mapping
from pathlib import Path

import jinja2

from haulwatch.model import Manifest
from haulwatch.quality.devices import FORMULAS
from haulwatch.report.results import Results

MAX_LISTED = 50
"""Of device days, files and notes."""


def render(template: str, **values: object) -> str:
    loader = jinja2.PackageLoader(__package__)
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["count"] = "{:,.0f}".format
    environment.filters["percent"] = lambda share: "–" if share != share else f"{share:.1%}"
    return environment.get_template(template).render(**values)


def write(
    results: Results, drawings: Mapping[str, str], manifest: Manifest | None, out: Path
) -> None:
    findings: dict[object, list[object]] = {}
    for finding in [] if results.findings is None else results.findings.itertuples():
        findings.setdefault(finding.trip_id, []).append(finding)
    html = render(
        "report.html",
        results=results,
        shown=list(results.trips.head(len(drawings)).itertuples()),
        drawings=drawings,
        findings=findings,
        manifest=manifest,
        formulas=FORMULAS,
        max_listed=MAX_LISTED,
    )
    (out / "report.html").write_text(html, "utf-8")
