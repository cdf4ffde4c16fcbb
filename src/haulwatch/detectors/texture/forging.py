"""Forge tracks as a program would, so that `texture` can learn to tell them from real ones.

The more ways of hiding the forgery there are here, the less the detector leans on any one sign.
"""

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from haulwatch.runtime.arrays import Floats
from haulwatch.tracks.geodesy import KMH_PER_MS, bearing_deg, from_local_m, local_m
from haulwatch.tracks.trips import Trips


def forged(real: Trips, kinds: tuple[str, ...], rng: Generator) -> Trips:
    """Make every trip anew at its own times. A reading that it lacked stays lacking.

    A `straight` forgery joins a few points of the trip, and a `routed` one follows its road.
    """
    columns = {name: real[name].copy() for name in ("lat", "lon", "speed_kmh", "heading_deg")}
    for rows in map(real.span, np.flatnonzero(real.sizes >= 4).tolist()):
        origin, time_s = (real["lat"][rows.start], real["lon"][rows.start]), real["time_s"][rows]
        road = local_m(real["lat"][rows], real["lon"][rows], *origin)
        points = _driven(_drawn(road, time_s, str(rng.choice(kinds)), rng), time_s, rng)
        velocity = np.gradient(points, time_s, axis=0)
        noise_m, noise_kmh, noise_deg = rng.random(3) ** 1.5 * [14, 6, 8] * (rng.random(3) < 0.75)
        points += noise_m * np.column_stack(
            [_noise(len(points), rng.choice([0.1, 0.1, 5]), rng) for _ in "xy"]
        )
        columns["lat"][rows], columns["lon"][rows] = from_local_m(points, *origin).T
        speed_kmh = np.hypot(*velocity.T) * KMH_PER_MS + rng.normal(0, noise_kmh, len(points))
        columns["speed_kmh"][rows] = np.abs(speed_kmh).round(rng.choice([0, 1]))
        heading_deg = bearing_deg(velocity) + rng.normal(0, noise_deg, len(points))
        columns["heading_deg"][rows] = heading_deg.round() % 360
    return real.with_fixes(stopped=np.zeros(len(real.owner), bool), **columns)


def _drawn(road: Floats, time_s: Floats, kind: str, rng: Generator) -> Floats:
    """Return the corners of the line to follow."""
    every_s = rng.uniform(300, 1500) if kind == "straight" else rng.choice([1, 1, 30, 60])
    corners = np.unique((time_s - time_s[0]) // every_s, return_index=True)[1]
    return np.asarray(road[[*corners, -1]])


def _driven(line: Floats, time_s: Floats, rng: Generator) -> Floats:
    """Return points along the line at an even pace, which may waver or change now and then."""
    step_s = np.diff(time_s, prepend=time_s[0])
    waver = rng.choice([0, 0.02, 0.05, 0.09]) * _noise(len(time_s), rng.choice([0.1, 3, 15]), rng)
    part = np.cumsum(rng.random(len(time_s)) < step_s / 600)
    pace = np.exp(waver + rng.choice([0, 0.2]) * rng.normal(size=part[-1] + 1)[part])
    along_m = np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
    done = np.cumsum(pace * step_s)
    return np.column_stack(
        [np.interp(done / done[-1] * along_m[-1], along_m, axis) for axis in line.T]
    )


def _noise(count: int, lag: float, rng: Generator) -> Floats:
    """Return noise of unit variance, whose values are correlated over about `lag` steps."""
    keep = np.exp(-1 / lag)
    return np.asarray(lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=count)))
