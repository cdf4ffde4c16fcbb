"""Learn a fleet's sites: the places where its hauls end.

Many trucks also spend the night at one truck stop, so a long stay does not make a site. What does
is that trucks turn back there, or stay for longer than any night's rest.
"""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.spatial import KDTree

from haulwatch.runtime.arrays import Bools, Floats, Ints, offsets_from_starts, run_starts
from haulwatch.schema.fixes import StayTable
from haulwatch.tracks.geodesy import cartesian_m, steps_m
from haulwatch.trips.settings import JoiningParams

NO_SITE = -1
CELL_DEG = 0.0025
"""Visits are counted in cells of about 250 m, so that a busy depot costs no more than any place."""


class Sites(BaseModel):
    centres: list[tuple[float, float]] = []
    least_stay_s: list[float] = []
    """For each site, the shortest visit in which a truck is taken to have loaded or unloaded."""
    radius_m: float = 0

    @classmethod
    def fit(cls, stays: Iterable[StayTable], params: JoiningParams) -> Self:
        """Learn from the stays of each partition of a fleet."""
        visits = pd.concat((_visits(some, params) for some in stays), ignore_index=True)
        places = cls(centres=_centres(visits[visits["ends"]], params), radius_m=params.site_m)
        visits["site"] = places.locate(visits["lat"].to_numpy(), visits["lon"].to_numpy())
        visits = visits[visits["site"] != NO_SITE]
        # A site may lie on a main road, where most trucks only take a break.
        least_s = visits[visits["ends"]].groupby("site")["stay_s"].quantile(0.25) / 2
        lasting = visits[visits["stay_s"] >= visits["site"].map(least_s)]
        share = lasting.groupby("site")["ends"].mean()
        sites = share.index[share >= params.site_share]
        centres, least = [places.centres[site] for site in sites], least_s[sites].round().tolist()
        return cls(centres=centres, least_stay_s=least, radius_m=params.site_m)

    def locate(self, lat: Floats, lon: Floats) -> Ints:
        """Return the number of the site that holds each place, or `NO_SITE`."""
        tree = KDTree(cartesian_m(*np.reshape(self.centres, (-1, 2)).T))
        apart_m, nearest = tree.query(cartesian_m(lat, lon))
        return np.where(apart_m <= self.radius_m, nearest, NO_SITE)

    def are_visited(self, stays: StayTable) -> Bools:
        """Return which stays belong to a visit to a site that is long enough to end a haul."""
        site = self.locate(stays["lat"].to_numpy(), stays["lon"].to_numpy())
        visits = offsets_from_starts(run_starts(site, stays["series"].to_numpy()))
        leave_s = stays["leave_s"].to_numpy()[visits[1:] - 1]
        stay_s = np.repeat(leave_s - stays["arrive_s"].to_numpy()[visits[:-1]], np.diff(visits))
        return np.asarray(stay_s >= np.append(self.least_stay_s, np.inf)[site])


def _visits(stays: StayTable, params: JoiningParams) -> pd.DataFrame:
    """Return each run of nearby stays with its place, its length, and whether it `ends` a haul."""
    lat, lon = stays["lat"].to_numpy(copy=True), stays["lon"].to_numpy(copy=True)
    opens = run_starts(stays["series"].to_numpy()) | (steps_m(lat, lon) > params.site_m)
    turns = np.where(stays["round"] == 0, stays["turns_back"], stays["round"] > 0)
    visits = stays.assign(turns=turns).groupby(np.cumsum(opens))
    stay_s = visits["leave_s"].max() - visits["arrive_s"].min()
    ends = visits["turns"].any() | (stay_s >= params.site_stay_s)
    return visits[["lat", "lon"]].last().assign(stay_s=stay_s, ends=ends)


def _centres(ends: pd.DataFrame, params: JoiningParams) -> list[tuple[float, float]]:
    """Take the place with the most ends of hauls around it, then the best beyond it, and so on."""
    cells = ((ends[["lat", "lon"]] / CELL_DEG).round() * CELL_DEG).round(5).value_counts(sort=False)
    cells = cells.sort_index()
    tree = KDTree(cartesian_m(*np.reshape(cells.index.tolist(), (-1, 2)).T))
    near, counts = tree.query_ball_tree(tree, params.site_m), cells.to_numpy()
    around = np.array([counts[rows].sum() for rows in near])
    is_free, centres = around >= params.site_ends, []
    for cell in np.lexsort((-counts, -around)):
        if is_free[cell]:
            centres.append(cells.index[cell])
            is_free[near[cell]] = False
    return centres
