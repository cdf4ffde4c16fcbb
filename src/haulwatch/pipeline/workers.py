"""Run the work of a step in threads, on a Dask cluster, or in processes that train."""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from haulwatch.params import Params
from haulwatch.runtime import stopping
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.memory import tune_process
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
def trainers(fixes: int) -> Iterator[Callable[[Callable[[str], None], Sequence[str]], None]]:
    """Start helper processes, and yield a function that shares out some jobs among them and us.

    Threads would not do, because they share the GIL and the one random seed of torch. The helpers
    import their libraries while the caller does the work that must come first.
    """
    count = min(THREADS, MAX_TRAINERS) - 1 if fixes >= PARALLEL_FROM_FIXES else 0
    environment = ONE_THREAD | stopping.child_environment()
    pool = ProcessPoolExecutor(max(count, 1), initializer=_start_trainer, env=environment)
    with warnings.catch_warnings(), threadpool_limits(1):
        # loky mistakes the memory that torch keeps for a leak, and starts a fresh worker.
        warnings.filterwarnings("ignore", "A worker stopped while")
        try:
            for _ in range(count):
                pool.submit(_import_libraries)
            yield partial(_share_out, pool, count)
        finally:
            pool.shutdown(kill_workers=True)


def _share_out(
    pool: Executor, helpers: int, work: Callable[[str], None], jobs: Sequence[str]
) -> None:
    """The helpers take jobs from the front, and this process takes them from the back."""
    waiting = deque(jobs)

    def help_out() -> None:
        for job in _drained(waiting.popleft):
            pool.submit(work, job).result()

    threads = ThreadPoolExecutor(max(helpers, 1))
    helping = [threads.submit(help_out) for _ in range(helpers)]
    threads.shutdown(wait=False)
    try:
        for job in _drained(waiting.pop):
            work(job)
    finally:
        waiting.clear()
    for helper in helping:
        helper.result()


def _drained(take: Callable[[], str]) -> Iterator[str]:
    with suppress(IndexError):
        while True:
            yield take()


def _start_trainer() -> None:
    tune_process()
    stopping.stop_with_parent()


def _import_libraries() -> None:
    for name in ("haulwatch.pipeline.training", "torch", "sklearn.cluster", "sklearn.svm"):
        import_module(name)
