"""Cut trips that have no lane into parts that can be judged as if they had one.

A *gate* is a place on a road that many trips use, and a *stretch* is the way between two gates. All
trips that passed both, in either direction, make up the stretch's lane. A trip that runs against a
lane is one such part as a whole.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from haulwatch.detectors.passages import SPACING_M, Passages
from haulwatch.detectors.roads import cells_of, shows_the_road
from haulwatch.detectors.routes import LaneFrame
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Array, Bools, Floats, Ints
from haulwatch.schema.trips import ENDS
from haulwatch.tracks.clock import from_seconds
from haulwatch.tracks.geodesy import distance_m
from haulwatch.tracks.picking import picked
from haulwatch.tracks.trips import Trips
from haulwatch.trips.lanes import NO_LANE, LaneParams, Lanes

FIRST_STRETCH = 2**20
"""Stretches are numbered from here, so that no lane has the same number."""
GATE_SPACING_M = 25_000
GATE_RADIUS_M = 1000
MIN_PASSES = 5
"""A stretch needs this many passes, so that each has four others to be compared with."""
MAX_SKIPPED = 2
"""A stretch may skip this many gates, so that a trip which goes around them is still judged."""
MAX_STRETCHES = 400
"""Only this many of the busiest stretches are learned, which bounds the time of training."""
_CARRIED = ["trip_id", "vehicle_id", "label", "normal"]
_SPAN = np.dtype(
    [(name, int) for name in ("trip", "first", "last", "lane", "is_reversed", "points")]
)
"""A span is a part of a trip, from its `first` to its `last` fix. It is so many `points` long."""


@dataclass(frozen=True)
class Stretches:
    gates: Floats = field(default_factory=lambda: np.empty((0, 3)))
    keys: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Each stretch has one number for its two gates. They are in order."""
    usual_km: Floats = field(default_factory=lambda: np.empty(0))
    """For each stretch, the median length of its passes."""

    @classmethod
    def fit(cls, trusted: Trips) -> Self:
        """Learn the stretches on the roads of the trips that have no lane."""
        if not _may_cross_two_gates(trusted).any():
            return cls()
        passages = Passages.of(trusted)
        draft = cls(_gates(passages))
        spans = draft._spans(passages)
        km = pd.Series(spans["points"] * SPACING_M / 1000)
        passes = km.groupby(spans["lane"]).agg(["size", "median"])
        needed = spans["lane"][trusted.column("lane")[spans["trip"]] == NO_LANE]
        passes = passes[(passes["size"] >= MIN_PASSES) & passes.index.isin(needed)]
        passes = passes.nlargest(MAX_STRETCHES, "size").sort_index()
        return cls(draft.gates, passes.index.to_numpy(np.int64), passes["median"].to_numpy(float))

    def added_share(self, parts: Trips) -> Floats:
        """Return by what share each part is longer than usual, or infinity if it is on a lane."""
        stretch = np.maximum(parts.column("lane") - FIRST_STRETCH, -1)
        longer = parts.column("distance_km") / np.append(self.usual_km, 1)[stretch]
        return np.where(stretch >= 0, longer - 1, np.inf)

    def passes(self, trusted: Trips) -> Trips:
        """Return every pass over a stretch as a trip of its own, although they overlap."""
        some = trusted if len(self.keys) else trusted.take(np.zeros(len(trusted), bool))
        return _parts(some, self._known_spans(some))

    def parts(self, trusted: Trips, frames: Mapping[int, LaneFrame]) -> Trips:
        """Cut the trips that have no lane into parts, for the lanes and stretches that have frames.

        Each part leads in the direction of its lane. Its `whole` is the position of its trip.
        """
        against = _against_lanes(trusted, frames)
        is_left = _may_cross_two_gates(trusted) & (len(self.keys) > 0)
        is_left[against["trip"]] = False
        spans = self._known_spans(trusted) if is_left.any() else against[:0]
        spans = spans[is_left[spans["trip"]] & np.isin(spans["lane"], list(frames))]
        return _parts(trusted, np.concatenate([against, _without_overlaps(spans)]))

    def _known_spans(self, trusted: Trips) -> Array:
        spans = self._spans(Passages.of(trusted))
        spans = spans[np.isin(spans["lane"], self.keys)]
        spans["lane"] = FIRST_STRETCH + np.searchsorted(self.keys, spans["lane"])
        return spans

    def _spans(self, passages: Passages) -> Array:
        """Return each drive between two gates within one passage. Its `lane` is their key."""
        apart_m, gate = KDTree(self.gates).query(
            passages.points, distance_upper_bound=GATE_RADIUS_M
        )
        near = np.flatnonzero(np.isfinite(apart_m) & shows_the_road(passages))
        visit = np.cumsum(arrays.run_starts(gate[near], passages.owner[near]))
        crossings = near[np.lexsort((apart_m[near], visit))][arrays.run_starts(visit)]
        steps = range(1, MAX_SKIPPED + 2)
        one = np.concatenate([crossings[:-step] for step in steps])
        other = np.concatenate([crossings[step:] for step in steps])
        is_drive = (passages.owner[one] == passages.owner[other]) & (gate[one] != gate[other])
        one, other = one[is_drive], other[is_drive]
        low, high = np.sort([gate[one], gate[other]], axis=0)
        trip, key = passages.trip[passages.owner[one]], low * len(self.gates) + high
        first, last = passages.fix[one], passages.fix[other]
        return _as_spans(trip, first, last, key, gate[one] > gate[other], other - one)


