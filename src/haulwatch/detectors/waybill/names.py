"""Look up the places that waybills only name, and check them against the trucks' halts.

Cutting has already found the names of the user's own sites. Any other name is looked up where
other trucks stopped for it, and then in the gazetteer.
"""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from haulwatch.detectors.waybill.addresses import SAME_PLACE_M, Addresses
from haulwatch.places import gazetteer
from haulwatch.places.gazetteer import Town
from haulwatch.tracks.geodesy import distance_m
from haulwatch.trips.halts import Area, Halts, Timing, Visits
from haulwatch.trips.matching import ROAD_OVER_LINE, SLOW_KMH, point_area

LEARNED, TOWN, VAGUE, UNKNOWN = "learned", "town", "vague", "unknown"
"""How a name was found. A vague name may mean several towns, or a village that we do not know."""

LEARNED_MISS_KM = 10
"""A plant may have gates and yards this far from where other trucks stopped."""
SURE_TRUCKS, SURE_SHARE = 3, 0.8
"""A learned address can accuse only if this many trucks, and this share of its stops, agree."""
TOWN_TOLERANCE_M, TOWN_MISS_KM = 25_000, 60
"""Plants and ports go by the name of a town well outside it. Only a wider miss accuses."""
SURE_POPULATION = 50_000
"""A smaller town may well share its name with a village that the gazetteer lacks."""
DOMINANCE = 20
"""A name is not ambiguous if its largest town has this multiple of the people of any other."""
CITY_POPULATION = 1_000_000
"""However many trucks agree, they cannot move a city of this size to another place."""
REACH_M = 3_000_000
"""Towns beyond this distance from the truck count only if no nearer one has the name."""
COLUMNS = [
    *(f"{end}_{name}" for end in ("origin", "dest") for name in ("lat", "lon", "limit_km")),
    *(f"{end}_{name}" for end in ("origin", "dest") for name in ("source", "town", "town_zh")),
    *vars(Visits()),
]
DTYPES = {name: "str" if "_source" in name or "_town" in name else "float" for name in COLUMNS}


@dataclass(frozen=True)
class Place:
    area: Area = field(default_factory=Area)
    source: str | None = None
    limit_km: float = np.inf
    """A truck that stayed further away than this did not go there."""
    town: Town | None = None


def check(table: pd.DataFrame, addresses: Addresses, site_miss_km: float) -> pd.DataFrame:
    """Return the `COLUMNS` for trips that have packed halts, and so have a name to look up."""

    @cache
    def look_up(text: str, vehicle: str, lat: int, lon: int) -> Place:
        return _look_up(text, vehicle, _town(text, lat, lon), addresses)

    def place(trip: dict[Any, Any], end: str, halts: Halts) -> Place:
        lat, lon, radius_m, text, county = (
            trip[f"waybill_{end}_{name}"] for name in ("lat", "lon", "radius_m", "place", "county")
        )
        if not np.isnan(lat):
            return Place(point_area(lat, lon, SAME_PLACE_M, radius_m), limit_km=site_miss_km)
        if pd.isna(text):
            return Place(source=None if pd.isna(county) else UNKNOWN)
        return look_up(text, trip["vehicle_id"], round(halts.lat[0]), round(halts.lon[0]))

    rows = []
    for trip in table.filter(regex="^(waybill|vehicle)_").to_dict("records"):
        halts, timing = Halts.unpacked(trip["waybill_halts"])
        origin, dest = (place(trip, end, halts) for end in ("origin", "dest"))
        visits = _visits(halts, origin.area, dest.area, timing)
        rows.append(vars(visits) | _described("origin", origin) | _described("dest", dest))
    return pd.DataFrame(rows, table.index, COLUMNS).astype(DTYPES)


def _visits(halts: Halts, origin: Area, dest: Area, timing: Timing) -> Visits:
    gap_m = origin.gap_m(dest)
    if not timing.is_signed and np.isfinite(gap_m):
        # Cutting allowed time for a haul of unknown length. Now we know how long it is.
        road_km = ROAD_OVER_LINE * max(gap_m, 0) / 1000
        timing = replace(timing, arrive_s=timing.load_by_s + road_km * 3600 / SLOW_KMH)
    visits = halts.visits(origin, dest, timing)
    # Two names for one neighbourhood say nothing about the direction.
    is_one_place = gap_m <= origin.tolerance_m + dest.tolerance_m
    return replace(visits, wrong_order=False) if is_one_place else visits


def _look_up(text: str, vehicle: str, town: Place, addresses: Addresses) -> Place:
    agreed = addresses.consensus(text, vehicle)
    if agreed is None:
        return town
    is_sure = agreed.trucks >= SURE_TRUCKS and agreed.share >= SURE_SHARE
    area = point_area(agreed.lat, agreed.lon, SAME_PLACE_M)
    learned = Place(area, LEARNED, LEARNED_MISS_KM if is_sure else np.inf)
    if town.town is None:
        return learned
    if town.area.gap_m(area) > TOWN_MISS_KM * 1000:
        is_city = town.source == TOWN and town.town.population >= CITY_POPULATION
        return town if is_city else learned
    if is_sure and any(map(str.isdigit, text)):
        return learned
    # Without a house number the name may mean the whole town, with all of its other customers.
    circles = np.vstack([town.area.circles, area.circles])
    return replace(town, area=replace(town.area, circles=circles))


def _town(text: str, lat: float, lon: float) -> Place:
    towns = gazetteer.find(text)
    towns = tuple(t for t in towns if distance_m(lat, lon, t.lat, t.lon) <= REACH_M) or towns
    if not towns:
        return Place(source=UNKNOWN)
    largest = towns[0]
    is_sure = largest.population >= SURE_POPULATION and all(
        town.population * DOMINANCE <= largest.population
        or distance_m(largest.lat, largest.lon, town.lat, town.lon) <= TOWN_TOLERANCE_M
        for town in towns
    )
    area = Area(np.array([(town.lat, town.lon, town.radius_m) for town in towns]), TOWN_TOLERANCE_M)
    return Place(area, TOWN, TOWN_MISS_KM, largest) if is_sure else Place(area, VAGUE, town=largest)


def _described(end: str, place: Place) -> dict[str, Any]:
    lat, lon, _ = place.area.circles[0] if place.area and place.source != VAGUE else [np.nan] * 3
    values = {"lat": lat, "lon": lon, "limit_km": place.limit_km, "source": place.source}
    if place.source == TOWN and place.town:
        values |= {"town": place.town.name, "town_zh": place.town.name_zh}
    return {f"{end}_{name}": value for name, value in values.items()}
