import numpy as np
import pytest
import torch
from sklearn.decomposition import sparse_encode
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from haulwatch import InputError, dtw_matrix
from haulwatch.algorithms import corridors, dtw, kdtree, polylines, sparse
from haulwatch.algorithms.alignment import keep_step
from haulwatch.algorithms.gated_lstm import GatedLstm
from haulwatch.algorithms.lof import Lof
from haulwatch.algorithms.mutation import mutate
from haulwatch.algorithms.svdd import Svdd
from haulwatch.algorithms.training import Network, Schedule, fit, seeded
from haulwatch.detectors.grid_rnn.cells import Paths, likeness


def naive_dtw(a, b, weights=(1, 0, 0, 0), slack=0):
    total = np.full((len(a) + 1, len(b) + 1), np.inf)
    total[0, 0] = 0
    for i, p in enumerate(a):
        for j, q in enumerate(b):
            turn = abs(p[3] - q[3]) % 360
            terms = (
                np.hypot(*(p - q)[:2]),
                abs(p[2] - q[2]),
                min(turn, 360 - turn),
                abs(p[4] - q[4]),
            )
            cost = max(np.dot(weights, terms) - slack, 0)
            total[i + 1, j + 1] = cost + min(total[i, j], total[i, j + 1], total[i + 1, j])
    return total[-1, -1]


def tracks(count, seed=0):
    """Return tracks of 1 to 15 points, far from the origin as UTM coordinates are."""
    rng = np.random.default_rng(seed)
    start = [500_000, 4_000_000, 60, 0, 0]
    return [
        start + rng.normal(0, [300, 300, 5, 200, 1], (n, 5)).cumsum(axis=0)
        for n in rng.integers(1, 16, count)
    ]


def test_dtw_by_hand():
    others = [[(0, 0)], [(0, 0), (0, 0), (3, 4)], [(0, 1), (3, 6)]]
    assert dtw_matrix([[(0, 0), (3, 4)]], others)[0] == pytest.approx([5, 0, 3])


@pytest.mark.parametrize("weights", [(1, 0, 0, 0), (1, 20, 3, 100), (0, 0, 1, 0)])
def test_dtw_agrees_with_its_naive_twin(weights):
    some, others = tracks(4), tracks(dtw.WIDTH + 3, seed=1)
    expected = [[naive_dtw(a, b, weights) for b in others] for a in some]
    np.testing.assert_allclose(dtw_matrix(some, others, weights), expected, rtol=1e-4)


def test_dtw_with_slack():
    some = tracks(5)
    packed = dtw.Tracks.of(some, (1, 0, 0, 0))
    found = dtw.distances(packed, None, (1, 0, 0, 0), np.full(len(packed.points), 200.0))
    np.testing.assert_allclose(
        found, [[naive_dtw(a, b, slack=200) for b in some] for a in some], rtol=1e-4
    )


@pytest.mark.filterwarnings("ignore:h5py")
def test_dtw_agrees_with_tslearn():
    from tslearn.metrics import dtw_path_from_metric

    some = [track[:, :2] - [500_000, 4_000_000] for track in tracks(6)]
    expected = [[dtw_path_from_metric(a, b, metric="euclidean")[1] for b in some] for a in some]
    np.testing.assert_allclose(dtw_matrix(some), expected, rtol=1e-4, atol=1e-3)


def test_the_square_matrix_equals_the_rectangular_one():
    some = tracks(300)
    np.testing.assert_allclose(dtw_matrix(some), dtw_matrix(some, some), rtol=1e-6)
    assert dtw_matrix([], some).shape == (0, 300)


@pytest.mark.parametrize(
    ("track", "weights"),
    [
        (np.empty((0, 2)), (1, 0, 0, 0)),
        ([(0, np.nan)], (1, 0, 0, 0)),
        ([(0, 0)], (1, 1, 0, 0)),
        ([(0, 0)], (-1, 0, 0, 0)),
    ],
)
def test_dtw_refuses_bad_input(track, weights):
    with pytest.raises(InputError):
        dtw_matrix([track], weights=weights)


