"""Convert positions from China's offset datums, GCJ-02 and BD-09, back to WGS-84."""

from typing import Literal

import numpy as np
from numpy import pi, sin

from haulwatch.runtime.arrays import Floats
from haulwatch.sources.mainland import in_mainland_china

# GCJ-02 is defined on the Krasovsky ellipsoid.
_AXIS_M = 6_378_245.0
_ECCENTRICITY_SQUARED = 0.00669342162296594323


def to_wgs84(lat: Floats, lon: Floats, datum: Literal["gcj02", "bd09"]) -> tuple[Floats, Floats]:
    """Positions outside mainland China are not shifted in either datum, and stay as they are."""
    inside = in_mainland_china(lat, lon)
    gcj_lat, gcj_lon = _from_bd09(lat, lon) if datum == "bd09" else (lat, lon)
    true_lat, true_lon = gcj_lat, gcj_lon
    for _ in range(3):  # The shift varies slowly, so this converges to under a centimetre.
        north, east = _gcj02_shift(true_lat, true_lon)
        true_lat, true_lon = gcj_lat - north, gcj_lon - east
    return np.where(inside, true_lat, lat), np.where(inside, true_lon, lon)


def _from_bd09(lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    x, y = lon - 0.0065, lat - 0.006
    radius = np.hypot(x, y) - 0.00002 * sin(np.radians(3000 * y))
    angle = np.arctan2(y, x) - 0.000003 * np.cos(np.radians(3000 * x))
    return radius * sin(angle), radius * np.cos(angle)


def _gcj02_shift(lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    """Return the degrees north and east that GCJ-02 adds to a WGS-84 position."""
    x, y = lon - 105, lat - 35
    ripple = 20 * sin(6 * pi * x) + 20 * sin(2 * pi * x)
    waves_y = sum(size * sin(pi * y / k) for size, k in ((20, 1), (40, 3), (160, 12), (320, 30)))
    waves_x = sum(size * sin(pi * x / k) for size, k in ((20, 1), (40, 3), (150, 12), (300, 30)))
    north_m = -100 + 2 * x + 3 * y + 0.2 * y**2 + 0.1 * x * y + 0.2 * np.sqrt(abs(x))
    east_m = 300 + x + 2 * y + 0.1 * x**2 + 0.1 * x * y + 0.1 * np.sqrt(abs(x))
    flattening = 1 - _ECCENTRICITY_SQUARED * sin(np.radians(lat)) ** 2
    meridian_m = _AXIS_M * (1 - _ECCENTRICITY_SQUARED) / flattening**1.5
    parallel_m = _AXIS_M / np.sqrt(flattening) * np.cos(np.radians(lat))
    return (
        np.degrees((north_m + (ripple + waves_y) * 2 / 3) / meridian_m),
        np.degrees((east_m + (ripple + waves_x) * 2 / 3) / parallel_m),
    )
