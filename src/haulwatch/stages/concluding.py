"""From trips, and a model if there is one, to results."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from haulwatch.detectors.route.dtw_lof import DtwLof
from haulwatch.model import Model
from haulwatch.params import Params
from haulwatch.quality import devices
from haulwatch.quality.filling import Fills
from haulwatch.quality.summary import Quality
from haulwatch.report import page, tables
from haulwatch.report.drawing import draw_trips
from haulwatch.report.fixes_file import FixesFile
from haulwatch.report.results import Results
from haulwatch.stages.folders import Folders
from haulwatch.tracks.columns import FILLABLE, bit

log = logging.getLogger(__name__)


def conclude(
    folders: Folders, params: Params, model: Model | None, out: Path | None = None
) -> Results:
    """Score the trips, if there is a model, and write the results, if there is a place."""
    log.info("Scoring" if model else "Summing up")
    store, zone, quality = folders.store, params.input.zone, Quality.read(folders.validated)
    files = [source.name for source in quality.sources]
    if model:
        prepare = model.manifest.groundwork.apply
    else:
        prepare = Fills.fit(
            store.sample(params.training.max_fixes, params.training.seed), params.filling
        ).apply

    panel = model.panel.meet(store) if model else None
    judged, findings = [], []
    filled: Counter[str] = Counter()
    with ExitStack() as stack:
        fixes_file = out and stack.enter_context(FixesFile(out, files, zone))
        for fixes, trips in store.batches():
            trips = prepare(trips)
            filled.update(
                {name: int(np.count_nonzero(trips["filled"] & bit(name))) for name in FILLABLE}
            )
            table, found = panel.judge(trips, zone) if panel else (trips.table, None)
            judged.append(table)
            findings.append(found)
            if fixes_file:
                fixes_file.add(fixes, trips)

    set_aside = pd.read_parquet(folders.validated / "set_aside.parquet")
    days = devices.grade(pd.read_parquet(folders.trips / "days.parquet"), set_aside, zone)
    quality.device_faults = int(days["device_faults"].sum())
    quality.values_filled = dict(+filled)
    quality.notes += devices.notes(days)
    results = Results.of(
        pd.concat(judged), pd.concat(findings) if model else None, quality, set_aside, days, zone
    )
    if out:
        _write(results, folders, params, model, out)
    return results


def evaluate(scored: Sequence[Path], labels: pd.DataFrame | None, out: Path) -> dict[str, Any]:
    """Metrics and plots for scored folders, pooled."""
    from haulwatch.report.plots import write_evaluation  # scikit-learn takes a second to import.
    from haulwatch.tracks.labels import attach
    from haulwatch.verdicts.evaluation import Evaluation

    trips = [tables.read_scored(folder) for folder in scored]
    known = {"label": np.nan, "kind": None}
    pooled = pd.concat(
        t.assign(**known) if labels is None else t.join(attach(t, labels)) for t in trips
    )
    evaluation = Evaluation.of(pooled)
    write_evaluation(evaluation, out)
    return evaluation.figures


def _write(
    results: Results, folders: Folders, params: Params, model: Model | None, out: Path
) -> None:
    log.info("Writing the report")
    tables.write(results, out)
    shown = results.trips.head(params.report.max_trips)
    routes = model.detectors.get(DtwLof.name) if model else None
    usual = routes.usual_routes() if isinstance(routes, DtwLof) else {}
    drawings: dict[str, str] = {}
    for _, trips in folders.store.batches():
        trips = trips.take(trips.table["trip_id"].isin(shown["trip_id"]).to_numpy())
        if model:
            trips = model.manifest.groundwork.apply(trips)
        drawings |= draw_trips(trips, results.findings, usual)
    page.write(results, drawings, model.manifest if model else None, out)
