"""The checks, the solution and the KKT residual of a small definite QP with bounds, in one call."""

import numpy as np

from replication.kernels.compiling import inner_kernel, kernel
from replication.kernels.optimality import gradient_and_coupling, residuals
from replication.kernels.small_cholesky import factorize, substitute

SAFE_PIVOT = 1e-6  # A is safely definite if each Cholesky pivot is above this share of its diagonal entry.
ASYMMETRY = 1e-14  # This much is rounding, once A is scaled to a unit diagonal.
CHANCES = 3  # After this many rounds without fewer wrong variables, only one is swapped at a time.


@inner_kernel
def _is_safely_definite(A: np.ndarray, root: np.ndarray, index: np.ndarray, L: np.ndarray) -> bool:
    """It is false for entries that are not finite, since every comparison with NaN is."""
    factorize(A, index, 0.0, 0.0, L)
    sound = True
    for i in range(len(A)):
        sound &= L[i, i] ** 2 > SAFE_PIVOT * A[i, i] > 0
        for j in range(i):
            sound &= abs(A[i, j] - A[j, i]) <= ASYMMETRY * root[i] * root[j]
    return sound


@kernel
def solve_small(
    A: np.ndarray, b: np.ndarray, lower: np.ndarray, upper: np.ndarray, x: np.ndarray, objectives: np.ndarray
) -> float:
    """Solve by block principal pivoting. Returns the KKT residual, or NaN if the problem needs the general method.

    The answer goes to x, and `objectives` gets the value at the point nearest to zero and that at the answer.
    """
    n = len(b)
    L, root, step, zeros = np.empty((n, n)), np.empty(n), np.empty(n), np.empty(n)
    index, free, curved = np.empty(n, np.intp), np.empty(n, np.bool_), np.empty(n, np.bool_)
    for i in range(n):
        x[i] = min(max(0.0, lower[i]), upper[i])
        root[i], index[i], zeros[i], free[i], curved[i] = np.sqrt(A[i, i]), i, 0.0, lower[i] < x[i] < upper[i], True
    if not _is_safely_definite(A, root, index[:n], L):
        return np.nan

    fewest, chances = n + 1, CHANCES
    for rounds in range(2 * n + 20):
        gradient, coupling = gradient_and_coupling(A, b, x)
        value, wrong = 0.0, 0
        for i in range(n):
            value += x[i] * (gradient[i] / 2 + b[i] / 2)
            can_move = x[i] < upper[i] if gradient[i] < 0 else gradient[i] > 0 and x[i] > lower[i]
            index[wrong] = i
            wrong += not lower[i] <= x[i] <= upper[i] if free[i] else can_move
        objectives[min(rounds, 1)] = value
        if rounds and not wrong:
            worst = 0.0
            for residual in residuals(x, gradient, coupling, zeros, zeros, b, lower, upper, root, curved, 0.0):
                worst = worst if abs(residual) <= worst or np.isnan(worst) else abs(residual)
            return worst

        fewest, chances = (wrong, CHANCES) if wrong < fewest else (fewest, chances - 1)
        for p in range(0 if chances >= 0 else max(wrong - 1, 0), wrong):
            i = index[p]
            free[i], x[i] = not free[i], min(max(x[i], lower[i]), upper[i])
        # The solve is for the free variables themselves, so that no rounding of an earlier round remains in them.
        count = 0
        for i in range(n):
            index[count], x[i] = i, 0.0 if free[i] else x[i]
            count += free[i]
        gradient = gradient_and_coupling(A, b, x)[0]
        for p in range(count):
            step[p] = -gradient[index[p]]
        factorize(A, index[:count], 0.0, 0.0, L)
        substitute(L, step[:count])
        for p in range(count):
            x[index[p]] = step[p]
    return np.nan
