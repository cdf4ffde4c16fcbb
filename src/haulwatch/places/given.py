"""The sites that the user gives, and which of them holds a position."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from haulwatch.runtime.arrays import Floats, Ints, kernel, offsets_from_sizes, ranges, run_starts
from haulwatch.runtime.section import Section
from haulwatch.tracks.geodesy import METRES_PER_DEGREE, arc_m, distance_m, turn_deg

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Ring = Annotated[list[tuple[Longitude, Latitude]], Field(min_length=3)]

_CELLS_PER_DEGREE = 10
_COLUMNS = 360 * _CELLS_PER_DEGREE


class GivenSite(Section):
    """A named place in WGS-84, which is either a circle or a polygon."""

    name: str = Field(min_length=1)
    lat: Latitude | None = None
    lon: Longitude | None = None
    radius_m: float = Field(500.0, gt=0, le=100_000)
    """The radius around `lat` and `lon`. The default covers a plant and the queue at its gate."""
    polygon: list[Ring] = Field(default=[])
    """Rings of [lon, lat], as in GeoJSON. A ring inside another one is a hole."""

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if [self.lat, self.lon].count(None) != (2 if self.polygon else 0):
            raise ValueError("a site needs either lat and lon, or a polygon")
        return self

    def circle(self) -> tuple[float, float, float]:
        """Return the lat, lon and radius in metres of a circle that holds the whole site."""
        if self.lat is not None and self.lon is not None:
            return self.lat, self.lon, self.radius_m
        lat, lon, radius_m = circles([self])[0].tolist()
        return lat, lon, radius_m


class SiteParams(Section):
    """The places where your trucks load and unload."""

    given: list[GivenSite] = Field(default=[])
    """Each has a name, and either lat, lon and radius_m, or a polygon of rings of [lon, lat]."""


def circles(sites: Sequence[GivenSite]) -> Floats:
    """Return the `circle` of each site, as rows of lat, lon and radius in metres."""
    around = np.array([(site.lat, site.lon, site.radius_m) for site in sites], float).reshape(-1, 3)
    corners, owner = _corners(sites)
    (lon, lat), is_first = corners.T, run_starts(owner)
    starts, polygon = np.flatnonzero(is_first), np.cumsum(is_first) - 1

    def middle(values: Floats) -> Floats:
        low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        return np.asarray((low + high) / 2)

    # Longitudes are measured from a polygon's first corner, so that it may cross the date line.
    middle_lon = turn_deg(-lon[starts], middle(turn_deg(lon[starts][polygon], lon)))
    middle_lat = middle(lat)
    away_m = distance_m(middle_lat[polygon], middle_lon[polygon], lat, lon)
    radius_m = np.maximum.reduceat(away_m, starts)
    around[owner[starts]] = np.column_stack([middle_lat, middle_lon, radius_m])
    return around


def locate(sites: Sequence[GivenSite], lat: Floats, lon: Floats) -> Ints:
    """Return the position in `sites` of the site that holds each point, or -1.

    Where sites overlap, the smallest one wins, so that a gate can lie inside a port.
    """
    if not sites:
        return np.full(len(lat), -1)
    around = circles(sites)
    lat, lon = np.array(lat, float), np.array(lon, float)
    return _locate(lat, lon, *_grid(around), around, *_edges(sites, around[:, 1]))


def _corners(sites: Sequence[GivenSite]) -> tuple[Floats, Ints]:
    """Return the corners of all polygons as rows of lon and lat, and the site of each."""
    corners = [corner for site in sites for ring in site.polygon for corner in ring]
    sizes = np.array([sum(map(len, site.polygon)) for site in sites], np.int64)
    return np.array(corners, float).reshape(-1, 2), np.repeat(np.arange(len(sites)), sizes)


def _edges(sites: Sequence[GivenSite], middle_lon: Floats) -> tuple[Floats, Ints]:
    """Return the edges of all polygons, and the offsets of each site's edges.

    An edge is a row of east, lat, east, lat, with east in degrees from the middle of its site.
    """
    corners, owner = _corners(sites)
    corners[:, 0] = turn_deg(middle_lon[owner], corners[:, 0])
    rings = offsets_from_sizes(np.array([len(ring) for site in sites for ring in site.polygon]))
    before = np.arange(len(corners)) - 1
    before[rings[:-1]] = rings[1:] - 1
    return np.hstack([corners, corners[before]]), owner.searchsorted(np.arange(len(sites) + 1))


def _grid(around: Floats) -> tuple[Ints, Ints]:
    """Return the cells that each circle touches, with its number, by cell and then by radius."""
    lat, lon, radius_m = around.T
    height = radius_m / METRES_PER_DEGREE
    width = np.minimum(height / np.cos(np.radians(np.minimum(np.abs(lat) + height, 90))), 180)
    corners = np.array([lat - height, lat + height, lon - width, lon + width])
    south, north, west, east = np.floor(corners * _CELLS_PER_DEGREE).astype(np.int64)
    columns = east - west + 1
    sizes = (north - south + 1) * columns
    site = np.repeat(np.arange(len(around)), sizes)
    row, column = np.divmod(ranges(np.zeros_like(sizes), sizes), columns[site])
    cell = (south[site] + row) * _COLUMNS + (west[site] + column) % _COLUMNS
    order = np.lexsort((radius_m[site], cell))
    return cell[order], site[order]


@kernel
def _locate(
    lat: Floats,
    lon: Floats,
    cells: Ints,
    site_in_cell: Ints,
    around: Floats,
    edges: Floats,
    edge_offsets: Ints,
) -> Ints:
    found = np.full(len(lat), -1)
    for k in range(len(lat)):
        if not np.isfinite(lat[k] + lon[k]):
            continue
        cell = int(np.floor(lat[k] * _CELLS_PER_DEGREE)) * _COLUMNS
        cell += int(np.floor(lon[k] * _CELLS_PER_DEGREE)) % _COLUMNS
        entry = int(np.searchsorted(cells, cell))
        while found[k] < 0 and entry < len(cells) and cells[entry] == cell:
            site = site_in_cell[entry]
            entry += 1
            if arc_m(lat[k], lon[k], around[site, 0], around[site, 1]) > around[site, 2]:
                continue
            outline = edges[edge_offsets[site] : edge_offsets[site + 1]]
            east = (lon[k] - around[site, 1] + 180) % 360 - 180
            if len(outline) == 0 or _is_inside(east, lat[k], outline):
                found[k] = site
    return found


@kernel
def _is_inside(x: float, y: float, edges: Floats) -> bool:
    """A point is inside if a ray from it to the east crosses an odd number of edges."""
    inside = False
    for k in range(len(edges)):
        x1, y1, x2, y2 = edges[k, 0], edges[k, 1], edges[k, 2], edges[k, 3]
        if (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1):
            inside = not inside
    return inside
