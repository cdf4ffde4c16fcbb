"""Forge tracks as programs would, so that `texture` can learn to tell them from real ones.

Every choice that a forger has is drawn at random: the line, the pace, the noise and the readings.
The wider this family is, the less the detector leans on any one sign. Real tracks are varied too,
so that another receiver, a faster truck or cruise control is not taken for a program.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from haulwatch.runtime.arrays import Array, Floats, kernel
from haulwatch.tracks.geodesy import KMH_PER_MS, from_local_m, local_m
from haulwatch.tracks.trips import Trips

MIN_FIXES = 12
"""A shorter stretch is too little to learn from."""
Track = tuple[Array, Floats, Floats]
"""A track is its places, as complex numbers of metres, with its reported speeds and headings."""
Maker = Callable[[Track, Floats, Generator], Track]
"""A maker turns a real track and its times into another track."""


def remade(real: Trips, makers: Sequence[Maker], rng: Generator, whole: bool = True) -> Trips:
    """Make every trip anew at its own times, each by one of the makers.

    Unless `whole` is set, most are remade only in part. The fixes get a column `is_remade`.
    """
    time_s, kmh, heading = real["time_s"], real["speed_kmh"].copy(), real["heading_deg"].copy()
    origins = [real[axis][real.offsets[real.owner]] for axis in ("lat", "lon")]
    places = local_m(real["lat"], real["lon"], *origins) @ [1, 1j]
    is_remade = np.zeros(len(places), bool)
    for start, size in zip(real.offsets[:-1].tolist(), real.sizes.tolist(), strict=True):
        count = size if whole else min(size, round(_between(MIN_FIXES, 3 * size, rng)))
        start += _choice(size - count + 1, rng)
        rows, maker = slice(start, start + count), makers[_choice(len(makers), rng)]
        origin, is_remade[rows] = places[start], True
        made = maker((places[rows] - origin, kmh[rows], heading[rows]), time_s[rows], rng)
        places[rows], kmh[rows], heading[rows] = origin + made[0], made[1], made[2]
    lat, lon = from_local_m(np.column_stack([places.real, places.imag]), *origins).T
    # A third of the trackers report tenths of a km/h. A reading that a trip lacked stays lacking.
    tenths = np.where(rng.random(len(real)) < 1 / 3, 10, 1)[real.owner]
    kmh = (np.abs(kmh) * tenths).round() / tenths + 0 * real["speed_kmh"]
    heading = heading.round() % 360 + 0 * real["heading_deg"]
    return real.with_fixes(
        is_remade=is_remade,
        lat=lat,
        lon=lon,
        speed_kmh=np.where(is_remade, kmh, real["speed_kmh"]),
        heading_deg=np.where(is_remade, heading, real["heading_deg"]),
    )


def straight(track: Track, time_s: Floats, rng: Generator) -> Track:
    """Draw straight lines between a few points of the road, and perhaps round their corners."""
    every = _between(5, 2 * len(time_s), rng)
    gaps = every * rng.uniform(1 - rng.random(), 1, len(time_s))
    corners = np.minimum(gaps.cumsum().astype(int), len(time_s) - 1)
    places = _driven(track[0][sorted({0, *corners.tolist()})], time_s, rng)
    return _dressed(_smoothed(places, rng) if rng.random() < 0.2 else places, track, time_s, rng)


def routed(track: Track, time_s: Floats, rng: Generator) -> Track:
    """Follow the real road, as a route planner would, at a pace that is made up."""
    road = _smoothed(track[0], rng) if rng.random() < 0.3 else _thinned(track[0], rng)
    return _dressed(_driven(road, time_s, rng), track, time_s, rng)


def unchanged(track: Track, time_s: Floats, rng: Generator) -> Track:
    return track


def varied(track: Track, time_s: Floats, rng: Generator) -> Track:
    """Return real driving at another speed, as a worse receiver or clock would record it."""
    places, kmh, heading = track
    factor, count = _between(0.75, 1.6, rng), len(places)
    if rng.random() < 0.6:
        step_s = _usual_step_s(time_s)
        # Some trackers stamp a fix when they send it, and some servers resample the fixes.
        late_s = step_s * (
            rng.random() * _choice(2, rng) + _sometimes(0.005, 0.1, rng) * _noise(count, 0, rng)
        )
        places, kmh = (np.interp(time_s + late_s, time_s, values) for values in (places, kmh))
        # A speed that is read from the wheels has errors of its own.
        bias = _sometimes(0.01, 0.08, rng) * _noise(count, _between(5, 100, rng), rng)
        kmh = kmh * np.exp(bias) + _sometimes(0.3, 3, rng) * rng.normal(size=count)
    blur_m = _sometimes(1, 12, rng) * _plane_noise(count, rng)
    return places * factor + blur_m, kmh * factor, heading


def cruising(track: Track, time_s: Floats, rng: Generator) -> Track:
    """Return honest driving on cruise control, along the long and gentle bends of a motorway."""
    count, step_s = len(time_s), _steps(time_s)
    usual_s = max(_usual_step_s(time_s), 1)
    waver = _between(0.002, 0.03, rng) * _noise(count, _between(10, 200, rng) / usual_s, rng)
    speed_ms = rng.uniform(68, 112) / KMH_PER_MS * np.exp(waver)
    bend_per_m = _between(3e-5, 4e-4, rng) * _noise(count, _between(20, 300, rng) / usual_s, rng)
    velocity = speed_ms * np.exp(1j * np.cumsum(bend_per_m * speed_ms * step_s))
    places = np.cumsum((velocity + np.roll(velocity, 1)) / 2 * step_s)
    kmh = speed_ms * KMH_PER_MS + _between(0.1, 1.5, rng) * rng.normal(size=count)
    heading = _bearing_deg(velocity) + rng.normal(size=count)
    return places + _between(0.5, 6, rng) * _plane_noise(count, rng), kmh, heading


def _driven(line: Array, time_s: Floats, rng: Generator) -> Array:
    """Return places along the line at an even pace, which may waver or change now and then."""
    count = len(time_s)
    # A very even pace is quickly learned, so most examples waver as much as real driving does.
    waver = 0.2 * rng.random() * _wavering(count, rng) if rng.random() < 0.85 else np.zeros(count)
    if rng.random() < 0.25:
        part = np.cumsum(rng.random(count) < 1 / _between(10, 60, rng))
        waver += 0.2 * rng.normal(size=part[-1] + 1)[part]
    done, along_m = (np.exp(waver) * _steps(time_s)).cumsum(), np.abs(_steps(line)).cumsum()
    return np.asarray(np.interp(done / done[-1] * along_m[-1], along_m, line))


def _wavering(count: int, rng: Generator) -> Floats:
    """Return noise of about unit size, in one of the shapes that a programmer would try."""
    match _choice(5, rng):
        case 0:
            return _noise(count, 0, rng)
        case 1:
            wave = np.sin(np.arange(count) / _between(1, 15, rng))
            return np.asarray(wave + rng.random() * rng.normal(size=count))
        case 2:
            return rng.uniform(-1.7, 1.7, count)
        case _:
            return _noise(count, _between(0.5, 30, rng), rng)


def _dressed(places: Array, real: Track, time_s: Floats, rng: Generator) -> Track:
    """Add noise to the places, and make up readings from them, before or after that noise."""
    count = len(places)
    noisy = places + _sometimes(1, 25, rng) * _plane_noise(count, rng)
    source = noisy if rng.random() < 0.3 else places
    between = (source[1:] - source[:-1]) / (time_s[1:] - time_s[:-1])
    padded = np.concatenate([between[:1], between, between[-1:]])
    arriving, leaving = padded[:-1], padded[1:]
    velocity = (arriving, leaving, (arriving + leaving) / 2)[_choice(3, rng)]
    kmh = np.abs(velocity) * KMH_PER_MS + _sometimes(0.3, 6, rng) * rng.normal(size=count)
    heading = _bearing_deg(velocity) + _sometimes(0.5, 10, rng) * rng.normal(size=count)
    # A careless forger replaces only the positions.
    return (noisy, *real[1:]) if rng.random() < 0.1 else (noisy, kmh, heading)


def _thinned(places: Array, rng: Generator) -> Array:
    return np.append(places[: -1 : 1 + _choice(3, rng)], places[-1])


def _smoothed(places: Array, rng: Generator) -> Array:
    return np.asarray(gaussian_filter1d(places, _between(0.5, 3, rng), mode="nearest"))


def _steps(values: Array) -> Array:
    """Return the change into each value, which is 0 for the first."""
    return np.asarray(values - np.concatenate([values[:1], values[:-1]]))


def _usual_step_s(time_s: Floats) -> float:
    return float(np.sort(_steps(time_s))[len(time_s) // 2])


def _choice(count: int, rng: Generator) -> int:
    """Draw a whole number below `count`. `rng.integers` takes ten times as long."""
    return int(count * rng.random())


def _bearing_deg(velocity: Array) -> Floats:
    return np.asarray(90 - np.angle(velocity, deg=True))


def _between(low: float, high: float, rng: Generator) -> float:
    """Draw a size, with every order of magnitude as likely as any other."""
    return low * math.pow(high / low, rng.random())


def _sometimes(low: float, high: float, rng: Generator) -> float:
    return _between(low, high, rng) if rng.random() < 0.8 else 0


def _plane_noise(count: int, rng: Generator) -> Array:
    memory = _between(0.5, 20, rng) if rng.random() < 0.4 else 0
    return _noise(count, memory, rng) + 1j * _noise(count, memory, rng)


def _noise(count: int, memory: float, rng: Generator) -> Floats:
    """Return noise of unit variance, whose values are correlated over about `memory` steps."""
    white = rng.normal(size=count)
    return _remembering(white, math.exp(-1 / memory)) if memory else white


@kernel
def _remembering(white: Floats, keep: float) -> Floats:
    """Let each value keep this share of the one before. scipy's filter takes longer to call."""
    for k in range(1, len(white)):
        white[k] = keep * white[k - 1] + np.sqrt(1 - keep**2) * white[k]
    return white
