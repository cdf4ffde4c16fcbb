"""Trucks that shuttle between depots, some of whose trips are anomalous."""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.random import Generator

from haulwatch.runtime.arrays import Floats
from haulwatch.simulation.driving import Track, drive, park
from haulwatch.simulation.glitches import with_device_fault
from haulwatch.simulation.roads import Network
from haulwatch.simulation.settings import SimulationParams
from haulwatch.simulation.tampering import TAMPERINGS, copied
from haulwatch.simulation.trucks import CENTRE, NO_STRETCH, START_S, Truck, haul_id, label, plate
from haulwatch.simulation.waybills import FALSE_WAYBILLS, honest_waybill

KINDS = ("detour", "detour", "copied", *TAMPERINGS)


class Shuttles:
    def __init__(self, params: SimulationParams) -> None:
        rng = np.random.default_rng([params.seed, 0])
        self.params = params
        self.network = Network.build(rng)
        self.quickest = cache(self.network.quickest)
        junctions = self.network.junctions
        apart_m = np.linalg.norm(junctions[:, None] - junctions, axis=-1)
        pairs = rng.permutation(np.argwhere((apart_m > 35_000) & (apart_m < 60_000)))
        self.depots: list[list[int]] = pairs[: params.depot_pairs].tolist()

    def truck(self, number: int, rng: Generator) -> Truck:
        vehicle = plate(number)
        origin, destination = self.depots[number % len(self.depots)]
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
            trip_id = haul_id(number, trip)
            if load_t:
                waybill = honest_waybill(trip_id, vehicle, track, CENTRE, rng)
                if kind == "honest" and rng.random() < self.params.anomalous_share:
                    kind = str(rng.choice(list(FALSE_WAYBILLS)))
                    stretch_s = track.time_s[[0, -1]] - clock_s
                    waybill |= FALSE_WAYBILLS[kind](waybill, rng)
                waybills.append(waybill)
            labels.append(label(trip_id, vehicle, track, kind, stretch_s + clock_s))
            clock_s, odometer_km = track.time_s[-1] + rest_s, track.odometer_km[-1]
            origin, destination = destination, origin
        return Truck.of(vehicle, tracks, waybills, labels, rng)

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
            return with_device_fault(track, rng), "device_fault", NO_STRETCH
        return track, "honest", NO_STRETCH

    def _detour(self, main: list[int], usual: set[int], rng: Generator) -> list[int]:
        """Return a path by way of a junction that lies beside the usual routes."""
        junctions = self.network.junctions
        off_m = np.linalg.norm(junctions[:, None] - junctions[list(usual)], axis=-1).min(axis=1)
        via = int(rng.choice(np.flatnonzero((off_m > 5000) & (off_m < 16_000))))
        return self.quickest(main[0], via)[:-1] + self.quickest(via, main[-1])
