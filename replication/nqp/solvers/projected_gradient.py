"""Projected gradient. The equation numbers are those of the post on Sha, Lin, Saul and Lee."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from replication.nqp.problem import Problem
from replication.nqp.solvers.gradient import GradientMethod


@dataclass(frozen=True)
class ProjectedGradient(GradientMethod):
    """Projected gradient descent for a quadratic program, the solver "pgd".

    It takes the step x ← x − η(Ax + b), and clips x to its bounds. For x ≥ 0 that is equation (2) of the post on Sha,
    Lin, Saul and Lee. It takes no equality.

    Parameters
    ----------
    step : float, optional
        The step η. The default is 1/‖A‖₂, and the method descends for up to twice that.
    step_multiple : float, default 1
        A factor on `step`, or on the default step. A multiple of the default suits a problem of any scale.

    Examples
    --------
    >>> from replication import nqp
    >>> nqp.solve([[2, 1], [1, 2]], [-1, 1], nqp.ProjectedGradient(step_multiple=1.5)).x.round(4)
    array([0.5, 0. ])
    """

    @property
    def monotone(self) -> bool:
        return self.step is None and self.step_multiple <= 2

    def iterates(self, problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
        A, b, eta = problem.A, problem.b, self.eta(problem, x)
        while True:
            x = np.clip(x - eta * (A @ x + b), problem.lower, problem.upper)
            yield x
