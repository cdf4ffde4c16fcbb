"""Find a waybill's haul in the track: a dwell at the origin, then one at the destination."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.runtime.section import Section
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
    """0 if the truck dwelt there. Else how near it ever stopped, or NaN if that cannot be told."""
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
    def of(cls, fixes: pd.DataFrame) -> Self:
        trusted = fixes[~fixes["device_fault"]]
        columns = (
            trusted[name].to_numpy() for name in ("lat", "lon", "stopped", "unobserved", "trip")
        )
        return cls(seconds(trusted["time"]), *columns)

    def between(self, start_s: float, end_s: float) -> Self:
        """With one fix more on each side, where a sleeping tracker left the truck."""
        first, last = np.searchsorted(self.time_s, [start_s, end_s])
        return type(self)(*(values[max(first - 1, 0) : last + 1] for values in vars(self).values()))

    def haul(self, bill: Any, params: HaulParams) -> Haul:
        """`bill` has the columns of a waybill, and `depart_s` and `arrive_s`."""
        near = self.between(bill.depart_s - params.sign_off_s, bill.arrive_s + params.sign_off_s)
        start_s, end_s = near._whole_drives(bill.depart_s, bill.arrive_s)
        if not np.any(
            (near.time_s >= start_s) & (near.time_s <= end_s)
        ) and not near._sleeps_through(start_s):
            return Haul(start_s, end_s)
        origin, dest = (bill.origin_lat, bill.origin_lon), (bill.dest_lat, bill.dest_lon)
        radius_m = float(np.fmin(params.site_radius_m, max(distance_m(*origin, *dest) / 3, 300)))
        from_origin_m, from_dest_m = (
            distance_m(near.lat, near.lon, *site) for site in (origin, dest)
        )
        left_s = near._dwells_s(from_origin_m <= radius_m)[1]
        reached_s = near._dwells_s(from_dest_m <= radius_m)[0]

        hauls = [
            (left, reached_s[reached_s > left][0]) for left in left_s if np.any(reached_s > left)
        ]
        if hauls:
            # A late sign-off at the end is commoner than a wrong one at the start.
            return Haul(
                *min(
                    hauls, key=lambda h: abs(h[0] - bill.depart_s) + abs(h[1] - bill.arrive_s) / 4
                ),
                0,
                0,
            )
        origin_seen = near._would_have_seen(from_origin_m, radius_m, 0, bill.depart_s)
        dest_seen = near._would_have_seen(from_dest_m, radius_m, -1, bill.arrive_s)
        misses_km = [
            0 if len(dwells) else np.min(apart_m[near._halts]) / 1000 if seen else np.nan
            for dwells, apart_m, seen in (
                (left_s, from_origin_m, origin_seen),
                (reached_s, from_dest_m, dest_seen),
            )
        ]
        wrong_order = bool(len(left_s) and len(reached_s) and origin_seen and dest_seen)
        return Haul(start_s, end_s, misses_km[0], misses_km[1], wrong_order)

    @property
    def _halts(self) -> Bools:
        """Fixes at which the truck stood, or may have: at the ends of the data and of silences."""
        edges = self.unobserved | arrays.run_starts(self.trip)
        return np.asarray(self.stopped | edges | np.roll(edges, -1))

    def _dwells_s(self, at_site: Bools) -> tuple[Floats, Floats]:
        """When each visit with a halt began to halt, and when it last did."""
        visit = np.cumsum(arrays.run_starts(at_site))[at_site & self._halts]
        halts_s = self.time_s[at_site & self._halts]
        opens = arrays.run_starts(visit)
        return halts_s[opens], halts_s[np.roll(opens, -1)]

    def _whole_drives(self, depart_s: float, arrive_s: float) -> tuple[float, float]:
        """The signed times, moved out to the ends of the drives that lie mostly within them."""
        inside = (self.time_s >= depart_s) & (self.time_s <= arrive_s)
        for trip in np.unique(self.trip[inside & (self.trip >= 0)]):
            drive = self.trip == trip
            if inside[drive].mean() >= 0.5:
                depart_s, arrive_s = (
                    min(depart_s, self.time_s[drive][0]),
                    max(arrive_s, self.time_s[drive][-1]),
                )
        return depart_s, arrive_s

    def _sleeps_through(self, time_s: float) -> bool:
        """Whether a tracker was silent then, with the truck at one place before and after."""
        after = int(np.searchsorted(self.time_s, time_s))
        return (
            0 < after < len(self.time_s)
            and not self.unobserved[after]
            and bool(self.stopped[after])
        )

    def _would_have_seen(
        self, apart_m: Floats, radius_m: float, edge: int, signed_s: float
    ) -> bool:
        """Whether the track rules out a visit to a site. `edge` is the end of it nearer in time."""
        beyond_s = (self.time_s[edge] - signed_s) * (1 if edge else -1)
        reaches = beyond_s > 3600 or (beyond_s > -3600 and (self.stopped[edge] or beyond_s >= 0))
        last = np.flatnonzero(self.unobserved[1:]) + 1
        jump_m = distance_m(self.lat[last - 1], self.lon[last - 1], self.lat[last], self.lon[last])
        unseen = apart_m[last - 1] + apart_m[last] <= DETOUR * jump_m + 2 * radius_m
        return bool(reaches and not unseen.any() and not np.isnan(apart_m[0]))
