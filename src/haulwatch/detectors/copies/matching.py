"""Find the remembered trips that once moved like each new one, and align the two."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from haulwatch.algorithms import kdtree
from haulwatch.algorithms.alignment import MEASURES, align_pairs
from haulwatch.algorithms.kdtree import Owners
from haulwatch.detectors.copies.index import TrackIndex
from haulwatch.detectors.copies.settings import CopiesParams
from haulwatch.detectors.copies.tracks import KEY_TIMES_S, Packed, described
from haulwatch.runtime.arrays import Floats, Ints, order_by
from haulwatch.tracks.geodesy import distance_m
from haulwatch.tracks.trips import Trips

QUERY_EVERY_S = 130
"""It is no multiple of the index's spacing, so that some query falls near some indexed moment."""
KEY_WITHIN_M = 300
NEIGHBOURS = 3
BEHIND = 0.2
FITTED_MIN = 4
"""The alignment can make any two drives of one road keep step for about this long."""
_PAIR = ["trip", "memory", "other", "rate"]
_KNOWN = {
    "trip_id": "other_id",
    "vehicle_id": "other_vehicle",
    "owner": "other_owner",
    "start_s": "other_start_s",
}


def matches(fixes: Trips, memories: Sequence[TrackIndex], params: CopiesParams) -> pd.DataFrame:
    """A row for each pair that was aligned, the best first.

    `trip` is a position in `fixes`, and `other` one in the memory that `memory` numbers.
    `lag_s` is how much later the trip drove the stretch from its fix `first` to `last`.
    """
    packed, table = Packed.of(fixes), described(fixes)
    hits = pd.concat(_hits(packed, fixes, table, memories, rate, params) for rate in params.rates)
    seeds = _likeliest(hits, params.candidates)
    columns = [*_PAIR, *MEASURES, "lag_s", "apart_m", *_KNOWN.values()]
    pairs = [
        _aligned(packed, table, memories[int(str(number))], some, params)
        for number, some in seeds.groupby("memory")
    ]
    found = pd.concat(pairs) if pairs else pd.DataFrame(columns=columns, dtype=int)
    closeness = np.minimum(2, found["within_m"] / (2 * found["miss_m"] + found["within_m"] / 3))
    found["score"] = closeness * (found["eventful_min"] - FITTED_MIN)
    return found.sort_values(["score", "other_id"], ascending=[False, True])


def _hits(
    packed: Packed,
    fixes: Trips,
    table: pd.DataFrame,
    memories: Sequence[TrackIndex],
    rate: float,
    params: CopiesParams,
) -> pd.DataFrame:
    """The nearest keys of each query, over all memories. A truck is not its own neighbour."""
    tags, keys = packed.keys(fixes["unobserved"], QUERY_EVERY_S, rate)
    # Queries that follow each other then visit the same part of a tree.
    order = np.lexsort((keys[:, 4], keys[:, 0] // 500))
    (trip, at_s), keys = tags[order].T, keys[order].astype(np.float32)
    askers = Owners(table["owner"].to_numpy()[trip], table["start_s"].to_numpy()[trip] + at_s)
    squares = np.full((len(keys), NEIGHBOURS), KEY_WITHIN_M**2, np.float32)
    near = np.full((*squares.shape, 3), -1)
    # What the largest memory has found cuts short the search of the others.
    sizes = [memory.table["start_s"].count() for memory in memories]
    for number in np.argsort(sizes)[::-1][: np.count_nonzero(sizes)]:
        memory = memories[number]
        rows = kdtree.nearest(memory.tree, memory.owners, keys, askers, params.convoy_s, squares)
        near = np.take_along_axis(near, (-1 - rows).clip(0)[..., None], axis=1)
        near[rows >= 0] = np.insert(memory.tree.tags[rows[rows >= 0]], 0, number, axis=1)
    query, rank = np.nonzero(near[..., 0] >= 0)
    return pd.DataFrame(near[query, rank], columns=["memory", "other", "other_s"]).assign(
        trip=trip[query],
        at_s=at_s[query],
        rate=float(rate),
        vote=1 / (1 + squares[query, rank].astype(float) / 80**2),
    )


def _likeliest(hits: pd.DataFrame, candidates: int) -> pd.DataFrame:
    """For each trip, the moments at which its likeliest originals moved most like it."""
    pair, vote = hits.groupby(_PAIR, sort=False).ngroup().to_numpy(), hits["vote"].to_numpy()
    votes, best = np.bincount(pair, vote), pd.Series(vote).groupby(pair).idxmax().to_numpy(int)
    # A pair that is far behind its trip's likeliest is not worth the sorting.
    trip = hits["trip"].to_numpy()[best]
    ahead = np.flatnonzero(votes >= BEHIND * pd.Series(votes).groupby(trip).transform("max"))
    ranked = best[ahead[order_by(trip[ahead], -1.0 * votes[ahead])]]
    return hits.iloc[ranked].groupby("trip").head(candidates)


def _aligned(
    packed: Packed,
    table: pd.DataFrame,
    memory: TrackIndex,
    seeds: pd.DataFrame,
    params: CopiesParams,
) -> pd.DataFrame:
    trip = seeds["trip"].to_numpy(np.int64)
    wanted, other = np.unique(seeds["other"], return_inverse=True)
    others = memory.tracks(wanted)
    measures = align_pairs(
        (packed.paths, packed.offsets, trip),
        (others.paths, others.offsets, other),
        np.ascontiguousarray(seeds[["at_s", "other_s", "rate"]], float),
        (KEY_TIMES_S[-1], params.within_m, params.eventful_kmh),
    )
    pairs = seeds[_PAIR].assign(**dict(zip(MEASURES, measures.T, strict=True)))
    pairs = pairs.astype(dict.fromkeys(["first", "last", "other_fix"], int))
    middle = packed.offsets[trip] + (pairs["first"] + pairs["last"]).to_numpy() // 2
    known = memory.table.iloc[seeds["other"]]
    return pairs.assign(
        lag_s=table["start_s"].to_numpy()[trip]
        + packed.paths[middle, 0]
        - (known["start_s"].to_numpy() + pairs["other_middle_s"]),
        apart_m=_apart_m(packed, middle, others, others.offsets[other] + pairs["other_fix"]),
        **{ours: known[theirs].array for theirs, ours in _KNOWN.items()},
    )


def _apart_m(one: Packed, rows: Ints, other: Packed, other_rows: pd.Series) -> Floats:
    return np.asarray(distance_m(*one.degrees[rows].T, *other.degrees[other_rows].T))
