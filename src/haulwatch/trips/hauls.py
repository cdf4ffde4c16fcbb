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
    stays: StayTable | None = None,
) -> FixTable:
    """Return the fixes with their `trip`, which counts from 0 and is -1 between trips."""
    stays, trusted = find_stays(fixes, params) if stays is None else stays, trusted_rows(fixes)
    lat, lon = (fixes[axis].to_numpy()[trusted] for axis in ("lat", "lon"))
    ends = _haul_ends(fixes, stays, lat, lon, learned, given, params)
    follows = np.diff(ends["series"]) == 0
    first = ends["last_fix"].to_numpy()[:-1][follows]
    last = ends["first_fix"].to_numpy()[1:][follows]
    leaves = _leaves_its_site(lat, lon, fixes["frozen"].to_numpy(), first, last, learned, given)
    first, last = first[leaves], last[leaves]

    # A given trip stays as it is. So does a series that is too brief to show any stop.
    series = arrays.offsets_from_starts(fixes["opens_series"].to_numpy())
    leg = fixes["leg"].to_numpy()
    is_whole = ~np.isin(series[:-1], series[np.searchsorted(series, first, "right") - 1])
    is_whole &= (leg[series[:-1]] >= 0) & (leg[series[:-1]] == leg[series[1:] - 1])
    first = np.concatenate([first, series[:-1][is_whole]])
    last = np.concatenate([last, series[1:][is_whole] - 1])

    order = np.argsort(first)
    return _numbered(fixes, first[order], last[order])


def _numbered(fixes: FixTable, first: Ints, last: Ints) -> FixTable:
    """Give the fixes from each `first` to each `last` one trip number.

    Where a tracker was switched off on arrival, one fix both ends a haul and begins the next. The
    second haul then gets a `borrowed` copy of it, so that neither loses a step.
    """
    is_shared = np.append(False, first[1:] == last[:-1])[: len(first)]
    if is_shared.any():
        rows = np.insert(np.arange(len(fixes)), first[is_shared], first[is_shared])
        is_copy, fixes = ~arrays.run_starts(rows), fixes.take(rows).reset_index(drop=True)
        fixes = fixes.assign(
            borrowed=is_copy,
            step_m=fixes["step_m"].mask(is_copy, 0),
            unobserved=fixes["unobserved"] & ~is_copy,
        )
        first, last = first + np.cumsum(is_shared), last + np.cumsum(is_shared)
    trip, sizes = np.full(len(fixes), -1), last + 1 - first
    trip[arrays.ranges(first, sizes)] = np.repeat(np.arange(len(sizes)), sizes)
    return fixes.assign(trip=trip)


def _haul_ends(
    fixes: FixTable,
    stays: StayTable,
    lat: Floats,
    lon: Floats,
    learned: Sites,
    given: Sequence[GivenSite],
    params: JoiningParams,
) -> StayTable:
    """Return the stays at which one haul ends and the next one begins."""
    first, last, following = stays[["first_fix", "last_fix", "next_fix"]].to_numpy().T
    out_m = distance_m(lat[last], lon[last], lat[following], lon[following])

    is_long = (stays["leave_s"] - stays["arrive_s"]).to_numpy() >= params.longest_rest_s
    # If the truck turns up far away after such a time, it may as well have stood there.
    is_long |= np.roll(is_long & (out_m >= params.errand_m), 1) & (first == np.roll(following, 1))
    in_round = stays["round"].to_numpy()
    is_end = stays["turns_back"].to_numpy() | learned.are_visited(stays)
    is_end = np.where(in_round == 0, is_end, in_round > 0)
    is_end |= is_long | (locate(given, lat[first], lon[first]) >= 0)
    # One fix between two silences does not show that the truck stood there.
    unobserved = fixes["unobserved"].to_numpy()
    is_end &= (first < last) | ~unobserved[first] | ~unobserved[following]
    opens = arrays.run_starts(stays["series"].to_numpy())
    return stays[is_end | opens | np.roll(opens, -1)]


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
    # Most hauls that end where they began are elsewhere halfway, which spares a look at each fix.
    is_inside = (site != NO_SITE) & (site == site_of(last)) & (site == site_of((first + last) // 2))
    doubtful = np.flatnonzero(is_inside)
    sizes = (last + 1 - first)[doubtful]
    rows = arrays.ranges(first[doubtful], sizes)
    is_outside = (site_of(rows) != np.repeat(site[doubtful], sizes)) | frozen[rows]
    leaves = np.ones(len(first), bool)
    leaves[doubtful] = arrays.run_sums(is_outside, arrays.offsets_from_sizes(sizes)) > 0
    return leaves
