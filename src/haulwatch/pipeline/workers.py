"""Run the work of a step in threads, on a Dask cluster, or in processes that train."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from joblib.externals.loky import ProcessPoolExecutor

from haulwatch.params import Params
from haulwatch.runtime import stopping
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.memory import release_memory, tune_process
from haulwatch.runtime.parallel import THREADS, mapped

PARALLEL_FROM_FIXES = 30_000
"""Training on fewer fixes is not worth starting processes for."""
MAX_TRAINERS = 4
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def spread(
    params: Params, work: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[_Result]:
    """Map the work over the items. If a cluster loses a worker, an item may be done twice."""
    if not params.cluster.scheduler:
        return mapped(work, items)
    if not find_spec("prefect_dask"):
        raise InputError("a cluster needs the `dask` extra. Install it with: pip install '.[dask]'")
    from haulwatch.flows.cluster import on_cluster

    results: Iterator[_Result] = on_cluster(params.cluster.scheduler, work, items)
    return results


def shared_folder(params: Params) -> Path | None:
    """Return the folder in which a one-shot job must work, if the parameters name one."""
    folder = params.cluster.shared_folder
    if (params.cluster.scheduler or folder) and not (folder and folder.is_dir()):
        raise InputError(
            f"parameter cluster.shared_folder is {folder}: name a folder that exists, and that "
            "every worker sees at the same path."
        )
    return folder


@contextmanager
def trainers(fixes: int) -> Iterator[Callable[..., Iterable[None]]]:
    """Yield a `map` that runs in processes. Threads would share the one random seed of torch."""
    if THREADS == 1 or fixes < PARALLEL_FROM_FIXES:
        yield map
        return
    release_memory()
    workers = min(THREADS, MAX_TRAINERS)
    environment = ONE_THREAD | stopping.child_environment()
    pool = ProcessPoolExecutor(workers, initializer=_start_trainer, env=environment)
    with warnings.catch_warnings(), pool:
        # loky mistakes the memory that torch keeps for a leak, and starts a fresh worker.
        warnings.filterwarnings("ignore", "A worker stopped while")
        try:
            yield pool.map
        except BaseException:
            pool.shutdown(kill_workers=True)
            raise


def _start_trainer() -> None:
    tune_process()
    stopping.stop_with_parent()
