"""Describe what a program left in a stretch, in numbers that an analyst can check on the map."""

import numpy as np

from haulwatch.algorithms import polylines
from haulwatch.detectors.protocol import Evidence
from haulwatch.detectors.steps import Steps
from haulwatch.runtime.arrays import Floats, Ints
from haulwatch.tracks.geodesy import local_m

ON_LINE_M = 50
"""A stretch is divided into straight lines, so that every fix lies this close to one."""
LINE_FIXES = 5
"""Lines with fewer fixes on average are no more than the bends of a road."""
BEND_DEG = 10


def evidence_of(steps: Steps, rows: Ints) -> Evidence:
    """Describe the steps that end at these fixes."""
    fixes, span = steps.fixes, np.arange(rows[0] - 1, rows[-1] + 1)
    lat, lon = fixes["lat"][span], fixes["lon"][span]
    lines = _count_lines(local_m(lat, lon, lat[0], lon[0]))
    low, high = np.quantile(steps.pace_kmh[rows], [0.05, 0.95], method="nearest")
    values = {"km": np.nansum(steps.metres[span[1:]]) / 1000, "low": low, "high": high}
    if len(span) >= LINE_FIXES * lines:
        values |= {"lines": lines, "within": ON_LINE_M}
        return Evidence.over(fixes, span, "generated", "finding.drawn", **values)
    values |= {"bends": np.sum(np.abs(steps.turn_deg[rows]) >= BEND_DEG)}
    return Evidence.over(fixes, span, "generated", "finding.paced", **values)


def _count_lines(places: Floats) -> int:
    """Count the lines that Douglas and Peucker's method leaves of a track."""
    count, pending = 0, [places]
    while pending:
        part = pending.pop()
        off_m = polylines.distance_to(part, part[[0, -1]])
        if off_m.max() <= ON_LINE_M:
            count += 1
        else:
            pending += [part[: off_m.argmax() + 1], part[off_m.argmax() :]]
    return count
