"""Gillis and Glineur's accelerated multiplicative update."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.nmf.problem import Factors, Problem


@dataclass(frozen=True, kw_only=True)
class AcceleratedMU:
    """Gillis and Glineur's accelerated multiplicative update, the baseline "accelerated-mu".

    Each half of Lee and Seung's update is X ← X ⊙ B ⊘ GX, with G = WᵀW and B = WᵀV for X = H, and likewise for X = Wᵀ.
    G and B cost far more than the update, so the update is repeated with the same G and B.

    Parameters
    ----------
    alpha : float, default 2
        The α in the limit of ⌊1 + αρ⌋ updates in a half-step, where the first costs ρ times as much as a repeat.
    epsilon : float, default 0.1
        A half-step ends sooner if an update changes X by less than this share of what the first one did.

    Examples
    --------
    >>> from replication import nmf
    >>> nmf.factorize([[1, 2], [3, 6]], 1, "accelerated-mu:alpha=1").relative_error < 1e-3
    True
    """

    alpha: float = 2.0
    epsilon: float = 0.1

    citation: ClassVar[str] = "gillis2012"
    monotone: ClassVar[bool] = True
    search_ranges: ClassVar[SearchRanges] = {
        "alpha": {"low": 0.1, "high": 8.0, "log": True},
        "epsilon": {"low": 0.01, "high": 0.5, "log": True},
    }

    def __post_init__(self) -> None:
        checks.number("alpha", self.alpha, 0)
        checks.number("epsilon", self.epsilon, 0, 1)

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Factors]:
        (M, N), K, floor = problem.shape, len(H), problem.floor
        rho_H = 1 + (problem.matrix.nonzero + M * K) / (N * K + N)
        rho_W = 1 + (problem.matrix.nonzero + N * K) / (M * K + M)
        W, H = np.maximum(W, floor), np.maximum(H, floor)
        while True:
            H = self.half_step(W.T @ W, problem.WtV(W), H, rho_H, floor)
            W = self.half_step(H @ H.T, problem.VHt(H).T, W.T, rho_W, floor).T
            yield W, H

    def half_step(self, G: np.ndarray, B: np.ndarray, X: np.ndarray, rho: float, floor: float) -> np.ndarray:
        changes = []
        for _ in range(int(1 + self.alpha * rho)):
            previous, X = X, np.maximum(X * (B / (G @ X)), floor)
            changes.append(np.linalg.norm(X - previous))
            if changes[-1] <= self.epsilon * changes[0]:
                break
        return X
