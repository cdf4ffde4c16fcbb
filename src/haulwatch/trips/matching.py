"""Find a waybill's haul in the track: a stop at the origin, then one at the destination."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import PositiveFloat

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.runtime.section import Section
from haulwatch.schema.fixes import FixTable
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import distance_m

DETOUR = 1.2
"""A site may have been visited unseen if it lies within this multiple of a silence's distance."""


class HaulParams(Section):
    """How a waybill is matched to its track."""

    sign_off_s: PositiveFloat = 21600
    """The truck may have left or arrived this long outside the signed times."""
    site_radius_m: PositiveFloat = 2000
    """A stop this near counts as at the site, whose coordinates are often just an address."""


@dataclass(frozen=True)
class Haul:
    start_s: float
    end_s: float
    origin_miss_km: float = np.nan
    """This is 0 if the truck stopped there, else how near it stopped, or NaN if that is unknown."""
    dest_miss_km: float = np.nan
    wrong_order: bool = False


@dataclass(frozen=True)
class VehicleTrack:
    """One vehicle's trusted fixes, in time order."""

    time_s: Floats
    lat: Floats
    lon: Floats
    stopped: Bools
    unobserved: Bools
    trip: Ints

    @classmethod
    def of(cls, fixes: FixTable) -> Self:
        trusted = fixes[~fixes["device_fault"]]
        columns = (
            trusted[name].to_numpy() for name in ("lat", "lon", "stopped", "unobserved", "trip")
        )
        return cls(seconds(trusted["time"]), *columns)

    def between(self, start_s: float, end_s: float) -> Self:
        """Return that period, and one more fix on each side in case the tracker was asleep."""
        first, last = np.searchsorted(self.time_s, [start_s, end_s])
        return type(self)(*(values[max(first - 1, 0) : last + 1] for values in vars(self).values()))

    def haul(self, waybill: Any, params: HaulParams) -> Haul:
        """Find a waybill's haul. It is a row of the waybills, with `depart_s` and `arrive_s`."""
        near = self.between(
            waybill.depart_s - params.sign_off_s, waybill.arrive_s + params.sign_off_s
        )
        start_s, end_s = near._whole_legs(waybill.depart_s, waybill.arrive_s)
        has_fixes = np.any((near.time_s >= start_s) & (near.time_s <= end_s))
        if not has_fixes and not near._sleeps_through(start_s):
            return Haul(start_s, end_s)
        origin, dest = (
            (waybill.origin_lat, waybill.origin_lon),
            (waybill.dest_lat, waybill.dest_lon),
        )
        radius_m = float(np.fmin(params.site_radius_m, max(distance_m(*origin, *dest) / 3, 300)))
        from_origin_m, from_dest_m = (
            distance_m(near.lat, near.lon, *site) for site in (origin, dest)
        )
        left_s = near._visits_s(from_origin_m <= radius_m)[1]
        reached_s = near._visits_s(from_dest_m <= radius_m)[0]

        def misfit_s(haul: tuple[float, float]) -> float:
            """A late sign-off at the end is commoner than a wrong one at the start."""
            return float(abs(haul[0] - waybill.depart_s) + abs(haul[1] - waybill.arrive_s) / 4)

        hauls = [(s, reached_s[reached_s > s][0]) for s in left_s if np.any(reached_s > s)]
        if hauls:
            return Haul(*min(hauls, key=misfit_s), origin_miss_km=0, dest_miss_km=0)
        origin_seen = near._would_have_seen(from_origin_m, radius_m, 0, waybill.depart_s)
        dest_seen = near._would_have_seen(from_dest_m, radius_m, -1, waybill.arrive_s)
        origin_miss_km = 0 if len(left_s) else near._nearest_halt_km(from_origin_m, origin_seen)
        dest_miss_km = 0 if len(reached_s) else near._nearest_halt_km(from_dest_m, dest_seen)
        wrong_order = bool(len(left_s) and len(reached_s) and origin_seen and dest_seen)
        return Haul(start_s, end_s, origin_miss_km, dest_miss_km, wrong_order)

    def _nearest_halt_km(self, apart_m: Floats, would_have_seen: bool) -> float:
        return float(np.min(apart_m[self._halts]) / 1000) if would_have_seen else np.nan

    @property
    def _halts(self) -> Bools:
        """The fixes at which the truck stood, or may have: at the ends of legs and of silences."""
        edges = self.unobserved | arrays.run_starts(self.trip)
        return np.asarray(self.stopped | edges | np.roll(edges, -1))

    def _visits_s(self, at_site: Bools) -> tuple[Floats, Floats]:
        """Return the times of the first and the last halt in each visit to a site."""
        visit = np.cumsum(arrays.run_starts(at_site))[at_site & self._halts]
        halts_s = self.time_s[at_site & self._halts]
        opens = arrays.run_starts(visit)
        return halts_s[opens], halts_s[np.roll(opens, -1)]

    def _whole_legs(self, depart_s: float, arrive_s: float) -> tuple[float, float]:
        """Return the signed times, moved out to the ends of the legs that lie mostly within."""
        inside = (self.time_s >= depart_s) & (self.time_s <= arrive_s)
        for trip in np.unique(self.trip[inside & (self.trip >= 0)]):
            leg = self.trip == trip
            if inside[leg].mean() >= 0.5:
                depart_s = min(depart_s, self.time_s[leg][0])
                arrive_s = max(arrive_s, self.time_s[leg][-1])
        return depart_s, arrive_s

    def _sleeps_through(self, time_s: float) -> bool:
        """Return whether the tracker was silent then, with the truck in one place throughout."""
        after = int(np.searchsorted(self.time_s, time_s))
        return (
            0 < after < len(self.time_s)
            and not self.unobserved[after]
            and bool(self.stopped[after])
        )

    def _would_have_seen(
        self, apart_m: Floats, radius_m: float, edge: int, signed_s: float
    ) -> bool:
        """Return whether the track rules out a visit. `edge` is its end that is nearer in time."""
        beyond_s = (self.time_s[edge] - signed_s) * (1 if edge else -1)
        reaches = beyond_s > 3600 or (beyond_s > -3600 and (self.stopped[edge] or beyond_s >= 0))
        last = np.flatnonzero(self.unobserved[1:]) + 1
        jump_m = distance_m(self.lat[last - 1], self.lon[last - 1], self.lat[last], self.lon[last])
        unseen = apart_m[last - 1] + apart_m[last] <= DETOUR * jump_m + 2 * radius_m
        return bool(reaches and not unseen.any() and not np.isnan(apart_m[0]))
