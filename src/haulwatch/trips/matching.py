"""Find the part of a truck's track that each of its waybills stands for.

A waybill whose truck stopped at its origin and then at its destination runs from one stop to the
other. Any other waybill is matched by its times: a signed one to the hauls between them, and one
with only a dispatch time to the haul that starts from there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from pydantic import PositiveFloat

from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.runtime.section import Section
from haulwatch.schema.fixes import FixTable
from haulwatch.schema.trips import DID_NOT_GO, NOT_SEEN_TO_LEAVE, NOT_TRACKED, WENT
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import distance_m
from haulwatch.trips.halts import Area, Halts, Timing, Visits

ROAD_OVER_LINE = 1.4
"""What is allowed for the road where only a straight line is known."""
DETOUR = 1.2
"""A site may have been visited unseen if it lies within this multiple of a silence's distance."""
SLEEP_S, UNSEEN_KMH = 43200, 40
"""A tracker may sleep for a night. In the rest of a silence, its truck may drive this fast."""
SLOW_KMH = 10
"""With its nights and its queues, a haul still averages more than this."""
SAME_HALT_M = 200
"""A longer step between two standing fixes leads to another halt."""
LOCAL_KM = 5
"""A move within this distance, such as to a weighbridge or a lorry park, is not yet the haul."""
COVERED_SHARE = 0.9
"""A track covers the signed times if it spans this share of them."""
MINOR_SHARE = 0.25
"""A part of a haul that is smaller than this does not count as a drive of its own."""


class HaulParams(Section):
    """How a waybill is matched to its track."""

    sign_off_s: PositiveFloat = 21600
    """The truck may have left or arrived this long outside the signed times."""
    site_radius_m: PositiveFloat = 2000
    """A stop this near counts as at the site, whose coordinates are often just an address."""
    dispatch_wait_s: PositiveFloat = 172800
    """A truck with only a dispatch time may leave this much later, as after a weekend."""


def point_area(lat: float, lon: float, tolerance_m: float, radius_m: float = 0) -> Area:
    return Area() if np.isnan(lat) else Area(np.array([[lat, lon, radius_m]]), tolerance_m)


@dataclass(frozen=True)
class Haul:
    """What a truck's track shows of one waybill."""

    start_s: float = np.nan
    end_s: float = np.nan
    status: str = NOT_TRACKED
    visits: Visits = field(default_factory=Visits)
    bound_km: float = np.nan
    """The truck can have driven this far for the waybill, if that is more than the haul's length.

    It is NaN if the track does not tell, as when the truck is still on its way.
    """
    is_placed: bool = False
    """Whether it ends at a stop at its destination."""
    halts: str | None = None
    """If a place is only named: the packed halts, against which the name is checked later."""


@dataclass(frozen=True)
class VehicleTrack:
    """One vehicle's trusted fixes, in time order."""

    time_s: Floats
    lat: Floats
    lon: Floats
    stopped: Bools
    unobserved: Bools
    trip: Ints
    leg: Ints
    step_m: Floats

    @classmethod
    def of(cls, fixes: FixTable) -> Self:
        trusted = ~fixes["device_fault"].to_numpy()
        names = ("lat", "lon", "stopped", "unobserved", "trip", "leg", "step_m")
        columns = (fixes[name].to_numpy()[trusted] for name in names)
        return cls(seconds(fixes["time"])[trusted], *columns)

    def between(self, start_s: float, end_s: float) -> Self:
        """Return that period, and one more fix on each side in case the tracker was asleep."""
        first, last = np.searchsorted(self.time_s, [start_s, end_s])
        return type(self)(*(values[max(first - 1, 0) : last + 1] for values in vars(self).values()))

    def along_km(self, road_over_line: float = 1) -> Floats:
        """Return the distance to each fix from the first one."""
        step_km = self.step_m * np.where(self.unobserved, road_over_line, 1) / 1000
        return np.asarray(np.cumsum(step_km) - step_km[:1])

    def halts(self, depart_s: float) -> Halts:
        step_s = np.diff(self.time_s, prepend=self.time_s[0])
        is_unseen = self.unobserved | (step_s > SLEEP_S)
        edges = is_unseen | arrays.run_starts(self.trip, self.leg)
        is_halt = self.stopped | edges | np.roll(edges, -1)
        goes_on = self.stopped & np.roll(self.stopped, 1) & (self.step_m <= SAME_HALT_M)
        goes_on &= ~is_unseen
        goes_on[0] = False
        first = np.flatnonzero(is_halt & ~goes_on)
        last = np.flatnonzero(is_halt & ~np.roll(goes_on, -1))
        along_km = self.along_km(ROAD_OVER_LINE)
        along_km = along_km[last] - np.interp(depart_s, self.time_s, along_km)
        unseen_km = is_unseen[first].astype(float) * np.maximum(
            DETOUR * self.step_m[first] / 1000, (step_s[first] - SLEEP_S) / 3600 * UNSEEN_KMH
        )
        time_s = self.time_s
        return Halts(
            time_s[first], time_s[last], self.lat[first], self.lon[first], along_km, unseen_km
        )

    def sleeps_through(self, time_s: float) -> bool:
        """Return whether the tracker was silent then, with the truck in one place throughout."""
        after = int(np.searchsorted(self.time_s, time_s))
        return (
            0 < after < len(self.time_s)
            and not self.unobserved[after]
            and bool(self.stopped[after])
        )

    def run_at(self, numbers: Ints, fix: int) -> tuple[int, int]:
        """Return the first and the last fix of the trip or leg that holds a fix."""
        return arrays.run_around(numbers, int(fix))

    def km(self, first: int, last: int) -> float:
        return float(self.step_m[first + 1 : last + 1].sum() / 1000)

    def apart_km(self, one: Any, other: Any) -> Any:
        return distance_m(self.lat[one], self.lon[one], self.lat[other], self.lon[other]) / 1000


