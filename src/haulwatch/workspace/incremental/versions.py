"""A trip's version is a hash of everything of its own that its score depends on."""

import numpy as np
import pandas as pd

from haulwatch.pipeline.store import Partition
from haulwatch.runtime.arrays import Ints
from haulwatch.schema.trips import TRIP_WAYBILLS

_BOOKKEEPING = ("trip", "leg", "place", "source", "row", "borrowed")
"""These columns say where a fix came from or where it is kept, which no score depends on."""


def versions(partition: Partition) -> pd.Series:
    trips = partition.trips()
    names = [name for name in trips.fixes if name not in _BOOKKEEPING]
    # Adding 0.0 gives every column one type, and turns -0.0 into 0.0.
    fixes = pd.DataFrame({name: np.nan_to_num(trips[name] + 0.0, nan=-1) for name in names})
    running_sum = np.append(np.uint64(0), _hashed(fixes).cumsum())
    waybills = TRIP_WAYBILLS.complete(trips.table)[TRIP_WAYBILLS.names]
    parts = trips.table[["trip_id", "vehicle_id"]].assign(
        fixes=np.diff(running_sum[trips.offsets]), waybill=_hashed(waybills.astype("str"))
    )
    return pd.Series(_hashed(parts).view(np.int64), trips.table.index)


def _hashed(rows: pd.DataFrame) -> Ints:
    return np.asarray(pd.util.hash_pandas_object(rows, index=False))
