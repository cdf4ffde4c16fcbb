"""Join legs into hauls, each from one site to the next, with the rests and silences inside.

A haul ends at a stay in a site, at a stay where the truck turns back, and at one that is too long
for a rest. That depends only on the sites, and on the vehicle's own fixes within a few days.
"""

from collections.abc import Sequence

import numpy as np

from haulwatch.places.given import GivenSite, locate
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.schema.fixes import FixTable, StayTable
from haulwatch.tracks.geodesy import distance_m
from haulwatch.trips.settings import JoiningParams
from haulwatch.trips.sites import NO_SITE, Sites
from haulwatch.trips.stays import find_stays, trusted_rows


def join_legs(
    fixes: FixTable,
    learned: Sites,
    given: Sequence[GivenSite],
    params: JoiningParams,
) -> Ints:
    """Return the trip of each fix, or -1. Trips are numbered from 0, in the order of the fixes."""
    lat, lon = (fixes[axis].to_numpy()[trusted_rows(fixes)] for axis in ("lat", "lon"))
    ends = _haul_ends(find_stays(fixes, params), lat, lon, learned, given, params)
    follows = np.diff(ends["series"]) == 0
    first, last = ends["last_fix"].to_numpy()[:-1], ends["first_fix"].to_numpy()[1:]
    first, last = first[follows & (first < last)], last[follows & (first < last)]
    leaves = _leaves_its_site(lat, lon, fixes["frozen"].to_numpy(), first, last, learned, given)
    first, last = first[leaves], last[leaves]

    # A given trip stays as it is. So does a series that is too brief to show any stop.
    series = arrays.offsets_from_starts(fixes["opens_series"].to_numpy())
    leg, is_whole = (
        fixes["leg"].to_numpy(),
        ~np.isin(series[:-1], series[np.searchsorted(series, first, "right") - 1]),
    )
    is_whole &= (leg[series[:-1]] >= 0) & (leg[series[:-1]] == leg[series[1:] - 1])
    first = np.concatenate([first, series[:-1][is_whole]])
    last = np.concatenate([last, series[1:][is_whole] - 1])

    order, trip = np.argsort(first), np.full(len(fixes), -1)
    sizes = (last + 1 - first)[order]
    trip[arrays.ranges(first[order], sizes)] = np.repeat(np.arange(len(sizes)), sizes)
    return trip


def _haul_ends(
    stays: StayTable,
    lat: Floats,
    lon: Floats,
    learned: Sites,
    given: Sequence[GivenSite],
    params: JoiningParams,
) -> StayTable:
    """Return the stays at which one haul ends and the next one begins."""
    first, last = stays["first_fix"].to_numpy(), stays["last_fix"].to_numpy()
    opens = arrays.run_starts(stays["series"].to_numpy())
    closes = np.roll(opens, -1)
    following = stays["next_fix"].to_numpy()
    into_m = distance_m(lat[first - 1], lon[first - 1], lat[first], lon[first])
    out_m = distance_m(lat[last], lon[last], lat[following], lon[following])

    is_long = (stays["leave_s"] - stays["arrive_s"]).to_numpy() >= params.longest_rest_s
    # If the truck turns up far away after such a time, it may as well have stood there.
    is_long |= np.roll(is_long & (out_m >= params.errand_m), 1) & (first == np.roll(following, 1))
    in_round = stays["round"].to_numpy()
    is_end = stays["turns_back"].to_numpy() | learned.are_visited(stays)
    is_end = np.where(in_round == 0, is_end, in_round > 0)
    is_end |= is_long | (locate(given, lat[first], lon[first]) >= 0)

    # A stay of one fix can belong to only one haul, so the other haul loses its step to that fix.
    # The shorter step is given up, and only if it is short.
    is_lone = (first == last) & ~opens & ~closes
    is_end &= ~is_lone | (np.minimum(into_m, out_m) < params.yard_m)
    ends = stays.assign(
        first_fix=np.where(is_lone & (into_m < out_m), first - 1, first),
        last_fix=np.where(is_lone & (into_m >= out_m), following, last),
    )
    return ends[is_end | opens | closes]


def _leaves_its_site(
    lat: Floats,
    lon: Floats,
    frozen: Bools,
    first: Ints,
    last: Ints,
    learned: Sites,
    given: Sequence[GivenSite],
) -> Bools:
    """Return which hauls are more than a move within one site, such as from its gate to a dock."""

    def site_of(rows: Ints) -> Ints:
        own, other = locate(given, lat[rows], lon[rows]), learned.locate(lat[rows], lon[rows])
        return np.where(own >= 0, own + len(learned.centres), other)

    site = site_of(first)
    doubtful = np.flatnonzero((site != NO_SITE) & (site == site_of(last)))
    sizes = (last + 1 - first)[doubtful]
    rows = arrays.ranges(first[doubtful], sizes)
    is_outside = (site_of(rows) != np.repeat(site[doubtful], sizes)) | frozen[rows]
    leaves = np.ones(len(first), bool)
    leaves[doubtful] = arrays.run_sums(is_outside, arrays.offsets_from_sizes(sizes)) > 0
    return leaves
