"""Find the trip that each label belongs to."""

import numpy as np
import pandas as pd

from haulwatch.schema.columns import LabelTable
from haulwatch.schema.trips import TripTable
from haulwatch.tracks.clock import seconds

DERIVED_ID = r"(?:^|@)([^@]*)-(\d{8}T\d{6}Z)$"
"""This finds the vehicle and the start in the id that Haulwatch gave a trip."""


def attach(table: TripTable, labels: LabelTable) -> pd.DataFrame:
    """Return each trip's `label` and `kind`, and the id that it was `labelled_as`.

    A label finds its trip by id. Failing that, it goes to the trip of its vehicle that it overlaps
    most, because late fixes can move a trip's start, and with it the id. A label that has only an
    id of Haulwatch's own making goes to the trip that holds the start which that id states.
    """
    trips = pd.Series(np.arange(len(table)), table["trip_id"])
    position = labels["trip_id"].map(trips)
    lost = labels[position.isna()]
    stated = lost["trip_id"].str.extract(DERIVED_ID)
    start = pd.to_datetime(stated[1], format="%Y%m%dT%H%M%SZ", utc=True, errors="coerce")
    from_id = {"vehicle_id": stated[0], "start": start, "end": start + pd.Timedelta(minutes=10)}
    lost = lost.fillna(from_id).dropna(subset=["vehicle_id", "start", "end"])
    if len(lost):
        position = position.fillna(_most_overlapped(table, lost))
    # Where two trips have become one, an anomaly in either counts.
    found = labels.assign(position=position).dropna(subset="position").sort_values("label")
    found = found.drop_duplicates("position", keep="last").astype({"position": int, "label": float})
    return (
        found.set_index("position")
        .rename(columns={"trip_id": "labelled_as"})[["label", "kind", "labelled_as"]]
        .reindex(range(len(table)))
        .set_axis(table.index)
    )


def _most_overlapped(table: TripTable, labels: LabelTable) -> pd.Series:
    start_s, end_s = seconds(table["start"]), seconds(table["end"])
    of_vehicle = table.groupby("vehicle_id").indices
    found = {}
    for row, vehicle, first_s, last_s in zip(
        labels.index,
        labels["vehicle_id"],
        seconds(labels["start"]),
        seconds(labels["end"]),
        strict=True,
    ):
        trips = np.asarray(of_vehicle.get(vehicle, []), dtype=int)
        overlap_s = np.minimum(end_s[trips], last_s) - np.maximum(start_s[trips], first_s)
        if overlap_s.max(initial=0) > 0:
            found[row] = trips[overlap_s.argmax()]
    return pd.Series(found, dtype=float)