def match(track: VehicleTrack, waybills: Sequence[Any], params: HaulParams) -> list[Haul]:
    """Return the haul of each waybill of one truck. They are rows from `waybills.with_places`."""
    if not len(track.time_s):
        return [Haul() for _ in waybills]
    hauls = [_match_alone(track, waybill, params) for waybill in waybills]
    starts_s = np.sort([haul.start_s for haul in hauls if haul.status == WENT])
    drops: dict[float, set[str]] = {}
    for waybill, haul in zip(waybills, hauls, strict=True):
        drops.setdefault(haul.start_s, set()).add(waybill.dest_key)
    for k, (waybill, haul) in enumerate(zip(waybills, hauls, strict=True)):
        if np.isnan(waybill.arrive_s) and haul.status == WENT and not haul.is_placed:
            later_s = starts_s[np.searchsorted(starts_s, haul.start_s, "right") :]
            end_s = _through_drops(track, haul, len(drops[haul.start_s]), params)
            hauls[k] = replace(haul, end_s=min([end_s, *later_s[:1]]))
    return hauls


def _match_alone(track: VehicleTrack, waybill: Any, params: HaulParams) -> Haul:
    """Match a waybill as if its truck had no other."""
    depart_s, is_signed = waybill.depart_s, not np.isnan(waybill.arrive_s)
    near = track.between(depart_s - params.sign_off_s, waybill.due_s + params.sign_off_s)
    if is_signed:
        haul = _by_signed_times(track, near, waybill, params)
    else:
        haul = _by_dispatch_time(track, near, waybill, params)
    is_under_way = waybill.is_open and _is_under_way(track, haul)
    if is_under_way:
        haul = replace(haul, bound_km=np.nan)
    if haul.status == NOT_TRACKED or not waybill.has_place:
        return haul

    halts = near.halts(depart_s)
    timing = Timing(depart_s, waybill.due_s, is_under_way=is_under_way)
    if not is_signed:
        load_by_s, present_by_s = depart_s + params.dispatch_wait_s, depart_s + params.sign_off_s
        timing = replace(timing, load_by_s=load_by_s, present_by_s=present_by_s)
    visits = halts.visits(*_areas(waybill, params), timing)
    haul = replace(haul, visits=visits, halts=halts.packed(timing) if waybill.has_name else None)
    if visits.left_s < visits.reached_s:
        start_s = visits.left_s
    elif not is_signed and haul.status == WENT and haul.start_s < visits.reached_s:
        start_s = haul.start_s
    else:
        return haul
    return replace(
        haul, start_s=start_s, end_s=visits.reached_s, status=WENT, bound_km=0, is_placed=True
    )


def _is_under_way(track: VehicleTrack, haul: Haul) -> bool:
    """Return whether the truck has neither begun another haul, nor stood for more than a night."""
    driven = np.flatnonzero(track.trip >= 0)
    if haul.status != WENT or not len(driven):
        return False
    first, last = track.run_at(track.trip, driven[-1])
    return bool(
        track.time_s[first] < haul.end_s and track.time_s[-1] - track.time_s[last] <= SLEEP_S
    )


