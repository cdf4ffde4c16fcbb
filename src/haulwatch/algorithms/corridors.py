"""How far points lie from each of many routes. A point has a place and a direction."""

import numpy as np

from haulwatch import arrays
from haulwatch.algorithms.dtw import Tracks
from haulwatch.arrays import Floats, Ints, kernel


def with_directions(routes: Tracks, length: float) -> Floats:
    """Each point's x and y, then its direction of travel as a vector of this length."""
    places, route = routes.points[:, :2], arrays.run_numbers(routes.offsets)
    ahead = np.minimum(np.arange(len(route)) + 2, routes.offsets[route + 1] - 1)
    behind = np.maximum(np.arange(len(route)) - 2, routes.offsets[route])
    way = places[ahead] - places[behind]
    way *= length / (np.linalg.norm(way, axis=1, keepdims=True) + 1e-6)
    return np.hstack([places, way]).astype(np.float32)


def side_by_side(points: Floats, offsets: Ints) -> Floats:
    """As (axis, point, route), with a short route's last point repeated."""
    sizes = np.diff(offsets)
    index = offsets[:-1] + np.minimum(np.arange(sizes.max())[:, None], sizes - 1)
    return np.ascontiguousarray(points[index].transpose(2, 0, 1))


@kernel
def distances_to_each(points: Floats, routes: Floats) -> Floats:
    """A row for each point: its distance to the nearest point of each route."""
    nearest = np.full((len(points), routes.shape[2]), np.inf, np.float32)
    for i in range(len(points)):
        (x, y, u, v), row = points[i], nearest[i]
        for j in range(routes.shape[1]):
            xs, ys, us, vs = routes[0, j], routes[1, j], routes[2, j], routes[3, j]
            for k in range(len(row)):
                dx, dy, du, dv = xs[k] - x, ys[k] - y, us[k] - u, vs[k] - v
                row[k] = min(row[k], dx * dx + dy * dy + du * du + dv * dv)
    return np.sqrt(nearest)
