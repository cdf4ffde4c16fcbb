"""Learn a vocabulary from the codes of windows, and count its words in bags."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from haulwatch.runtime.arrays import Floats, Ints

CHUNK = 16384
UNKNOWN_SHARE = 0.01
"""This share of the training windows lies too far from every word to be one."""


def encode(inputs: Floats, layers: list[Floats]) -> Floats:
    """Pass the inputs through sigmoid layers, each of which has its bias as the last row."""
    for layer in layers:
        inputs = expit(inputs @ layer[:-1] + layer[-1])
    return inputs


@dataclass(frozen=True)
class Vocabulary:
    """Each centre is a word, and one more word stands for a window that is like none of them."""

    layers: list[Floats]
    centres: Floats
    reach_squared: float

    @classmethod
    def fit(cls, windows: Floats, layers: list[Floats], words: int, seed: int) -> Self:
        from sklearn.cluster import MiniBatchKMeans  # Scoring does without this slow import.

        codes = encode(windows, layers)
        words = min(words, len(np.unique(codes, axis=0)))
        with threadpool_limits(1):  # More threads would sum in another order.
            k_means = MiniBatchKMeans(words, n_init=1, random_state=seed).fit(codes)
        centres = k_means.cluster_centers_
        reach_squared = np.quantile(_nearest(codes, centres)[1], 1 - UNKNOWN_SHARE)
        return cls(layers, centres, float(reach_squared))

    def __len__(self) -> int:
        return len(self.centres) + 1

    def words(self, windows: Floats) -> Ints:
        word, apart_squared = _nearest(encode(windows, self.layers), self.centres)
        return np.where(apart_squared > self.reach_squared, len(self.centres), word)


def bags(words: Ints, owner: Ints, owners: int, size: int, padding: Floats | int = 0) -> Floats:
    """Return each owner's padded histogram as the roots of its shares, so of length 1."""
    counts = (
        np.bincount(owner * size + words, minlength=owners * size).reshape(owners, size) + padding
    )
    return np.asarray(np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)))


def _nearest(codes: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """Return the nearest centre to each code, and the squared distance to it.

    scikit-learn's `pairwise_distances_argmin` finds the same centres, but it took half as long
    again on 400,000 codes, and its import would add 0.6 s to scoring.
    """
    word = np.empty(len(codes), np.int64)
    for start in range(0, len(codes), CHUNK):
        rows = slice(start, start + CHUNK)
        word[rows] = (codes[rows] @ (-2 * centres.T) + (centres**2).sum(axis=1)).argmin(axis=1)
    return word, ((codes - centres[word]) ** 2).sum(axis=1)
