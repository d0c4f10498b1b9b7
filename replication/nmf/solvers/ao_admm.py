"""Huang, Sidiropoulos and Liavas's alternating optimisation, with ADMM for each half-step."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.linalg import norm

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.nmf.problem import Factors, Problem


@dataclass(frozen=True, kw_only=True)
class AOADMM:
    """Huang, Sidiropoulos and Liavas's alternating optimisation with ADMM, the baseline "ao-admm".

    A half-step keeps two copies of the factor X: one solves least squares without bounds, and the other is nonnegative.
    A dual variable U draws them together. Each half-step starts from the last X and U of its factor.

    Parameters
    ----------
    max_steps : int, default 10
        The most ADMM steps in a half-step.
    epsilon : float, default 0.01
        A half-step ends sooner if the squares of its relative primal and dual residuals are both under this.

    Examples
    --------
    >>> from replication import nmf
    >>> nmf.factorize([[1, 2], [3, 6]], 1, "ao-admm:max_steps=5").relative_error < 1e-3
    True
    """

    max_steps: int = 10
    epsilon: float = 0.01

    citation: ClassVar[str] = "huang2016"
    search_ranges: ClassVar[SearchRanges] = {
        "max_steps": {"low": 1, "high": 50, "log": True, "integer": True},
        "epsilon": {"low": 1e-6, "high": 0.1, "log": True},
    }

    def __post_init__(self) -> None:
        checks.integer("max_steps", self.max_steps, 1)
        checks.number("epsilon", self.epsilon, 0, 1)

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Factors]:
        Wt = np.ascontiguousarray(W.T)
        U_of_Wt, U_of_H = np.zeros_like(Wt), np.zeros_like(H)
        while True:
            H, U_of_H = self.half_step(Wt @ Wt.T, problem.WtV(Wt.T), H, U_of_H)
            Wt, U_of_Wt = self.half_step(H @ H.T, problem.VHt(H).T, Wt, U_of_Wt)
            yield Wt.T, H

    def half_step(self, G: np.ndarray, B: np.ndarray, X: np.ndarray, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rho = np.trace(G) / len(G) or 1.0
        # The condition number of G + ρI is at most K + 1, so its inverse is as accurate as a Cholesky factor.
        inverse = np.linalg.inv(G + rho * np.eye(len(G), dtype=G.dtype))
        for _ in range(self.max_steps):
            least_squares = inverse @ (B + rho * (X + U))
            previous, X = X, np.maximum(least_squares - U, 0)
            U = U + X - least_squares
            primal, dual = norm(X - least_squares) ** 2, norm(X - previous) ** 2
            if primal <= self.epsilon * norm(X) ** 2 and dual <= self.epsilon * norm(U) ** 2:
                break
        return X, U
