"""Sets of ids, which may number millions."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from haulwatch.runtime.arrays import Bools


def among(ids: pd.Series, others: pd.Series | list[str]) -> Bools:
    """Return `ids.isin(others)`, without pandas' slow loop over the others."""
    ours, theirs = (pa.array(some, pa.large_string()) for some in (ids, others))
    return np.array(pc.is_in(ours, theirs))
