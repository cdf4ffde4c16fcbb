"""Measure speeds that no truck may drive, and speeds that no truck of this fleet drives."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from haulwatch.algorithms.runs import best_separate_runs
from haulwatch.detectors.motion.signals import Signal, Sliding, mean_over
from haulwatch.detectors.protocol import MAX_STRETCHES
from haulwatch.detectors.steps import Steps
from haulwatch.runtime.arrays import Floats, Ints
from haulwatch.tracks.trips import Trips

SPAN_S = 240
TOP_QUANTILE = 0.98
"""This quantile of the speeds is the fleet's top speed. It lies below the fraud in a history."""
BEND_QUANTILES = (0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
"""A top speed is learned for the roads that bend at least as much as each of these quantiles."""
MIN_HISTORY_KM = 500
"""Less driving than this does not show how fast a fleet can be."""
HURRY = 1.2
"""An honest driver in a hurry may hold this multiple of the top speed, so only the rest counts."""
GAINS = (-0.1, 0.5)
"""A step loses or gains at most these shares of its time. A fast car brakes too, and one wrong
position must not decide."""


def speeding(steps: Steps) -> Signal:
    """Measure the mean speed in four minutes."""
    windows, kmh = Sliding(steps, steps.moving, SPAN_S, 4), _kmh(steps)
    return windows.signal(windows.mean(kmh), kmh=kmh).quoting(top=lambda rows: _top(steps, rows))


@dataclass(frozen=True)
class TopSpeeds:
    """These are the fleet's top speeds, on roads that bend more and more."""

    bends: Floats
    """They are in degrees of turning for each km, and ascend."""
    kmh: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0), np.empty(0))

    @classmethod
    def fit(cls, history: Trips, min_step_s: float) -> Self:
        if history.table["distance_km"].sum() < MIN_HISTORY_KM:
            return cls.none()
        parts = []
        for piece in history.in_pieces():
            steps = Steps.of(piece.trusted().thinned(min_step_s))
            windows = _windows(steps)
            parts.append([_bends(steps, windows), windows.mean(_kmh(steps))])
        bends, kmh = np.hstack(parts)
        if not len(kmh):
            return cls.none()
        edges = np.quantile(bends, BEND_QUANTILES)
        return cls(edges, np.array([np.quantile(kmh[bends >= e], TOP_QUANTILE) for e in edges]))

    def exceeded(self, steps: Steps, least_min: float) -> Signal:
        """Measure the minutes that a trip gains on a hurried truck, in its fastest stretches."""
        windows, kmh, top_kmh = _windows(steps), _kmh(steps), np.full(len(steps.seconds), np.nan)
        # A road that is straighter than any in the history, such as a motorway, is not judged.
        kind_of_road = np.searchsorted(self.bends, _bends(steps, windows))
        top_kmh[windows.middle] = np.append(np.nan, self.kmh)[kind_of_road]
        share = np.nan_to_num(kmh / (HURRY * top_kmh) - 1, nan=GAINS[0]).clip(*GAINS)
        gained = share * np.nan_to_num(steps.seconds, nan=SPAN_S) / 60
        found = best_separate_runs(gained, steps.fixes.offsets, least_min, MAX_STRETCHES)
        first, last, minutes = np.reshape(found, (-1, 3)).T
        return Signal(steps.fixes, minutes, first.astype(int) - 1, last.astype(int), {}).quoting(
            kmh=mean_over(kmh), usual=mean_over(top_kmh), top=lambda rows: _top(steps, rows)
        )


def _kmh(steps: Steps) -> Floats:
    """Take the lower of the two speeds, so that a fault in either is not taken for speeding."""
    return np.asarray(np.fmin(steps.pace_kmh, steps.speed_kmh))


def _top(steps: Steps, rows: Ints) -> float:
    """Return the highest speed that the tracker reported or, without any, that a step shows."""
    reported = np.fmax.reduce(steps.fixes.reported("speed_kmh")[rows])
    return float(np.fmax.reduce(steps.pace_kmh[rows[1:]]) if np.isnan(reported) else reported)


def _windows(steps: Steps) -> Sliding:
    return Sliding(steps, steps.moving & ~np.isnan(steps.turn_deg), SPAN_S, 4)


def _bends(steps: Steps, windows: Sliding) -> Floats:
    return np.asarray(windows.sum(np.abs(steps.turn_deg)) / windows.sum(steps.metres) * 1000)
