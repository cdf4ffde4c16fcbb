"""Sets of ids, which may number millions."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from haulwatch.runtime.arrays import Bools, Ints


def among(ids: pd.Series, others: pd.Series | list[str]) -> Bools:
    """Return `ids.isin(others)`, without pandas' slow loop over the others."""
    ours, theirs = (pa.array(some, pa.large_string()) for some in (ids, others))
    return np.array(pc.is_in(ours, theirs))


def ranks(ids: pd.Series) -> Ints:
    """Return the rank of each id among the distinct ones, or -1 for a blank.

    Equal ids mostly follow each other, so only the first of each run is looked up.
    """
    texts = pa.array(ids, pa.large_string())
    if texts.null_count == len(texts):
        return np.full(len(texts), -1)
    texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    runs = pc.run_end_encode(texts, run_end_type=pa.int64())
    codes = pc.index_in(runs.values, pc.unique(runs.values).drop_null().sort()).fill_null(-1)
    return np.repeat(np.asarray(codes, np.int64), np.diff(runs.run_ends, prepend=0))
