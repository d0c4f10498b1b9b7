"""The successive projection algorithm (Araújo et al., 2001; Gillis and Vavasis, 2014), as a start.

If each component appears pure in some column of V, those columns are the corners of the data. The column that is
farthest from the span of the corners found so far is another one. Where the coefficients sum to one, the plane through
those corners takes the place of their span, so that a dark corner is found too. V is read only through its products.
"""

import math

import numpy as np

from replication.core.errors import InputError
from replication.matrices.matrix import Matrix
from replication.nmf.half_steps import HalfStep
from replication.nmf.objective import ElasticNet
from replication.nmf.problem import Factors, Problem

ROUNDINGS = 100  # A direction is noise if it leaves the span so far by under this many times the machine epsilon.


def spa(problem: Problem, rank: int) -> Factors:
    """The fixed columns and then the chosen columns of V as W, and the H that fits V best with them."""
    matrix, (M, N) = problem.matrix, problem.shape
    store, fixed = matrix.store, problem.fixed_columns
    if rank - fixed > N:
        raise InputError(f"init='spa' takes {rank - fixed} columns of V, which has {N}. Use init='random'.")
    sums, squares = store.get(store.run(_column_sizes, [])[0][0])
    # Mixtures lie between the corners only if their coefficients sum to one. If they need not, each column is measured
    # as if it were scaled to unit sum, which has the same effect.
    weights = np.ones(N) if problem.sum_to_one else 1 / np.where(sums > 0, sums, np.inf) ** 2
    Wt, basis = np.zeros((rank, M)), np.zeros((0, M))
    Wt[:fixed] = problem.constraints.fixed_Wt if fixed else 0
    unused, origin = np.ones(N, bool), np.zeros(M)
    for k in range(rank):
        if k >= fixed:
            j = int(np.argmax(np.where(unused, np.maximum(squares, 0) * weights, -1)))
            Wt[k], unused[j] = store.times_Vt(np.eye(1, N, j, matrix.dtype))[0], False
        if problem.sum_to_one and k == 0:
            origin = Wt[0]
            squares = squares - 2 * store.times_V(Wt[:1].astype(matrix.dtype))[0] + origin @ origin
        direction = Wt[k] - origin
        for _ in range(2):  # One pass of Gram–Schmidt would leave its rounding.
            direction = direction - basis @ direction @ basis
        if np.linalg.norm(direction) > ROUNDINGS * np.finfo(matrix.dtype).eps * np.linalg.norm(Wt[k]):
            basis = np.vstack([basis, direction / np.linalg.norm(direction)])
            squares = squares - (store.times_V(basis[-1:].astype(matrix.dtype))[0] - basis[-1] @ origin) ** 2
    if not problem.sum_to_one:  # As in the other starts, W and H share the size of V evenly.
        Wt[fixed:] /= math.sqrt(matrix.typical_entry)

    Wt = Wt.astype(matrix.dtype)
    step = HalfStep(None, ElasticNet(), sum_to_one=problem.sum_to_one)
    H = step(store.gram_of_W(Wt), store.times_V(Wt), np.full((rank, N), 1 / rank, matrix.dtype))
    parts = H * Wt.sum(axis=1, keepdims=True)
    H[(parts > 0) & (parts < ROUNDINGS * np.finfo(H.dtype).eps * parts.sum(axis=0))] = 0  # These are rounding.
    return Wt.T, H


def _column_sizes(V: Matrix) -> tuple[list[np.ndarray], int]:
    """The sum and the sum of squares of each column, as two rows."""
    sizes, ones = np.zeros((2, V.shape[1])), np.ones((1, V.shape[0]))
    for patch in V.patches(zeros=False):
        patch.add_product(sizes[:1], ones, abs(patch.values), 1)
        patch.add_product(sizes[1:], ones, patch.values**2, 1)
    return [sizes], 0
