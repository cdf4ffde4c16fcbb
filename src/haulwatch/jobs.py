"""One-shot jobs: the stages in a row, through a scratch folder, with no server and no DVC."""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor

from haulwatch.detectors.registry import DETECTORS, FILTER
from haulwatch.model import Model
from haulwatch.params import Params
from haulwatch.pipeline import ingesting, preparing, training
from haulwatch.pipeline.folders import Folders
from haulwatch.runtime import stopping
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.memory import release_memory, tune_process
from haulwatch.runtime.parallel import THREADS
from haulwatch.runtime.scratch import scratch
from haulwatch.sources.labels import read_labels
from haulwatch.sources.read import Data
from haulwatch.tracks.labels import attach

PARALLEL_FROM_FIXES = 30_000
MAX_TRAINERS = 4
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

log = logging.getLogger(__name__)


@contextmanager
def prepared(
    gps: Data, params: Params, waybills: Data | None = None, labels: Data | None = None
) -> Iterator[Folders]:
    """A scratch folder that holds the trips of `gps`. The other files may lie among those."""
    with scratch(_shared_folder(params)) as work:
        folders = Folders(work)
        ingesting.ingest(gps, waybills, folders, params, [*_paths(labels), *_paths(waybills)])
        preparing.validate_and_cut(folders, params)
        preparing.require_sound_feeds(folders, params)
        yield folders


@contextmanager
def trained(
    gps: Data, params: Params, waybills: Data | None, labels: Data | None
) -> Iterator[tuple[Folders, Model, pd.DataFrame | None]]:
    """As `prepared`, with a model of those trips, and the labels as they were read."""
    decisions = None if labels is None else read_labels(labels, params.input)
    with prepared(gps, params, waybills, labels) as folders:
        if decisions is not None:
            require_a_match(decisions, int(attach(folders.store.table, decisions)["label"].count()))
        yield folders, learn(folders, params, decisions), decisions


def learn(folders: Folders, params: Params, labels: pd.DataFrame | None) -> Model:
    train = partial(training.train_detector, folders=folders, params=params, labels=labels)
    with _trainers(int(folders.store.table["fixes"].sum())) as each:
        log.info("Finding lanes and deviating trips")
        list(each(training.filter_deviations, [folders], [params], [labels]))
        log.info("Training detectors")
        list(each(train, [name for name in DETECTORS if name != FILTER]))
    training.assemble(folders, params)
    return Model.read(folders.model)


def require_a_match(labels: pd.DataFrame, matches: int) -> None:
    if len(labels) and not matches:
        raise InputError(
            f"none of the {len(labels):,} labels names one of these trips (first: "
            f"{labels['trip_id'].iloc[0]!r}). Use the ids in trips.csv."
        )


@contextmanager
def _trainers(fixes: int) -> Iterator[Callable[..., Iterable[None]]]:
    """`map` in processes, since each has one torch seed. Few fixes are not worth starting any."""
    if THREADS == 1 or fixes < PARALLEL_FROM_FIXES:
        yield map
        return
    release_memory()
    workers = min(THREADS, MAX_TRAINERS)
    environment = ONE_THREAD | stopping.child_environment()
    pool = ProcessPoolExecutor(workers, initializer=_start_trainer, env=environment)
    with warnings.catch_warnings(), pool:
        # It takes the memory that torch keeps for a leak, and starts a fresh worker.
        warnings.filterwarnings("ignore", "A worker stopped while")
        try:
            yield pool.map
        except BaseException:
            pool.shutdown(kill_workers=True)
            raise


def _start_trainer() -> None:
    tune_process()
    stopping.stop_with_parent()


def _paths(data: Data | None) -> Sequence[Path]:
    return () if data is None or isinstance(data, pd.DataFrame) else data


def _shared_folder(params: Params) -> Path | None:
    folder = params.cluster.shared_folder
    if (params.cluster.scheduler or folder) and not (folder and folder.is_dir()):
        raise InputError(
            f"parameter cluster.shared_folder is {folder}: name a folder that exists, and that "
            "every worker sees at the same path."
        )
    return folder
