"""A made-up country: winding roads between junctions, hills, and depots. Positions are metres."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import Delaunay

from haulwatch.runtime.arrays import Floats, Ints

SIDE = 9
BLOCK_M = 9000.0
POINT_M = 20.0
LIMITS_KMH = (50, 70, 70, 90)
HIGHWAY_KMH = 90
HIGHWAY_SECTIONS = 60
SECTION_M = 15_000.0
SERVICE_EVERY = 8
"""This many sections of the highway lie between two service areas."""


@dataclass(frozen=True)
class Road:
    """Points along the way, each with its speed limit."""

    points: Floats
    limit_kmh: Floats


@dataclass(frozen=True)
class Network:
    junctions: Floats
    roads: dict[tuple[int, int], Road]
    hills: Floats

    @classmethod
    def build(cls, rng: Generator) -> Self:
        grid = np.stack(np.meshgrid(np.arange(SIDE), np.arange(SIDE)), axis=-1).reshape(-1, 2)
        junctions = (grid - (SIDE - 1) / 2 + rng.uniform(-0.3, 0.3, grid.shape)) * BLOCK_M
        sides = Delaunay(junctions).simplices[:, [[0, 1], [1, 2], [0, 2]]].reshape(-1, 2)
        roads = {}
        for a, b in np.unique(np.sort(sides), axis=0).tolist():
            if np.linalg.norm(junctions[a] - junctions[b]) < 1.6 * BLOCK_M:
                road = winding(junctions[a], junctions[b], rng.choice(LIMITS_KMH), rng)
                roads[a, b], roads[b, a] = road, Road(road.points[::-1], road.limit_kmh)
        return cls(junctions, roads, rng.normal(0, 1 / 6000, (6, 2)))

    def with_highway(self, rng: Generator) -> Self:
        """Add a highway that leads far to the west. The last junction is then its far end."""
        gateway, count = int(self.junctions[:, 0].argmin()), len(self.junctions)
        bearing = np.radians(270 + 25 * np.sin(np.arange(HIGHWAY_SECTIONS) / 5 + rng.uniform(0, 6)))
        steps = SECTION_M * np.column_stack([np.sin(bearing), np.cos(bearing)])
        junctions = np.vstack([self.junctions, self.junctions[gateway] + steps.cumsum(axis=0)])
        roads = dict(self.roads)
        for a, b in pairwise([gateway, *range(count, len(junctions))]):
            road = winding(junctions[a], junctions[b], HIGHWAY_KMH, rng)
            roads[a, b], roads[b, a] = road, Road(road.points[::-1], road.limit_kmh)
        return replace(self, junctions=junctions, roads=roads)

    def quickest(self, origin: int, destination: int, avoid: tuple[int, ...] = ()) -> list[int]:
        """Return the junctions on the quickest way."""
        pairs = np.array(list(self.roads))
        hours = np.array([len(road.points) / road.limit_kmh[0] for road in self.roads.values()])
        hours *= np.where(np.isin(pairs[:, 1], avoid), 3, 1)
        came_from: Ints = dijkstra(
            csr_array((hours, pairs.T)), indices=origin, return_predecessors=True
        )[1]
        path = [destination]
        while path[-1] != origin:
            path.append(int(came_from[path[-1]]))
        return path[::-1]

    def along(self, path: list[int]) -> Road:
        legs = [self.roads[pair] for pair in pairwise(path)]
        return Road(
            np.concatenate([*(leg.points[:-1] for leg in legs), legs[-1].points[-1:]]),
            np.concatenate([*(leg.limit_kmh[:-1] for leg in legs), legs[-1].limit_kmh[-1:]]),
        )

    def altitude_m(self, points: Floats) -> Floats:
        height: Floats = 300 + 40 * np.sin(points @ self.hills.T + np.arange(len(self.hills))).sum(
            axis=1
        )
        return height


def has_service_area(junction: int) -> bool:
    """Return whether trucks can rest at a junction. Only some on the highway allow it."""
    return junction >= SIDE**2 and junction % SERVICE_EVERY == 0


def winding(start: Floats, end: Floats, limit_kmh: float, rng: Generator) -> Road:
    chord = end - start
    length_m = float(np.linalg.norm(chord))
    share = np.linspace(0, 1, round(length_m / POINT_M))
    waves = np.arange(1, 16)
    # Slow roads wind more.
    sizes = rng.normal(0, 3 / limit_kmh, len(waves)) / waves**1.4
    sideways = np.sin(np.pi * share[:, None] * waves) @ sizes
    points = start + share[:, None] * chord + sideways[:, None] * chord[::-1] * [1, -1]
    return Road(points, np.full(len(points), float(limit_kmh)))
