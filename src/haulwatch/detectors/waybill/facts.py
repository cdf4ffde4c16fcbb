"""Work out the facts that the checks need from each trip's waybill and its track."""

from typing import Annotated

import numpy as np
import pandas as pd

from haulwatch.schema.table import Column, Schema
from haulwatch.schema.trips import ENDS, TRIP_WAYBILLS, TRIPS, TripTable
from haulwatch.tracks.clock import seconds
from haulwatch.tracks.geodesy import distance_m

ROAD_OVER_LINE = 1.4
"""Where only a straight line is known, the road may be this many times as long."""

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


def facts_of(table: TripTable) -> FactTable:
    """Return the table with its `FACTS`. The columns of a waybill are blank where there is none."""
    table = TRIP_WAYBILLS.complete(table)
    confirmed = table["waybill_confirmed"].to_numpy(bool, na_value=False)
    start_s, end_s = seconds(table["start"]), seconds(table["end"])
    depart_s, arrive_s = table["waybill_depart_s"], table["waybill_arrive_s"]
    # A track bounds the distance only if it spans the haul.
    spanned_s = np.minimum(end_s, arrive_s) - np.maximum(start_s, depart_s)
    whole = confirmed | (spanned_s >= 0.9 * (arrive_s - depart_s))
    sound = (table["fixes"] > 1) & (table["device_faults"] <= table["fixes"] / 2)
    line_km = distance_m(*(table[f"waybill_{name}"] for name in ENDS)) / 1000
    most_km = table["distance_km"] + (ROAD_OVER_LINE - 1) * table["unobserved_km"]
    most_km = most_km.where(whole & sound)
    road_km = pd.Series(ROAD_OVER_LINE * line_km, table.index)
    ended_s = np.where(confirmed, end_s, np.fmax(arrive_s, end_s))
    return table.assign(
        start_s=np.where(np.isnan(start_s), np.nan_to_num(end_s), start_s),
        end_s=np.where(np.isnan(end_s), np.nan_to_num(start_s), end_s),
        line_km=line_km,
        most_km=most_km,
        priced_km=table["waybill_distance_km"].fillna(most_km).fillna(road_km),
        late_h=(table["waybill_created_s"] - ended_s) / 3600,
    )
