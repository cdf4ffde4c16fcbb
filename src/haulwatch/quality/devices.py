"""Grade each vehicle's tracker, by day and in all, on three figures that freight regulators use."""

import numpy as np
import pandas as pd

from haulwatch.quality.bounds import lower_bound
from haulwatch.quality.duplicates import DUPLICATE
from haulwatch.runtime.arrays import run_counts, run_starts, run_sums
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
    days = _local_day(fixes["time"], zone)
    starts = np.flatnonzero(run_starts(days.to_numpy()) | fixes["opens_series"].to_numpy())
    runs, step_km = np.append(starts, len(fixes)), fixes["step_m"].to_numpy() / 1000
    odometer_km = fixes["odometer_km"].to_numpy()
    # The fixes are in order, so few runs of them share a vehicle and a day.
    counts = pd.DataFrame(
        {
            "vehicle_id": fixes["vehicle_id"].array[starts],
            "day": days.array[starts],
            "rows_kept": np.diff(runs),
            "device_faults": run_counts(fixes["device_fault"].to_numpy(), runs),
            "travelled_km": run_sums(step_km, runs),
            "observed_km": run_sums(step_km * ~fixes["unobserved"].to_numpy(), runs),
            "readings": run_counts(~np.isnan(odometer_km), runs),
            "least_km": np.fmin.reduceat(odometer_km, starts),
            "most_km": np.fmax.reduceat(odometer_km, starts),
        }
    )
    by_day = counts.groupby(["vehicle_id", "day"])
    sums = by_day.sum()
    still = (sums["readings"] > 1) & (by_day["most_km"].max() == by_day["least_km"].min())
    return sums.loc[:, :"observed_km"].assign(odometer_still=still.astype(int))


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
            **_shares(days),
            stuck_odometer=(days["odometer_still"] > 0) & (days["observed_km"] >= STUCK_AFTER_KM),
        )
    )
    graded = graded.round(4).reset_index()
    dates = pd.Series(graded["day"].to_numpy("datetime64[D]").astype(str), dtype="str")
    return worst_first(graded.assign(day=dates))


def grade_trackers(days: DeviceDayTable, set_aside: SetAsideTable) -> pd.DataFrame:
    """Grade each vehicle over all of its days. Its rows without a time count here too."""
    is_undated = set_aside["time"].isna() & (set_aside["reason"] != DUPLICATE)
    undated = set_aside["vehicle_id"][is_undated].value_counts().rename("rows_unusable")
    counts = ["rows_kept", "rows_unusable", "device_faults"]
    sums = days.groupby("vehicle_id")[[*counts, "observed_km", "travelled_km"]].sum()
    sums = pd.concat([sums, undated.to_frame()]).groupby(level=0).sum()
    stuck = days["vehicle_id"][days["stuck_odometer"]]
    graded = sums.astype(dict.fromkeys(counts, int)).assign(
        **_shares(sums),
        stuck_odometer=sums.index.isin(stuck),
        worst_day=days.drop_duplicates("vehicle_id").set_index("vehicle_id")["day"],
    )
    return worst_first(graded.round(4).rename_axis("vehicle_id").reset_index())


def worst_first(graded: pd.DataFrame) -> pd.DataFrame:
    """Rank by the least unsound share that so many rows make likely. One bad row proves little."""
    soundness = (
        graded["valid_share"]
        * graded["completeness"].fillna(1)
        * (1 - graded["drift_share"].fillna(0))
    )
    rows = graded["rows_kept"] + graded["rows_unusable"]
    ranked = graded.assign(least=-lower_bound((1 - soundness) * rows, rows).to_numpy())
    ranked = ranked.sort_values(["least", *graded.filter(["vehicle_id", "day"]).columns])
    return ranked.drop(columns="least").reset_index(drop=True)


def _shares(sums: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "valid_share": sums["rows_kept"] / (sums["rows_kept"] + sums["rows_unusable"]),
        "completeness": sums["observed_km"] / sums["travelled_km"],
        "drift_share": sums["device_faults"] / sums["rows_kept"],
    }


def notes(graded: DeviceDayTable) -> list[Message]:
    stuck = graded[graded["stuck_odometer"]].groupby("vehicle_id")["day"].agg(["size", "min"])
    return [
        Message("warning.stuck_odometer", vehicle=vehicle, days=days, first=first)
        for vehicle, days, first in stuck.itertuples()
    ]


def _local_day(times: pd.Series, zone: str) -> pd.Series:
    local = pd.DatetimeIndex(times).tz_convert(zone).tz_localize(None).to_numpy()
    return pd.Series(local.astype("datetime64[D]").astype(local.dtype), times.index, name="day")
