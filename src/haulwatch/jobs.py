"""One-shot jobs: the stages in a row, through a scratch folder, with no server and no DVC."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from joblib import Parallel, delayed

from haulwatch.detectors.table import DETECTORS, FILTER
from haulwatch.errors import InputError
from haulwatch.model import Model
from haulwatch.overlap import THREADS
from haulwatch.params import Params
from haulwatch.readers.labels import read_labels
from haulwatch.readers.read import Data
from haulwatch.stages import learning, preparing
from haulwatch.stages.folders import Folders
from haulwatch.tracks.labels import attach

PARALLEL_FROM_FIXES = 30_000

log = logging.getLogger(__name__)


@contextmanager
def prepared(
    gps: Data, params: Params, waybills: Data | None = None, leave: Sequence[Path] = ()
) -> Iterator[Folders]:
    """A scratch folder that holds the trips of `gps`."""
    with TemporaryDirectory(prefix="haulwatch-") as scratch:
        folders = Folders(Path(scratch))
        preparing.ingest(gps, waybills, folders, params, [*leave, *_paths(waybills)])
        preparing.validate(folders, params)
        preparing.cut_trips(folders, params)
        yield folders


@contextmanager
def trained(
    gps: Data, params: Params, waybills: Data | None, labels: Data | None
) -> Iterator[tuple[Folders, Model]]:
    """As `prepared`, with a model of those trips."""
    decisions = None if labels is None else read_labels(labels, params.input)
    with prepared(gps, params, waybills, _paths(labels)) as folders:
        if decisions is not None:
            require_a_match(decisions, int(attach(folders.store.table, decisions)["label"].count()))
        learning.filter_deviations(folders, params)
        # Each network trains on one thread. Small histories are done before a process starts.
        workers = THREADS if folders.store.table["fixes"].sum() >= PARALLEL_FROM_FIXES else 1
        log.info("Training detectors")
        train = delayed(learning.train_detector)
        with warnings.catch_warnings():
            # It takes the memory that torch keeps for a leak, and starts a fresh worker.
            warnings.filterwarnings("ignore", "A worker stopped while")
            Parallel(workers)(
                train(name, folders, params, decisions) for name in DETECTORS if name != FILTER
            )
        learning.assemble(folders, params)
        yield folders, Model.read(folders.model)


def require_a_match(labels: pd.DataFrame, matches: int) -> None:
    if len(labels) and not matches:
        raise InputError(
            f"none of the {len(labels):,} labels names one of these trips (first: "
            f"{labels['trip_id'].iloc[0]!r}). Use the ids in trips.csv."
        )


def _paths(data: Data | None) -> Sequence[Path]:
    return () if data is None or isinstance(data, pd.DataFrame) else data
