"""`sdae_sparse` reads a trip as many short windows, and sees each in two ways."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from haulwatch.detectors.steps import Steps
from haulwatch.detectors.windows import squashed
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Floats, Ints

PARTS = 3


@dataclass(frozen=True)
class Views:
    index: Ints
    """These are the steps of each window."""
    both: tuple[Floats, Floats]
    """These are the appearance and the motion of each window."""

    @classmethod
    def of(cls, steps: Steps, part_steps: int, stride: int) -> Self:
        width = PARTS * part_steps
        counts = np.maximum((np.diff(steps.pieces) - 1 - width) // stride + 1, 0)
        numbers = arrays.ranges(np.zeros_like(counts), counts)
        starts = np.repeat(steps.pieces[:-1] + 1, counts) + stride * numbers
        index = starts[:, None] + np.arange(width)
        index = index[steps.moving[index].mean(axis=1) >= 0.5]
        parts = index.reshape(-1, PARTS, part_steps)
        return cls(index, (_appearance(steps, index), _motion(steps, parts)))


def _appearance(steps: Steps, index: Ints) -> Floats:
    """Return the shape of each window, whatever its place, size and bearing."""
    path = (steps.east_north_m @ [1, 1j]).astype(np.complex64)[index].cumsum(axis=1)
    length_m = steps.metres.astype(np.float32)[index].sum(axis=1, keepdims=True)
    shape = path * (np.exp(-1j * np.angle(path[:, -1:])) / length_m)
    # Steady, straight motion is taken out, and left and right bends are treated alike.
    bend = shape - np.linspace(0, 1, index.shape[1] + 1, dtype=np.float32)[1:]
    side = np.copysign(1, bend.imag.sum(axis=1, keepdims=True))
    return squashed(50 * np.hstack([bend.real, bend.imag * side]))


def _motion(steps: Steps, parts: Ints) -> Floats:
    """Return the speed, acceleration and turning in each part, and how the readings fit them."""
    by_step = np.ascontiguousarray(parts.transpose(2, 0, 1))  # A mean over the first axis is quick.

    def mean(values: Floats) -> Floats:
        return np.asarray(np.nan_to_num(values).astype(np.float32)[by_step].mean(axis=0))

    speeding_up = steps.change(steps.pace_kmh)
    features = [
        mean(steps.pace_kmh) / 25,
        squashed(mean(speeding_up) / 3),
        np.log(mean(np.abs(speeding_up)) + 0.1),
        np.log(mean(np.abs(steps.turn_deg)) + 0.1),
        squashed(mean(steps.speed_kmh - steps.pace_kmh) / 3),
        squashed(mean(np.abs(steps.slip_deg)) / 8),
    ]
    return np.hstack(features)
