"""Falsify real trips, to see how many of them a model finds when there are no labels."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from haulwatch.runtime.arrays import Bools
from haulwatch.schema.columns import READINGS
from haulwatch.simulation.driving import Track
from haulwatch.simulation.tampering import TAMPERINGS, Tampering
from haulwatch.tracks.clock import from_seconds
from haulwatch.tracks.geodesy import from_local_m, local_m
from haulwatch.tracks.trips import Trips

MIN_FIXES, MIN_KM = 30, 3


def planted(trips: Trips, seed: int) -> pd.DataFrame:
    """Return the fixes of the trips that are long enough, each falsified in one way."""
    rng, ways = np.random.default_rng(seed), [*TAMPERINGS.values(), *[bowed] * 3]
    trips = trips.trusted()
    trips = trips.take(
        (trips.sizes >= MIN_FIXES) & (trips.table["distance_km"] >= MIN_KM).to_numpy()
    )
    frames = [tampered(trip, ways[rng.integers(len(ways))], rng) for trip in trips.each()]
    return pd.concat(frames) if frames else pd.DataFrame()


def tampered(trip: Trips, tampering: Tampering, rng: Generator) -> pd.DataFrame:
    """Return the falsified fixes of one trip. A reading that it lacked stays blank."""
    origin, readings = (trip["lat"][0], trip["lon"][0]), {n: trip.reported(n) for n in READINGS}
    points = local_m(trip["lat"], trip["lon"], *origin)
    track = Track(trip["time_s"], points, **{n: np.nan_to_num(v) for n, v in readings.items()})
    share = np.linspace(0, 1, len(track)) - rng.uniform(0.1, 0.4)
    with np.errstate(invalid="ignore"):
        track = tampering(track, (share > 0) & (share < rng.uniform(0.3, 0.5)), rng)
    lat, lon = from_local_m(np.nan_to_num(track.points), *origin).T
    return pd.DataFrame(
        trip.table[["vehicle_id", "trip_id"]].iloc[0].to_dict()
        | {"time": from_seconds(track.time_s), "lat": lat, "lon": lon}
        | {n: getattr(track, n).round(1) for n in READINGS if not np.isnan(readings[n]).all()}
    )


def bowed(track: Track, inside: Bools, rng: Generator) -> Track:
    """Make a detour, by bending the stretch sideways by a part of its length."""
    east, north = np.subtract(*track.points[inside][[-1, 0]]) * rng.uniform(0.2, 0.4)
    bow = np.zeros(len(track))
    bow[inside] = np.sin(np.linspace(0, np.pi, inside.sum()))
    return replace(track, points=track.points + bow[:, None] * [north, -east])
