"""Names for array types, the numba decorator, and arithmetic on runs laid end to end.

Runs are described by offsets: run `k` is `values[offsets[k]:offsets[k + 1]]`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Columns = dict[str, Array]
"""A small table is held as its columns where a frame would cost more than the work on it."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a function with numba. The result is cached on disk, and releases the GIL."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def loose_kernel(function: _Function) -> _Function:
    """Compile as `kernel` does, but allow sums to be reordered. Infinity and NaN still work."""
    compile_ = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
    return cast(_Function, compile_(function))


def take(columns: Columns, rows: Ints | Bools) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def offsets_from_sizes(sizes: Array) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def offsets_from_starts(starts: Bools) -> Ints:
    return np.append(np.flatnonzero(starts), len(starts))


def run_starts(*keys: Array) -> Bools:
    """Return a mask of the first element, and of each whose keys differ from the one before."""
    starts = np.zeros(len(keys[0]), dtype=bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def run_numbers(offsets: Ints) -> Ints:
    """Return the run that each element belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def run_sums(values: Array, offsets: Ints) -> Floats:
    # With only these two types, and always read-only, the kernel is compiled only twice.
    values = np.asarray(values)
    values = np.ascontiguousarray(values, bool if values.dtype == bool else np.float64).view()
    values.flags.writeable = False
    return _run_sums(values, np.array(offsets, np.int64))


@kernel
def _run_sums(values: Array, offsets: Ints) -> Floats:
    sums = np.empty(len(offsets) - 1)
    for run in range(len(sums)):
        total = 0.0
        for value in values[offsets[run] : offsets[run + 1]]:
            total += value
        sums[run] = total
    return sums


def run_counts(mask: Bools, offsets: Ints) -> Ints:
    return run_sums(mask, offsets).astype(np.int64)


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """Return `arange(start, start + size)` for each pair, laid end to end."""
    offsets = offsets_from_sizes(sizes)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)


def previous(values: Array, starts: Bools) -> Array:
    """Return the element before each one. The first of a run stands for its own predecessor."""
    before = np.roll(values, 1)
    before[starts] = values[starts]
    return before


@kernel
def run_around(values: Array, position: int) -> tuple[int, int]:
    """Return the first and last position of the run of equal values that holds `position`."""
    first = last = position
    while first > 0 and values[first - 1] == values[position]:
        first -= 1
    while last + 1 < len(values) and values[last + 1] == values[position]:
        last += 1
    return first, last


def order_by(group: Ints, time_s: Floats) -> Ints:
    """Return the order by group and time. On nearly sorted rows this is quicker than `lexsort`."""
    return np.argsort(group + 1j * time_s, kind="stable")


def groups(keys: Ints) -> dict[int, Ints]:
    """Return the positions of each key, in order."""
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(run_starts(keys[order]))
    return dict(zip(keys[order][starts].tolist(), np.split(order, starts[1:]), strict=False))
