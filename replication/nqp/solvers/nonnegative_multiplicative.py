"""The simple multiplicative update, for A ≥ 0 and b ≤ 0.

Equation numbers are those of the post that summarises Sha, Lin, Saul and Lee.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse.linalg import LinearOperator

from replication.core.errors import InputError
from replication.nqp.forms import QPMatrix, shows_negative_entry
from replication.nqp.problem import EPS, Problem
from replication.nqp.solvers.offsets import Offsets, require_finite_lower


def simple_update(x: np.ndarray, minus_b: np.ndarray, Ax: np.ndarray) -> np.ndarray:
    """(6): x ⊙ |b| ⊘ Ax. Since A ≥ 0, Ax vanishes only where x is 0 or its row of A is; the result is 0 there."""
    return x / np.where(Ax > 0, Ax, np.inf) * minus_b


def nonnegative_product(A: QPMatrix, x: np.ndarray) -> np.ndarray:
    """Ax for A ≥ 0 and x ≥ 0, as a divisor.

    An operator may work by FFT, which leaves rounding of either sign in the smallest entries. Those are raised.
    """
    Ax = A @ x
    return np.maximum(Ax, EPS * Ax.max(initial=0)) if isinstance(A, LinearOperator) else Ax


@dataclass(frozen=True)
class NonnegativeMU:
    """The simple multiplicative update for a quadratic program with A ≥ 0 and b ≤ 0, the solver "mu-nonneg".

    A step is equation (6) of the post that summarises Sha, Lin, Saul and Lee, and acts entry by entry::

        x ← x ⊙ |b| ⊘ Ax

    It has no settings. It takes an upper bound and a finite lower one, a sparse A and an operator, but no equality.

    Examples
    --------
    >>> from replication import nqp
    >>> nqp.solve([[2, 1], [1, 2]], [-4, -5], nqp.NonnegativeMU()).x.round(4)
    array([1., 2.])
    """

    citation: ClassVar[str] = "sha2007"
    monotone: ClassVar[bool] = True
    accepts_lower: ClassVar[bool] = True
    accepts_sparse: ClassVar[bool] = True
    accepts_operator: ClassVar[bool] = True

    def iterates(self, problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
        A, offsets = problem.A, Offsets(problem, x)
        linear = ~problem.curved & (problem.b < 0)  # these variables go straight to their upper bound
        while True:
            y, minus_b = offsets.y, np.maximum(-offsets.b, 0)
            yield offsets.move_to(np.where(linear, np.inf, simple_update(y, minus_b, nonnegative_product(A, y))))

    def check(self, problem: Problem) -> None:
        require_finite_lower(problem)
        if shows_negative_entry(problem.A) or (problem.A @ problem.lower + problem.b > 0).any():
            b = "b + A @ lower" if problem.lower.any() else "b"
            raise InputError(f"The simple update needs A >= 0 and {b} <= 0 in every entry. Use solver='mu' or 'auto'.")
