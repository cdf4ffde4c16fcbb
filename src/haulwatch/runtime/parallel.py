"""Use every core while iterating. Arrow, NumPy, torch and our kernels all release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import Any, TypeVar

from joblib import cpu_count

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

THREADS: int = min(cpu_count(), 16)
"""The number of threads is capped because each one holds an item in memory."""
MOSTLY_PYTHON = Lock()
"""Hold this during a long loop of small steps. Threads that run such loops together keep passing
the GIL to each other, which is slower than taking turns."""


def mapped(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Map in threads. Unlike an executor's `map`, this takes only a few items ahead."""
    with ThreadPoolExecutor(THREADS) as pool:
        yield from in_order((pool.submit(work, item) for item in items), THREADS)


def in_order(futures: Iterable[Any], ahead: int) -> Iterator[Any]:
    """Yield the results in order. `futures` is lazy, so only `ahead` of them run at a time."""
    coming: deque[Any] = deque()
    for future in futures:
        coming.append(future)
        if len(coming) > ahead:
            yield coming.popleft().result()
    while coming:
        yield coming.popleft().result()
