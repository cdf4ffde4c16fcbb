"""Convert NumPy arrays to Arrow. `pa.array` sets each bit in a loop, which is many times slower."""

import numpy as np
import pyarrow as pa

from haulwatch.runtime.arrays import Array, Bools


def as_arrow(values: Array, nan_is_null: bool = False) -> pa.Array:
    if values.dtype == bool:
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, _bits(values)])
    array = pa.array(values)
    if nan_is_null and values.dtype == float:
        buffers = [_bits(~np.isnan(values)), array.buffers()[1]]
        return pa.Array.from_buffers(array.type, len(values), buffers)
    return array


def _bits(flags: Bools) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
