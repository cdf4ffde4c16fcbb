"""A share that is weighed by its size: one of one proves less than ten of fifty."""

import numpy as np
from numpy.typing import ArrayLike

from haulwatch.runtime.arrays import Floats

Z = 1.96
"""The bound is the lower end of a 95% confidence interval."""


def lower_bound(count: ArrayLike, of_all: ArrayLike) -> Floats:
    """Return the lower end of Wilson's interval with a continuity correction, or 0."""
    count, of_all = np.asarray(count, float), np.asarray(of_all, float)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = Z**2 - 2 - 1 / of_all + 4 * count * (of_all - count + 1) / of_all
    bound = (2 * count + Z**2 - 1 - Z * spread.clip(0) ** 0.5) / (2 * (of_all + Z**2))
    return np.where(count > 0, bound, 0)
