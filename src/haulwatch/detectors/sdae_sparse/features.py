"""What `sdae_sparse` reads: a trip as many short windows, each seen in two ways."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from haulwatch.detectors.steps import Steps
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Floats, Ints

PARTS = 3


@dataclass(frozen=True)
class Views:
    index: Ints
    """The steps of each window."""
    appearance: Floats
    """A window's shape, whatever its place, size and bearing."""
    motion: Floats
    """For each part of a window: speed, acceleration and turning, and how the readings fit them."""

    @classmethod
    def of(cls, steps: Steps, part_steps: int, stride: int) -> Self:
        width = PARTS * part_steps
        counts = np.maximum((np.diff(steps.pieces) - 1 - width) // stride + 1, 0)
        starts = np.repeat(steps.pieces[:-1] + 1, counts) + stride * arrays.ranges(
            0 * counts, counts
        )
        index = starts[:, None] + np.arange(width)
        index = index[steps.moving[index].mean(axis=1) >= 0.5]
        return cls(
            index, _appearance(steps, index), _motion(steps, index.reshape(-1, PARTS, part_steps))
        )


def _appearance(steps: Steps, index: Ints) -> Floats:
    path = (steps.east_north_m @ [1, 1j])[index].cumsum(axis=1)
    shape = (
        path * np.exp(-1j * np.angle(path[:, -1:])) / steps.metres[index].sum(axis=1, keepdims=True)
    )
    # What is left once steady, straight motion is taken out. Left and right bends are alike.
    bend = shape - np.linspace(0, 1, index.shape[1] + 1)[1:]
    side = np.where(bend.imag.sum(axis=1, keepdims=True) < 0, -1, 1)
    return np.asarray(np.arcsinh(50 * np.hstack([bend.real, bend.imag * side])), dtype=np.float32)


def _motion(steps: Steps, parts: Ints) -> Floats:
    def mean(values: Floats) -> Floats:
        return np.asarray(np.nan_to_num(values).astype(np.float32)[parts].mean(axis=2))

    speeding_up = steps.change(steps.pace_kmh)
    features = [
        mean(steps.pace_kmh) / 25,
        np.arcsinh(mean(speeding_up) / 3),
        np.log(mean(np.abs(speeding_up)) + 0.1),
        np.log(mean(np.abs(steps.turn_deg)) + 0.1),
        np.arcsinh(mean(steps.speed_kmh - steps.pace_kmh) / 3),
        np.arcsinh(mean(np.abs(steps.slip_deg)) / 8),
    ]
    return np.hstack(features)
