"""One drive along a road, and the fixes that a tracker takes of it."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from haulwatch.runtime.arrays import Array, Floats
from haulwatch.simulation.roads import Network, Road

CORNERING_MS2 = 1.5
BRAKING_MS2 = 0.5


@dataclass(frozen=True)
class Track:
    """What a tracker reports, one element for each fix."""

    time_s: Floats
    points: Floats
    speed_kmh: Floats
    heading_deg: Floats
    altitude_m: Floats
    load_t: Floats
    odometer_km: Floats

    def __len__(self) -> int:
        return len(self.time_s)

    def take(self, rows: Array) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    def at(self, time_s: Floats) -> Self:
        """Return the track as it would have been sampled at other times."""

        def then(values: Floats) -> Floats:
            return np.interp(time_s, self.time_s, values)

        readings = {
            name: then(getattr(self, name))
            for name in ("speed_kmh", "altitude_m", "load_t", "odometer_km")
        }
        points = np.column_stack([then(axis) for axis in self.points.T])
        heading_deg = then(np.unwrap(self.heading_deg, period=360)) % 360
        return replace(self, time_s=time_s, points=points, heading_deg=heading_deg, **readings)

    @classmethod
    def join(cls, tracks: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(t, f.name) for t in tracks]) for f in fields(cls)))


def wander(count: int, memory: float, rng: Generator) -> Floats:
    """Return noise of unit size that keeps its value for about `memory` steps."""
    keep = np.exp(-1 / memory)
    shocks = rng.normal(0, np.sqrt(1 - keep**2), count)
    noise: Floats = lfilter([1], [1, -keep], shocks, zi=[keep * rng.normal()])[0]
    return noise


def drive(
    road: Road,
    network: Network,
    pace: float,
    load_t: float,
    step_s: float,
    rng: Generator,
    halt_every_m: float = 20_000,
) -> Track:
    """Drive a road from time 0. `pace` is the share of the limit that the driver aims for."""
    steps = np.diff(road.points, axis=0)
    step_m = np.hypot(*steps.T)
    along_m = np.concatenate([[0], np.cumsum(step_m)])
    bearing = np.unwrap(np.arctan2(*steps.T))
    bearing = np.append(bearing, bearing[-1])

    wish_ms = (
        road.limit_kmh / 3.6 * (pace - load_t / 300) * np.exp(0.1 * wander(len(along_m), 40, rng))
    )
    bend_per_m = np.abs(np.gradient(bearing, along_m)) + 1e-9
    wish_ms = np.minimum(wish_ms, np.sqrt(CORNERING_MS2 / bend_per_m))
    halts = rng.choice(len(along_m) - 2, rng.poisson(along_m[-1] / halt_every_m), replace=False) + 1
    wish_ms[[0, -1, *halts]] = 0
    speed_ms = _within_braking(wish_ms, along_m)

    # A halt is a red light or, now and then, a break.
    wait_s = np.zeros(len(along_m))
    wait_s[halts] = np.where(rng.random(len(halts)) < 0.2, rng.uniform(300, 1000, len(halts)), 40)
    leave_s = np.cumsum(
        np.append(0, 2 * step_m / np.maximum(speed_ms[1:] + speed_ms[:-1], 1)) + wait_s
    )
    knots_s = np.column_stack([leave_s - wait_s, leave_s]).ravel()
    time_s = np.arange(0, leave_s[-1] + step_s, step_s)

    def at(values: Floats) -> Floats:
        return np.asarray(np.interp(time_s, knots_s, np.repeat(values, 2)))

    points = np.column_stack([at(road.points[:, 0]), at(road.points[:, 1])])
    exact = Track(
        time_s,
        points,
        at(speed_ms) * 3.6,
        np.degrees(at(bearing)),
        network.altitude_m(points),
        np.full(len(time_s), load_t),
        at(along_m) / 1000,
    )
    return measured(exact, rng)


def park(after: Track, duration_s: float, step_s: float, rng: Generator) -> Track:
    """Stand where a track ends. The tracker soon goes to sleep."""
    waited_s = np.arange(step_s, min(duration_s, 2400), max(step_s, 120))
    still = after.take(np.full(len(waited_s), -1))
    return measured(replace(still, time_s=still.time_s + waited_s, speed_kmh=0 * waited_s), rng)


def measured(exact: Track, rng: Generator) -> Track:
    """Add the noise of a real receiver, whose position error changes slowly."""
    count, moving = len(exact), exact.speed_kmh > 1
    return replace(
        exact,
        points=exact.points + 4 * np.column_stack([wander(count, 6, rng), wander(count, 6, rng)]),
        speed_kmh=np.abs(exact.speed_kmh + rng.normal(0, 1, count)) * moving,
        heading_deg=(exact.heading_deg + rng.normal(0, 2, count)) % 360,
        altitude_m=exact.altitude_m + 4 * wander(count, 6, rng),
        load_t=np.abs(exact.load_t + rng.normal(0, 0.1, count)),
    )


def _within_braking(wish_ms: Floats, along_m: Floats) -> Floats:
    """Return the highest speeds that allow braking for, and speeding up from, slower places."""
    slope = 2 * BRAKING_MS2 * along_m
    after_slow = np.minimum.accumulate(wish_ms**2 - slope) + slope
    before_slow = np.minimum.accumulate((wish_ms**2 + slope)[::-1])[::-1] - slope
    return np.asarray(np.sqrt(np.minimum(after_slow, before_slow).clip(0)))
