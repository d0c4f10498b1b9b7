"""A preconditioner for matrices like a Laplacian: algebraic multigrid by aggregation, with Notay's K-cycle.

Such a matrix is nearly blind to smooth errors, and so are gradient steps. On groups of neighbouring variables those
errors are less smooth, and on groups of groups less still.
"""

import numpy as np
from scipy import sparse

from replication.core.checks import frozen
from replication.kernels.aggregation import group_variables, sum_over_groups
from replication.nqp.solvers.large.moves import Linear

COARSEST = 100  # A coarse matrix with at most this many variables is inverted.
DAMPING = 0.75  # Jacobi's method on a diagonally dominant matrix converges with any damping under 1.
SHIFT = 1e-13  # This share of the diagonal is added, so that a singular coarse matrix can be inverted.


def suits(A: sparse.csr_array, diagonal: np.ndarray) -> bool:
    """Whether most rows sum to about zero, and the positive entries are mostly those of the diagonal."""
    some = slice(None, None, 1 + len(diagonal) // 1000)
    rows, diagonal = A[some], diagonal[some]
    level = np.abs(rows.sum(axis=1)) <= 0.01 * diagonal
    dominant = abs(rows).sum(axis=1) <= 2.3 * diagonal
    return bool((level & dominant).mean() > 0.8 and dominant.mean() > 0.99)


class Multigrid:
    """An approximate inverse of the rows and columns of A that are `free`. It gives zero for the other variables."""

    def __init__(self, A: sparse.csr_array, times_A: Linear, diagonal: np.ndarray, free: np.ndarray) -> None:
        arrays = frozen(A.data), frozen(A.indices), frozen(A.indptr)
        self.times_A, self.weights = times_A, np.where(free, DAMPING / diagonal, 0.0)
        self.group, count = group_variables(*arrays, free)
        coarse = sparse.csr_array(sum_over_groups(*arrays, self.group, count), shape=(count, count))
        # A group that no other variable holds in place has a zero diagonal entry, up to rounding.
        coarse_diagonal = coarse.diagonal() + SHIFT * self._summed(diagonal)
        self.solve_coarse: Linear
        if count <= COARSEST:
            dense = coarse.toarray()
            np.fill_diagonal(dense, coarse_diagonal)
            self.solve_coarse = np.linalg.inv(dense).__matmul__
        else:
            cycle = Multigrid(coarse, coarse.__matmul__, coarse_diagonal, np.ones(count, bool))
            # Visiting the coarse matrix twice is cheap only if it is much smaller.
            self.solve_coarse = cycle.two_steps if 3 * coarse.nnz < A.nnz else cycle

    def __call__(self, r: np.ndarray) -> np.ndarray:
        """A step of Jacobi's method, a correction from the groups, and another step."""
        z = self.weights * r
        correction = self.solve_coarse(self._summed(r - self.times_A(z)))
        z += np.concatenate([[0.0], correction])[self.group]
        z += self.weights * (r - self.times_A(z))
        return z

    def two_steps(self, r: np.ndarray) -> np.ndarray:
        """Two steps of conjugate gradients for Az = r, each preconditioned by a cycle."""
        first = self(r)
        A_first = self.times_A(first)
        if not (curvature := first @ A_first) > 0:
            return first
        length = first @ r / curvature
        rest = r - length * A_first
        second = self(rest)
        second -= second @ A_first / curvature * first
        curvature = second @ self.times_A(second)
        return length * first + (second @ rest / curvature if curvature > 0 else 0.0) * second

    def _summed(self, v: np.ndarray) -> np.ndarray:
        return np.bincount(self.group, v)[1:]
