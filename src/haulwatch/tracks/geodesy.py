"""Distances and directions on a spherical Earth, which is within 0.5% of the true one."""

from typing import Any

import numpy as np

from haulwatch.runtime.arrays import Floats, kernel

EARTH_RADIUS_M = 6_371_008.8
METRES_PER_DEGREE = EARTH_RADIUS_M * np.pi / 180
KMH_PER_MS = 3.6
_FLAT_RADIANS = 1e-3


def distance_m(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    """Return the great-circle distance between places, which NumPy broadcasts."""
    places = np.broadcast_arrays(*(np.asarray(x, float) for x in (lat1, lon1, lat2, lon2)))
    metres = _arcs_m(*(x.flatten() for x in places))
    return metres.reshape(places[0].shape)[()]


@kernel
def arc_m(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """Return one distance, for kernels. Over a short way, a plane is true to a millimetre."""
    north, east = np.radians(lat2 - lat1), np.radians(lon2 - lon1)
    shrink = np.cos(np.radians(lat1) + north / 2) ** 2
    if abs(north) + abs(east) < _FLAT_RADIANS:
        return float(EARTH_RADIUS_M * np.sqrt(north**2 + shrink * east**2))
    rise = np.sin(north / 2) ** 2
    haversine = rise + (shrink - rise) * np.sin(east / 2) ** 2
    return float(2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1.0))))


@kernel
def steps_m(lat: Floats, lon: Floats) -> Floats:
    """Return the distance to each place from the one before."""
    metres = np.zeros(len(lat))
    for k in range(1, len(metres)):
        metres[k] = arc_m(lat[k - 1], lon[k - 1], lat[k], lon[k])
    return metres


@kernel
def _arcs_m(lat1: Floats, lon1: Floats, lat2: Floats, lon2: Floats) -> Floats:
    metres = np.empty(len(lat1))
    for k in range(len(metres)):
        metres[k] = arc_m(lat1[k], lon1[k], lat2[k], lon2[k])
    return metres


def turn_deg(from_deg: Floats | float, to_deg: Floats) -> Floats:
    """Return the shorter way round from one angle to another, in -180..180."""
    turn = to_deg - from_deg
    return np.asarray(turn - 360 * np.floor(turn / 360 + 0.5))


def local_m(lat: Floats, lon: Floats, lat0: Floats | float, lon0: Floats | float) -> Floats:
    """Return the metres east and north of a reference point, along a new last axis."""
    east = turn_deg(lon0, lon) * np.cos(np.radians(lat0))
    return np.stack([east, lat - lat0], axis=-1) * METRES_PER_DEGREE


def from_local_m(east_north: Floats, lat0: Floats | float, lon0: Floats | float) -> Floats:
    """Invert `local_m`, and return lat and lon along the last axis."""
    degrees = east_north / METRES_PER_DEGREE
    lon = turn_deg(-lon0, degrees[..., 0] / np.cos(np.radians(lat0)))
    return np.stack([lat0 + degrees[..., 1], lon], axis=-1)


def bearing_deg(east_north: Floats) -> Floats:
    bearing = np.degrees(np.arctan2(east_north[..., 0], east_north[..., 1]))
    return np.asarray(bearing + 360.0 * (bearing < 0))


def cartesian_m(lat: Floats, lon: Floats) -> Floats:
    """Return points in space, so that a k-d tree works across the date line and anywhere else."""
    lat, lon = np.radians(lat), np.radians(lon)
    unit = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)
    return np.asarray(unit * EARTH_RADIUS_M)
