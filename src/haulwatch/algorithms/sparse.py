"""Fuse two views by weights, and reconstruct signals sparsely (Liu, Gu and Shang, 2020)."""

import numpy as np

from haulwatch.runtime.arrays import Bools, Floats, Ints, kernel

ASCENT_STEPS, ASCENT_RATE = 50, 0.5
SWEEPS = 30


def fusion_weights(first: Floats, second: Floats, classes: Ints, k: int, least: float) -> Floats:
    """Return positive weights of unit norm that draw each row to its class and from the others.

    This is gradient ascent on the cosine similarity to the k nearest of the same class, less that
    to the k nearest of other classes. Rows have length 1, so weights of cos and sin keep them so.
    """
    similar = np.stack([first @ first.T, second @ second.T])
    same = classes[:, None] == classes
    angle = np.pi / 4
    for _ in range(ASCENT_STEPS):
        fused = np.tensordot([np.cos(angle) ** 2, np.sin(angle) ** 2], similar, 1)
        friends = _mean_of_nearest(similar, fused, same & ~np.eye(len(same), dtype=bool), k)
        margin = friends - _mean_of_nearest(similar, fused, ~same, k)
        angle += ASCENT_RATE * np.sin(2 * angle) * (margin[1] - margin[0])
        angle = np.clip(angle, np.arcsin(least), np.arccos(least))
    return np.array([np.cos(angle), np.sin(angle)])


def reconstruct(signals: Floats, dictionary: Floats, penalty: float) -> tuple[Floats, Floats]:
    """Return `min |y - D a|^2 + penalty * |a|_1` for each signal, and what is left of it."""
    code = _lasso(signals @ dictionary.T, dictionary @ dictionary.T, penalty / 2)
    left = signals - code @ dictionary
    return (left**2).sum(axis=1) + penalty * np.abs(code).sum(axis=1), left


@kernel
def _lasso(pulls: Floats, gram: Floats, threshold: float) -> Floats:
    """Solve by coordinate descent. scikit-learn's solver loops in Python, and holds the GIL."""
    codes = np.zeros_like(pulls)
    for signal in range(len(pulls)):
        # `pull` is the product of each atom with what is left of the signal.
        code, pull = codes[signal], pulls[signal]
        for _ in range(SWEEPS):
            for atom in range(len(gram)):
                wanted = pull[atom] + gram[atom, atom] * code[atom]
                if code[atom] or abs(wanted) > threshold:
                    shrunk = wanted - min(max(wanted, -threshold), threshold)
                    change, alike = shrunk / gram[atom, atom] - code[atom], gram[atom]
                    code[atom] += change
                    for other in range(len(pull)):
                        pull[other] -= change * alike[other]
    return codes


def _mean_of_nearest(similar: Floats, fused: Floats, among: Bools, k: int) -> Floats:
    """Return each view's mean similarity, over each row's k nearest among the allowed ones."""
    order = np.argpartition(np.where(among, -fused, np.inf), min(k, len(fused) - 1), axis=1)
    rows, nearest = np.arange(len(fused))[:, None], order[:, :k]
    allowed = among[rows, nearest]
    total = (similar[:, rows, nearest] * allowed).sum(axis=(1, 2))
    return np.asarray(total / max(allowed.sum(), 1))
