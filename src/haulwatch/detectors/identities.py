"""These are the columns by which the detectors' indexes know a trip."""

import numpy as np
import pandas as pd

from haulwatch.runtime.arrays import Ints
from haulwatch.schema.table import Column
from haulwatch.schema.trips import TRIPS
from haulwatch.tracks.trips import Trips

IDENTITY = (
    *TRIPS.only("trip_id", "vehicle_id"),
    Column("owner", "count", "A hash of the vehicle's id"),
    Column("version", "count", "In a workspace, a number that changes if the trip is corrected"),
)


def identities(trips: Trips) -> pd.DataFrame:
    """Return the `IDENTITY` of each trip, in rows that are numbered from 0."""
    table = trips.table.filter(["trip_id", "vehicle_id", "version"]).reset_index(drop=True)
    return table.assign(owner=vehicle_hashes(trips), version=table.get("version", 0))


def vehicle_hashes(trips: Trips) -> Ints:
    """Return a number for the vehicle of each trip."""
    return pd.util.hash_array(trips.table["vehicle_id"].to_numpy(object)).view(np.int64)
