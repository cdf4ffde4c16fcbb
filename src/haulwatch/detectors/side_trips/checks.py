"""The checks of `side_trips`. Each returns a table with a row for each incident that it found.

A row has the `trip`, the `first`, `middle` and `last` trusted fix of the incident, its `size` as a
multiple of the check's floor, and the values that its reason quotes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from haulwatch.detectors.excursions import Excursions
from haulwatch.detectors.halts import Halts
from haulwatch.detectors.known_places import KnownPlaces
from haulwatch.detectors.passages import Passages
from haulwatch.detectors.side_trips.settings import SideTripParams
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Columns, Floats, Ints
from haulwatch.tracks.geodesy import cartesian_m
from haulwatch.tracks.trips import Trips

AT_END_M = 3000
"""A halt this near an end of its passage belongs to the loading or the delivery there."""
EMPTY_SHARE = 0.1
"""A truck that keeps less than this share of its load has been emptied."""
LOAD_NOISE_SHARE = 0.05
"""A load sensor wanders by this share of its reading."""


@dataclass(frozen=True)
class Survey:
    """A survey holds the halts and the excursions of some trips."""

    trusted: Trips

    @cached_property
    def passages(self) -> Passages:
        return Passages.of(self.trusted)

    @cached_property
    def excursions(self) -> Excursions:
        return Excursions.of(self.passages)

    @cached_property
    def halts(self) -> Halts:
        return Halts.of(self.trusted)

    @cached_property
    def turning_places(self) -> tuple[Floats, Floats, Floats]:
        """Return the tip of each excursion, and the times at which the truck came and left."""
        tip = self.excursions.tip
        time_s = self.trusted["time_s"][self.passages.fix[tip]]
        return self.passages.points[tip], time_s, time_s

    @cached_property
    def _travelled_m(self) -> Floats:
        return np.cumsum(self.trusted["step_m"].round())

    def km(self, first: Ints, last: Ints) -> Floats:
        """Return the distance that was driven between fixes of one trip."""
        return np.asarray((self._travelled_m[last] - self._travelled_m[first]) / 1000)

    @cached_property
    def loads_t(self) -> tuple[Floats, Floats]:
        """Return the median load on the drive to each halt, and on the drive from it."""
        trusted, halts = self.trusted, self.halts
        load_t = trusted.reported("load_t")
        rows = np.flatnonzero(~np.isnan(load_t) & ~trusted["stopped"])
        # A drive is numbered by the halts and the trips before it.
        drive = np.searchsorted(halts.first, rows) + trusted.owner[rows]
        medians = pd.Series(load_t[rows]).groupby(drive).median()
        before = np.arange(len(halts.first)) + halts.trip
        return medians.reindex(before).to_numpy(float), medians.reindex(before + 1).to_numpy(float)


def side_trips(survey: Survey, is_lone: Bools, params: SideTripParams) -> Columns:
    """Find the lone halts on a spur or a loop, from which the truck went back to its way."""
    excursions, holder = survey.excursions, survey.excursions.holding(survey.halts)
    chosen = np.flatnonzero(is_lone & (holder >= 0) & ~_in_rounds(survey, holder, params))
    halts, holder = survey.halts.where(chosen), holder[chosen]
    first, last = (fixes[holder] for fixes in excursions.fixes)
    spur_km = np.minimum(survey.km(first, halts.first), survey.km(halts.last, last))
    off_m = excursions.off_the_way_m(holder, halts.points)
    size = np.minimum(spur_km / params.spur_km, halts.minutes / params.stop_min)
    # A spur that is longer than the way on from it leads to one of the haul's own ends.
    is_en_route = excursions.from_ends_m[holder] >= np.maximum(off_m, AT_END_M)
    found = _incidents(survey, first, halts.middle, last, size) | {
        "stood": halts.minutes,
        "off_km": off_m / 1000,
        "before_t": survey.loads_t[0][chosen],
        "after_t": survey.loads_t[1][chosen],
    }
    return arrays.take(found, is_en_route & (off_m >= params.off_the_way_m))


def unloadings(survey: Survey, is_lone: Bools, params: SideTripParams) -> Columns:
    """Find the lone halts on the way at which the truck lost a part of its load."""
    halts, (before_t, after_t) = survey.halts, survey.loads_t
    size = (before_t - after_t) / np.maximum(params.load_t, 2 * LOAD_NOISE_SHARE * before_t)
    # Without a waybill, the place where a truck was emptied is taken for its destination.
    has_waybill = pd.notna(survey.trusted.column("waybill_id"))
    goes_on = (after_t > EMPTY_SHARE * before_t) | has_waybill[halts.trip]
    is_round = _in_rounds(survey, survey.excursions.holding(halts), params)
    is_round |= np.bincount(halts.trip, size >= 1)[halts.trip] >= params.round_stops
    found = _incidents(survey, halts.first, halts.middle, halts.last, size)
    found |= {"before_t": before_t, "after_t": after_t}
    return arrays.take(found, is_lone & (size > 0) & goes_on & ~is_round & ~_at_ends(survey))


def doublings(
    survey: Survey, is_lone: Bools, turns: KnownPlaces, params: SideTripParams
) -> Columns:
    """Find the loops that only add distance, since the truck had no business on them."""
    excursions, holder = survey.excursions, survey.excursions.holding(survey.halts)
    has_business = ~is_lone | (survey.halts.minutes >= params.stop_min)
    is_idle = ~np.isin(np.arange(len(excursions)), holder[has_business])
    first, last = excursions.fixes
    size = survey.km(first, last) / params.doubling_km
    found = _incidents(survey, first, survey.passages.fix[excursions.tip], last, size)
    goes_one_way = np.bincount(survey.passages.trip)[found["trip"]] < params.round_stops
    return arrays.take(
        found, is_idle & goes_one_way & ~turns.on_another_day(*survey.turning_places)
    )


def _incidents(survey: Survey, first: Ints, middle: Ints, last: Ints, size: Floats) -> Columns:
    trip, km = survey.trusted.owner[first], survey.km(first, last)
    return {"trip": trip, "first": first, "middle": middle, "last": last, "size": size, "km": km}


def _in_rounds(survey: Survey, holder: Ints, params: SideTripParams) -> Bools:
    """Return the halts of a delivery round: a trip that turns back, and has several calls.

    A call is a turn, or an excursion with a halt.
    """
    passages, trips = survey.passages, len(survey.trusted)
    turns = (np.bincount(passages.trip, minlength=trips) - 1).clip(0)
    visited = survey.excursions.fixes[0][np.unique(holder[holder >= 0])]
    calls = turns + np.bincount(survey.trusted.owner[visited], minlength=trips)
    return np.asarray(((turns > 0) & (calls >= params.round_stops))[survey.halts.trip])


def _at_ends(survey: Survey) -> Bools:
    """Return the halts near an end of their passage, and those of a trip that went nowhere."""
    passages, trusted, halts = survey.passages, survey.trusted, survey.halts
    opening = passages.fix[passages.offsets[:-1]]
    bounds = np.unique(np.concatenate([opening, trusted.offsets[:-1], trusted.offsets[1:] - 1]))
    after = np.searchsorted(bounds, halts.middle)
    ends = bounds[[(after - 1).clip(0), after]]
    places = cartesian_m(trusted["lat"][ends], trusted["lon"][ends])
    return np.asarray(np.linalg.norm(places - halts.points, axis=2).min(axis=0) < AT_END_M)