def _as_spans(*columns: Array) -> Array:
    return np.asarray(np.rec.fromarrays(columns, _SPAN), _SPAN)


def _may_cross_two_gates(trusted: Trips) -> Bools:
    is_long = trusted.column("distance_km") * 1000 > GATE_SPACING_M
    return np.asarray((trusted.column("lane") == NO_LANE) & is_long)


def _gates(passages: Passages) -> Floats:
    """Take the place that most passages cross, then the busiest far enough from it, and so on."""
    rows, cells = np.flatnonzero(shows_the_road(passages)), cells_of(passages.points)
    rows = rows[arrays.run_starts(cells[rows], passages.owner[rows])]
    _, first, counts = np.unique(cells[rows], return_index=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")[: np.sum(counts >= MIN_PASSES)]
    tree = KDTree(passages.points[rows[first[order]]])
    is_free, gates = np.ones(len(order), bool), []
    for place in range(len(order)):
        if is_free[place]:
            gates.append(place)
            is_free[tree.query_ball_point(tree.data[place], GATE_SPACING_M)] = False
    return np.asarray(tree.data[gates])


def _against_lanes(trusted: Trips, frames: Mapping[int, LaneFrame]) -> Array:
    """Return a span for each trip without a lane that leads from a lane's end to its start."""
    numbers = np.array([lane for lane in frames if lane < FIRST_STRETCH], int)
    rows = np.flatnonzero(trusted.column("lane") == NO_LANE)
    if not len(numbers) or not len(rows):
        return np.empty(0, _SPAN)
    ends, params = np.reshape([frames[lane].ends for lane in numbers], (-1, 4)), LaneParams()
    reach_m = (params.radius_share * distance_m(*ends.T)).clip(
        params.min_radius_m, params.max_radius_m
    )
    backwards = Lanes(
        ends=ends[:, [2, 3, 0, 1]].tolist(),
        reach_m=reach_m.tolist(),
        min_span_m=params.min_radius_m,
    )
    found = backwards.assign(trusted.table)[rows]
    rows, lanes = rows[found != NO_LANE], numbers[found[found != NO_LANE]]
    first, last = trusted.offsets[rows], trusted.offsets[rows + 1] - 1
    return _as_spans(rows, first, last, lanes, np.ones_like(rows), np.zeros_like(rows))


def _without_overlaps(spans: Array) -> Array:
    """Go from gate to gate, each time by the stretch that ends soonest."""
    spans, kept, reached = spans[np.lexsort((-spans["first"], spans["last"]))], [], 0
    for position, (first, last) in enumerate(spans[["first", "last"]].tolist()):
        if first >= reached:
            kept.append(position)
            reached = last
    return np.asarray(spans[kept])


def _parts(trusted: Trips, spans: Array) -> Trips:
    """Make a trip of each span. The fixes of a reversed one run backwards, even in time."""
    first, last, whole = spans["first"], spans["last"], spans["trip"]
    offsets = arrays.offsets_from_sizes(last + 1 - first)
    owner, rows = arrays.run_numbers(offsets), arrays.ranges(first, last + 1 - first)
    is_reversed = spans["is_reversed"].astype(bool)[owner]
    rows = np.where(is_reversed, (first + last)[owner] - rows, rows)
    # A step belongs to the fix at which it ends, which is the other one on the way back.
    steps, is_step = np.minimum(rows + is_reversed, last[owner]), ~arrays.run_starts(owner)
    step_m, unobserved = trusted["step_m"][steps] * is_step, trusted["unobserved"][steps] & is_step
    ends = [
        trusted[axis][rows[at]] for at in (offsets[:-1], offsets[1:] - 1) for axis in ("lat", "lon")
    ]
    carried = {name: trusted.column(name)[whole] for name in _CARRIED if name in trusted.table}
    own = {
        **dict(zip(ENDS, ends, strict=True)),
        "whole": whole,
        "lane": spans["lane"],
        "start": from_seconds(trusted["time_s"][first]),
        "end": from_seconds(trusted["time_s"][last]),
        "distance_km": arrays.run_sums(step_m, offsets) / 1000,
        "unobserved_km": arrays.run_sums(step_m * unobserved, offsets) / 1000,
    }
    table = pd.DataFrame(carried | own)
    heading_deg = (trusted["heading_deg"][rows] + 180 * is_reversed) % 360
    parts = Trips(table, picked(trusted.fixes, rows), offsets)
    return parts.with_fixes(step_m=step_m, unobserved=unobserved, heading_deg=heading_deg)
