"""The names of the simulated sites."""

from collections import Counter

import numpy as np
import pandas as pd

from haulwatch.runtime.arrays import Floats
from haulwatch.simulation.trucks import CENTRE
from haulwatch.tracks.geodesy import distance_m, from_local_m

RADIUS_M = 1000
QUARTERS = ("North", "East", "South", "West")
USES = ("Depot", "Warehouse", "Works", "Terminal", "Yard")


def named_sites(points: Floats) -> pd.DataFrame:
    """Return the rows of `sites.csv`. A site is named for the quarter in which it lies."""
    names, taken = [], Counter[str]()
    for east, north in points:
        quarter = QUARTERS[round(np.arctan2(east, north) / (np.pi / 2)) % 4]
        repeat, use = divmod(taken[quarter], len(USES))
        names.append(f"{quarter} {USES[use]}" + (f" {repeat + 1}" if repeat else ""))
        taken[quarter] += 1
    lat, lon = from_local_m(points, *CENTRE).round(5).T
    return pd.DataFrame({"name": names, "lat": lat, "lon": lon, "radius_m": RADIUS_M})


def names_at(sites: pd.DataFrame, lat: pd.Series, lon: pd.Series) -> pd.Series:
    """Return the name of the site at each position, or a blank where there is no site."""
    apart_m = distance_m(
        lat.to_numpy()[:, None], lon.to_numpy()[:, None], sites["lat"], sites["lon"]
    )
    nearest = pd.Series(sites["name"].to_numpy()[apart_m.argmin(axis=1)], lat.index, "str")
    return nearest.where(apart_m.min(axis=1) <= RADIUS_M)
