"""Work out the facts that the checks need from each trip's waybill and its track."""

from typing import Annotated

import numpy as np
import pandas as pd

from haulwatch.detectors.waybill import names
from haulwatch.detectors.waybill.addresses import Addresses
from haulwatch.schema.table import Column, Schema
from haulwatch.schema.trips import ENDS, TRIP_WAYBILLS, TRIPS, TripTable
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import distance_m
from haulwatch.trips.matching import ROAD_OVER_LINE

FACTS = Schema(
    "what follows from a waybill and its track",
    (
        Column("start_s", "number", "The start of the trip, or else its end, or else 0", "s"),
        Column("end_s", "number", "The end of the trip, or else its start, or else 0", "s"),
        Column("line_km", "number", "The straight distance between the waybill's sites", "km"),
        Column("most_km", "number", "The longest that the track allows the haul to be", "km"),
        Column("priced_km", "number", "The distance that the amount is judged by", "km"),
        Column("late_h", "number", "How long after the haul the waybill was created", "h"),
    ),
)
FactTable = Annotated[pd.DataFrame, TRIPS, TRIP_WAYBILLS, FACTS]


def facts_of(table: TripTable, addresses: Addresses, site_miss_km: float) -> FactTable:
    """Return the table with its `FACTS`. The columns of a waybill are blank where there is none.

    It also gets `names.COLUMNS`, which describe the waybill's places however they were found. The
    names of the track's own ends therefore begin with `track_`.
    """
    table = TRIP_WAYBILLS.complete(table)
    stated = table.reindex(columns=[f"waybill_{name}" for name in names.COLUMNS])
    places = stated.set_axis(names.COLUMNS, axis=1).astype(names.DTYPES)
    places[["origin_limit_km", "dest_limit_km"]] = float(site_miss_km)
    is_named = table["waybill_halts"].notna()
    if is_named.any():
        looked_up = names.check(table[is_named], addresses, site_miss_km)
        places = pd.concat([places[~is_named], looked_up]).reindex(table.index)
    table = pd.concat([table.rename(columns={n: f"track_{n}" for n in ENDS}), places], axis=1)

    confirmed = table["waybill_confirmed"].to_numpy(bool, na_value=False)
    start_s, end_s = seconds(table["start"]), seconds(table["end"])
    sound = (table["fixes"] > 1) & (table["device_faults"] <= table["fixes"] / 2)
    line_km = distance_m(*(table[name] for name in ENDS)) / 1000
    road_km = pd.Series(ROAD_OVER_LINE * line_km, table.index)
    track_km = table["distance_km"] + (ROAD_OVER_LINE - 1) * table["unobserved_km"]
    # The haul was matched by its times, so a named destination may lie beyond its end.
    is_dispatch, reached_km = table["waybill_arrive_s"].isna(), table["dest_along_km"]
    is_seen_whole = is_dispatch | (table["left_s"] < table["reached_s"])
    bound_km = reached_km.where(is_seen_whole).fillna(table["waybill_bound_km"])
    hauled_km = pd.Series(np.fmax(track_km, reached_km)).where(sound & bound_km.notna())
    most_km = np.maximum(hauled_km, bound_km)
    ended_s = np.where(confirmed, end_s, np.fmax(table["waybill_arrive_s"], end_s))
    ended_s = np.where(is_dispatch & bound_km.isna(), np.nan, np.fmax(ended_s, table["reached_s"]))
    return table.assign(
        start_s=np.where(np.isnan(start_s), np.nan_to_num(end_s), start_s),
        end_s=np.where(np.isnan(end_s), np.nan_to_num(start_s), end_s),
        line_km=line_km,
        most_km=most_km,
        priced_km=table["waybill_distance_km"].fillna(hauled_km).fillna(road_km),
        late_h=(table["waybill_created_s"] - ended_s) / 3600,
    )
