"""How far points lie from each of many routes."""

import numpy as np

from haulwatch.algorithms.dtw import Tracks
from haulwatch.arrays import Floats, kernel


def side_by_side(routes: Tracks) -> Floats:
    """As (axis, point, route), with a short route's last point repeated."""
    sizes = np.diff(routes.offsets)
    index = routes.offsets[:-1] + np.minimum(np.arange(sizes.max())[:, None], sizes - 1)
    return np.ascontiguousarray(routes.points[index, :2].transpose(2, 0, 1), dtype=np.float32)


@kernel
def distances_to_each(points: Floats, routes: Floats) -> Floats:
    """A row for each point: its distance to the nearest point of each route."""
    nearest = np.full((len(points), routes.shape[2]), np.inf, np.float32)
    for i in range(len(points)):
        x, y, row = np.float32(points[i, 0]), np.float32(points[i, 1]), nearest[i]
        for j in range(routes.shape[1]):
            xs, ys = routes[0, j], routes[1, j]
            for k in range(len(row)):
                row[k] = min(row[k], (xs[k] - x) ** 2 + (ys[k] - y) ** 2)
    return np.sqrt(nearest)
