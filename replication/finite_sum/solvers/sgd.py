"""Stochastic gradient descent. Equation numbers are Shi and Bai's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.core import checks
from replication.finite_sum.problem import Problem
from replication.finite_sum.solvers.stepped import Stepped


@dataclass(frozen=True, kw_only=True)
class SGD(Stepped):
    """Stochastic gradient descent for a finite sum, the solver "sgd".

    Each step draws a term fᵢ of the sum, and sets x ← x − η∇fᵢ(x). That is equation (5) of Shi and Bai.

    Parameters
    ----------
    step : float, optional
        The first step η. The default is 1/(3L), where L is the largest Lipschitz constant of any term's gradient.
    decay : float, default 1
        The factor by which η is multiplied after each epoch.

    Examples
    --------
    >>> from replication import finite_sum
    >>> finite_sum.minimize([[1, 0], [0, 1], [1, 1]], [1, 2, 3], solver=finite_sum.SGD(step=0.5)).x.round(3)
    array([1., 2.])
    """

    decay: float = 1.0

    citation: ClassVar[str] = "robbins1951"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("decay", self.decay, 0, 1, above=True)

    def iterates(self, problem: Problem, x: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        eta, N = self.eta(problem), problem.N
        while True:
            for i in rng.integers(N, size=N):
                x = x - eta * problem.term_gradient(i, x)
            eta *= self.decay
            yield x
