"""With waybills, each waybill is a trip. It replaces the trips that it covers."""

from itertools import permutations

import numpy as np
import pandas as pd

from haulwatch.runtime.arrays import Array, Ints
from haulwatch.schema.columns import WAYBILLS, WaybillTable
from haulwatch.schema.fixes import FixTable
from haulwatch.schema.trips import ENDS, TRIP_WAYBILLS, TripTable
from haulwatch.sources.vocabulary import squash
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import KMH_PER_MS, distance_m
from haulwatch.tracks.ids import among
from haulwatch.trips.matching import Haul, HaulParams, VehicleTrack

FAST_KMH = 90
"""No truck averages more than this in a straight line between the sites of two waybills."""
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


def assign(
    fixes: FixTable, waybills: WaybillTable, params: HaulParams
) -> tuple[FixTable, dict[int, Haul]]:
    """Make each waybill's fixes a trip, numbered as the waybill is. Return them and the hauls.

    Part loads share their fixes, so a fix that another trip has is repeated as `borrowed`.
    """
    time_s, given = seconds(fixes["time"]), fixes["trip_id"].to_numpy(object)
    of_vehicle = fixes.groupby("vehicle_id").indices
    hauls: dict[int, Haul] = {}
    members: dict[int, Ints] = {}
    usable = waybills[
        waybills["vehicle_id"].isin(of_vehicle) & (waybills["depart_s"] <= waybills["arrive_s"])
    ]
    for vehicle, own in usable.groupby("vehicle_id"):
        rows = np.asarray(of_vehicle[vehicle])
        rows = rows[np.unique(time_s[rows], return_index=True)[1]]
        track, times_s, ids = VehicleTrack.of(fixes.iloc[rows]), time_s[rows], given[rows]
        named = set(ids)
        for number, waybill in zip(own.index, own.itertuples(), strict=True):
            haul = hauls[number] = track.haul(waybill, params)
            window = slice(
                np.searchsorted(times_s, haul.start_s),
                np.searchsorted(times_s, haul.end_s, "right"),
            )
            members[number] = (
                rows[ids == waybill.waybill_id] if waybill.waybill_id in named else rows[window]
            )
    return _regrouped(fixes, members, waybills["waybill_id"]), hauls


def with_waybills(
    table: TripTable, waybills: WaybillTable, hauls: dict[int, Haul], params: HaulParams
) -> TripTable:
    """Return the table with the columns of `TRIP_WAYBILLS`, and with a row for every waybill."""
    found = pd.DataFrame([*map(vars, hauls.values())], list(hauls), list(vars(Haul(0, 0))), float)
    facts = WAYBILLS.complete(waybills).join(found)
    has_position = facts[["origin_lat", "dest_lat"]].notna().to_numpy()
    has_name = facts[PLACES].notna().to_numpy().reshape(-1, 2, 2).any(axis=2)
    facts = facts.assign(
        created_s=seconds(facts["created_time"]),
        site_unseen=(has_position & facts[_MISSES].isna()).any(axis=1),
        site_only_named=(has_name & ~has_position).any(axis=1),
        confirmed=(facts[[*_MISSES, "wrong_order"]] == 0).all(axis=1),
    )
    facts["rival"] = _rivals(facts, params).mask(facts["confirmed"])

    trackless = facts[~facts.index.isin(table.index)]
    if len(trackless):
        names = {"waybill_id": "trip_id", "depart_time": "start", "arrive_time": "end"}
        zeros = dict.fromkeys(table.select_dtypes("number").columns.difference(ENDS), 0)
        stubs = trackless[["vehicle_id", *names]].rename(columns=names).assign(**zeros)
        table = pd.concat([table, stubs])
    facts = facts.rename(columns={"waybill_id": "id"}).add_prefix("waybill_")
    return table.join(facts[TRIP_WAYBILLS.names].astype(TRIP_WAYBILLS.dtypes))


def _regrouped(fixes: FixTable, members: dict[int, Ints], ids: pd.Series) -> FixTable:
    rows = np.concatenate([np.empty(0, int), *members.values()])
    numbers = np.repeat(np.array(list(members), int), [len(some) for some in members.values()])
    covered = np.zeros(len(fixes), bool)
    covered[rows] = True
    # A given trip keeps its row unless it is the waybill's own.
    mostly = pd.Series(covered).groupby(fixes["trip"]).transform("mean") >= 0.5
    trip = fixes["trip"].mask(mostly & (fixes["trip_id"].isna() | among(fixes["trip_id"], ids)), -1)
    own = (trip.to_numpy()[rows] < 0) & ~pd.Index(rows).duplicated()
    hauled = fixes.iloc[rows].assign(trip=numbers, trip_id=ids.loc[numbers].array, borrowed=~own)
    rest = fixes.assign(trip=trip, borrowed=False)[~(covered & (trip < 0))]
    return pd.concat([rest, hauled], ignore_index=True)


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
