"""The tables that have a row for each fix, from reading to cutting."""

from typing import Annotated

import pandas as pd

from haulwatch.schema.columns import FIXES, READINGS
from haulwatch.schema.table import Column, Schema, position

_ORIGIN = (
    Column("source", "count", "The number of the file, or of the sheet, that it came from"),
    Column("row", "count", "Its row there, as a spreadsheet shows it"),
)
_PROBLEM = (
    Column("reason", "text", "Why the row is unusable"),
    Column("detail", "text", "The value that shows it"),
)

ROWS = Schema("rows", (*FIXES.columns, *_ORIGIN, *_PROBLEM))
RowTable = Annotated[pd.DataFrame, ROWS]
"""Every row that was read, whether it is usable or not."""

SET_ASIDE = Schema("set aside", (*_ORIGIN, *_PROBLEM, *FIXES.only("vehicle_id", "time")))
SetAsideTable = Annotated[pd.DataFrame, SET_ASIDE]

VALID_FIXES = Schema(
    "valid fixes", (*FIXES.only("vehicle_id", "trip_id", "time", "lat", "lon", *READINGS), *_ORIGIN)
)
ValidFixTable = Annotated[pd.DataFrame, VALID_FIXES]
"""The rows that validation kept."""

CUT_FIXES = Schema(
    "cut fixes",
    (
        *VALID_FIXES.columns,
        Column("opens_series", "bool", "Whether it is the first of a vehicle or of a given trip"),
        Column("leg", "count", "The number of its leg, or -1 during a long stop"),
        Column("trip", "count", "The number of its trip, or -1 between trips"),
        Column("device_fault", "bool", "Whether the position is ruled out. Others are trusted"),
        Column("frozen", "bool", "Whether it repeats a position while the truck drove on"),
        Column("stopped", "bool", "Whether it lies inside a stop"),
        Column("jump", "bool", "Whether no truck could have come here from the fix before"),
        Column("step_m", "number", "The distance from the trusted fix before", "m"),
        Column("unobserved", "bool", "Whether that step crosses a silence or a jump"),
        Column("acceleration_ms2", "number", "The change of speed along that step", "m/s²"),
        Column("filled", "bits", "The readings whose blank was filled with a typical value"),
        Column("derived", "bits", "The readings that were computed from the positions"),
        Column("borrowed", "bool", "Whether it repeats a fix of another trip"),
    ),
)
FixTable = Annotated[pd.DataFrame, CUT_FIXES]
"""The valid fixes in order, each with its flags, its motion and its trip."""

STAYS = Schema(
    "stays",
    (
        Column("series", "count", "The number of the vehicle's run of fixes that it lies in"),
        Column("first_fix", "count", "The position of its first fix among those of the partition"),
        Column("last_fix", "count", "The position of its last fix"),
        Column("next_fix", "count", "The position of the trusted fix after it, if there is one"),
        Column("arrive_s", "number", "When it began", "s"),
        Column("leave_s", "number", "When it ended", "s"),
        *position("", "its first fix"),
        Column("turns_back", "bool", "Whether the truck then went back the way that it came"),
        Column("round", "count", "1 at the ends of a delivery round, -1 at its stops, else 0"),
    ),
)
StayTable = Annotated[pd.DataFrame, STAYS]
"""The times for which a vehicle stayed in one place, or in one yard, between its legs."""

DEVICE_DAYS = Schema(
    "device days",
    (
        *FIXES.only("vehicle_id"),
        Column("day", "text", "The local date"),
        Column("rows_kept", "count", "The valid fixes"),
        Column("rows_unusable", "count", "The rows that were set aside, apart from duplicates"),
        Column("device_faults", "count", "The valid fixes that are device faults"),
        Column("observed_km", "number", "The distance outside of silences and faults", "km"),
        Column("travelled_km", "number", "The whole distance", "km"),
        Column("valid_share", "number", "The share of the rows that was kept"),
        Column("completeness", "number", "The share of the distance that was observed"),
        Column("drift_share", "number", "The share of the valid fixes that are device faults"),
        Column("stuck_odometer", "bool", "Whether the odometer stood still on a day of driving"),
    ),
)
DeviceDayTable = Annotated[pd.DataFrame, DEVICE_DAYS]
"""The grades of each vehicle's tracker, day by day."""
