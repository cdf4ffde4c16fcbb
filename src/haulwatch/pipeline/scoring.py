"""Score a fleet's trips, one partition at a time."""

import logging
import shutil
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from haulwatch import engine
from haulwatch.detectors.context import Context
from haulwatch.detectors.protocol import DetectorParams
from haulwatch.engine import Scored
from haulwatch.model import Model
from haulwatch.params import Params
from haulwatch.pipeline.folders import Storage
from haulwatch.pipeline.store import Partition, TripStore
from haulwatch.pipeline.workers import spread
from haulwatch.runtime.memory import release_memory
from haulwatch.runtime.parallel import mapped

log = logging.getLogger(__name__)


def score_all(store: TripStore, model: Model, storage: Storage, params: Params) -> Scored:
    """Score the trips in the context of each other."""
    return score(store, context_of(store, model, storage, params), model, params)


def score(store: TripStore, context: Context, model: Model, params: Params) -> Scored:
    log.info("Scoring")
    release_memory()
    work = partial(_score, context, model)
    # With the largest first, the cores finish at about the same time.
    partitions = sorted(store.partitions(), key=lambda partition: -partition.table["fixes"].sum())
    # The partitions already fill the cores, so the libraries must not start threads of their own.
    with threadpool_limits(1):
        scored = Scored.concat(list(spread(params, work, partitions)))
    release_memory()
    return Scored(scored.trips.sort_index().assign(model=model.manifest.model_id), scored.findings)


def context_of(
    store: TripStore, model: Model, storage: Storage, params: Params, holds_history: bool = False
) -> Context:
    """Index the trips for the checks on pairs. An index of several partitions stays on disk."""
    first, *others = store.partitions()
    if not others:
        return Context.build(first.trips(), model.detector_params, holds_history)
    folder = storage.use_disk().root / f"context-{model.manifest.model_id}"
    write_context(store, model, params, folder)
    return Context.open([folder], holds_history)


def write_context(store: TripStore, model: Model, params: Params, folder: Path) -> None:
    """Index the trips partition by partition, and merge the indexes into one folder."""
    log.info("Indexing tracks")
    partitions = store.partitions()
    parts = [folder.with_name(f"{folder.name}.{number}") for number in range(len(partitions))]
    work = partial(_write_context, model.detector_params)
    list(spread(params, work, zip(partitions, parts, strict=True)))
    Context.merge(parts, folder)
    list(mapped(shutil.rmtree, parts))


def _write_context(params: dict[str, DetectorParams], task: tuple[Partition, Path]) -> None:
    partition, folder = task
    Context.build(partition.trips(), params).write(folder)


def _score(context: Context, model: Model, partition: Partition) -> Scored:
    return engine.score(partition.trips(), context, model)
