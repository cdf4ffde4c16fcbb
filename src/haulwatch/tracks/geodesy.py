"""Distances and directions on a spherical Earth, which is within 0.5% of the true one."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from haulwatch.arrays import Floats

EARTH_RADIUS_M = 6_371_008.8
METRES_PER_DEGREE = EARTH_RADIUS_M * np.pi / 180
KMH_PER_MS = 3.6


def distance_m(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    """Great-circle distance, of arrays or, inside kernels too, of scalars."""
    north = np.sin(np.radians(lat2 - lat1) / 2)
    east = np.sin(np.radians(lon2 - lon1) / 2)
    haversine = north**2 + np.cos(np.radians(lat1)) * np.cos(np.radians(lat2)) * east**2
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1.0)))


register_jitable(distance_m)


def turn_deg(from_deg: Floats | float, to_deg: Floats) -> Floats:
    """The shorter way round from one angle to another, in -180..180."""
    return np.asarray((to_deg - from_deg + 180) % 360 - 180)


def local_m(lat: Floats, lon: Floats, lat0: Floats | float, lon0: Floats | float) -> Floats:
    """Metres east and north of a reference point, along a new last axis."""
    east = turn_deg(lon0, lon) * np.cos(np.radians(lat0))
    return np.stack([east, lat - lat0], axis=-1) * METRES_PER_DEGREE


def from_local_m(east_north: Floats, lat0: float, lon0: float) -> Floats:
    """The inverse of `local_m`: lat and lon along the last axis."""
    degrees = east_north / METRES_PER_DEGREE
    lon = turn_deg(-lon0, degrees[..., 0] / np.cos(np.radians(lat0)))
    return np.stack([lat0 + degrees[..., 1], lon], axis=-1)


def bearing_deg(east_north: Floats) -> Floats:
    return np.degrees(np.arctan2(east_north[..., 0], east_north[..., 1])) % 360


def cartesian_m(lat: Floats, lon: Floats) -> Floats:
    """Points in space, so that a k-d tree works across the date line and on any continent."""
    lat, lon = np.radians(lat), np.radians(lon)
    unit = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)
    return np.asarray(unit * EARTH_RADIUS_M)