def test_lof_agrees_with_scikit_learn():
    points = np.random.default_rng(0).normal(size=(60, 2))
    apart = np.linalg.norm(points[:, None] - points[:50], axis=-1)
    peer = LocalOutlierFactor(7, novelty=True).fit(points[:50])
    np.testing.assert_allclose(
        Lof.fit(apart[:50], [7], 0).score(apart[50:]), -peer.score_samples(points[50:])
    )


def test_lof_is_finite_among_identical_points():
    lof = Lof.fit(np.zeros((10, 10)), [3, 5], floor=1)
    assert lof.score(np.array([[0.0] * 10, [4.0] * 10])).tolist() == [1, 5]


def test_the_sphere_holds_what_a_one_class_svm_holds():
    points, new = np.random.default_rng(0).normal(size=(2, 400, 3))
    peer = OneClassSVM(nu=0.1, gamma=0.1, tol=1e-5).fit(points)
    assert ((Svdd.fit(points, 0.1, 0.1).distance(new) > 1) == (peer.predict(new) < 0)).all()


def test_distance_to_a_line():
    line = np.array([(0, 0), (10, 0), (10, 0), (10, 10)])
    assert polylines.distance_to(np.array([(5, 2), (-3, 4), (11, 5)]), line).tolist() == [2, 5, 1]


def test_corridor_distances_agree_with_their_naive_twin():
    rng = np.random.default_rng(0)
    points, *routes = (rng.normal(0, [30, 3, 1, 1], (n, 4)).astype("f") for n in range(30, 60))
    corridor = corridors.Corridor.of(np.vstack(routes), np.cumsum([0, *map(len, routes)]))
    expected = [
        [np.linalg.norm(route - point, axis=1).min() for route in routes] for point in points
    ]
    found = corridors.distances_to_each(points, corridor, len(routes))
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    found = corridors.distances_to_each(points, corridor, 5)
    np.testing.assert_allclose(np.sort(found)[:, :5], np.sort(expected)[:, :5], rtol=1e-5)


@pytest.mark.parametrize("count", [0, 5, 3000])
def test_the_kd_tree_agrees_with_its_naive_twin(count):
    rng = np.random.default_rng(0)
    points = rng.integers(-40, 40, (count, 8)).astype(np.int16) * np.int16([9, 1, 1, 1, 9, 1, 1, 0])
    tags = np.column_stack([rng.integers(3, size=count), rng.integers(2000, size=count)]).astype(
        "i"
    )
    tree = kdtree.Tree(points, tags, kdtree.build(points, tags))
    owners = kdtree.Owners(np.array([1, 2, 3]), np.array([0, 0, np.nan]))
    queries = rng.integers(-40, 40, (50, 8)).astype("f")
    askers = kdtree.Owners(np.ones(50, int), np.zeros(50))
    squares, found = np.full((50, 3), 9000, "f"), np.full((50, 3, 2), -1, "i")
    kdtree.nearest(tree, owners, 10, kdtree.Search(queries, askers, 900.0, 99), (squares, found))

    every = ((queries[:, None] - points) ** 2).sum(axis=2)
    allowed = (tags[:, 0] == 1) | ((tags[:, 0] == 0) & (tags[:, 1] >= 900))
    expected = np.sort(np.hstack([every[:, allowed], np.full((50, 3), 9000)]))[:, :3]
    np.testing.assert_array_equal(squares, expected)
    for query, rank in zip(*np.nonzero(squares < 9000), strict=True):
        is_tagged = (tags + np.array([10, 0]) == found[query, rank]).all(axis=1)
        assert squares[query, rank] in every[query, is_tagged]


def test_a_search_of_two_leaves_finds_a_near_copy_in_a_crowd():
    rng = np.random.default_rng(0)
    points = rng.integers(-500, 500, (50_000, 8)).astype(np.int16)
    tags = np.column_stack([np.zeros(50_000), np.arange(50_000)]).astype("i")
    queries = (points[:200] + rng.normal(0, 3, (200, 8))).astype("f")
    tree = kdtree.Tree(points, tags, kdtree.build(points, tags))
    search = kdtree.Search(queries, kdtree.Owners(np.ones(200, int), np.zeros(200)), 900.0, 2)
    found = np.full((200, 1), np.inf, "f"), np.full((200, 1, 2), -1, "i")
    kdtree.nearest(tree, kdtree.Owners(np.array([2]), np.zeros(1)), 0, search, found)
    assert np.mean(found[1][:, 0, 1] == np.arange(200)) >= 0.98


