"""Grade each vehicle's tracker, by day and in all, on three figures that freight regulators use."""

import numpy as np
import pandas as pd

from haulwatch.quality.bounds import lower_bound
from haulwatch.quality.duplicates import DUPLICATE
from haulwatch.runtime.arrays import Array, run_counts, run_starts, run_sums
from haulwatch.schema.fixes import DeviceDayTable, FixTable, SetAsideTable
from haulwatch.schema.messages import Message
from haulwatch.tracks.ids import ranks

FORMULAS = {
    "valid_share": "rows kept / rows read, leaving out duplicates",
    "completeness": "km observed / km travelled, crossing a silence or fault in a straight line",
    "drift_share": "fixes marked as device faults / rows kept",
}
STUCK_AFTER_KM = 2.5
"""An odometer that counts whole kilometres has moved by then."""
_COUNTS = ("rows_kept", "rows_unusable", "device_faults")
_KM = ("observed_km", "travelled_km")


def tally_days(fixes: FixTable, zone: str) -> pd.DataFrame:
    """Count the fixes and the distance in each run that shares a vehicle and a local day."""
    days = _local_days(fixes["time"], zone)
    starts = np.flatnonzero(run_starts(days) | fixes["opens_series"].to_numpy())
    runs, step_km = np.append(starts, len(fixes)), fixes["step_m"].to_numpy() / 1000
    odometer_km = fixes["odometer_km"].to_numpy()
    counts = {
        "vehicle_id": fixes["vehicle_id"].array.take(starts),
        "day": days[starts],
        "rows_kept": np.diff(runs),
        "rows_unusable": 0,
        "device_faults": run_counts(fixes["device_fault"].to_numpy(), runs),
        "observed_km": run_sums(step_km * ~fixes["unobserved"].to_numpy(), runs),
        "travelled_km": run_sums(step_km, runs),
        "readings": run_counts(~np.isnan(odometer_km), runs),
        "least_km": np.fmin.reduceat(odometer_km, starts),
        "most_km": np.fmax.reduceat(odometer_km, starts),
    }
    return pd.DataFrame(counts)


def grade(tallies: pd.DataFrame, set_aside: SetAsideTable, zone: str) -> DeviceDayTable:
    """Grade each vehicle and day, the worst first. A row without a time counts for no day."""
    if len(set_aside):
        lost = set_aside[set_aside["reason"] != DUPLICATE].dropna(subset=["vehicle_id", "time"])
        by_day = lost.assign(day=_local_days(lost["time"], zone)).groupby(["vehicle_id", "day"])
        tallies = pd.concat([tallies, by_day.size().reset_index(name="rows_unusable")])
    vehicle, day = ranks(tallies["vehicle_id"]), tallies["day"].to_numpy("datetime64[D]")
    order = np.lexsort((day, vehicle))
    starts = np.flatnonzero(run_starts(vehicle[order], day[order]))

    def total(name: str, combine: np.ufunc = np.add) -> Array:
        values = tallies[name].to_numpy()[order]
        return combine.reduceat(np.nan_to_num(values) if combine is np.add else values, starts)

    sums = {name: total(name).astype(int) for name in _COUNTS} | {km: total(km) for km in _KM}
    is_still = (total("readings") > 1) & (total("least_km", np.fmin) == total("most_km", np.fmax))
    graded = {
        "vehicle_id": tallies["vehicle_id"].array.take(order[starts]),
        "day": pd.array(day[order[starts]].astype(str), "str"),
        **{name: values.round(4) for name, values in (sums | _shares(sums)).items()},
        "stuck_odometer": is_still & (sums["observed_km"] >= STUCK_AFTER_KM),
    }
    return worst_first(pd.DataFrame(graded))


def grade_trackers(days: DeviceDayTable, set_aside: SetAsideTable) -> pd.DataFrame:
    """Grade each vehicle over all of its days. Its rows without a time count here too."""
    is_undated = set_aside["time"].isna() & (set_aside["reason"] != DUPLICATE)
    undated = set_aside["vehicle_id"][is_undated].value_counts().rename("rows_unusable")
    sums = days.groupby("vehicle_id")[[*_COUNTS, *_KM]].sum()
    sums = pd.concat([sums, undated.to_frame()]).groupby(level=0).sum()
    stuck = days["vehicle_id"][days["stuck_odometer"]]
    graded = sums.astype(dict.fromkeys(_COUNTS, int)).assign(
        **_shares({str(name): values.to_numpy() for name, values in sums.items()}),
        stuck_odometer=sums.index.isin(stuck),
        worst_day=days.drop_duplicates("vehicle_id").set_index("vehicle_id")["day"],
    )
    return worst_first(graded.round(4).rename_axis("vehicle_id").reset_index())


def worst_first(graded: pd.DataFrame) -> pd.DataFrame:
    """Rank by the least unsound share that so many rows make likely. One bad row proves little."""
    valid, complete, drift, kept, unusable = (
        graded[name].to_numpy(float) for name in (*FORMULAS, "rows_kept", "rows_unusable")
    )
    soundness = valid * np.nan_to_num(complete, nan=1) * (1 - np.nan_to_num(drift))
    least = lower_bound((1 - soundness) * (kept + unusable), kept + unusable)
    ties = [ranks(graded[name]) for name in ("day", "vehicle_id") if name in graded]
    return graded.take(np.lexsort([*ties, -least])).reset_index(drop=True)


def _shares(sums: dict[str, Array]) -> dict[str, Array]:
    with np.errstate(invalid="ignore"):
        return {
            "valid_share": sums["rows_kept"] / (sums["rows_kept"] + sums["rows_unusable"]),
            "completeness": sums["observed_km"] / sums["travelled_km"],
            "drift_share": sums["device_faults"] / sums["rows_kept"],
        }


def notes(graded: DeviceDayTable) -> list[Message]:
    if not graded["stuck_odometer"].any():
        return []
    stuck = graded[graded["stuck_odometer"]].groupby("vehicle_id")["day"].agg(["size", "min"])
    return [
        Message("warning.stuck_odometer", vehicle=vehicle, days=days, first=first)
        for vehicle, days, first in stuck.itertuples()
    ]


def _local_days(times: pd.Series, zone: str) -> Array:
    return pd.DatetimeIndex(times).tz_convert(zone).tz_localize(None).to_numpy("datetime64[D]")
