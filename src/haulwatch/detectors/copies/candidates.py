"""Find each trip's likeliest originals. Each moment of it votes for those that moved most alike."""

from collections.abc import Sequence

import numpy as np

from haulwatch.algorithms import kdtree
from haulwatch.algorithms.kdtree import Owners
from haulwatch.detectors.copies.index import TrackIndex
from haulwatch.detectors.copies.settings import CopiesParams
from haulwatch.detectors.copies.tables import SeedTable, TrackTable
from haulwatch.detectors.copies.tracks import Packed
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints, kernel

QUERY_EVERY_S, RETIMED_EVERY_S = 130, 200
"""Neither is a multiple of the index's spacing, so that some query falls near some indexed moment.
There are several rates for a retimed copy, so each of them is tried less often."""
KEY_WITHIN_M = 300
HALF_VOTE_M = 80
"""A key at this distance from the query gets half a vote."""
NEIGHBOURS = 3
MAX_LEAVES = 6
"""A copy has many queries, so it is found even if some of them miss their nearest key."""
BEHIND = 0.2
"""A pair with less than this share of the votes of its trip's likeliest pair is dropped."""


def likeliest_originals(
    packed: Packed,
    unobserved: Bools,
    table: TrackTable,
    indexes: Sequence[TrackIndex],
    params: CopiesParams,
) -> SeedTable:
    """Return a few pairs for each trip, with the moment at which the two moved most alike."""
    each = [
        packed.keys(unobserved, QUERY_EVERY_S if abs(rate) == 1 else RETIMED_EVERY_S, rate)
        for rate in params.rates
    ]
    tags, keys = map(np.concatenate, zip(*each, strict=True))
    (trip, at_s), rate = tags.T, np.repeat(np.array(params.rates, float), [len(k) for _, k in each])
    askers = Owners(table["owner"].to_numpy()[trip], table["start_s"].to_numpy()[trip] + at_s)
    # The tracks of all indexes are numbered in one sequence.
    firsts = arrays.offsets_from_sizes(np.array([len(index.table) for index in indexes]))
    search = kdtree.Search(keys, askers, params.convoy_s, MAX_LEAVES)
    tracks, other_s, squares = _nearest_keys(search, indexes, firsts)

    searches = NEIGHBOURS * arrays.offsets_from_starts(arrays.run_starts(trip, rate))
    nearness = 1 / (1 + squares / HALF_VOTE_M**2)
    hit, votes = _elected(tracks, nearness, searches, int(firsts[-1]), params.candidates)
    order = arrays.order_by(trip[hit // NEIGHBOURS], -votes)
    hit, query, votes = hit[order], hit[order] // NEIGHBOURS, votes[order]
    leader = np.searchsorted(trip[query], trip[query])
    is_kept = (np.arange(len(hit)) - leader < params.candidates) & (votes >= BEHIND * votes[leader])
    hit, query = hit[is_kept], query[is_kept]
    part = np.searchsorted(firsts, tracks[hit], "right") - 1
    pairs = {"trip": trip[query], "part": part, "other": tracks[hit] - firsts[part]}
    return pairs | {"rate": rate[query], "at_s": at_s[query], "other_s": other_s[hit]}


def _nearest_keys(
    search: kdtree.Search, indexes: Sequence[TrackIndex], firsts: Ints
) -> tuple[Ints, Ints, Floats]:
    """Return the track or -1, the time and the squared distance of each query's nearest keys."""
    squares = np.full((len(search.queries), NEIGHBOURS), KEY_WITHIN_M**2, np.float32)
    tags = np.full((*squares.shape, 2), -1, np.int32)
    # What the largest index has found cuts short the search of the others.
    sizes = [np.count_nonzero(~np.isnan(index.owners.start_s)) for index in indexes]
    for number in np.argsort(sizes)[::-1][: np.count_nonzero(sizes)]:
        index = indexes[number]
        kdtree.nearest(index.tree, index.owners, int(firsts[number]), search, (squares, tags))
    return tags[..., 0].ravel(), tags[..., 1].ravel(), squares.ravel()


@kernel
def _elected(
    tracks: Ints, votes: Floats, searches: Ints, size: int, most: int
) -> tuple[Ints, Floats]:
    """Return the best hit and the summed votes of the `most` likely tracks of each search.

    A search is the hits of one trip at one rate. There are `size` tracks in all.
    """
    sums, best = np.zeros(size), np.zeros(size, np.int64)
    hits, totals, count = (
        np.empty(most * len(searches), np.int64),
        np.empty(most * len(searches)),
        0,
    )
    for search in range(len(searches) - 1):
        start, end = searches[search], searches[search + 1]
        for hit in range(start, end):
            track = tracks[hit]
            if track >= 0:
                if sums[track] == 0 or votes[hit] > votes[best[track]]:
                    best[track] = hit
                sums[track] += votes[hit]
        for _ in range(most):
            leader = _leader(tracks[start:end], sums)
            if leader >= 0:
                hits[count], totals[count] = best[leader], sums[leader]
                sums[leader] = 0
                count += 1
        for track in tracks[start:end]:
            if track >= 0:
                sums[track] = 0
    return hits[:count], totals[:count]


@kernel
def _leader(tracks: Ints, sums: Floats) -> int:
    """Return the track with the greatest sum, or -1 if none has any."""
    leader, lead = -1, 0.0
    for track in tracks:
        if track >= 0 and sums[track] > lead:
            leader, lead = track, sums[track]
    return leader
