"""Stochastic variance-adjusted gradient, with SAG and SAGA as special cases. Equation numbers are Shi and Bai's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.core import checks
from replication.finite_sum.problem import Problem
from replication.finite_sum.solvers.stepped import Stepped


@dataclass(frozen=True, kw_only=True)
class SVAG(Stepped):
    """Stochastic variance-adjusted gradient for a finite sum: the solvers "svag", "sag" and "saga".

    A table keeps the last gradient yⱼ of each of the N terms, and starts at zero. Each step draws a term fᵢ, takes
    equation (6) of Shi and Bai, and then puts the gradient that it used into the table as yᵢ::

        x ← x − η[(θ/N)(∇fᵢ(x) − yᵢ) + (1/N) Σ yⱼ]

    Parameters
    ----------
    step : float, optional
        The step η. The default is 1/(3L), where L is the largest Lipschitz constant of any term's gradient.
    theta : float, optional
        The weight θ itself, and not θ/N. 1 gives SAG. The default is N, which gives SAGA.

    Examples
    --------
    >>> from replication import finite_sum
    >>> sag = finite_sum.SVAG(theta=1)
    >>> finite_sum.minimize([[1, 0], [0, 1], [1, 1]], [1, 2, 3], solver=sag, max_epochs=300).x.round(3)
    array([1., 2.])
    """

    theta: float | None = None

    citation: ClassVar[str] = "morin2019"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.theta is not None:
            checks.number("theta", self.theta, 0)

    def iterates(self, problem: Problem, x: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        eta, N = self.eta(problem), problem.N
        theta = N if self.theta is None else self.theta
        y, mean = np.zeros((N, len(x))), np.zeros(len(x))
        while True:
            for i in rng.integers(N, size=N):
                gradient = problem.term_gradient(i, x)
                innovation = gradient - y[i]
                x = x - eta * (theta / N * innovation + mean)
                y[i], mean = gradient, mean + innovation / N
            yield x
