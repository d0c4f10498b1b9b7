"""Synthetic QPs. Each builder takes a size and a generator, and returns A and b."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist, squareform

from replication.datasets import grid_problems
from replication.datasets.qp_program import Program

Pair = tuple[np.ndarray, np.ndarray]


def _random(n: int, rng: np.random.Generator) -> Pair:
    """The post's problem: A = GᵀG, with G and b uniform on (−5, 5)."""
    G = rng.uniform(-5, 5, (n, n))
    return G.T @ G, rng.uniform(-5, 5, n)


def _svm(n: int, rng: np.random.Generator) -> Pair:
    """A hard-margin dual without a bias: 10 normal features, noisy linear classes, the median distance as the width."""
    X = rng.standard_normal((n, 10))
    y, distance = np.where(X[:, 0] + 0.5 * rng.standard_normal(n) > 0, 1.0, -1.0), pdist(X)
    K = np.exp(-((squareform(distance) / np.median(distance)) ** 2) / 2)
    return np.outer(y, y) * K + 0.01 * np.eye(n), -np.ones(n)


def _deconvolution(n: int, rng: np.random.Generator) -> Pair:
    """Spikes at 5% of the positions, blurred by a Gaussian of σ = 3 samples, with 1% noise."""
    C, spikes = np.exp(-(np.subtract.outer(range(n), range(n)) ** 2) / 18), np.zeros(n)
    count = max(n // 20, 1)
    spikes[rng.choice(n, count, replace=False)] = rng.uniform(0.5, 1.5, count)
    signal = C @ spikes
    signal += 0.01 * np.sqrt(np.mean(signal**2)) * rng.standard_normal(n)
    return C.T @ C + 1e-6 * np.eye(n), -C.T @ signal


def _planted(share: float, low: float, n: int, rng: np.random.Generator) -> Pair:
    """A solution with this share of nonzero entries. A = CᵀC, with C of 2n rows and uniform on (low, 1)."""
    C, nonzero = rng.uniform(low, 1, (2 * n, n)), rng.permutation(n) < max(round(share * n), 1)
    A, x = C.T @ C, nonzero * rng.uniform(0.5, 1.5, n)
    return A, ~nonzero * rng.uniform(0, 0.2, n) * A.diagonal() - A @ x


SHARES = (0.05, 0.3, 1.0)
SIGNS = {"mixed signs": -1.0, "nonnegative": 0.0}
FAMILIES: dict[str, Callable[[int, np.random.Generator], Pair]] = {
    "random": _random,
    "svm": _svm,
    "deconvolution": _deconvolution,
} | {f"{signs} {share}": partial(_planted, share, low) for signs, low in SIGNS.items() for share in SHARES}
# The size of each of these is about its number of variables.
SPARSE_FAMILIES: dict[str, Callable[[int, np.random.Generator], Program]] = {
    "obstacle": grid_problems.obstacle,
    "torsion": grid_problems.torsion,
    "deblurring": grid_problems.deblurring,
}


def program(family: str, size: int, rng: np.random.Generator) -> Program:
    """A problem of any family."""
    return SPARSE_FAMILIES[family](size, rng) if family in SPARSE_FAMILIES else Program(*FAMILIES[family](size, rng))


def problem(family: str, n: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A, b and a start that is uniform on (0, 1]."""
    rng = np.random.default_rng(seed)
    return *FAMILIES[family](n, rng), 1 - rng.random(n)


NAMES = {f"qp-{name}": name for name in (*FAMILIES, *SPARSE_FAMILIES) if " " not in name}
"""The family behind each name that a study or a command takes."""
