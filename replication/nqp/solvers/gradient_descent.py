"""Gradient descent. The equation numbers are those of the post on Sha, Lin, Saul and Lee."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from replication.nqp.problem import Problem
from replication.nqp.solvers.gradient import GradientMethod


@dataclass(frozen=True)
class GradientDescent(GradientMethod):
    """Plain gradient descent for a quadratic program, the solver "gd".

    Its step is x ← x − η(Ax + b), which is equation (1) of the post on Sha, Lin, Saul and Lee. It ignores the bounds,
    so its answer may be infeasible. It takes no equality.

    Parameters
    ----------
    step : float, optional
        The step η. The default is 1/‖A‖₂.
    step_multiple : float, default 1
        A factor on `step`, or on the default step. A multiple of the default suits a problem of any scale.

    Examples
    --------
    >>> from replication import nqp
    >>> solution = nqp.solve([[2, 1], [1, 2]], [-1, 1], nqp.GradientDescent(), max_iter=100)
    >>> solution.x.round(4), solution.feasible
    (array([ 1., -1.]), False)
    """

    def iterates(self, problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
        A, b, eta = problem.A, problem.b, self.eta(problem, x)
        while True:
            x = x - eta * (A @ x + b)
            yield x
