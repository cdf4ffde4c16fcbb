"""This k-d tree is nothing but the order of its points, so that it opens from disk at once.

Each node halves its rows along one axis.
"""

from typing import NamedTuple

import numpy as np

from haulwatch.runtime.arrays import Array, Floats, Ints, kernel, loose_kernel

WIDTH = 8
"""A point has this many axes. As a constant, it lets the compiler work on all of them at once."""
LEAF = 96
PENDING = 256
"""A search remembers at most this many nodes that it has yet to visit."""


class Tree(NamedTuple):
    points: Ints
    tags: Ints
    """Each point is tagged with its track and the seconds into that track."""
    splits: Ints
    """Each node has an axis and a value. Node `n` has the halves `2n` and `2n + 1`."""

    @classmethod
    def of(cls, points: Ints, tags: Ints) -> "Tree":
        """Build a tree, by reordering the rows of both in place."""
        return cls(points, tags, build(points, tags))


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


class Search(NamedTuple):
    queries: Floats
    askers: Owners
    apart_s: float
    """A point is passed over if it is the asker's own, and less than this time from the query."""
    max_leaves: int
    """Only this many leaves are read, the nearest first, so that a crowded tree costs no more."""


Found = tuple[Floats, Ints]
"""Each query has a row of ascending squared distances, and a row with the tags of those points."""


def nearest(tree: Tree, owners: Owners, first_track: int, search: Search, found: Found) -> None:
    """Improve what has been found by the nearer points of a tree.

    Its tracks are numbered from `first_track` there. A track that starts at NaN is passed over.
    """
    # In this order, a query finds the leaves that the one before it read still in the cache.
    order = np.argsort(_own_leaves(tree, search.queries))
    askers = Owners(search.askers.names[order], search.askers.start_s[order])
    sorted_found = found[0][order], found[1][order]
    search = search._replace(queries=search.queries[order], askers=askers)
    _nearest(tree, owners, first_track, search, sorted_found)
    found[0][order], found[1][order] = sorted_found


@kernel
def _own_leaves(tree: Tree, queries: Floats) -> Ints:
    """Return the first row of the leaf that each query falls in."""
    firsts = np.empty(len(queries), np.int64)
    for q in range(len(queries)):
        node, lo, hi = 1, 0, len(tree.points)
        while hi - lo > LEAF:
            middle, is_upper = (
                (lo + hi) // 2,
                queries[q, tree.splits[node, 0]] >= tree.splits[node, 1],
            )
            node, lo, hi = (
                2 * node + is_upper,
                middle if is_upper else lo,
                hi if is_upper else middle,
            )
        firsts[q] = lo
    return firsts


@loose_kernel
def _nearest(tree: Tree, owners: Owners, first_track: int, search: Search, found: Found) -> None:
    (points, tags, splits), (queries, askers, apart_s, max_leaves) = tree, search
    squares, last = found[0], found[0].shape[1] - 1
    # A pending node has a squared distance to its box for each axis, and their sum as its bound.
    nodes, gaps = np.empty((PENDING, 3), np.int64), np.empty((PENDING, WIDTH), np.float32)
    bounds = np.empty(PENDING, np.float32)
    flat, in_leaf = points.reshape(-1), np.empty(LEAF, np.float32)
    for q in range(len(queries)):
        query = queries[q]
        nodes[0, 0], nodes[0, 1], nodes[0, 2] = 1, 0, len(points)
        gaps[0], bounds[0], count = 0, 0, 1
        for _ in range(max_leaves):
            best = 0
            for k in range(1, count):
                best = k if bounds[k] < bounds[best] else best
            own, bounds[best] = bounds[best], np.inf
            if own >= squares[q, last]:
                break
            node, lo, hi = nodes[best, 0], nodes[best, 1], nodes[best, 2]
            while hi - lo > LEAF:
                middle, axis = (lo + hi) // 2, splits[node, 0]
                beyond = query[axis] - np.float32(splits[node, 1])
                if beyond < 0:
                    far, node, hi = (2 * node + 1, middle, hi), 2 * node, middle
                else:
                    far, node, lo = (2 * node, lo, middle), 2 * node + 1, middle
                bound = own - gaps[best, axis] + beyond * beyond
                if bound < squares[q, last] and count < PENDING:
                    nodes[count, 0], nodes[count, 1], nodes[count, 2] = far
                    for other in range(WIDTH):
                        gaps[count, other] = gaps[best, other]
                    gaps[count, axis], bounds[count] = beyond * beyond, bound
                    count += 1
            leaf, worst, nearer = flat[lo * WIDTH : hi * WIDTH], squares[q, last], 0
            for k in range(hi - lo):
                square = np.float32(0)
                for axis in range(WIDTH):
                    square += (query[axis] - np.float32(leaf[k * WIDTH + axis])) ** 2
                in_leaf[k] = square
                nearer += square < worst
            for k in range(hi - lo if nearer else 0):
                if in_leaf[k] < squares[q, last]:
                    track, at_s = tags[lo + k, 0], tags[lo + k, 1]
                    lag_s = abs(owners.start_s[track] + at_s - askers.start_s[q])
                    if lag_s >= apart_s * (owners.names[track] == askers.names[q]):
                        _insert(found, q, in_leaf[k], first_track + track, at_s)


@kernel
def _insert(found: Found, q: int, square: np.float32, track: int, at_s: int) -> None:
    (squares, tags), k = found, found[0].shape[1] - 1
    while k and squares[q, k - 1] > square:
        squares[q, k] = squares[q, k - 1]
        tags[q, k, 0], tags[q, k, 1] = tags[q, k - 1, 0], tags[q, k - 1, 1]
        k -= 1
    squares[q, k], tags[q, k, 0], tags[q, k, 1] = square, track, at_s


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
