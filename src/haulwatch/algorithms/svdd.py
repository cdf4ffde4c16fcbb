"""An SVDD (Tax and Duin, 2004) is the smallest sphere that holds most of some points.

The name stands for support vector data description. With an RBF kernel it has the same solution as
a one-class SVM, so scikit-learn fits it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from haulwatch.runtime.arrays import Floats

CHUNK = 512
"""The kernel of this many points stays in the cache."""


@dataclass(frozen=True)
class Svdd:
    support: Floats
    alpha: Floats
    """These are the weights of the support vectors in the centre. They sum to 1."""
    gamma: float
    centre_squared: float
    radius_squared: float

    @classmethod
    def fit(cls, points: Floats, outside_share: float, gamma: float) -> Self:
        from sklearn.svm import OneClassSVM  # Scoring does without this slow import.

        svm = OneClassSVM(nu=outside_share, gamma=gamma, tol=1e-5).fit(points)
        support, total = svm.support_vectors_, svm.dual_coef_.sum()
        alpha = svm.dual_coef_[0] / total
        centre_squared = float(alpha @ _rbf(support, support, gamma) @ alpha)
        radius_squared = 1 - 2 * float(svm.offset_[0] / total) + centre_squared
        return cls(support, alpha, gamma, centre_squared, max(radius_squared, 1e-3))

    def distance(self, points: Floats) -> Floats:
        """Return the squared distance from the centre, in squared radii. Above 1 is outside."""
        nearness = np.empty(len(points))
        points, support, alpha = (x.astype(np.float32) for x in (points, self.support, self.alpha))
        for start in range(0, len(points), CHUNK):
            rows = slice(start, start + CHUNK)
            nearness[rows] = _rbf(points[rows], support, self.gamma) @ alpha
        return (1 - 2 * nearness + self.centre_squared) / self.radius_squared


def _rbf(points: Floats, others: Floats, gamma: float) -> Floats:
    """Return the RBF kernel of each pair.

    scikit-learn's `rbf_kernel` gives the same, but it took a quarter longer on 400,000 points, and
    its import would add 0.6 s to scoring, which otherwise does without scikit-learn.
    """
    exponent = points @ (2 * gamma * others.T)
    exponent -= gamma * (points**2).sum(axis=1)[:, None]
    exponent -= gamma * (others**2).sum(axis=1)
    similarity: Floats = np.exp(exponent, out=exponent)
    return similarity
