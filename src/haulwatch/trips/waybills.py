"""With waybills, each waybill is a trip. It replaces the driving that it covers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from haulwatch.places.given import GivenSite
from haulwatch.runtime.arrays import Array, Floats, Ints
from haulwatch.runtime.parallel import MOSTLY_PYTHON
from haulwatch.schema.columns import WAYBILLS, WaybillTable
from haulwatch.schema.fixes import FixTable
from haulwatch.schema.trips import ENDS, NOT_TRACKED, TRIP_WAYBILLS, WENT, TripTable
from haulwatch.sources.masking import masked
from haulwatch.sources.vocabulary import squash
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import KMH_PER_MS, distance_m
from haulwatch.tracks.spans import on_line
from haulwatch.trips import matching, sharing
from haulwatch.trips.halts import FAST_KMH
from haulwatch.trips.matching import ROAD_OVER_LINE, SLOW_KMH, Haul, HaulParams, VehicleTrack

LONG_HAUL_KM = 2000
"""A destination at an unknown distance is looked for as if it were this far away."""
PLACES = ["origin_place", "origin_county", "dest_place", "dest_county"]
_MISSES = ["origin_miss_km", "dest_miss_km"]


def with_plates(waybills: WaybillTable, vehicles: pd.Series) -> WaybillTable:
    """Spell each plate as the fixes do, where only case, spaces or dashes differ.

    This also adds the signed times in seconds, as `depart_s` and `arrive_s`.
    """
    known = pd.Series(vehicles.to_numpy(), vehicles.map(squash))
    known = known[~known.index.duplicated(keep=False)]
    plates = waybills["vehicle_id"].fillna("")
    spelled = {plate: known.get(squash(plate), plate) for plate in plates.unique()}
    times = {
        "depart_s": seconds(waybills["depart_time"]),
        "arrive_s": seconds(waybills["arrive_time"]),
    }
    return waybills.assign(vehicle_id=plates.map(spelled).astype("str"), **times)


def due_s(waybills: WaybillTable, params: HaulParams) -> Floats:
    """Return the signed arrival or, without one, the time until which a haul is looked for."""
    waybills = WAYBILLS.complete(waybills)
    line_km = distance_m(*(waybills[name] for name in ENDS)) / 1000
    km = np.fmax(ROAD_OVER_LINE * line_km, waybills["distance_km"].to_numpy(float))
    has_destination = waybills[["dest_lat", "dest_place"]].notna().any(axis=1)
    km = np.where(np.isnan(km), LONG_HAUL_KM * has_destination, km.clip(0, 5 * LONG_HAUL_KM))
    depart_s, arrive_s = waybills[["depart_s", "arrive_s"]].to_numpy(float).T
    latest_s = depart_s + params.dispatch_wait_s + km * 3600 / SLOW_KMH
    return np.asarray(np.where(np.isnan(arrive_s), latest_s, arrive_s))


def with_places(
    waybills: WaybillTable, sites: Sequence[GivenSite], params: HaulParams
) -> pd.DataFrame:
    """Add what matching needs. A name of one of the user's sites gets that site's position."""
    bills = WAYBILLS.complete(waybills).assign(due_s=due_s(waybills, params))
    bills["is_open"] = bills.get("is_open", False)
    names = pd.Index([squash(site.name) for site in sites], dtype="str")
    columns = ["lat", "lon", "radius_m"]
    circles = pd.DataFrame([site.circle() for site in sites], names, columns, float)
    circles = circles[~names.duplicated(keep=False)]
    is_named = []
    for end in ("origin", "dest"):
        texts, lacks_position = bills[f"{end}_place"], bills[f"{end}_lat"].isna()
        keys = texts.map({text: squash(text) for text in texts.dropna().unique()}).astype("str")
        site = circles.reindex(keys.where(lacks_position)).set_axis(bills.index)
        bills[f"{end}_key"] = keys.fillna("")
        bills[f"{end}_radius_m"] = site["radius_m"].fillna(0)
        for axis in ("lat", "lon"):
            bills[f"{end}_{axis}"] = bills[f"{end}_{axis}"].fillna(site[axis])
        has_name = texts.notna() | bills[f"{end}_county"].notna()
        is_named.append(has_name & bills[f"{end}_lat"].isna())
    bills["has_name"] = is_named[0] | is_named[1]
    return bills.assign(has_place=bills["has_name"] | bills[ENDS].notna().any(axis=1))


def assign(
    fixes: FixTable, waybills: WaybillTable, sites: Sequence[GivenSite], params: HaulParams
) -> tuple[FixTable, pd.DataFrame]:
    """Make each waybill's fixes a trip, numbered as the waybill is.

    The table that is also returned says what the tracks show of each of those waybills.
    """
    time_s, (given, given_ids) = seconds(fixes["time"]), pd.factorize(fixes["trip_id"])
    codes = {trip_id: code for code, trip_id in enumerate(given_ids.tolist())}
    of_vehicle = fixes.groupby("vehicle_id").indices
    hauls: dict[int, Haul] = {}
    members: dict[int, Ints] = {}
    usable = with_places(waybills[waybills["vehicle_id"].isin(of_vehicle)], sites, params)
    for vehicle, own in usable[usable["depart_s"] <= usable["due_s"]].groupby("vehicle_id"):
        rows = np.asarray(of_vehicle[vehicle])
        rows = rows[np.unique(time_s[rows], return_index=True)[1]]
        times_s, ids = time_s[rows], given[rows]
        named = set(pd.unique(ids))
        bills, track = list(own.itertuples()), VehicleTrack.of(fixes.iloc[rows])
        with MOSTLY_PYTHON:
            matched = matching.match(track, bills, params)
        for number, waybill_id, haul in zip(own.index, own["waybill_id"], matched, strict=True):
            first, beyond = (
                times_s.searchsorted(haul.start_s),
                times_s.searchsorted(haul.end_s, "right"),
            )
            members[number] = rows[first:beyond]
            if codes.get(waybill_id) in named:
                # The feed says which fixes are this waybill's.
                members[number] = rows[ids == codes[waybill_id]]
                haul = replace(haul, status=WENT) if haul.status == NOT_TRACKED else haul
            hauls[number] = haul
    fixes, shared = sharing.share(fixes, members, waybills["waybill_id"], params.site_radius_m)
    found = [vars(haul) | vars(haul.visits) for haul in hauls.values()]
    names = [name for name in (*vars(Haul()), *vars(Haul().visits)) if name != "visits"]
    return fixes, pd.DataFrame(found, pd.Index(hauls, dtype=int), names).join(shared)


def with_waybills(
    table: TripTable,
    waybills: WaybillTable,
    hauls: pd.DataFrame,
    sites: Sequence[GivenSite],
    params: HaulParams,
) -> TripTable:
    """Return the table with the columns of `TRIP_WAYBILLS`, and with a row for every waybill."""
    facts = with_places(waybills, sites, params).join(hauls)
    has_position = facts[["origin_lat", "dest_lat"]].notna().to_numpy()
    facts = facts.assign(
        created_s=seconds(facts["created_time"]),
        status=facts["status"].fillna(NOT_TRACKED),
        site_unseen=(has_position & facts[_MISSES].isna()).any(axis=1),
        site_only_named=facts["has_name"],
        confirmed=(facts[[*_MISSES, "wrong_order"]] == 0).all(axis=1),
    )
    for name in ("origin_place", "dest_place"):
        # An address often includes a phone number.
        facts[name] = facts[name].map(
            {text: masked(text) for text in facts[name].dropna().unique()}
        )
    facts["rival"] = _rivals(facts, params).mask(facts["confirmed"])
    facts["calls"] = _calls(table.join(facts[_MISSES], how="inner"))

    trackless = facts[~facts.index.isin(table.index)]
    if len(trackless):
        names = {"waybill_id": "trip_id", "depart_time": "start", "arrive_time": "end"}
        zeros = dict.fromkeys(table.select_dtypes("number").columns.difference(ENDS), 0)
        stubs = trackless[["vehicle_id", *names]].rename(columns=names).assign(**zeros)
        table = pd.concat([table, stubs])
    facts = facts.rename(columns={"waybill_id": "id"}).add_prefix("waybill_")
    return table.join(facts[TRIP_WAYBILLS.names].astype(TRIP_WAYBILLS.dtypes))


def _calls(trips: TripTable) -> pd.Series:
    """Return, as text, the times within each waybill's trip at which another one began or ended.

    A part load is picked up or dropped there, unless the truck missed the place on its waybill.
    """
    vehicle = pd.factorize(trips["vehicle_id"])[0]
    start, end = (on_line(vehicle, seconds(trips[name])) for name in ("start", "end"))
    is_missed = trips[_MISSES].to_numpy(float).T > 0
    calls = np.unique(np.concatenate([start[~is_missed[0]], end[~is_missed[1]]]))
    first, beyond = np.searchsorted(calls, start, "right"), np.searchsorted(calls, end)
    rows = np.flatnonzero(beyond > first)
    texts = [" ".join(f"{call.imag:.0f}" for call in calls[first[k] : beyond[k]]) for k in rows]
    return pd.Series(texts, trips.index[rows], "str")


def _rivals(waybills: WaybillTable, params: HaulParams) -> pd.Series:
    """Return, for each waybill, another one that its truck cannot also have done in that time."""
    placed = waybills.dropna(subset=[*ENDS, "depart_s", "arrive_s"]).sort_values(
        ["vehicle_id", "depart_s"]
    )
    placed = placed[placed["vehicle_id"] != ""]
    sites, vehicle = placed[ENDS].to_numpy(), placed["vehicle_id"].to_numpy(object)
    depart_s, arrive_s = placed[["depart_s", "arrive_s"]].to_numpy().T
    rivals = pd.Series(index=waybills.index, dtype="str")
    for a in range(len(placed)):
        b = a + 1
        while b < len(placed) and vehicle[b] == vehicle[a] and depart_s[b] < arrive_s[a]:
            allowed_s = max(arrive_s[a], arrive_s[b]) - depart_s[a] + params.sign_off_s / 3
            if _shortest_tour_m(sites[a], sites[b]) * KMH_PER_MS / FAST_KMH > allowed_s:
                rivals[placed.index[[a, b]]] = placed["waybill_id"].iloc[[b, a]].to_numpy()
            b += 1
    return rivals


def _shortest_tour_m(one: Array, other: Array) -> float:
    """Return the shortest way through two waybills' sites, each origin before its destination."""
    lat, lon = np.append(one, other).reshape(4, 2).T
    apart_m = distance_m(lat[:, None], lon[:, None], lat, lon)
    return float(apart_m[_TOURS[:, :-1], _TOURS[:, 1:]].sum(axis=1).min())


_TOURS = np.array(
    [t for t in permutations(range(4)) if t.index(0) < t.index(1) and t.index(2) < t.index(3)]
)
