"""Make artificial anomalies, after Qin and Li (2021)."""

import numpy as np

from haulwatch.runtime.arrays import Floats


def mutate(
    records: Floats, low: Floats, high: Floats, strength: float, rng: np.random.Generator
) -> Floats:
    """Move up to a third of each record's known features, each by a random part of its room.

    `strength` is the paper's lambda: at 1 a value may land anywhere between `low` and `high`.
    """
    known = ~np.isnan(records)
    count = rng.integers(1, np.maximum(known.sum(axis=1) // 3, 1) + 1)
    rank = np.where(known, rng.random(records.shape), 2).argsort(axis=1).argsort(axis=1)
    upward = rng.random(records.shape) < 0.5
    room = np.where(upward, np.maximum(high - records, 0), np.minimum(low - records, 0))
    change = strength * rng.random(records.shape) * room
    return np.asarray(records + np.where(rank < count[:, None], change, 0))
