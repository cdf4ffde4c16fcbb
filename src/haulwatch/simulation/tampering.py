"""Ways to falsify a stretch of a track."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from haulwatch.runtime.arrays import Bools, Floats
from haulwatch.simulation.driving import Track, wander

Tampering = Callable[[Track, Bools, Generator], Track]


def false_speed(track: Track, inside: Bools, rng: Generator) -> Track:
    return replace(track, speed_kmh=track.speed_kmh * np.where(inside, rng.uniform(0.5, 0.75), 1))


def false_heading(track: Track, inside: Bools, rng: Generator) -> Track:
    return replace(track, heading_deg=(track.heading_deg + inside * rng.uniform(40, 320)) % 360)


def false_altitude(track: Track, inside: Bools, rng: Generator) -> Track:
    return replace(track, altitude_m=track.altitude_m + inside * rng.normal(0, 60, len(track)))


def padded_odometer(track: Track, inside: Bools, rng: Generator) -> Track:
    extra_km = (
        np.diff(track.odometer_km, prepend=track.odometer_km[0]) * inside * rng.uniform(0.5, 1)
    )
    return replace(track, odometer_km=track.odometer_km + extra_km.cumsum())


def frozen(track: Track, inside: Bools, rng: Generator) -> Track:
    return replace(track, points=np.where(inside[:, None], track.points[inside][0], track.points))


def shifted(track: Track, inside: Bools, rng: Generator) -> Track:
    angle = rng.uniform(0, 2 * np.pi)
    shift_m = np.array([np.cos(angle), np.sin(angle)]) * 1500 * 10 ** rng.random()
    return replace(track, points=track.points + inside[:, None] * shift_m)


def dark(track: Track, inside: Bools, rng: Generator) -> Track:
    return track.take(~inside)


def speeding(track: Track, inside: Bools, rng: Generator) -> Track:
    """Drive the same road at 115 to 140 km/h with every field in agreement."""
    faster = max(1.2, rng.uniform(115, 140) / max(track.speed_kmh[inside].mean(), 60))
    new_s = track.time_s[0] + np.cumsum(
        np.diff(track.time_s, prepend=track.time_s[0]) / np.where(inside, faster, 1)
    )
    hurried = replace(track, time_s=new_s, speed_kmh=track.speed_kmh * np.where(inside, faster, 1))
    return hurried.at(track.time_s[track.time_s <= new_s[-1]])


def interpolated(track: Track, inside: Bools, rng: Generator) -> Track:
    """Replace the stretch with a straight line."""
    ends_s, ends = track.time_s[inside][[0, -1]], track.points[inside][[0, -1]]
    line = np.column_stack([np.interp(track.time_s[inside], ends_s, axis) for axis in ends.T])
    return _redrawn(track, inside, line, rng)


def generated(track: Track, inside: Bools, rng: Generator) -> Track:
    """Imitate a route planner, which follows the real road at a nearly even pace."""
    road = track.points[inside]
    along_m = np.append(0, np.linalg.norm(np.diff(road, axis=0), axis=1).cumsum())
    pace = 1 + rng.uniform(0, 0.05) * wander(len(road), rng.uniform(0.3, 10), rng)
    even = np.cumsum(np.diff(track.time_s[inside], prepend=track.time_s[inside][0]) * pace)
    line = [np.interp(even / even[-1] * along_m[-1], along_m, axis) for axis in road.T]
    return _redrawn(track, inside, np.column_stack(line), rng)


def _redrawn(track: Track, inside: Bools, line: Floats, rng: Generator) -> Track:
    """Put in new positions with readings to match, and at times with noise to look real."""
    velocity = np.gradient(line, track.time_s[inside], axis=0)
    noise = rng.choice([0, 1]) * rng.normal(size=(4, len(line)))
    points = track.points.copy()
    speed_kmh, heading_deg = track.speed_kmh.copy(), track.heading_deg.copy()
    points[inside] = line + 3 * noise[:2].T
    speed_kmh[inside] = np.abs(np.hypot(*velocity.T) * 3.6 + noise[2])
    heading_deg[inside] = (np.degrees(np.arctan2(*velocity.T)) + noise[3]) % 360
    return replace(track, points=points, speed_kmh=speed_kmh, heading_deg=heading_deg)


def copied(original: Track, rng: Generator) -> Track:
    """Return an earlier track again, lightly disguised."""
    shift_m = rng.normal(0, 30, 2) + rng.uniform(0, 8) * rng.normal(size=original.points.shape)
    return replace(original, points=original.points + shift_m)


TAMPERINGS: dict[str, Tampering] = {
    tampering.__name__: tampering
    for tampering in (
        false_speed, false_heading, false_altitude, padded_odometer, frozen, shifted, dark,
        speeding, interpolated, generated,
    )
}  # fmt: skip
