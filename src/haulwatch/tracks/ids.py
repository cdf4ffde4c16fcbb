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
    differs = pc.not_equal(texts[1:], texts[:-1]).fill_null(True)
    starts = np.flatnonzero(np.append(True, differs))
    codes = pd.factorize(ids.take(starts), sort=True)[0]
    return np.repeat(codes, np.diff(starts, append=len(ids)))