def test_route_likeness_is_the_lesser_share_in_or_beside_the_other_s_cells():
    east = np.column_stack([np.arange(10) + 0.5, np.zeros(10)])
    paths = Paths(
        np.vstack([east, east[:4] + np.array([0, 1]), east]),
        np.array([0, 10, 14, 24]),
        np.array([0, 0, 1]),
    )
    np.testing.assert_allclose(likeness(paths, paths), [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]])


def test_an_alignment_recovers_the_shift_the_rate_and_the_extent():
    rng = np.random.default_rng(0)
    other = np.column_stack([np.arange(200) * 10.0, rng.normal(100, 40, (200, 2)).cumsum(axis=0)])
    track = other[50:150] * [1.05, 1, 1] + [-525, 900, -400]
    track[70:, 1] += 500
    first, last, start_s, rate, miss_m = keep_step(track, other, 10, 40, 508.0, 0.93, 30.0)
    assert (first, last) == (0, 69)
    assert (start_s, rate, miss_m) == pytest.approx((500, 1 / 1.05, 0), abs=0.05)


def test_mutation_moves_at_most_a_third_of_the_features_within_their_room():
    records = np.full((2000, 7), 2.0)
    records[:, 0] = np.nan
    mutated = mutate(records, np.zeros(7), np.full(7, 10), 0.5, np.random.default_rng(0))[:, 1:]
    assert set((mutated != 2).sum(axis=1)) == {1, 2}
    assert (mutated.min(), mutated.max()) == pytest.approx((1, 6), abs=0.05)


@pytest.mark.parametrize("gate", [True, False])
def test_the_gated_lstm_sees_only_the_past(gate):
    network, records = GatedLstm(3, 3, 8, gate), torch.randn(2, 6, 3)
    changed = records.clone()
    changed[:, 3] += 1
    assert (network(records) == network(changed)).all(dim=2)[0].tolist() == [True] * 4 + [False] * 2


def test_sparse_reconstruction_by_hand():
    cost, left = sparse.reconstruct(np.array([[1.0, 0, 0], [0, 0, 1]]), np.eye(3)[:2], 0.2)
    assert cost == pytest.approx([0.1**2 + 0.2 * 0.9, 1])
    assert left[1].tolist() == [0, 0, 1]


def test_fusion_favours_the_view_that_tells_the_classes_apart():
    classes = np.arange(40) % 2
    noise = np.random.default_rng(0).normal(size=(40, 5))
    noise /= np.linalg.norm(noise, axis=1, keepdims=True)
    assert sparse.fusion_weights(noise, np.eye(2)[classes], classes, 3, 0.3) == pytest.approx(
        [0.3, 0.954], abs=1e-3
    )


def test_training_stops_early_and_keeps_its_best_epoch():
    class Overshooting(Network):
        """Training draws its output to 9, past the 3 that validation wants."""

        def __init__(self):
            super().__init__()
            self.line = torch.nn.Linear(1, 1)

        def loss(self, inputs):
            return ((self.line(inputs) - (9 if self.training else 3)) ** 2).mean()

    with seeded(0):
        network = Overshooting()
        losses = fit(
            network, [np.ones((64, 1), "f")], Schedule(0.1, max_epochs=99, max_steps=99, patience=3)
        )
    assert len(losses) < 40
    assert network.loss(torch.ones(1, 1)).item() == pytest.approx(min(losses), rel=1e-3)


def test_sparse_reconstruction_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    signals, atoms = rng.normal(size=(6, 40)) / 6, rng.normal(size=(25, 40)) / 6
    code = sparse_encode(signals, atoms, algorithm="lasso_cd", alpha=0.05)
    left = sparse.reconstruct(signals, atoms, 0.1)[1]
    np.testing.assert_allclose(left, signals - code @ atoms, atol=1e-3)
