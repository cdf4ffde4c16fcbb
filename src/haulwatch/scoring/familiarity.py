"""Which vehicles and regions a history has shown."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.spatial import KDTree

from haulwatch.runtime.arrays import Bools
from haulwatch.tracks.geodesy import cartesian_m
from haulwatch.tracks.ids import among

NEAR_M = 50_000


class Familiar(BaseModel):
    vehicles: list[str]
    places: list[tuple[float, float]]
    """Where trips began or ended, to a quarter of a degree."""

    @classmethod
    def fit(cls, table: pd.DataFrame) -> Self:
        ends = np.concatenate([table[[f"{end}_lat", f"{end}_lon"]].dropna() for end in _ENDS])
        places = np.unique((ends * 4).round() / 4, axis=0)
        return cls(vehicles=sorted(table["vehicle_id"].unique()), places=places.tolist())

    def strangers(self, table: pd.DataFrame) -> Bools:
        """Trips of another fleet, by all appearances: an unknown vehicle, far from known places."""
        strange = ~among(table["vehicle_id"], self.vehicles)
        tree = KDTree(cartesian_m(*np.reshape(self.places, (-1, 2)).T))
        for end in _ENDS:
            places = cartesian_m(*table[[f"{end}_lat", f"{end}_lon"]].fillna(0).to_numpy(float).T)
            strange &= tree.query(places)[0] > NEAR_M
        return strange


_ENDS = ("origin", "dest")
