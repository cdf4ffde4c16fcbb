"""The local outlier factor (Breunig et al., 2000) on precomputed distances.

An infinite distance means "not a neighbour", which is how a trip is kept from being its own.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from haulwatch.arrays import Floats, Ints


@dataclass(frozen=True)
class Lof:
    k: int
    floor: float
    """Added to every reachability, so that the factor stays finite among identical points."""
    k_distance: Floats
    mean_reach: Floats

    @classmethod
    def fit(cls, distances: Floats, k: int, floor: float) -> Self:
        """From the square matrix of the references."""
        others = distances + np.diag(np.full(len(distances), np.inf))
        k_distance = np.partition(others, k - 1, axis=1)[:, k - 1]
        return cls(k, floor, k_distance, _reach(others, k_distance, k)[1] + floor)

    def score(self, distances: Floats) -> Floats:
        """From each query's distances to the references. About 1 is ordinary."""
        neighbours, reach = _reach(distances, self.k_distance, self.k)
        factor: Floats = (reach + self.floor) * (1 / self.mean_reach[neighbours]).mean(axis=1)
        return factor


def _reach(distances: Floats, k_distance: Floats, k: int) -> tuple[Ints, Floats]:
    """Each row's neighbours, and its mean reachability from them."""
    neighbours = np.argsort(distances, axis=1, kind="stable")[:, :k]
    reach = np.maximum(np.take_along_axis(distances, neighbours, axis=1), k_distance[neighbours])
    return neighbours, reach.mean(axis=1)
