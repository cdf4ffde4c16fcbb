"""Choose the towns and the user's sites that the report's maps show. There are no borders."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from haulwatch.places import gazetteer
from haulwatch.places.given import GivenSite, circles
from haulwatch.report.place_names import PlaceNames
from haulwatch.runtime.arrays import Floats
from haulwatch.tracks.geodesy import METRES_PER_DEGREE, cartesian_m

MAX_TOWNS = 3000
MAX_SITES = 3000
MAX_CORNERS = 100
"""A longer ring of a polygon is thinned to about this many corners."""
TOWN_RADII = 15
"""A town is shown if a track passes within this multiple of its radius, which is 30 km or more."""
SITE_REACH_M = 50_000
_CELL_DEG = 0.02


def map_places(positions: Floats, names: PlaceNames) -> dict[str, list[Any]]:
    """Return the towns and the sites around the positions, which are rows of lat and lon."""
    cells = np.round(positions[np.isfinite(positions).all(axis=1)] / _CELL_DEG)
    if not len(cells):
        return {"towns": [], "sites": []}
    distinct = np.unique(cells[:, 0] + 1j * cells[:, 1]) * _CELL_DEG
    tree = KDTree(cartesian_m(distinct.real, distinct.imag))
    return {
        "towns": _towns(tree, distinct.real, names.say.code),
        "sites": _sites(tree, names.sites),
    }


def _towns(tracks: KDTree, track_lat: Floats, language: str) -> list[tuple[str, float, float, int]]:
    """Return the name, lon, lat and population of each town, the largest first."""
    lat, lon, population = map(gazetteer.column, ("lat", "lon", "population"))
    margin = gazetteer.MAX_DISTANCE_M / METRES_PER_DEGREE
    town = np.arange(*lat.searchsorted([track_lat.min() - margin, track_lat.max() + margin]))
    points = cartesian_m(lat[town], lon[town])
    away_m = tracks.query(points, distance_upper_bound=gazetteer.MAX_DISTANCE_M)[0]
    is_near = away_m <= TOWN_RADII * gazetteer.radius_m(population[town])
    town, away_m = town[is_near], away_m[is_near]
    obscurity = gazetteer.obscurity(away_m, np.cbrt(population[town]), gazetteer.NEAR_M)
    town = town[np.argsort(obscurity)[:MAX_TOWNS]]
    town = town[np.argsort(-population[town], kind="stable")]
    columns = lon[town].round(4).tolist(), lat[town].round(4).tolist(), population[town].tolist()
    return list(zip(gazetteer.names(town, language), *columns, strict=True))


def _sites(tracks: KDTree, sites: Sequence[GivenSite]) -> list[dict[str, Any]]:
    """Return the sites that are nearest to the tracks first."""
    lat, lon, radius_m = circles(sites).T
    away_m = tracks.query(cartesian_m(lat, lon))[0] - radius_m
    return [
        {
            "name": sites[k].name,
            "place": [round(lon[k], 5), round(lat[k], 5)],
            "radius_m": round(radius_m[k]),
            "rings": [
                np.round(ring[:: len(ring) // MAX_CORNERS + 1], 5).tolist()
                for ring in sites[k].polygon
            ],
        }
        for k in np.argsort(away_m, kind="stable")[:MAX_SITES].tolist()
        if away_m[k] <= SITE_REACH_M
    ]
