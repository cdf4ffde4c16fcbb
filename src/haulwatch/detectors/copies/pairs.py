"""Say what it means that two tracks keep step: a copy, two trackers in one cab, or nothing."""

from dataclasses import replace
from typing import Any

import numpy as np

from haulwatch.detectors.copies.index import TrackIndex
from haulwatch.detectors.copies.settings import CopiesParams
from haulwatch.detectors.copies.tables import MatchTable, TrackTable
from haulwatch.detectors.protocol import Evidence
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Columns, Floats
from haulwatch.tracks.trips import Trips

NO_MATCH = 0.5
"""A trip that repeats no other has this score."""
SAME_ROAD_M = 1000
"""Two tracks that keep step further apart than this are not on one road, so one was moved."""
MOST_EXPLAINED = 20
"""A road explains at most this much of a match, so that many copies cannot excuse each other."""
LOOSE_M = (12, 50)
"""It explains none of a match whose mean miss is the first of these, and the most at the second."""
STEADY_S, STEADY_M = 10, 10
"""A gap of this many seconds that holds to within these metres is a late clock, not a convoy."""


def judged(
    pairs: MatchTable, table: TrackTable, history: TrackTable, params: CopiesParams
) -> MatchTable:
    """Return the matches, with a flag for a `convoy`, and the `check` that each counts for.

    `table` has the trips that were searched for, and `history` those that the model learned from.
    """
    ours = {name: table[name].to_numpy()[pairs["trip"]] for name in ("owner", "start_s")}
    others = {name: pairs[f"other_{name}"] for name in ours}
    lag_s, miss_m, is_own_truck = pairs["lag_s"], pairs["miss_m"], others["owner"] == ours["owner"]
    is_beside = (pairs["apart_m"] < SAME_ROAD_M) & (pairs["rate"] > 0)
    # A convoy's gap opens and closes. That of two trackers in one cab does not.
    is_steady = (np.abs(lag_s) < STEADY_S) & (miss_m < STEADY_M)
    twins = is_beside & ~is_own_truck & ((np.abs(lag_s) < params.twin_s) | is_steady)
    convoy = (is_beside | is_own_truck) & (np.abs(lag_s) < params.convoy_s) & ~twins

    # Of two, the copy is the one that the model did not know or, failing that, the later one.
    is_new, other_is_new = (~are_among(each, history) for each in (ours, others))
    is_later = np.where(is_new == other_is_new, lag_s > -params.twin_s, is_new)
    is_later |= is_own_truck & (others["start_s"] == ours["start_s"])
    check = np.select([twins, is_later & ~convoy], ["twin", "copy"], "")
    score = pairs["score"] - _explained_by_the_road(pairs, is_beside & ~convoy & ~twins)
    # Even where no other pass is known, the road may explain a loose match.
    score -= np.interp(miss_m, LOOSE_M, [0, MOST_EXPLAINED]) * ~twins
    return arrays.take(pairs | {"convoy": convoy, "check": check, "score": score}, score > NO_MATCH)


def evidence_of(match: Any, fixes: Trips, index: TrackIndex) -> Evidence:
    """Describe a row of the judged matches, whose other trip lies in this index."""
    rows = fixes.offsets[match.trip] + np.arange(match.first, match.last + 1)
    values = {"vehicle": match.other_vehicle_id, "miss": np.ceil(match.miss_m)}
    values |= {"original_from_s": match.original_from_s, "original_to_s": match.original_to_s}
    if match.check == "twin" and match.miss_m >= 2:
        reason = "twin_trackers", "finding.one_cab"
    elif match.check == "twin":
        reason = "reused_track", "finding.one_record"
    elif match.apart_m >= SAME_ROAD_M:
        reason, values["km"] = ("reused_track", "finding.moved_track"), match.apart_m / 1000
    elif match.rate < 0:
        reason = "reused_track", "finding.reversed_track"
    else:
        reason = "reused_track", "finding.reused_track"
    evidence = Evidence.over(fixes, rows, *reason, **values).of_check(match.check, match.score)
    original = index.tracks(np.array([match.other]))
    return replace(evidence, related_trip=match.other_trip_id, original=original.degrees)


def _explained_by_the_road(pairs: MatchTable, is_pass: Bools) -> Floats:
    """Return for each pair how well another honest pass of that stretch keeps step with the trip.

    Hills, toll gates and a governor make any two drives of some roads alike.
    """
    trip, first, last = pairs["trip"], pairs["first"], pairs["last"]
    # Each pass is set beside every pair of its trip, which lie together.
    passes = np.flatnonzero(is_pass)
    start, end = (np.searchsorted(trip, trip[passes], side) for side in ("left", "right"))
    one, other = np.repeat(passes, end - start), arrays.ranges(start, end - start)
    is_honest = is_pass[other] & (pairs["closeness"][other] < 1)
    is_honest &= pairs["other_trip_id"][one] != pairs["other_trip_id"][other]
    shared = np.minimum(last[one], last[other]) - np.maximum(first[one], first[other])
    share = shared / np.maximum(last[other] - first[other], 1)
    most = np.zeros(len(trip))
    np.maximum.at(most, one, pairs["score"][other] * share * is_honest)
    return np.minimum(most, MOST_EXPLAINED)


def are_among(trips: TrackTable | Columns, others: TrackTable) -> Bools:
    """Return which trips are among the others. A trip is known by its vehicle and its start."""
    # The owner is a hash, so the bits of the two make one number that no other trip has.
    ours, theirs = (
        np.asarray(t["owner"]) ^ np.asarray(t["start_s"]).view(int) for t in (trips, others)
    )
    return np.isin(ours, theirs)