def _areas(waybill: Any, params: HaulParams) -> tuple[Area, Area]:
    """On a short haul the tolerance shrinks, so that the two sites stay apart."""
    origin, dest = (waybill.origin_lat, waybill.origin_lon), (waybill.dest_lat, waybill.dest_lon)
    tolerance_m = float(np.fmin(params.site_radius_m, max(distance_m(*origin, *dest) / 3, 300)))
    return (
        point_area(*origin, tolerance_m, waybill.origin_radius_m),
        point_area(*dest, tolerance_m, waybill.dest_radius_m),
    )


def _by_signed_times(
    track: VehicleTrack, near: VehicleTrack, waybill: Any, params: HaulParams
) -> Haul:
    depart_s, arrive_s = waybill.depart_s, waybill.arrive_s
    start_s, end_s = _whole_drives(track, near, depart_s, arrive_s)
    inside = np.flatnonzero((near.time_s >= start_s) & (near.time_s <= end_s))
    if not len(inside) and not near.sleeps_through(start_s):
        return Haul()
    along_km = np.interp([depart_s, arrive_s], near.time_s, near.along_km(ROAD_OVER_LINE))
    # A track bounds the distance only if it spans the signed times.
    first_s, last_s = near.time_s[inside[[0, -1]]] if len(inside) else (np.nan, np.nan)
    spanned_s = np.minimum(last_s, arrive_s) - np.maximum(first_s, depart_s)
    is_covered = len(inside) > 1 and spanned_s >= COVERED_SHARE * (arrive_s - depart_s)
    signed_km = float(along_km[1] - along_km[0]) if is_covered else np.nan
    if len(inside) and near.km(inside[0], inside[-1]) * 1000 >= SAME_HALT_M:
        if np.isnan(waybill.origin_lat + waybill.dest_lat):
            start_s, end_s = _without_loose_ends(near, inside[0], inside[-1])
        return Haul(start_s, end_s, WENT, bound_km=signed_km)
    return Haul(start_s, end_s, DID_NOT_GO if is_covered else NOT_SEEN_TO_LEAVE, bound_km=signed_km)


def _whole_drives(
    track: VehicleTrack, near: VehicleTrack, depart_s: float, arrive_s: float
) -> tuple[float, float]:
    """Move the signed times out to the ends of the hauls, or else legs, that lie mostly within."""
    first = int(np.searchsorted(track.time_s, depart_s))
    last = int(np.searchsorted(track.time_s, arrive_s, "right")) - 1
    for numbers, least_share in ((track.leg, 0.5), (track.trip, 1 - MINOR_SHARE)):
        for fix in (first, last) if first <= last else ():
            if numbers[fix] >= 0:
                start, end = track.run_at(numbers, fix)
                within_km = track.km(max(start, first), min(end, last))
                if within_km >= least_share * track.km(start, end):
                    depart_s = min(depart_s, max(track.time_s[start], near.time_s[0]))
                    arrive_s = max(arrive_s, min(track.time_s[end], near.time_s[-1]))
    return depart_s, arrive_s


def _without_loose_ends(track: VehicleTrack, first: int, last: int) -> tuple[float, float]:
    """Leave out the standing at both ends, and any scrap of the haul before or after."""
    trip, scrap_km = track.trip, MINOR_SHARE * track.km(first, last)
    before, after = track.run_at(trip, first), track.run_at(trip, last)
    if before[0] < first and before[1] < last and track.km(first, before[1]) < scrap_km:
        first = before[1] + 1
    if last < after[1] and first < after[0] and track.km(after[0], last) < scrap_km:
        last = after[0] - 1
    driven = first + np.flatnonzero(trip[first : last + 1] >= 0)
    first, last = driven[[0, -1]] if len(driven) else (first, last)
    return track.time_s[first], track.time_s[last]


