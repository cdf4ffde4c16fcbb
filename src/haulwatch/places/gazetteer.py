"""Name a position by a town, and find the towns that a name or an address may mean."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
from text_unidecode import unidecode

from haulwatch.places import addresses
from haulwatch.places.towns import HAN, fingerprint, spellings, towns
from haulwatch.runtime.arrays import Array, Floats, Ints, groups, kernel
from haulwatch.tracks.geodesy import METRES_PER_DEGREE, arc_m, distance_m

MAX_DISTANCE_M = 300_000.0
"""A position that is further from every town has no name."""
NEAR_M = 6000.0
"""This is added to every distance, so that a hamlet does not win just by being very close."""
_FAR_M = 50_000.0
"""This distance counts double, because "180 km west of a city" says little about a place."""
_TILE_DEG = 0.25
_PEOPLE_PER_KM2 = 5000
_MIN_RADIUS_M = 2000.0
_COUNTY_RADIUS_M = 40_000.0
_PREFECTURE_RADIUS_M = 150_000.0
_SMALL_POPULATION = 15_000
_CITY_POPULATION = 200_000
_KNOWN_POPULATION = 50_000
"""A word in running text is taken for a town only if the town is at least this large."""


@dataclass(frozen=True)
class Town:
    name: str
    name_zh: str
    """The Chinese name where GeoNames has one, and otherwise the same as `name`."""
    lat: float
    lon: float
    population: int
    country: str
    province: str
    radius_m: float
    """How far from its position the place that was named may reach."""


@cache
def column(name: str) -> Array:
    """Return lat, lon or population for all towns."""
    return np.asarray(towns()[name].to_numpy())


def names(town: Ints, language: str) -> list[str]:
    return list(towns()["name_zh" if language == "zh" else "name"].take(town).to_pylist())


def radius_m(population: Any) -> Any:
    """Return the radius of the built-up area of a town of this size."""
    return np.maximum(1000 * np.sqrt(population / _PEOPLE_PER_KM2 / np.pi), _MIN_RADIUS_M)


@kernel
def obscurity(metres: Any, weight: Any, near_m: float) -> Any:
    """Return how poorly a town at this distance serves to name a position.

    The weight of a town is the cube root of its population.
    """
    return (metres + near_m) * (1 + metres / _FAR_M) / weight


def landmarks(lat: Floats, lon: Floats, near_m: float = NEAR_M) -> Ints:
    """Return the number of the town by which an analyst would name each position, or -1.

    It is the town with the least `obscurity`. So a city of a million wins over a village of a
    thousand from several times as far away. A greater `near_m` favours the city more.
    """
    lat, lon = np.array(lat, float), np.array(lon, float)
    found = np.full(len(lat), -1)
    known = np.flatnonzero(np.isfinite(lat + lon))
    if not len(known):
        return found
    town_lat, town_lon, weight = column("lat"), column("lon"), _weights()
    row, east = (np.floor(x[known] / _TILE_DEG).astype(np.int64) for x in (lat, lon))
    for members in groups(row * 10_000 + east).values():
        at = known[members]
        found[at] = _landmarks_in_tile(lat[at], lon[at], town_lat, town_lon, weight, near_m)
    return found


@cache
def _weights() -> Floats:
    return np.asarray(np.cbrt(column("population")))


@kernel
def _landmarks_in_tile(
    lat: Floats, lon: Floats, town_lat: Floats, town_lon: Floats, weight: Floats, near_m: float
) -> Ints:
    """Compare positions that are close together with only those towns that can win for one."""
    spread_m = 1.5 * _TILE_DEG * METRES_PER_DEGREE
    reach_deg = (MAX_DISTANCE_M + spread_m) / METRES_PER_DEGREE
    shrink = np.cos(np.radians(min(abs(lat[0]) + reach_deg, 90.0)))
    first = np.searchsorted(town_lat, lat[0] - reach_deg)
    last = np.searchsorted(town_lat, lat[0] + reach_deg)
    rivals, least_costs, ceiling = [], [], np.inf
    for town in range(first, last):
        apart_deg = abs(town_lon[town] - lon[0])
        if min(apart_deg, 360 - apart_deg) * shrink <= reach_deg:
            metres = arc_m(lat[0], lon[0], town_lat[town], town_lon[town])
            rivals.append(town)
            least_costs.append(obscurity(max(metres - spread_m, 0.0), weight[town], near_m))
            if metres + spread_m <= MAX_DISTANCE_M:
                ceiling = min(ceiling, obscurity(metres + spread_m, weight[town], near_m))
    found, costs = np.full(len(lat), -1), np.full(len(lat), np.inf)
    for rival in np.argsort(np.array(least_costs), kind="mergesort"):
        town = rivals[rival]
        if least_costs[rival] > ceiling:
            break
        for k in range(len(lat)):
            if least_costs[rival] < costs[k]:
                metres = arc_m(lat[k], lon[k], town_lat[town], town_lon[town])
                cost = obscurity(metres, weight[town], near_m)
                if cost < costs[k] and metres <= MAX_DISTANCE_M:
                    found[k], costs[k] = town, cost
    return found


@lru_cache(maxsize=100_000)
def find(text: str) -> tuple[Town, ...]:
    """Return every town in the world that a name or an address may mean, the largest first.

    Several towns mean that the text is ambiguous, and none that it names no town that we know.
    """
    found = _in_chinese(text) if HAN.search(text) else _spelled(text) or _in_address(text)
    return tuple(sorted(dict.fromkeys(found), key=lambda town: -town.population))


def _spelled(name: str, main_only: bool = False) -> list[Town]:
    index, wanted = spellings(), fingerprint(name)
    prints = index["fingerprint"].to_numpy()
    first, last = prints.searchsorted(wanted), prints.searchsorted(wanted, side="right")
    entries = index.slice(first, last - first).to_pylist() if last > first else []
    # Among the other names of villages in Latin letters are everyday words, such as Port.
    least = np.inf if main_only else _SMALL_POPULATION if name.isascii() else 0
    rows = ((towns().slice(e["town"], 1).to_pylist()[0], e["is_main"]) for e in entries)
    return [
        Town(**row, radius_m=float(radius_m(row["population"])))
        for row, is_main in rows
        if is_main or row["population"] >= least
    ]


def _in_address(text: str) -> list[Town]:
    """Prefer towns that fill a whole part of the address to those that are a word within one."""
    parts = addresses.parts(text)
    country = addresses.country_of(parts[-1]) if len(parts) > 1 else None
    parts = parts[:-1] if country else parts
    mentions = [found for part in parts if (found := _spelled(" ".join(part)))]
    if not any(_well_known(found) for found in mentions):
        mentions += [found for part in parts for found in _among_words(part)]
    agreeing = [
        town
        for k, found in enumerate(mentions)
        for others in mentions[:k] + mentions[k + 1 :]
        for town in _near(found, others)
    ]
    candidates = agreeing or [town for found in mentions for town in found]
    return [town for town in candidates if town.country == country] or candidates


def _among_words(words: list[str]) -> list[list[Town]]:
    """Find the well-known towns in a run of words. Delhi Road is not in Delhi."""
    mentions, start = [], 0
    while start < len(words):
        for end in range(min(start + 3, len(words)), start, -1):
            found = _spelled(" ".join(words[start:end]))
            if _well_known(found) and not addresses.STREETS.intersection(words[end : end + 1]):
                mentions.append(found)
                break
        start = end
    return mentions


def _in_chinese(text: str) -> list[Town]:
    """Follow an address from its largest unit down, for as long as we know the units."""
    address = addresses.chinese_address(text)
    if found := _chinese_unit(address.text, address.province):
        return found
    for unit in address.units:
        named = _chinese_unit(unit, address.province)
        if inside := _near(named, found) if found else named:
            found = inside
        elif unit.endswith(("县", "縣", "市", "旗")):
            # The county is unknown, so the place may be anywhere in the prefecture.
            found = _widened(found, _PREFECTURE_RADIUS_M)
        else:
            found = _widened(found, _COUNTY_RADIUS_M)
    return found or _starting_chinese(address)


def _chinese_unit(name: str, province: str | None) -> list[Town]:
    """GeoNames lacks the Chinese name of many counties, so we also look for the name in pinyin."""
    stem = addresses.without_unit(name)
    if len(stem) < 2:
        return []
    found = _spelled(stem)
    if stem != name or not found:
        by_sound = _spelled(unidecode(stem), main_only=True)
        found += [t for t in by_sound if t.country == "CN" and t.name_zh == t.name]
    found = [t for t in found if province is None or (t.country, t.province) == ("CN", province)]
    if name.endswith("市"):
        return _well_known(found) or found
    return _widened(found, _COUNTY_RADIUS_M) if name.endswith(("县", "縣", "旗", "区")) else found


def _starting_chinese(address: addresses.ChineseAddress) -> list[Town]:
    """Find the city that starts a text without units, such as 苏州物流园. 南京路 is a street."""
    for end in range(min(len(address.text), 6), 1, -1):
        found = _well_known(_spelled(address.text[:end]), _CITY_POPULATION)
        found = [town for town in found if address.province in (None, town.province)]
        if found and not addresses.CHINESE_STREET.match(address.text, end):
            return _widened(found, _PREFECTURE_RADIUS_M)
    return []


def _well_known(found: list[Town], least: int = _KNOWN_POPULATION) -> list[Town]:
    return [town for town in found if town.population >= least]


def _near(found: list[Town], others: list[Town]) -> list[Town]:
    """Return the towns that can lie in the same prefecture or district as one of `others`."""
    lat, lon = [town.lat for town in others], [town.lon for town in others]
    return [t for t in found if distance_m(t.lat, t.lon, lat, lon).min() <= _PREFECTURE_RADIUS_M]


def _widened(found: list[Town], at_least_m: float) -> list[Town]:
    return [replace(town, radius_m=max(town.radius_m, at_least_m)) for town in found]
