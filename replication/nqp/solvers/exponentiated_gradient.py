"""Exponentiated gradient. The equation numbers are those of the post on Sha, Lin, Saul and Lee."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.core.solvers import SearchRanges
from replication.nqp.problem import Problem
from replication.nqp.solvers.gradient import GradientMethod, spectral_norm
from replication.nqp.solvers.offsets import Offsets, require_finite_lower


@dataclass(frozen=True)
class ExponentiatedGradient(GradientMethod):
    """Exponentiated gradient for a quadratic program, the solver "eg".

    Each entry of x is multiplied by a positive factor, and then clipped at its upper bound::

        x ← x ⊙ exp(−η(Ax + b))

    These are equations (3) and (4) of the post on Sha, Lin, Saul and Lee. Under a lower bound, which must be finite,
    x − lower takes the place of x. It takes no equality.

    Parameters
    ----------
    step : float, optional
        The step η. No fixed η suits every problem. The default is ``1 / (‖A‖₂ max x₀ + max|b|)`` for the start x₀.
    step_multiple : float, default 1
        A factor on `step`, or on the default step. A multiple of the default suits a problem of any scale.

    Examples
    --------
    >>> from replication import nqp
    >>> nqp.solve([[2, 1], [1, 2]], [-1, 1], nqp.ExponentiatedGradient()).x.round(4)
    array([0.5, 0. ])
    """

    search_ranges: ClassVar[SearchRanges] = {"step_multiple": {"low": 0.1, "high": 300.0, "log": True}}

    def default_step(self, problem: Problem, x0: np.ndarray) -> float:
        return 1 / (spectral_norm(problem.A) * Offsets(problem, x0).y.max(initial=0) + problem.typical_gradient)

    def iterates(self, problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
        A, b, eta, offsets = problem.A, problem.b, self.eta(problem, x), Offsets(problem, x)
        while True:
            exponent = np.clip(-eta * (A @ x + b), -50, 50)  # an infinite factor would turn a zero of x into NaN
            x = offsets.move_to(offsets.y * np.exp(exponent))
            yield x

    def check(self, problem: Problem) -> None:
        require_finite_lower(problem)
