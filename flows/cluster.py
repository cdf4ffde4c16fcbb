"""Run the partitions of a step on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from prefect_dask import PrefectDaskClient

from haulwatch.runtime.errors import InputError
from haulwatch.runtime.parallel import in_order

CONNECT_S, WORKERS_S = 15, 60


def on_cluster(scheduler: str, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """Map the work over the items. If a worker dies, Dask repeats its work on another."""
    try:
        client = PrefectDaskClient(scheduler, timeout=CONNECT_S, set_as_default=False)
        client.wait_for_workers(1, timeout=WORKERS_S)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler with a worker at {scheduler}: {error}") from None
    with client, warnings.catch_warnings():
        # The work may hold a model. As a task's result it travels once, and is made again if lost.
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(_Opaque.opened, _Opaque(work), pure=False)
        futures = (client.submit(_call, shared, _Opaque(item), pure=False) for item in items)
        yield from in_order(futures, ahead=3 * sum(client.nthreads().values()))


class _Opaque:
    """Keeps Dask from taking a tuple or a dataclass for a part of its graph."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def opened(self) -> Any:
        return self.value


def _call(work: Callable[[Any], Any], item: _Opaque) -> Any:
    return work(item.value)