def _by_dispatch_time(
    track: VehicleTrack, near: VehicleTrack, waybill: Any, params: HaulParams
) -> Haul:
    depart_s, time_s = waybill.depart_s, track.time_s
    leave_by_s = depart_s + params.dispatch_wait_s
    now, too_late = np.searchsorted(time_s, [depart_s, leave_by_s]).tolist()
    is_awake = now < len(time_s) and time_s[now] - depart_s <= params.sign_off_s
    if not is_awake and not (now < too_late and track.sleeps_through(depart_s)):
        return Haul()

    found = _next_haul(track, _search_start(track, now, too_late, depart_s, params), too_late)
    if found is None:
        seen_s = np.concatenate([[depart_s], time_s[now:too_late], [leave_by_s]])
        is_covered = too_late < len(time_s) and np.diff(seen_s).max() <= params.sign_off_s
        if is_covered and track.apart_km(slice(now, too_late), now).max(initial=0) < LOCAL_KM:
            return Haul(depart_s, leave_by_s, DID_NOT_GO, bound_km=0)
        return Haul(depart_s, leave_by_s, NOT_SEEN_TO_LEAVE)
    first, last = found
    bound_km = _until_back_km(near, time_s[first], waybill.due_s)
    return Haul(time_s[first], time_s[last], WENT, bound_km=bound_km)


def _search_start(
    track: VehicleTrack, now: int, too_late: int, depart_s: float, params: HaulParams
) -> int:
    """Return the fix from which to look for the departure, for a dispatch at the fix `now`.

    A truck that is on a haul at that time has just set out, or is about to load.
    """
    if track.trip[now] < 0:
        return now
    start, end = track.run_at(track.trip, now)
    done_km, left_km = track.km(start, now), track.km(now, end)
    is_recent = depart_s - track.time_s[start] <= params.sign_off_s
    if is_recent and done_km <= MINOR_SHARE * (done_km + left_km):
        return start
    if track.leg[now] < 0:
        return now
    leg_start, leg_end = track.run_at(track.leg, now)
    if track.km(leg_start, now) <= track.km(now, leg_end):
        return leg_start
    # If no other drive follows, the dispatch was recorded late.
    return start if _next_drive(track, leg_end + 1, too_late) is None else leg_end + 1


def _next_haul(track: VehicleTrack, now: int, too_late: int) -> tuple[int, int] | None:
    """Return the first and the last fix of the next haul, with any local moves that precede it.

    If the truck makes only local moves, the first of those is the haul.
    """
    if (first := _next_drive(track, now, too_late)) is None:
        return None
    start: int | None = first
    while start is not None:
        last = track.run_at(track.trip, start)[1]
        if track.apart_km(slice(start, last + 1), first).max() >= LOCAL_KM:
            # The last metres of the haul that brought the truck here are not part of this one.
            is_tail = (
                track.trip[first] != track.trip[start]
                and first > track.run_at(track.trip, first)[0]
            )
            return start if is_tail else first, last
        start = _next_drive(track, last + 1, too_late)
    return first, track.run_at(track.trip, first)[1]


def _through_drops(track: VehicleTrack, haul: Haul, drops: int, params: HaulParams) -> float:
    """Return the end of a load with several drops, which takes in hauls that lead further away."""
    first, last = np.searchsorted(track.time_s, [haul.start_s, haul.end_s]).tolist()
    for _ in range(drops - 1):
        too_late = int(np.searchsorted(track.time_s, track.time_s[last] + params.dispatch_wait_s))
        if (start := _next_drive(track, last + 1, too_late)) is None:
            break
        end = track.run_at(track.trip, start)[1]
        if track.apart_km(first, end) < track.apart_km(first, last) * (1 - MINOR_SHARE):
            break
        last = end
    return float(track.time_s[last])


def _next_drive(track: VehicleTrack, first: int, too_late: int) -> int | None:
    """Return the first of these fixes at which the truck drives, or sets out, on a haul."""
    is_driving = (track.trip[first:too_late] >= 0) & (track.leg[first:too_late] >= 0)
    return first + int(is_driving.argmax()) if is_driving.any() else None


def _until_back_km(near: VehicleTrack, start_s: float, due_s: float) -> float:
    """Return the distance until the truck was back or was due, or NaN if it is still out."""
    first = int(np.searchsorted(near.time_s, start_s))
    away_km = near.apart_km(slice(first, None), first)
    along_km = near.along_km(ROAD_OVER_LINE)[first:]
    farthest_km = np.maximum.accumulate(away_km)
    is_back = (farthest_km > LOCAL_KM) & (away_km < farthest_km / 20) & near.stopped[first:]
    if is_back.any():
        return float(along_km[is_back.argmax()] - along_km[0])
    return float(along_km[-1] - along_km[0]) if near.time_s[-1] >= due_s else np.nan
