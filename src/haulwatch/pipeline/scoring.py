"""From trips and a model to verdicts and findings."""

import logging
import shutil
from functools import partial
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from haulwatch.detectors.context import Fleet, remembered
from haulwatch.detectors.copies.index import TrackIndex
from haulwatch.detectors.motion.outages import Outages
from haulwatch.model import Model, Preprocessor
from haulwatch.params import Params
from haulwatch.pipeline.store import Partition, TripStore
from haulwatch.pipeline.workers import spread
from haulwatch.runtime.memory import release_memory
from haulwatch.runtime.parallel import mapped
from haulwatch.runtime.scratch import scratch
from haulwatch.scoring.ensemble import Ensemble

log = logging.getLogger(__name__)


def remember(store: TripStore, model: Model, params: Params, folder: Path) -> pd.DataFrame:
    """Write a memory of the trips, for the checks on pairs, and return their silences."""
    log.info("Indexing tracks")
    partitions = store.partitions()
    parts = [folder.with_name(f"{folder.name}.{k}") for k in range(len(partitions))]
    work = partial(_remember, model.min_step_s)
    silences = pd.concat(spread(params, work, zip(partitions, parts, strict=True)))
    TrackIndex.merged(parts, folder)
    list(mapped(shutil.rmtree, parts))
    return silences


def judge_among(
    store: TripStore, due: TripStore, model: Model, params: Params, holds_history: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As `judge`, where the whole store is the fleet."""
    with scratch(store.folder.parent) as work:
        outages = Outages.of(store.table, remember(store, model, params, work / "memory"))
        fleet = Fleet([TrackIndex.open(work / "memory")], outages, holds_history)
        return judge(due, model, fleet, params)


def judge(
    store: TripStore, model: Model, fleet: Fleet, params: Params
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of the trips with their verdicts, and their findings."""
    log.info("Scoring")
    release_memory()
    work = partial(_judge, model.ensemble.with_context(fleet), model.manifest.groundwork)
    # The partitions already fill the cores.
    with threadpool_limits(1):
        tables, findings = zip(*spread(params, work, store.partitions()), strict=True)
    release_memory()
    table = pd.concat(tables).assign(model=model.manifest.model_id)
    return table, pd.concat(findings, ignore_index=True)


def _remember(min_step_s: float, task: tuple[Partition, Path]) -> pd.DataFrame:
    partition, folder = task
    memory, silences = remembered(partition.trips(), min_step_s)
    memory.write(folder)
    return silences


def _judge(
    ensemble: Ensemble, groundwork: Preprocessor, partition: Partition
) -> tuple[pd.DataFrame, pd.DataFrame]:
    pieces = partition.trips().in_pieces()
    tables, findings = zip(*(ensemble.judge(groundwork.apply(p)) for p in pieces), strict=True)
    return pd.concat(tables), pd.concat(findings)
