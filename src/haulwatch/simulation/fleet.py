"""Trucks that shuttle between depots, some of whose trips are anomalous."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from haulwatch.runtime.arrays import Floats
from haulwatch.simulation.driving import Track, drive, park
from haulwatch.simulation.glitches import with_device_fault, with_export_faults
from haulwatch.simulation.roads import Network
from haulwatch.simulation.settings import SimulationParams
from haulwatch.simulation.tampering import TAMPERINGS, copied
from haulwatch.simulation.waybills import FALSE_WAYBILLS, honest_waybill
from haulwatch.tracks.clock import from_seconds
from haulwatch.tracks.geodesy import from_local_m

CENTRE = (30.5, 114.3)
START_S = pd.Timestamp("2026-03-02", tz="UTC").timestamp()
KINDS = ("detour", "detour", "copied", *TAMPERINGS)


@dataclass(frozen=True)
class Truck:
    fixes: pd.DataFrame
    waybills: pd.DataFrame
    labels: pd.DataFrame
    """A row for each trip. `from` and `to` bound the anomalous stretch."""


def simulate(params: SimulationParams, first: int = 0) -> Iterator[Truck]:
    world = _World(params)
    for number in range(first, params.vehicles):
        yield world.truck(number, np.random.default_rng([params.seed, number + 1]))


def write_fleet(params: SimulationParams, folder: Path) -> None:
    """Write `gps/` with a CSV for each truck, `waybills.csv` and `labels.csv`."""
    gps = folder / "gps"
    gps.mkdir(parents=True, exist_ok=True)
    waybills, truths = [], []
    for truck in simulate(params):
        truck.fixes.to_csv(gps / f"{truck.fixes['vehicle_id'].iloc[0]}.csv", index=False)
        waybills.append(truck.waybills)
        truths.append(truck.labels)
    pd.concat(waybills).to_csv(folder / "waybills.csv", index=False)
    pd.concat(truths).to_csv(folder / "labels.csv", index=False)


class _World:
    def __init__(self, params: SimulationParams) -> None:
        rng = np.random.default_rng([params.seed, 0])
        self.params = params
        self.network = Network.build(rng)
        self.quickest = cache(self.network.quickest)
        junctions = self.network.junctions
        apart_m = np.linalg.norm(junctions[:, None] - junctions, axis=-1)
        self.depots = rng.permutation(np.argwhere((apart_m > 35_000) & (apart_m < 60_000))).tolist()

    def truck(self, number: int, rng: Generator) -> Truck:
        vehicle = f"HW-{number + 1:03d}"
        origin, destination = self.depots[number % self.params.depot_pairs % len(self.depots)]
        pace = rng.uniform(0.85, 1)
        clock_s = START_S + rng.integers(4 * 3600)
        odometer_km = rng.uniform(2e4, 3e5)
        tracks, waybills, labels = [], [], []
        honest: dict[int, Track] = {}
        for trip in range(self.params.trips_per_vehicle):
            load_t = 0 if trip % 2 else rng.uniform(12, 30)
            track, kind, stretch_s = self._trip(
                origin, destination, pace, load_t, honest.get(origin), rng
            )
            if kind == "honest":
                honest[origin] = track
            track = replace(
                track, time_s=track.time_s + clock_s, odometer_km=track.odometer_km + odometer_km
            )
            rest_s = round(rng.uniform(1, 3) * 3600 + 12 * 3600 * (trip % 4 == 3))
            tracks += [track, park(track, rest_s, self.params.step_s, rng)]
            trip_id = f"WB-{number + 1:03d}-{trip + 1:03d}"
            if load_t:
                waybill = honest_waybill(trip_id, vehicle, track, CENTRE, rng)
                if kind == "honest" and rng.random() < self.params.anomalous_share:
                    kind = str(rng.choice(list(FALSE_WAYBILLS)))
                    stretch_s = track.time_s[[0, -1]] - clock_s
                    waybill |= FALSE_WAYBILLS[kind](waybill, rng)
                waybills.append(waybill)
            labels.append(_label(trip_id, vehicle, track, kind, stretch_s + clock_s))
            clock_s, odometer_km = track.time_s[-1] + rest_s, track.odometer_km[-1]
            origin, destination = destination, origin
        return Truck(
            with_export_faults(_export(Track.join(tracks), vehicle), rng),
            pd.DataFrame(waybills),
            pd.DataFrame(labels),
        )

    def _trip(
        self,
        origin: int,
        destination: int,
        pace: float,
        load_t: float,
        earlier: Track | None,
        rng: Generator,
    ) -> tuple[Track, str, Floats]:
        """Return the track, its kind, and the start and end of its anomalous stretch."""
        kind = str(rng.choice(KINDS)) if rng.random() < self.params.anomalous_share else "honest"
        if kind == "copied" and earlier:
            return copied(earlier, rng), kind, earlier.time_s[[0, -1]]
        main = self.quickest(origin, destination)
        other = self.quickest(origin, destination, avoid=(main[len(main) // 2],))
        path = main if rng.random() < 0.7 else other
        if kind == "detour":
            path = self._detour(main, {*main, *other}, rng)
        track = drive(self.network.along(path), self.network, pace, load_t, self.params.step_s, rng)

        if kind == "detour":
            usual = np.vstack([self.network.along(way).points[::50] for way in (main, other)])
            near_m = np.linalg.norm(track.points[:, None] - usual, axis=-1).min(axis=1)
            return track, kind, track.time_s[near_m >= near_m.max() / 4][[0, -1]]
        if kind in TAMPERINGS:
            share = track.odometer_km / track.odometer_km[-1] - rng.uniform(0.1, 0.5)
            inside = (share > 0) & (share < rng.uniform(0.2, 0.45))
            return TAMPERINGS[kind](track, inside, rng), kind, track.time_s[inside][[0, -1]]
        if rng.random() < self.params.faulty_share:
            return with_device_fault(track, rng), "device_fault", np.full(2, np.nan)
        return track, "honest", np.full(2, np.nan)

    def _detour(self, main: list[int], usual: set[int], rng: Generator) -> list[int]:
        """Return a path by way of a junction that lies beside the usual routes."""
        junctions = self.network.junctions
        off_m = np.linalg.norm(junctions[:, None] - junctions[list(usual)], axis=-1).min(axis=1)
        via = int(rng.choice(np.flatnonzero((off_m > 5000) & (off_m < 16_000))))
        return self.quickest(main[0], via)[:-1] + self.quickest(via, main[-1])


def _label(
    trip_id: str, vehicle: str, track: Track, kind: str, stretch_s: Floats
) -> dict[str, object]:
    times = from_seconds(np.array([*track.time_s[[0, -1]], *stretch_s]))
    label = {
        "trip_id": trip_id,
        "label": int(kind in (*KINDS, *FALSE_WAYBILLS)),
        "kind": kind,
        "vehicle_id": vehicle,
    }
    return label | dict(zip(("start", "end", "from", "to"), times, strict=True))


def _export(track: Track, vehicle: str) -> pd.DataFrame:
    lat, lon = from_local_m(track.points, *CENTRE).round(6).T
    readings = ("speed_kmh", "heading_deg", "altitude_m", "load_t", "odometer_km")
    return pd.DataFrame(
        {"vehicle_id": vehicle, "time": from_seconds(track.time_s), "lat": lat, "lon": lon}
        | {name: getattr(track, name).round(1) for name in readings}
    )
