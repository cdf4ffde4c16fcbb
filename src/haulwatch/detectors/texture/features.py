"""`texture` reads how unevenly a truck drives, in windows along its trips."""

import numpy as np

from haulwatch.detectors.steps import Steps
from haulwatch.runtime.arrays import Bools, Floats

WIDTHS = (8, 24)
"""A short and a long window end at each fix, and they have this many steps."""
CRUISE_KMH = 65
FEATURES = 3 + 12 * len(WIDTHS)


def texture_of(steps: Steps) -> tuple[Bools, Floats]:
    """Return which fixes end a short window of unbroken driving, and the features there."""
    usable = steps.moving & ~np.isnan(steps.turn_deg)
    position = np.arange(len(usable))
    depth = position - np.maximum.accumulate(np.where(usable, 0, position))
    judged = depth >= WIDTHS[0]
    last = np.flatnonzero(judged)

    pace, speed = np.log(np.maximum(steps.pace_kmh, 1)), np.log(np.maximum(steps.speed_kmh, 1))
    faster, turning = steps.change(pace), np.abs(steps.turn_deg)
    series = {
        "pace": pace,
        "pace^2": pace**2,
        "jerk": np.abs(faster),
        "jerk^2": faster**2,
        "echo": faster * np.roll(faster, 1),
        "turn": turning,
        "log turn": np.log(turning + 0.2),
        "pace * turn": pace * turning,
        "speed": speed,
        "speed^2": speed**2,
        "speed jerk": np.abs(steps.change(speed)),
        "gap": np.abs(speed - pace),
        "slip": np.abs(steps.slip_deg),
    }
    totals = {name: np.cumsum(np.nan_to_num(values) * usable) for name, values in series.items()}
    features = [
        np.log(steps.seconds[last] / 20),
        np.log(np.minimum(depth[last], WIDTHS[-1]) / 16),
        np.isnan(speed[last]),
    ]
    for width in WIDTHS:
        count = np.minimum(depth[last], width)
        means = {name: (sums[last] - sums[last - count]) / count for name, sums in totals.items()}
        features += _summary(means)
    return judged, np.column_stack(features).astype(np.float32)


def _summary(mean: dict[str, Floats]) -> list[Floats]:
    """Turn a window's means into features, each on a scale of about 1."""
    slowing_for_bends = (mean["pace * turn"] - mean["pace"] * mean["turn"]) / (mean["turn"] + 1)
    return [
        _log(np.sqrt((mean["pace^2"] - mean["pace"] ** 2).clip(0))),
        _log(np.sqrt((mean["speed^2"] - mean["speed"] ** 2).clip(0))),
        mean["pace"] - 4,
        _log(mean["jerk"]),
        _log(mean["speed jerk"]),
        _log(np.sqrt(mean["jerk^2"].clip(0))),
        (mean["echo"] / (mean["jerk^2"] + 1e-5)).clip(-1, 1),
        np.log(mean["turn"] + 0.2) - 1,
        mean["log turn"] - 1,
        np.arcsinh(20 * slowing_for_bends),
        _log(mean["gap"]),
        np.log(mean["slip"] + 0.3),
    ]


def _log(values: Floats) -> Floats:
    return np.asarray(np.log(values + 0.003) + 3)


def variation(features: Floats) -> Floats:
    """Return how much the pace varies in the long window, in percent."""
    return np.asarray(100 * (np.exp(features[:, -12] - 3) - 0.003).clip(0))


def may_be_cruising(features: Floats) -> Bools:
    """Return which windows are fast and have gentle bends. Real trucks hold an even pace there."""
    _, _, pace, _, _, _, _, turn, *_ = features[:, -12:].T
    turn_deg_per_s = np.exp(turn + 1) / (20 * np.exp(features[:, 0]))
    return np.asarray((np.exp(pace + 4) >= CRUISE_KMH) & (turn_deg_per_s < 0.6))
