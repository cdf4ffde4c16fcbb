"""Fill a column's gaps by its mean or median (Han, NFP-ATTD).

The paper takes the mean where values are evenly distributed. We decide that by skewness, for each
vehicle that has enough rows, and use the circular mean for headings. What is filled is flagged.
"""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, NonNegativeFloat, PositiveInt

from haulwatch.runtime import arrays
from haulwatch.runtime.section import Section
from haulwatch.schema.columns import FILLABLE, bit
from haulwatch.tracks.trips import Trips


class FillingParams(Section):
    """How gaps in speed, heading, altitude and load are filled."""

    max_skewness: NonNegativeFloat = 0.5
    """Up to this skewness, gaps take the mean of the values. Beyond it, the median."""
    min_rows: PositiveInt = 100
    """A vehicle with this many values gets its own fill value. Others take the fleet's."""


class Fill(BaseModel):
    fleet: float
    vehicles: dict[str, float]


class Fills(BaseModel):
    columns: dict[str, Fill]

    @classmethod
    def fit(cls, history: Trips, params: FillingParams) -> Self:
        codes, vehicles = pd.factorize(history.table["vehicle_id"])
        columns = {}
        for name in FILLABLE:
            values = pd.Series(history.reported(name)).dropna()
            if len(values):
                by_vehicle = codes[history.owner[values.index]]
                own = _typical(values, by_vehicle, name, params)
                own = own[np.bincount(by_vehicle)[own.index] >= params.min_rows]
                fleet = _typical(values, np.zeros(len(values)), name, params).iloc[0]
                columns[name] = Fill(
                    fleet=fleet, vehicles=dict(zip(vehicles[own.index], own, strict=True))
                )
        return cls(columns=columns)

    def apply(self, trips: Trips) -> Trips:
        """Fill the gaps and flag them. A column that a trip lacks altogether stays empty."""
        fixes = {"filled": trips["filled"]}
        for name, fill in self.columns.items():
            has_blanks = trips.table[f"blank_{name}"].to_numpy() > 0
            if has_blanks.any():
                gap = np.isnan(trips[name]) & has_blanks[trips.owner]
                vehicles = trips.table["vehicle_id"].tolist()
                values = np.array([fill.vehicles.get(vehicle, fill.fleet) for vehicle in vehicles])
                fixes[name] = np.where(gap, values[trips.owner], trips[name])
                fixes["filled"] = np.where(gap, fixes["filled"] | bit(name), fixes["filled"])
        return trips.with_fixes(**fixes)


def _typical(
    values: pd.Series, groups: arrays.Array, name: str, params: FillingParams
) -> pd.Series:
    if name == "heading_deg":
        radians = np.radians(values.to_numpy())
        mean = (
            pd.DataFrame({"east": np.sin(radians), "north": np.cos(radians)}).groupby(groups).mean()
        )
        return pd.Series(
            np.degrees(np.arctan2(mean["east"], mean["north"])).round(6) % 360, mean.index
        )
    grouped = values.groupby(groups)
    return grouped.median().where(grouped.skew().abs() > params.max_skewness, grouped.mean())
