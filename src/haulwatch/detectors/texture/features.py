"""`texture` reads how a track varies, in windows along it.

Nearly every feature is a ratio, a sign or a shape, so that it means the same at any speed and any
sampling rate. Drivers brake sharply and speed up slowly, slow down for bends, and follow roads that
bend smoothly. A program's noise is symmetric, and knows nothing of the road.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from haulwatch.algorithms.runs import ruled_since
from haulwatch.detectors.identities import vehicle_hashes
from haulwatch.detectors.steps import Steps
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array, Floats, Ints, kernel
from haulwatch.tracks.geodesy import turn_deg
from haulwatch.tracks.spans import DAY_S
from haulwatch.tracks.trips import Trips

BLOCK = 3
"""A window is centred on each block of this many steps."""
REACHES = (1, 4, 10)
"""The windows reach this many blocks to either side."""
CRAWL_KMH = 3
FEATURES = 44 * len(REACHES)


@dataclass(frozen=True)
class Blocks:
    """The moving steps of some trips, in blocks."""

    steps: Steps
    rows: Ints
    """Each block has a row with the fixes that end its steps."""
    offsets: Ints
    """These say which blocks belong to each trip."""
    features: Floats

    @classmethod
    def of(cls, fixes: Trips) -> Self:
        steps = Steps.across_dropouts(fixes)
        moving = np.flatnonzero((steps.pace_kmh >= CRAWL_KMH) & ~fixes["stopped"])
        starts = np.searchsorted(moving, fixes.offsets)
        offsets = arrays.offsets_from_sizes(np.diff(starts) // BLOCK)
        rows = moving[arrays.ranges(starts[:-1], np.diff(offsets) * BLOCK)]
        series = _series(steps, rows, _Neighbours(offsets * BLOCK))
        features = np.empty((len(REACHES), FEATURES // len(REACHES), offsets[-1]), np.float32)
        for reach, own in zip(REACHES, features, strict=True):
            means = {name: _window_means(values, offsets, reach) for name, values in series.items()}
            np.stack(_summary(means), out=own)
        return cls(steps, rows.reshape(-1, BLOCK), offsets, features.reshape(FEATURES, -1).T)

    @property
    def periods(self) -> Ints:
        """Return a number for each block that is the same for one vehicle on one day."""
        fixes, rows = self.steps.fixes, self.rows[:, 0]
        days = (fixes["time_s"][rows] // DAY_S).astype(np.int64)
        return np.asarray(vehicle_hashes(fixes)[fixes.owner[rows]] // 2 + days)


class _Neighbours:
    """Look a few places ahead or back within each trip. Beyond its end, a trip is mirrored."""

    def __init__(self, offsets: Ints) -> None:
        trip = arrays.run_numbers(offsets)
        self._first, self._last = offsets[trip], offsets[trip + 1] - 1
        self._places: dict[int, Ints] = {}

    def __call__(self, values: Array, ahead: int) -> Array:
        if ahead not in self._places:
            wanted = np.arange(len(self._first)) + ahead
            mirrored = 2 * wanted.clip(self._first, self._last) - wanted
            self._places[ahead] = mirrored.clip(self._first, self._last)
        return np.asarray(values[self._places[ahead]])


@kernel
def _window_means(values: Floats, offsets: Ints, reach: int) -> Floats:
    """Return the mean of a value of the steps, in the window around each block of each trip."""
    means, totals = np.empty(offsets[-1]), np.empty(offsets[-1] + 1)
    for trip in range(len(offsets) - 1):
        first, end = offsets[trip], offsets[trip + 1]
        totals[first] = 0
        for block in range(first, end):
            total = 0.0
            for step in range(BLOCK):
                total += values[block * BLOCK + step]
            totals[block + 1] = totals[block] + total
        for block in range(first, end):
            low, high = max(first, block - reach), min(end, block + reach + 1)
            means[block] = (totals[high] - totals[low]) / (BLOCK * (high - low))
    return means


def _series(steps: Steps, rows: Ints, near: _Neighbours) -> dict[str, Floats]:
    """Return the values of each step whose means make up the features."""
    pace, move = np.log(steps.pace_kmh[rows] / 40), steps.east_north_m[rows] @ [1, 1j]
    faster = (pace - near(pace, -1)).clip(-1, 1)
    jerk, dip = _log(faster), near(faster, 1) - faster
    two = move + near(move, 1)
    four = two + near(two, 2)
    turn, turn_2, turn_4 = (
        np.angle(chord * near(chord, -count).conj())
        for count, chord in ((1, move), (2, two), (4, four))
    )
    bend, sharpness = _log(turn), np.minimum(np.abs(turn) + np.abs(near(turn, 1)), 1)
    # A drawn track has kinks, but on one side of each kink it is as straight as its noise allows.
    off_line_m = _off_line_m(move, near)
    flattest = np.log(np.min([near(off_line_m, k) for k in (-4, -2, 0)], axis=0) / 5 + 0.1)
    usual_pace = np.median([near(pace, k) for k in (-4, -2, 0, 2, 4)], axis=0)
    return {
        "pace": pace,
        "pace^2": pace**2,
        "pace^3": pace**2 * pace,
        "dip^2": dip**2,
        "dip^3": dip**2 * dip,
        "faster^2": faster**2,
        "faster^3": faster**2 * faster,
        "bend^2": bend**2,
        "sharpness": sharpness,
        "sharpness^2": sharpness**2,
        "pace * sharpness": pace * sharpness,
        "bend": bend,
        "step": np.log(steps.seconds[rows] / 30),
        "jerk": jerk,
        "jerk 2": _log(pace - near(pace, -2)) - jerk,
        "jerk 4": _log(pace - near(pace, -4)) - jerk,
        "dip": _log(dip) - jerk,
        "echo": np.sign(faster * near(faster, 1)),
        "echo 2": np.sign(faster * near(faster, 2)),
        "calm spells": np.abs(jerk - near(jerk, 2)) - 1,
        "bend 2": _log(turn_2) - bend,
        "bend 4": _log(turn_4) - bend,
        "wide bend^2": _log(turn_2) ** 2,
        "zigzag": np.sign(turn * near(turn, 1)),
        "zigzag 2": np.sign(turn * near(turn, 2)),
        "straight spells": np.abs(bend - near(bend, 2)) - 1,
        "flattest": flattest,
        "curved": np.tanh(2 * (flattest - 1)),
        "braking": 5 * (usual_pace - pace - 0.2).clip(0, 0.5),
        "surging": 10 * (pace - usual_pace - 0.1).clip(0, 0.2),
        "ruled": np.log1p(_ruled_steps(steps)[rows]),
        "sideways": bend + np.log(np.abs(move) / 300),
    } | _reading_series(steps, rows, near, pace, turn)


def _off_line_m(move: Array, near: _Neighbours) -> Floats:
    """Return how far the fixes of each step and the next four lie from their chord, at most."""
    places = np.cumsum([near(move, k) for k in range(5)], axis=0)
    return np.asarray(np.abs((places[:-1] * np.exp(-1j * np.angle(places[-1]))).imag).max(axis=0))


def _ruled_steps(steps: Steps) -> Ints:
    """Return for each step the length of the straight and even stretch that holds it, or 0."""
    since = ruled_since(steps.seconds, steps.east_north_m @ [1, 1j], steps.moving)
    last = np.flatnonzero((since < np.arange(len(since))) & (since != np.append(since[1:], -1)))
    lengths, sizes = np.zeros(len(since), int), last - since[last]
    lengths[arrays.ranges(since[last] + 1, sizes)] = np.repeat(sizes, sizes)
    return lengths


def _reading_series(
    steps: Steps, rows: Ints, near: _Neighbours, pace: Floats, turn: Floats
) -> dict[str, Floats]:
    """A real reading is of one instant, so it belongs as much to the step before as to the next."""
    speed = np.log(np.maximum(steps.fixes.reported("speed_kmh"), 1) / 40)
    heading, course = steps.fixes.reported("heading_deg"), steps.bearing_deg[rows]
    at_end, at_start = speed[rows] - pace, speed[rows - 1] - pace
    off_end, off_start = (np.radians(turn_deg(course, heading[k])) for k in (rows, rows - 1))
    series = {
        "has speed": ~np.isnan(at_end) * 1.0,
        "speed gap": _log(at_end + at_start),
        "speed lag": _log(at_start) - _log(at_end),
        "speed jerk": _log(at_end - at_start),
        "speed leads": np.sign(at_end * (near(pace, 1) - pace)),
        "speed trails": np.sign(at_start * (near(pace, -1) - pace)),
        "speed echo": np.sign((at_end - at_start) * near(at_end - at_start, 1)),
        "has heading": ~np.isnan(off_end) * 1.0,
        "heading gap": _log(off_end + off_start),
        "heading lag": _log(off_start) - _log(off_end),
        "heading leads": np.sign(off_end * near(turn, 1)),
    }
    return {name: np.nan_to_num(values) for name, values in series.items()}


def _summary(mean: dict[str, Floats]) -> list[Floats]:
    """Turn the means of a window into features, each on a scale of about 1."""
    pace, sharpness = mean["pace"], mean["sharpness"]
    spread = _root(mean["pace^2"] - pace**2)
    third_moment = mean["pace^3"] - 3 * pace * mean["pace^2"] + 2 * pace**2 * pace
    bendiness = _root(mean["sharpness^2"] - sharpness**2)
    moments = [
        _log(spread),
        np.arcsinh(third_moment / spread**3),
        np.arcsinh(mean["dip^3"] / _root(mean["dip^2"]) ** 3),
        np.arcsinh(mean["faster^3"] / _root(mean["faster^2"]) ** 3),
        _log(_root(mean["faster^2"])) - mean["jerk"],
        _root(mean["bend^2"] - mean["bend"] ** 2),
        _root(mean["wide bend^2"] - (mean["bend 2"] + mean["bend"]) ** 2),
        2 * (mean["pace * sharpness"] - pace * sharpness) / (spread * bendiness),
        _log(bendiness),
        _log(sharpness),
        mean["speed gap"] - mean["has speed"] * mean["jerk"],
        mean["bend"] - mean["jerk"],
    ]
    powers = ("^", "sharpness")
    return moments + [v for name, v in mean.items() if not any(part in name for part in powers)]


def _root(variance: Floats) -> Floats:
    """Return a spread that is safe to divide by, although rounding may make a variance negative."""
    return np.asarray(np.sqrt(variance.clip(1e-6)))


def _log(values: Floats) -> Floats:
    """Return the logarithm of a size. A mean of these is not swayed by a few large values."""
    return np.asarray(np.log(np.abs(values) + 0.001) + 3.5)
