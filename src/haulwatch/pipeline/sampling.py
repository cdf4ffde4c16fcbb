"""The history that a model learns from. It does not grow with the fleet.

All detectors get a sample of whole trips. In a large fleet it has too few trips of most lanes, and
hardly any labelled one, so the route detectors also get the *outlines* of those. It has too few of
each vehicle as well, so a detector may study more of them, a partition at a time.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from haulwatch.params import Params
from haulwatch.pipeline.store import Partition, TripStore
from haulwatch.pipeline.workers import spread
from haulwatch.runtime import arrays
from haulwatch.tracks.labels import attach
from haulwatch.tracks.trips import Trips
from haulwatch.trips.lanes import NO_LANE, Lanes

LANE_FINDING_TRIPS = 200_000
LABELLED_OUTLINES = 5000
OUTLINE_FIXES = 160
"""More than any route detector resamples a typical trip to."""


def draw(store: TripStore, labels: pd.DataFrame | None, params: Params) -> tuple[Lanes, Trips]:
    """The fleet's lanes, and trips whose table says which is an `outline`."""
    training, table = params.training, store.shuffled(params.training.seed)
    lanes = Lanes.fit(table.head(LANE_FINDING_TRIPS), params.lanes)
    whole = store.sample(training.max_fixes, training.seed, partial(spread, params))
    whole = whole.with_table(outline=False)
    table = table.assign(lane=lanes.assign(table), drawn=table.index.isin(whole.table.index))
    table = table[table["lane"] != NO_LANE]
    wanted = _lane_shares(table, params)
    if labels is not None:
        labelled = attach(store.table, labels)["label"].notna()[table.index]
        wanted = wanted.union(table.index[labelled & ~table["drawn"]][:LABELLED_OUTLINES])
    if not len(wanted):
        return lanes, whole
    outlines = Trips.concat(list(spread(params, _outlines, store.only(wanted).partitions())))
    order = outlines.table.index.get_indexer(table.index[table.index.isin(wanted)])
    return lanes, Trips.concat([whole, outlines.take(order)])


def of_every_vehicle(
    store: TripStore, labels: pd.DataFrame | None, params: Params
) -> Iterator[Trips]:
    """Some whole trips of each, partition by partition, apart from those labelled anomalous."""
    table = store.shuffled(params.training.seed)
    table = table if labels is None else table[attach(table, labels)["label"] != 1]
    wanted = table.groupby("vehicle_id").head(params.training.vehicle_trips)
    yield from map(Partition.trips, store.only(wanted.index).partitions())


def _lane_shares(table: pd.DataFrame, params: Params) -> pd.Index:
    """What each lane lacks of an even share. If that is too many, the busiest lanes come first."""
    by_lane, most = table.groupby("lane"), params.training.max_outlines
    even = max(most // max(len(by_lane), 1), params.lanes.min_trips)
    lacking = ~table["drawn"] & (by_lane.cumcount() < min(even, params.training.lane_trips))
    table = table.assign(size=by_lane["lane"].transform("size"))[lacking]
    return table.sort_values(["size", "lane"], ascending=False).index[:most]


def _outlines(partition: Partition) -> Trips:
    """Fixes at even distances, and those at the ends of the trip, its stops and its silences."""
    trips = partition.trips().trusted()
    travelled_m = np.cumsum(trips["step_m"] * ~trips.first)
    along_m = travelled_m - travelled_m[trips.offsets[trips.owner]]
    spacing_m = 1000 * trips.table["distance_km"].to_numpy() / OUTLINE_FIXES
    slot = along_m // np.maximum(spacing_m, 1)[trips.owner]
    opens = trips.first | trips["unobserved"]
    keep = arrays.run_starts(slot, trips["stopped"]) | opens | np.roll(opens, -1)
    kept = trips.where(keep).with_fixes(step_m=np.diff(travelled_m[keep], prepend=0))
    # A copy, so that the partition's fixes can be freed.
    return Trips.concat([kept.with_table(fixes=kept.sizes, outline=True)])
