"""These are the columns by which the detectors' indexes know a trip."""

from typing import Any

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


def identities(trips: Trips) -> dict[str, Any]:
    """Return the columns of the `IDENTITY` of each trip."""
    texts = {name: trips.table[name].array for name in ("trip_id", "vehicle_id")}
    version = trips.column("version") if "version" in trips.table else np.zeros(len(trips), int)
    return texts | {"owner": vehicle_hashes(trips), "version": version}


def vehicle_hashes(trips: Trips) -> Ints:
    """Return a number for the vehicle of each trip."""
    return pd.util.hash_array(trips.column("vehicle_id"), categorize=False).view(np.int64)
