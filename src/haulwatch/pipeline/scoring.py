"""From trips and a model to verdicts and findings."""

import logging
import shutil
from functools import partial
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from haulwatch.detectors.context import Context
from haulwatch.detectors.protocol import DetectorParams
from haulwatch.model import Model, Preprocessor
from haulwatch.params import Params
from haulwatch.pipeline.store import Partition, TripStore
from haulwatch.pipeline.workers import spread
from haulwatch.runtime.memory import release_memory
from haulwatch.runtime.parallel import mapped
from haulwatch.runtime.scratch import scratch
from haulwatch.scoring.ensemble import Ensemble

log = logging.getLogger(__name__)


def write_context(store: TripStore, model: Model, params: Params, folder: Path) -> None:
    """Index the trips partition by partition, and merge the indexes into one folder."""
    log.info("Indexing tracks")
    partitions = store.partitions()
    parts = [folder.with_name(f"{folder.name}.{k}") for k in range(len(partitions))]
    work = partial(_write_context, model.detector_params)
    list(spread(params, work, zip(partitions, parts, strict=True)))
    Context.merge(parts, folder)
    list(mapped(shutil.rmtree, parts))


def judge_among(
    store: TripStore, due: TripStore, model: Model, params: Params, holds_history: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As `judge`, where the whole store is the context."""
    with scratch(store.folder.parent) as work:
        write_context(store, model, params, work / "context")
        return judge(due, model, Context.open([work / "context"], holds_history), params)


def judge(
    store: TripStore, model: Model, context: Context, params: Params
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of the trips with their verdicts, and their findings."""
    log.info("Scoring")
    release_memory()
    work = partial(_judge, model.ensemble.with_context(context), model.manifest.groundwork)
    # The partitions already fill the cores.
    with threadpool_limits(1):
        tables, findings = zip(*spread(params, work, store.partitions()), strict=True)
    release_memory()
    table = pd.concat(tables).assign(model=model.manifest.model_id)
    return table, pd.concat(findings, ignore_index=True)


def _write_context(params: dict[str, DetectorParams], task: tuple[Partition, Path]) -> None:
    partition, folder = task
    Context.build(partition.trips(), params).write(folder)


def _judge(
    ensemble: Ensemble, groundwork: Preprocessor, partition: Partition
) -> tuple[pd.DataFrame, pd.DataFrame]:
    pieces = partition.trips().in_pieces()
    tables, findings = zip(*(ensemble.judge(groundwork.apply(p)) for p in pieces), strict=True)
    return pd.concat(tables), pd.concat(findings)
