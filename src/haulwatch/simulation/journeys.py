"""Trucks whose hauls have several legs: long hauls with rests, and delivery rounds."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from haulwatch.simulation.driving import Track, drive, measured
from haulwatch.simulation.roads import POINT_M, Network, Road, has_service_area, winding
from haulwatch.simulation.trucks import CENTRE, NO_STRETCH, START_S, Truck, haul_id, label, plate
from haulwatch.simulation.waybills import honest_waybill

HOUR_S, DAY_S = 3600, 86400
LONG_HAUL_STEP_S = 60
"""Long-haul trackers report at most this often, which keeps the demo quick."""
PARKED_STEP_S = 600
TOLL_EVERY_M = 100_000
LEG_KM = (140, 260)
"""After this far, a driver rests at the next service area."""
SHIFT_S = 9 * HOUR_S
NIGHT_H = (10, 20)
"""These hours of UTC are the evening and the night where the fleet drives."""
YARD_KMH = 15
DOCK_M = np.array([450.0, 350.0])
"""A yard's dock lies this far east and north of its gate."""
ROUNDS, DROPS = 3, 5


@dataclass
class _Log:
    """A truck's track, which grows as the truck drives and waits."""

    network: Network
    clock_s: float
    step_s: float
    rng: Generator
    tracks: list[Track] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.pace, self.odometer_km = self.rng.uniform(0.85, 1), self.rng.uniform(2e4, 3e5)
        self.woke_s = self.clock_s

    def drive(self, road: Road, load_t: float, **halts: float) -> None:
        leg = drive(road, self.network, self.pace, load_t, self.step_s, self.rng, **halts)
        time_s, odometer_km = leg.time_s + self.clock_s, leg.odometer_km + self.odometer_km
        self.tracks.append(replace(leg, time_s=time_s, odometer_km=odometer_km))
        self.clock_s, self.odometer_km = time_s[-1], odometer_km[-1]

    def wait(self, hours: float, sleeps: bool = False) -> None:
        """Stand still. A tracker that sleeps falls silent after its first few fixes."""
        duration_s = round(hours * HOUR_S)
        waited_s = np.append(np.arange(120, 600, 120), np.arange(600, duration_s, PARKED_STEP_S))
        waited_s = waited_s[waited_s < (min(duration_s, 900) if sleeps else duration_s)]
        still = self.tracks[-1].take(np.full(len(waited_s), -1))
        still = replace(still, time_s=self.clock_s + waited_s, speed_kmh=0.0 * waited_s)
        self.tracks.append(measured(still, self.rng))
        self.clock_s += duration_s

    def rest(self, sleeps: bool) -> None:
        """Take a break or, in the evening or after a long shift, rest for the night."""
        is_night = NIGHT_H[0] <= self.clock_s % DAY_S / HOUR_S < NIGHT_H[1]
        if is_night or self.clock_s - self.woke_s > SHIFT_S:
            self.wait(self.rng.uniform(9, 12), sleeps)
            self.woke_s = self.clock_s
        else:
            self.wait(self.rng.uniform(0.75, 1.5))

    def since(self, first: int) -> Track:
        return Track.join(self.tracks[first:])


def long_haul_truck(
    number: int, network: Network, ends: tuple[int, int], step_s: float, rng: Generator
) -> Truck:
    """Haul from one of the `ends` to the other, shuffle about in its yard, and haul back."""
    vehicle, sleeps = plate(number), number % 3 == 0
    start_s = START_S + rng.integers(5 * HOUR_S, 8 * HOUR_S)
    log = _Log(network, float(start_s), max(step_s, LONG_HAUL_STEP_S), rng)
    waybills, labels = [], []
    for haul, (origin, destination) in enumerate([ends, ends[::-1]]):
        first, load_t = len(log.tracks), rng.uniform(12, 30)
        for leg, path in enumerate(_legs(network, network.quickest(origin, destination), rng)):
            if leg:
                log.rest(sleeps)
            log.drive(network.along(path), load_t, halt_every_m=TOLL_EVERY_M)
        track = log.since(first)
        waybills.append(honest_waybill(haul_id(number, haul), vehicle, track, CENTRE, rng))
        labels.append(label(haul_id(number, haul), vehicle, track, "honest", NO_STRETCH))
        log.wait(rng.uniform(1, 2))
        if not haul:
            gate = network.junctions[destination]
            for start, end in pairwise([gate, gate + DOCK_M, gate]):
                road = winding(start, end, 50, rng)
                log.drive(replace(road, limit_kmh=np.full(len(road.points), YARD_KMH)), 0)
                log.wait(rng.uniform(3, 5), sleeps)
            log.woke_s = log.clock_s
    return Truck.of(vehicle, log.tracks, waybills, labels, rng)


def delivery_truck(
    number: int, network: Network, depot: int, step_s: float, rng: Generator
) -> Truck:
    """Leave the depot each morning, make several drops nearby, and come back."""
    vehicle, labels = plate(number), []
    log = _Log(network, float(START_S + rng.integers(HOUR_S)), step_s, rng)
    offsets = network.junctions - network.junctions[depot]
    nearby = np.argsort(np.hypot(*offsets.T))[1 : 3 * DROPS]
    for day in range(ROUNDS):
        first, morning_s = len(log.tracks), log.clock_s
        drops = rng.choice(nearby, DROPS, replace=False)
        drops = drops[np.argsort(np.arctan2(*offsets[drops].T))].tolist()
        for made, (origin, destination) in enumerate(pairwise([depot, *drops, depot])):
            if made:
                log.wait(rng.uniform(0.3, 0.9))
            path = network.quickest(origin, destination, avoid=(depot,))
            log.drive(network.along(path), 2.0 * (DROPS - made))
        labels.append(label(haul_id(number, day), vehicle, log.since(first), "honest", NO_STRETCH))
        log.wait((morning_s + DAY_S - log.clock_s) / HOUR_S + rng.uniform(-0.5, 0.5), sleeps=True)
    return Truck.of(vehicle, log.tracks, [], labels, rng)


def _legs(network: Network, path: list[int], rng: Generator) -> list[list[int]]:
    """Split a path at the service areas where the driver rests."""
    legs, km, tired_km = [path[:1]], 0.0, rng.uniform(*LEG_KM)
    for pair in pairwise(path):
        legs[-1].append(junction := pair[1])
        km += len(network.roads[pair].points) * POINT_M / 1000
        if km > tired_km and has_service_area(junction) and junction != path[-1]:
            legs.append([junction])
            km, tired_km = 0, rng.uniform(*LEG_KM)
    return legs
