"""From trips, and a model if there is one, to results."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from haulwatch.model import Model
from haulwatch.params import Params
from haulwatch.pipeline import scoring
from haulwatch.pipeline.folders import Folders
from haulwatch.pipeline.store import Partition, TripStore
from haulwatch.pipeline.workers import spread
from haulwatch.quality import devices
from haulwatch.quality.filling import Fills
from haulwatch.quality.summary import Quality
from haulwatch.report import fixes_file, sketches, tables, writing
from haulwatch.report.results import Results
from haulwatch.schema.columns import FILLABLE
from haulwatch.tracks.trips import Trips

FILL_SAMPLE_FIXES = 1_000_000
"""With no model, fill values come from a sample of this size."""

log = logging.getLogger(__name__)


def conclude(
    folders: Folders,
    params: Params,
    model: Model | None,
    out: Path | None = None,
    labels: pd.DataFrame | None = None,
    only: str | None = None,
) -> Results:
    """Score the trips, if there is a model, and write the results, if there is a place.

    `only` names the one trip of a workspace to score. The others serve the checks on pairs.
    """
    store = folders.store
    if model:
        due = store.only(store.table["trip_id"] == only) if only else store
        table, findings = scoring.judge_among(store, due, model, params, bool(only))
        fills = model.manifest.groundwork.fills
    else:
        table, findings, fills = store.table, None, _own_fills(store, params)

    set_aside = pd.read_parquet(folders.validated / "set_aside.parquet")
    days = devices.grade(
        pd.read_parquet(folders.trips / "days.parquet"), set_aside, params.input.zone
    )
    quality = Quality.read(folders.validated)
    results = Results.of(table, findings, quality, set_aside, days, labels, params, fills)
    if out:
        log.info("Writing the results")
        drawn: dict[str, str] = {}
        shown = sketches.wanted(results.table, findings, params.report.max_maps)
        fixes_file.write(
            exported(store, fills, shown, quality, params, drawn), out / "fixes.parquet"
        )
        writing.write(results, drawn, model, params.report, out)
    return results


def exported(
    store: TripStore,
    fills: Fills,
    shown: sketches.Wanted,
    quality: Quality,
    params: Params,
    drawn: dict[str, str],
) -> Iterator[pa.Table]:
    """The rows of `fixes.parquet`. On the way, the trips that are `shown` are `drawn`."""
    files = [source.name for source in quality.sources]
    work = partial(_export, fills, shown, files, params.input.zone)
    for rows, more in spread(params, work, store.all_partitions()):
        drawn |= more
        yield rows


def evaluate(scored: Sequence[Path], labels: pd.DataFrame | None, out: Path) -> dict[str, Any]:
    """Metrics and plots for scored folders, pooled."""
    from haulwatch.report.plots import write_evaluation  # scikit-learn takes a second to import.
    from haulwatch.scoring.evaluation import Evaluation
    from haulwatch.tracks.labels import attach

    trips = [tables.read_scored(folder) for folder in scored]
    known = {"label": np.nan, "kind": None}
    pooled = pd.concat(
        t.assign(**known) if labels is None else t.join(attach(t, labels)[list(known)])
        for t in trips
    )
    evaluation = Evaluation.of(pooled)
    write_evaluation(evaluation, out)
    return evaluation.figures


def _own_fills(store: TripStore, params: Params) -> Fills:
    if not store.table[[f"blank_{name}" for name in FILLABLE]].any(axis=None):
        return Fills(columns={})
    sample = store.sample(FILL_SAMPLE_FIXES, params.training.seed, partial(spread, params))
    return Fills.fit(sample, params.filling)


def _export(
    fills: Fills, shown: sketches.Wanted, files: list[str], zone: str, partition: Partition
) -> tuple[pa.Table, dict[str, str]]:
    fixes, table = partition.fixes(), partition.table
    gappy = Trips.gather(table[table.filter(like="blank_").any(axis=1)], fixes)
    drawn = sketches.of_trips(Trips.gather(table[table["trip_id"].isin(shown)], fixes), shown)
    return fixes_file.rows(fixes, table, fills.apply(gappy), files, zone), drawn
