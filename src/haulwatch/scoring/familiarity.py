"""The vehicles and regions that a model saw in training."""

from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy.spatial import KDTree

from haulwatch.runtime.arrays import Bools
from haulwatch.schema.trips import ENDS, TripTable
from haulwatch.tracks.geodesy import cartesian_m
from haulwatch.tracks.ids import among

NEAR_M = 50_000
_ENDS = (ENDS[:2], ENDS[2:])


class Familiar(BaseModel):
    vehicles: list[str]
    places: list[tuple[float, float]]
    """The places where trips began or ended, rounded to a quarter of a degree."""

    @classmethod
    def fit(cls, table: TripTable) -> Self:
        ends = np.concatenate([table[end].dropna() for end in _ENDS])
        places = np.unique((ends * 4).round() / 4, axis=0)
        return cls(vehicles=sorted(table["vehicle_id"].unique()), places=places.tolist())

    def strangers(self, table: TripTable) -> Bools:
        """Return which trips have an unknown vehicle and lie far from all known places."""
        strange = ~among(table["vehicle_id"], self.vehicles)
        if strange.any():
            tree = KDTree(cartesian_m(*np.reshape(self.places, (-1, 2)).T))
            for end in _ENDS:
                places = cartesian_m(*np.nan_to_num([table[axis].to_numpy(float) for axis in end]))
                strange &= tree.query(places)[0] > NEAR_M
        return strange
