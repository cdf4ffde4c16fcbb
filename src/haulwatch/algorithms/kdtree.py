"""This k-d tree is nothing but the order of its points, so that it opens from disk at once.

Each node halves its rows along one axis.
"""

from typing import NamedTuple

import numpy as np

from haulwatch.runtime.arrays import Array, Floats, Ints, kernel, loose_kernel

WIDTH = 8
"""A point has this many axes. As a constant, it lets the compiler work on all of them at once."""
LEAF = 96
DEPTH = 64


class Tree(NamedTuple):
    points: Ints
    tags: Ints
    """Each point is tagged with its track and the seconds into that track."""
    splits: Ints
    """Each node has an axis and a value. Node `n` has the halves `2n` and `2n + 1`."""


class Owners(NamedTuple):
    """This says whose each track or query is, and when it starts."""

    names: Ints
    start_s: Floats


@kernel
def build(points: Ints, tags: Ints) -> Ints:
    """Reorder the rows of both in place, and return the splits."""
    splits = np.zeros((4 * len(points) // LEAF + 2, 2), np.int16)
    pending = [(1, 0, len(points))]
    while pending:
        node, lo, hi = pending.pop()
        if hi - lo > LEAF:
            middle = (lo + hi) // 2
            axis = _widest_axis(points, lo, hi)
            _select(points, tags, axis, lo, hi - 1, middle)
            splits[node, 0], splits[node, 1] = axis, points[middle, axis]
            pending.append((2 * node, lo, middle))
            pending.append((2 * node + 1, middle, hi))
    return splits


@loose_kernel
def nearest(
    tree: Tree, owners: Owners, queries: Floats, askers: Owners, apart_s: float, squares: Floats
) -> Ints:
    """Lower each query's row of `squares`, which stays ascending, by the nearer points of a tree.

    Return the row of each such point, or -1 minus the column of a square that was there before.
    A point is passed over if its track starts at NaN, or if it is the asker's own within `apart_s`.
    """
    points, tags, splits = tree
    last = squares.shape[1] - 1
    found = np.empty(squares.shape, np.int64)
    nodes, bounds = np.empty((DEPTH, 3), np.int64), np.empty((DEPTH, WIDTH + 1), np.float32)
    # These are the squared distances to the node's box: one for each axis, and then their sum.
    gaps = np.empty(WIDTH + 1, np.float32)
    flat, in_leaf = points.reshape(-1), np.empty(LEAF, np.float32)
    for q in range(len(queries)):
        query = queries[q]
        for k in range(last + 1):
            found[q, k] = -1 - k
        nodes[0, 0], nodes[0, 1], nodes[0, 2] = 1, 0, len(points)
        bounds[0], top = 0, 1
        while top:
            top -= 1
            if bounds[top, WIDTH] >= squares[q, last]:
                continue
            node, lo, hi = nodes[top, 0], nodes[top, 1], nodes[top, 2]
            for axis in range(WIDTH + 1):
                gaps[axis] = bounds[top, axis]
            while hi - lo > LEAF:
                middle, axis = (lo + hi) // 2, splits[node, 0]
                beyond = query[axis] - np.float32(splits[node, 1])
                if beyond < 0:
                    far, node, hi = (2 * node + 1, middle, hi), 2 * node, middle
                else:
                    far, node, lo = (2 * node, lo, middle), 2 * node + 1, middle
                bound = gaps[WIDTH] - gaps[axis] + beyond * beyond
                if bound < squares[q, last]:
                    nodes[top, 0], nodes[top, 1], nodes[top, 2] = far
                    for other in range(WIDTH):
                        bounds[top, other] = gaps[other]
                    bounds[top, axis], bounds[top, WIDTH] = beyond * beyond, bound
                    top += 1
            leaf = flat[lo * WIDTH : hi * WIDTH]
            for k in range(hi - lo):
                square = np.float32(0)
                for axis in range(WIDTH):
                    square += (query[axis] - np.float32(leaf[k * WIDTH + axis])) ** 2
                in_leaf[k] = square
            for k in range(hi - lo):
                if in_leaf[k] < squares[q, last]:
                    row = lo + k
                    track = tags[row, 0]
                    lag_s = abs(owners.start_s[track] + tags[row, 1] - askers.start_s[q])
                    if lag_s >= apart_s * (owners.names[track] == askers.names[q]):
                        _insert(squares[q], found[q], in_leaf[k], row)
    return found


@kernel
def _insert(squares: Floats, rows: Ints, square: np.float32, row: int) -> None:
    k = len(squares) - 1
    while k and squares[k - 1] > square:
        squares[k], rows[k] = squares[k - 1], rows[k - 1]
        k -= 1
    squares[k], rows[k] = square, row


@kernel
def _widest_axis(points: Ints, lo: int, hi: int) -> int:
    """Return the axis on which a sample of the points spreads most."""
    widest, most = 0, -1.0
    for axis in range(WIDTH):
        spread = points[lo : hi : (hi - lo) // 32, axis].var()
        if spread > most:
            widest, most = axis, spread
    return widest


@kernel
def _select(points: Ints, tags: Ints, axis: int, left: int, right: int, middle: int) -> None:
    """Reorder by Hoare's selection, until no row before the middle is greater or after it less."""
    while left < right:
        pivot, i, j = points[middle, axis], left, right
        while i <= j:
            while points[i, axis] < pivot:
                i += 1
            while points[j, axis] > pivot:
                j -= 1
            if i <= j:
                _swap(points, i, j)
                _swap(tags, i, j)
                i, j = i + 1, j - 1
        left, right = i if j < middle else left, j if middle < i else right


@kernel
def _swap(rows: Array, i: int, j: int) -> None:
    for k in range(rows.shape[1]):
        rows[i, k], rows[j, k] = rows[j, k], rows[i, k]
