"""Find the indexed trips that once moved like each new one, and align the two."""

from collections.abc import Sequence

import numpy as np

from haulwatch.algorithms.alignment import align
from haulwatch.detectors.copies.candidates import likeliest_originals
from haulwatch.detectors.copies.index import TrackIndex
from haulwatch.detectors.copies.settings import CopiesParams
from haulwatch.detectors.copies.tables import MATCHES, PAIR, MatchTable, SeedTable, TrackTable
from haulwatch.detectors.copies.tracks import KEY_TIMES_S, Packed
from haulwatch.runtime import arrays
from haulwatch.tracks.geodesy import distance_m
from haulwatch.tracks.trips import Trips

FITTED_MIN = 4
"""The alignment can make any two drives of one road keep step for about this long."""
_NO_MATCHES: MatchTable = {
    column.name: np.empty(0, object if column.kind == "text" else column.dtype)
    for column in (*PAIR.columns, *MATCHES.columns)
}


def matches(
    fixes: Trips, table: TrackTable, indexes: Sequence[TrackIndex], params: CopiesParams
) -> MatchTable:
    """Return each pair of a trip and a likely original that keep step, by trip, the best first."""
    packed = Packed.of(fixes)
    seeds = likeliest_originals(packed, fixes["unobserved"], table, indexes, params)
    parts = [
        _aligned(packed, table, indexes[part], arrays.take(seeds, rows), params)
        for part, rows in arrays.groups(seeds["part"]).items()
    ] or [_NO_MATCHES]
    found = {name: np.concatenate([part[name] for part in parts]) for name in _NO_MATCHES}
    order = np.lexsort((found["other_start_s"], -found["score"], found["trip"]))
    return arrays.take(found, order[found["score"][order] > 0])


def _aligned(
    packed: Packed, table: TrackTable, index: TrackIndex, seeds: SeedTable, params: CopiesParams
) -> MatchTable:
    pair = {name: seeds[name] for name in PAIR.names}
    trip, (wanted, other) = pair["trip"].astype(int), np.unique(pair["other"], return_inverse=True)
    others = index.tracks(wanted)
    found = align(
        (packed.paths, packed.offsets, trip),
        (others.paths, others.offsets, other),
        np.column_stack([seeds["at_s"], seeds["other_s"], pair["rate"]]),
        (KEY_TIMES_S[-1], params.within_m, params.eventful_kmh),
    )
    known = {f"other_{name}": own[pair["other"]] for name, own in index.columns.items()}
    other_start_s = known["other_start_s"]
    middle = packed.offsets[trip] + (found["first"] + found["last"]) // 2
    other_middle = (others.offsets[other] + found["other_middle"]).clip(0)
    other_s, *other_place = (
        np.interp(other_middle, np.arange(len(values)), values)
        for values in (others.paths[:, 0], *others.degrees.T)
    )
    middle_s = table["start_s"].to_numpy()[trip] + packed.paths[middle, 0]
    closeness = np.minimum(2, found["within_m"] / (2 * found["miss_m"] + found["within_m"] / 3))
    measures = {
        **{name: found[name] for name in ("first", "last", "miss_m")},
        "original_from_s": other_start_s + found["other_from_s"],
        "original_to_s": other_start_s + found["other_to_s"],
        "apart_m": distance_m(*packed.degrees[middle].T, *other_place),
        "lag_s": middle_s - (other_start_s + other_s),
        "closeness": closeness,
        "score": closeness * (found["eventful_min"] - FITTED_MIN),
    }
    return {**pair, **known, **measures}
