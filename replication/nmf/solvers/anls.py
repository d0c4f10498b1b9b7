"""Alternating nonnegative least squares, after Kim and Park."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.nmf.problem import Factors, Problem
from replication.nqp.least_squares import solve_gram


@dataclass(frozen=True)
class ANLS:
    """Kim and Park's alternating nonnegative least squares, the baseline "anls".

    It minimises exactly over H and then over W, by block principal pivoting. It computes in float64, and has no
    settings.

    Examples
    --------
    >>> from replication import nmf
    >>> nmf.factorize([[1, 2], [3, 6]], 1, "anls").relative_error < 1e-3
    True
    """

    citation: ClassVar[str] = "kim2011"
    monotone: ClassVar[bool] = True

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Factors]:
        W = W.astype(np.float64)
        while True:
            H = self.half_step(W.T @ W, problem.WtV(W), H)
            W = self.half_step(H @ H.T, problem.VHt(H).T, W.T).T
            yield W, H

    def half_step(self, G: np.ndarray, B: np.ndarray, X: np.ndarray) -> np.ndarray:
        # A row with Gₖₖ = 0 is optimal at any value. It is left as it is, so that its component can come back.
        return np.where(G.diagonal()[:, None] > 0, solve_gram(G, B, X), X)
