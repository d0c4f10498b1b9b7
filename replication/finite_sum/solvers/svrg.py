"""Stochastic variance-reduced gradient."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.finite_sum.problem import Problem
from replication.finite_sum.solvers.stepped import Stepped


@dataclass(frozen=True, kw_only=True)
class SVRG(Stepped):
    """Stochastic variance-reduced gradient for a finite sum, the solver "svrg".

    Each epoch starts by keeping a snapshot x̃ of x, and the gradient of the whole objective f there. Each step draws a
    term fᵢ and sets::

        x ← x − η[∇fᵢ(x) − ∇fᵢ(x̃) + ∇f(x̃)]

    Parameters
    ----------
    step : float, optional
        The step η. The default is 1/(3L), where L is the largest Lipschitz constant of any term's gradient.

    Examples
    --------
    >>> from replication import finite_sum
    >>> finite_sum.minimize([[1, 0], [0, 1], [1, 1]], [1, 2, 3], solver=finite_sum.SVRG(), max_epochs=300).x.round(3)
    array([1., 2.])
    """

    citation: ClassVar[str] = "johnson2013"

    def iterates(self, problem: Problem, x: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        eta, N = self.eta(problem), problem.N
        while True:
            snapshot, full = x, problem.gradient(x)
            for i in rng.integers(N, size=N):
                x = x - eta * (problem.term_gradient(i, x) - problem.term_gradient(i, snapshot) + full)
            yield x
