"""A small SVG drawing of a trip. It holds numbers only, never the user's text."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from haulwatch import arrays
from haulwatch.arrays import Bools, Floats
from haulwatch.cutting.lanes import NO_LANE
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import local_m
from haulwatch.tracks.trips import Trips

SIZE = np.array([260, 170])
MARGIN = 20
MAX_POINTS = 300


def draw_trips(
    trips: Trips, findings: pd.DataFrame | None, usual_routes: Mapping[int, Floats]
) -> dict[str, str]:
    """By trip id. Empty for a trip with no trusted fix."""
    trusted, drawings = trips.trusted(), {}
    lanes = trips.table["lane"].tolist() if usual_routes else [NO_LANE] * len(trips)
    for k, (trip_id, lane) in enumerate(zip(trips.table["trip_id"], lanes, strict=True)):
        rows = trusted.span(k)
        time_s = trusted["time_s"][rows]
        flagged = np.zeros(len(time_s), dtype=bool)
        if findings is not None:
            own = findings[findings["trip_id"] == trip_id]
            for start_s, end_s in zip(seconds(own["start"]), seconds(own["end"]), strict=True):
                flagged |= (time_s > start_s) & (time_s <= end_s)
        track = np.column_stack([trusted["lat"][rows], trusted["lon"][rows]])
        usual = usual_routes.get(lane, track[:0])
        drawings[trip_id] = (
            _svg(track, trusted["unobserved"][rows], flagged, usual) if len(track) else ""
        )
    return drawings


def _svg(track: Floats, unobserved: Bools, flagged: Bools, usual: Floats) -> str:
    metres = local_m(*np.concatenate([track, usual]).T, *track[0]) * [1, -1]
    low, high = metres.min(axis=0), metres.max(axis=0)
    per_m = ((SIZE - 2 * MARGIN) / np.maximum(high - low, 200)).min()
    points, usual_points = np.split((metres - (low + high) / 2) * per_m + SIZE / 2, [len(track)])

    shapes = [_line(usual_points, "usual")] * bool(len(usual))
    style = np.select([flagged, unobserved], ["flagged", "unobserved"], "track")[1:]
    runs = arrays.offsets_from_starts(arrays.run_starts(style))
    stride = len(points) // MAX_POINTS + 1
    for first, last in pairwise(runs):
        shapes.append(_line(points[[*range(first, last, stride), last]], style[first]))
    (x0, y0), (x1, y1) = points[0], points[-1]
    shapes.append(f'<circle class="from" cx="{x0:.1f}" cy="{y0:.1f}" r="4"/>')
    shapes.append(f'<circle class="to" cx="{x1:.1f}" cy="{y1:.1f}" r="4"/>')
    shapes.append(_scale_bar(per_m))
    return f'<svg viewBox="0 0 {SIZE[0]} {SIZE[1]}">{"".join(shapes)}</svg>'


def _line(points: Floats, style: str) -> str:
    return f'<polyline class="{style}" points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}"/>'


def _scale_bar(per_m: float) -> str:
    longest_m = 60 / per_m
    power = 10 ** np.floor(np.log10(longest_m))
    bar_m = max(step * power for step in (1, 2, 5) if step * power <= longest_m)
    y, width = SIZE[1] - 6, bar_m * per_m
    bar = f'<path class="scale" d="M6 {y}h{width:.1f}"/>'
    return f'{bar}<text x="{10 + width:.0f}" y="{y + 3}">{bar_m / 1000:g} km</text>'
