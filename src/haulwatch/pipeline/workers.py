"""Where the partitions of a stage run: in threads, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from typing import TypeVar

from haulwatch.params import Params
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.parallel import mapped

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def spread(
    params: Params, work: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[_Result]:
    """`map`. The work may be done twice for an item, if a worker dies."""
    if not params.cluster.scheduler:
        return mapped(work, items)
    if not find_spec("prefect_dask"):
        raise InputError("a cluster needs the `dask` extra. Install it with: pip install '.[dask]'")
    from haulwatch.flows.cluster import on_cluster

    results: Iterator[_Result] = on_cluster(params.cluster.scheduler, work, items)
    return results
