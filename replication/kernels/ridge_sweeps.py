"""Coordinate descent on nonnegative QPs that share a matrix but for its diagonal: min ½xᵀ(G + diag r)x − bᵀx."""

import numpy as np

from replication.core.checks import frozen
from replication.kernels.compiling import kernel, spread
from replication.kernels.sweeps import orders_of_rows

WIDTH = 128  # So many columns stay in the cache together.


@kernel
def _sweep(
    first: int, last: int, G: np.ndarray, ridge: np.ndarray, B: np.ndarray, X: np.ndarray, order: np.ndarray
) -> None:
    room = np.empty(WIDTH)
    for left in range(first, last, WIDTH):
        right = min(left + WIDTH, last)
        for k in order:
            target, added, row = B[k, left:right], ridge[k, left:right], X[k, left:right]
            for j in range(len(row)):
                room[j] = target[j]
            for i in range(len(X)):
                coupling, other = G[k, i] if i != k else 0.0, X[i, left:right]
                for j in range(len(row)):
                    room[j] -= coupling * other[j]
            own = G[k, k]
            for j in range(len(row)):  # A variable without curvature goes to zero.
                row[j] = room[j] / (own + added[j]) if room[j] > 0 and own + added[j] > 0 else 0.0


def sweep_with_ridge(
    G: np.ndarray, ridge: np.ndarray, B: np.ndarray, X: np.ndarray, sweeps: int, fixed: int = 0
) -> np.ndarray:
    """X after shuffled sweeps, in float64. `ridge` and B have X's shape, and its first `fixed` rows stay."""
    G, ridge, B = (frozen(np.ascontiguousarray(each, np.float64)) for each in (G, ridge, B))
    X = np.array(X, np.float64, order="C")
    order = orders_of_rows(len(X) - fixed, sweeps, shuffled=True) + np.uint32(fixed)
    spread(_sweep, X.shape[1], 2 * sweeps * len(X) * X.size, G, ridge, B, X, order[order < len(X)])
    return X
