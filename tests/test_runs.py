"""The kernels that look for stretches, against slow twins and cases worked by hand."""

import numpy as np
import pytest

from haulwatch.algorithms.runs import best_runs, best_separate_runs, ruled_since
from haulwatch.detectors.texture.features import BLOCK, _window_means


@pytest.mark.parametrize("seed", range(5))
def test_the_best_run_is_the_greatest_of_all_sums(seed):
    values, offsets = np.random.default_rng(seed).normal(-0.2, 1, 60), np.array([0, 1, 1, 25, 60])
    for run, (best, first, last) in enumerate(zip(*best_runs(values, offsets), strict=True)):
        own = values[offsets[run] : offsets[run + 1]]
        sums = [own[a:b].sum() for a in range(len(own)) for b in range(a, len(own) + 1)]
        assert best == pytest.approx(max(sums, default=0))
        assert best == pytest.approx(values[first : last + 1].sum() if best else 0)


def test_further_runs_must_reach_the_least_sum():
    values, offsets = np.array([3, 1, -9, 1, -9, 2, 3, -1, 1.0]), np.array([0, 7, 9])
    assert best_separate_runs(values, offsets, 2, 5) == [(0, 1, 4), (5, 6, 5), (8, 8, 1)]
    assert best_separate_runs(values, offsets, 2, 1) == [(5, 6, 5), (8, 8, 1)]


def test_a_ruled_stretch_ends_at_a_corner_a_change_of_pace_or_a_stop():
    steps_m = np.array([0, *[500] * 7, *[500j] * 7, *[600j] * 6, 0, *[600j] * 4])
    since = ruled_since(np.full(len(steps_m), 30.0), steps_m, steps_m != 0)
    found = {k: int(start) for k, start in enumerate(since) if start < k}
    assert found == {5: 0, 6: 0, 7: 0, 12: 7, 13: 7, 14: 7, 19: 14, 20: 14}


def test_window_means_stay_within_their_trip():
    values, offsets = np.random.default_rng(0).normal(size=(30, BLOCK)), np.array([0, 2, 2, 30])
    slow = [
        values[max(start, k - 4) : min(end, k + 5)].mean()
        for start, end in [(0, 2), (2, 30)]
        for k in range(start, end)
    ]
    np.testing.assert_allclose(_window_means(values.ravel(), offsets, 4), slow)
