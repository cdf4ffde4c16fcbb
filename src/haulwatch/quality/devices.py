"""Grade each vehicle's tracker, day by day, on the three figures that freight regulators use."""

import pandas as pd

from haulwatch.quality.duplicates import DUPLICATE
from haulwatch.schema.fixes import DeviceDayTable, FixTable, SetAsideTable
from haulwatch.schema.messages import Message

FORMULAS = {
    "valid_share": "rows kept / rows read, leaving out duplicates",
    "completeness": "km observed / km travelled, crossing a silence or fault in a straight line",
    "drift_share": "fixes marked as device faults / rows kept",
}
STUCK_AFTER_KM = 2.5
"""An odometer that counts whole kilometres has moved by then."""


def tally_days(fixes: FixTable, zone: str) -> pd.DataFrame:
    """Count the fixes and the distance of each vehicle on each local day."""
    step_km = fixes["step_m"] / 1000
    counts = pd.DataFrame(
        {
            "rows_kept": 1,
            "device_faults": fixes["device_fault"],
            "travelled_km": step_km,
            "observed_km": step_km * ~fixes["unobserved"],
            "odometer_km": fixes["odometer_km"],
        }
    )
    days = counts.groupby([fixes["vehicle_id"], _local_day(fixes["time"], zone)])
    odometer = days["odometer_km"]
    still = (odometer.count() > 1) & (odometer.max() == odometer.min())
    return days.sum().drop(columns="odometer_km").assign(odometer_still=still.astype(int))


def grade(days: pd.DataFrame, set_aside: SetAsideTable, zone: str) -> DeviceDayTable:
    """Grade each vehicle and day, the worst first. A row without a time counts for no day."""
    unusable = set_aside[set_aside["reason"] != DUPLICATE]
    lost = unusable.groupby(["vehicle_id", _local_day(unusable["time"], zone)]).size()
    days = days.join(lost.rename("rows_unusable"), how="outer").fillna(0)
    graded = (
        days[["rows_kept", "rows_unusable", "device_faults"]]
        .astype(int)
        .assign(
            observed_km=days["observed_km"],
            travelled_km=days["travelled_km"],
            valid_share=days["rows_kept"] / (days["rows_kept"] + days["rows_unusable"]),
            completeness=days["observed_km"] / days["travelled_km"],
            drift_share=days["device_faults"] / days["rows_kept"],
            stuck_odometer=(days["odometer_still"] > 0) & (days["observed_km"] >= STUCK_AFTER_KM),
        )
    )
    graded = graded.round(4).reset_index()
    dates = pd.Series(graded["day"].to_numpy("datetime64[D]").astype(str), dtype="str")
    return worst_first(graded.assign(day=dates))


def worst_first(graded: DeviceDayTable) -> DeviceDayTable:
    soundness = (
        graded["valid_share"]
        * graded["completeness"].fillna(1)
        * (1 - graded["drift_share"].fillna(0))
    )
    ranked = graded.assign(soundness=soundness.array).sort_values(
        ["soundness", "vehicle_id", "day"]
    )
    return ranked.drop(columns="soundness").reset_index(drop=True)


def notes(graded: DeviceDayTable) -> list[Message]:
    stuck = graded[graded["stuck_odometer"]].groupby("vehicle_id")["day"].agg(["size", "min"])
    return [
        Message("warning.stuck_odometer", vehicle=vehicle, days=days, first=first)
        for vehicle, days, first in stuck.itertuples()
    ]


def _local_day(times: pd.Series, zone: str) -> pd.Series:
    return pd.Series(times.dt.tz_convert(zone).dt.tz_localize(None).dt.floor("D"), name="day")
