"""Times are UTC microseconds in frames, and seconds since 1970 in arrays."""

import numpy as np
import pandas as pd

from haulwatch.runtime.arrays import Floats


def seconds(times: pd.Series) -> Floats:
    """Return the seconds since 1970, or NaN where there is no time."""
    since_1970 = times.to_numpy(dtype="datetime64[us]") - np.datetime64(0, "us")
    return np.asarray(since_1970 / np.timedelta64(1, "s"))


def from_seconds(time_s: Floats) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.round(time_s * 1e6).astype("datetime64[us]"), tz="UTC")
