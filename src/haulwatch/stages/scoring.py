"""From trips and a model to verdicts and findings."""

import logging
import shutil
from functools import partial
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from haulwatch.detectors.fleet import Fleet, remembered
from haulwatch.detectors.physics.outages import Outages
from haulwatch.detectors.reuse.memory import Memory
from haulwatch.model import Groundwork, Model
from haulwatch.overlap import mapped
from haulwatch.params import Params
from haulwatch.scratch import scratch
from haulwatch.stages.workers import spread
from haulwatch.tracks.store import Portion, TripStore
from haulwatch.tuning import release_memory
from haulwatch.verdicts.judging import Panel

log = logging.getLogger(__name__)


def remember(store: TripStore, model: Model, params: Params, folder: Path) -> pd.DataFrame:
    """Write a memory of the trips, for the checks on pairs, and return their silences."""
    log.info("Indexing tracks")
    portions = store.portions()
    parts = [folder.with_name(f"{folder.name}.{k}") for k in range(len(portions))]
    work = partial(_remember, model.min_step_s)
    silences = pd.concat(spread(params, work, zip(portions, parts, strict=True)))
    Memory.merged(parts, folder)
    list(mapped(shutil.rmtree, parts))
    return silences


def judge_among(
    store: TripStore, due: TripStore, model: Model, params: Params, holds_history: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As `judge`, where the whole store is the fleet."""
    with scratch(store.folder.parent) as work:
        outages = Outages.of(store.table, remember(store, model, params, work / "memory"))
        fleet = Fleet([Memory.open(work / "memory")], outages, holds_history)
        return judge(due, model, fleet, params)


def judge(
    store: TripStore, model: Model, fleet: Fleet, params: Params
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of the trips with their verdicts, and their findings."""
    log.info("Scoring")
    release_memory()
    work = partial(_judge, model.panel.meet(fleet), model.manifest.groundwork, params.input.zone)
    # The portions already fill the cores.
    with threadpool_limits(1):
        tables, findings = zip(*spread(params, work, store.portions()), strict=True)
    release_memory()
    table = pd.concat(tables).assign(model=model.manifest.model_id)
    return table, pd.concat(findings, ignore_index=True)


def _remember(min_step_s: float, task: tuple[Portion, Path]) -> pd.DataFrame:
    portion, folder = task
    memory, silences = remembered(portion.trips(), min_step_s)
    memory.write(folder)
    return silences


def _judge(
    panel: Panel, groundwork: Groundwork, zone: str, portion: Portion
) -> tuple[pd.DataFrame, pd.DataFrame]:
    pieces = portion.trips().in_pieces()
    tables, findings = zip(*(panel.judge(groundwork.apply(p), zone) for p in pieces), strict=True)
    return pd.concat(tables), pd.concat(findings)
