"""`bilstm_svdd` reads and predicts each fix as it is seen from the fixes around it.

Everything is motion, so that nothing depends on the place or on the bearing of the road.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from haulwatch.detectors.steps import COURSE_KMH, Moves
from haulwatch.detectors.windows import squashed
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.tracks.geodesy import local_m, turn_deg
from haulwatch.tracks.trips import Trips

TARGETS = ("along", "across", "speed_kmh", "heading_deg", "altitude_m")
READINGS = TARGETS[2:]
INPUTS, GAP_INPUTS = 10, 6
TARGET_SIZES = np.array([2.0, 2.0, 8.0, 15.0, 5.0])
"""One unit of each target is this many m for each second of the gap (twice), km/h, degrees or m."""


@dataclass(frozen=True)
class Neighbourhoods:
    """Each array has a row for each fix."""

    inputs: list[Floats]
    """There are three. The first describes the fix and the step into it, and the second does so
    with time running backwards. The third describes the gap from the fix before to the fix after,
    and says nothing of the fix itself."""
    target: Floats
    """This is how the fix departs from steady motion across that gap, or NaN if it cannot tell."""
    pieces: Ints
    """These are the offsets of the stretches that have no silence or device fault inside."""

    @classmethod
    def of(cls, trusted: Trips, hidden: Bools) -> Self:
        """`hidden` says which of the `READINGS` to leave out, for all fixes or for each."""
        opens = trusted.first | trusted["unobserved"]
        reported = np.column_stack([trusted.reported(name) for name in READINGS])
        readings = np.where(hidden, np.nan, reported)
        track = np.column_stack([trusted["time_s"], trusted["lat"], trusted["lon"], readings])
        mirrored = track[::-1] * [-1, 1, 1, 1, 1, 1] + [0, 0, 0, 0, 180, 0]
        closes = np.roll(opens, -1)
        past, course_in = _steps(track, opens)
        future, course_out = (values[::-1] for values in _steps(mirrored, closes[::-1]))
        gap, target = _gaps(track, np.roll(course_in, 1), np.roll(course_out, -1) + 180)
        gap[opens | closes] = np.nan
        target[opens | closes | trusted["stopped"]] = np.nan
        inputs = [np.nan_to_num(x).astype(np.float32) for x in (past, future, gap)]
        return cls(inputs, target.astype(np.float32), arrays.offsets_from_starts(opens))


def _move(start: Floats, end: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the seconds, the speed and the course between rows of a track."""
    east_north_m = local_m(end[:, 1], end[:, 2], start[:, 1], start[:, 2])
    moves = Moves(np.maximum(end[:, 0] - start[:, 0], 1e-3), east_north_m)
    return moves.seconds, moves.pace_kmh, moves.bearing_deg


def _steps(track: Floats, opens: Bools) -> tuple[Floats, Floats]:
    """Return the features and the course of the step into each fix."""
    before = np.where(opens[:, None], np.nan, np.roll(track, 1, axis=0))
    step_s, speed_kmh, course = _move(before, track)
    reported_kmh, heading, altitude_m = track[:, 3:].T
    features = [
        np.log(step_s / 20),
        speed_kmh / 50,
        squashed((speed_kmh - np.roll(speed_kmh, 1)) / 10),
        squashed(turn_deg(np.roll(course, 1), course) / 15),
        squashed((reported_kmh - before[:, 3]) / 10),
        squashed(turn_deg(before[:, 4], heading) / 15) * (speed_kmh >= COURSE_KMH),
        squashed((altitude_m - before[:, 5]) / 5),
        *~np.isnan(track[:, 3:].T),
    ]
    return np.column_stack(features), course


def _gaps(track: Floats, course_before: Floats, course_after: Floats) -> tuple[Floats, Floats]:
    """Return the features of the gap around each fix, and the targets."""
    before, after = np.roll(track, 1, axis=0), np.roll(track, -1, axis=0)
    gap_s, speed_kmh, course = _move(before, after)
    share = ((track[:, 0] - before[:, 0]) / gap_s).clip(0, 1)
    turns = turn_deg(course_before, course), turn_deg(course, course_after)
    features = [
        np.log(gap_s / 40),
        2 * share - 1,
        speed_kmh / 50,
        np.isnan(course),
        *squashed(np.array(turns) / 15),
    ]

    chord, own = (
        local_m(fix[:, 1], fix[:, 2], before[:, 1], before[:, 2]) for fix in (after, track)
    )
    east, north = (own - chord * share[:, None]).T / (gap_s / 2)
    sine, cosine = np.sin(np.radians(course)), np.cos(np.radians(course))
    target = [
        east * sine + north * cosine,
        east * cosine - north * sine,
        track[:, 3] - speed_kmh,
        turn_deg(course, track[:, 4]),
        track[:, 5] - (before[:, 5] + (after[:, 5] - before[:, 5]) * share),
    ]
    return np.column_stack(features), np.column_stack(target) / TARGET_SIZES
