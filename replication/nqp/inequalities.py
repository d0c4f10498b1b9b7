"""Inequalities Gx ≤ h, as the equalities Gx − s = 0 in further variables s ≤ h.

The entries of G and h are taken as they are, so a ray or a proof of infeasibility for the longer problem is one for
the caller's. The multiplier of a row of Gx − s = 0 is that of its inequality. Since h is only a bound, a far one does
no harm.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from replication.core.checks import frozen
from replication.nqp.equalities import Equalities
from replication.nqp.forms import QPMatrix
from replication.nqp.problem import FEASIBLE, Problem


def with_slacks(problem: Problem, stated: Equalities, G: np.ndarray, h: np.ndarray) -> tuple[Problem, Equalities]:
    """The problem in x and s, and the stated equalities with Gx − s = 0 below them."""
    count = len(h)
    longer = Problem(
        _padded(problem.A, count),
        frozen(np.append(problem.b, np.zeros(count))),
        frozen(np.append(problem.upper, h)),
        lower=frozen(np.append(problem.lower, np.full(count, -np.inf))),
        diagonal=frozen(np.append(problem.diagonal, np.zeros(count))),
        definite=problem.definite,
    )
    B = np.block([[stated.B, np.zeros((len(stated.B), count))], [G, -np.eye(count)]])
    return longer, replace(stated, B=frozen(B), c=frozen(np.append(stated.c, np.zeros(count))), slacks=count)


def start_with_slacks(x: np.ndarray, G: np.ndarray, h: np.ndarray) -> np.ndarray:
    """x and its s. A row that x breaks, or meets with no room but for rounding, starts as an active one."""
    values = G @ x
    is_active = values >= h - FEASIBLE * (np.abs(G) @ np.abs(x))
    return np.append(x, np.where(is_active, h, values))


def inequality_multipliers(problem: Problem, x: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """The fitted multipliers of the inequalities without their rounding: none is negative, and a slack row has 0."""
    slacks = slice(len(x) - len(fitted), None)
    room = problem.root[slacks] * (problem.upper[slacks] - x[slacks])
    size = max(np.abs(problem.root * x).max(), np.abs(problem.b / problem.root).max())
    is_slack = room > FEASIBLE * size
    return np.where(is_slack, 0.0, np.maximum(fitted, 0.0))


def _padded(A: QPMatrix, count: int) -> QPMatrix:
    """A in its own form, with so many further rows and columns of zeros."""
    n = A.shape[0]
    shape = n + count, n + count
    if isinstance(A, np.ndarray):
        return frozen(np.pad(A, (0, count)))
    if isinstance(A, LinearOperator):

        def product(v: np.ndarray) -> np.ndarray:
            return np.append(A @ v[:n], np.zeros(count))

        return LinearOperator(shape, matvec=product, rmatvec=product, dtype=np.float64)
    padded = sparse.csr_array((A.data, A.indices, np.pad(A.indptr, (0, count), mode="edge")), shape=shape)
    padded.indptr = frozen(padded.indptr)
    return padded
