"""Ways to falsify a stretch of a track."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from haulwatch.arrays import Bools
from haulwatch.simulation.driving import Track


def false_speed(track: Track, inside: Bools, rng: Generator) -> Track:
    return replace(track, speed_kmh=track.speed_kmh * np.where(inside, rng.uniform(0.5, 0.75), 1))


def false_heading(track: Track, inside: Bools, rng: Generator) -> Track:
    return replace(track, heading_deg=(track.heading_deg + inside * rng.uniform(40, 320)) % 360)


def false_altitude(track: Track, inside: Bools, rng: Generator) -> Track:
    return replace(track, altitude_m=track.altitude_m + inside * rng.normal(0, 60, len(track)))


TAMPERINGS: dict[str, Callable[[Track, Bools, Generator], Track]] = {
    tampering.__name__: tampering for tampering in (false_speed, false_heading, false_altitude)
}
