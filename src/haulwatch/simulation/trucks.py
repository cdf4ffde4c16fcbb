"""What is known of one simulated truck: its export, its waybills and its labels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import Generator

from haulwatch.runtime.arrays import Floats
from haulwatch.simulation.driving import Track
from haulwatch.simulation.glitches import with_export_faults
from haulwatch.simulation.waybills import Waybill
from haulwatch.tracks.clock import from_seconds
from haulwatch.tracks.geodesy import from_local_m

CENTRE = (30.5, 114.3)
START_S = pd.Timestamp("2026-03-02", tz="UTC").timestamp()
INNOCENT = ("honest", "device_fault")
NO_STRETCH = np.full(2, np.nan)

Label = dict[str, Any]


@dataclass(frozen=True)
class Truck:
    fixes: pd.DataFrame
    waybills: pd.DataFrame
    labels: pd.DataFrame
    """There is a row for each whole haul. `from` and `to` bound the anomalous stretch."""

    @classmethod
    def of(
        cls,
        vehicle: str,
        tracks: list[Track],
        waybills: list[Waybill],
        labels: list[Label],
        rng: Generator,
    ) -> Self:
        fixes = with_export_faults(_export(Track.join(tracks), vehicle), rng)
        return cls(fixes, pd.DataFrame(waybills), pd.DataFrame(labels))


def plate(number: int) -> str:
    return f"HW-{number + 1:03d}"


def haul_id(number: int, haul: int) -> str:
    return f"WB-{number + 1:03d}-{haul + 1:03d}"


def label(trip_id: str, vehicle: str, track: Track, kind: str, stretch_s: Floats) -> Label:
    times = from_seconds(np.array([*track.time_s[[0, -1]], *stretch_s]))
    row = {"trip_id": trip_id, "label": int(kind not in INNOCENT), "kind": kind}
    spans = zip(("start", "end", "from", "to"), times, strict=True)
    return row | {"vehicle_id": vehicle} | dict(spans)


def _export(track: Track, vehicle: str) -> pd.DataFrame:
    lat, lon = from_local_m(track.points, *CENTRE).round(6).T
    readings = ("speed_kmh", "heading_deg", "altitude_m", "load_t", "odometer_km")
    return pd.DataFrame(
        {"vehicle_id": vehicle, "time": from_seconds(track.time_s), "lat": lat, "lon": lon}
        | {name: getattr(track, name).round(1) for name in readings}
    )
