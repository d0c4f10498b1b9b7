"""Many small QPs, min ½xᵀGx − bᵀx over x ≥ 0, where each column b of B may have a matrix G of its own.

G is a stack of shape (columns, K, K), or (1, K, K) if all columns share it. All work is in float64.
"""

import numpy as np

from replication.core.checks import frozen
from replication.kernels.compiling import inner_kernel, kernel, spread
from replication.kernels.small_cholesky import factorize, substitute

ROUNDING = 1e-13  # A gradient under this share of its terms is zero.
SWEEPS = 2  # This many sweeps of coordinate descent guess the zeros.


@inner_kernel
def _slope(G: np.ndarray, b: np.ndarray, x: np.ndarray, k: int) -> float:
    slope = -b[k]
    for i in range(len(x)):
        slope += G[k, i] * x[i]
    return slope


@inner_kernel
def _sweep(G: np.ndarray, b: np.ndarray, x: np.ndarray) -> None:
    """The best value of each variable in turn. One without curvature goes to zero."""
    for k in range(len(x)):
        x[k] = max(x[k] - _slope(G, b, x, k) / G[k, k], 0.0) if G[k, k] > 0 else 0.0


@inner_kernel
def _exchange(G: np.ndarray, b: np.ndarray, x: np.ndarray) -> None:
    """The best transfer between each variable in turn and the largest one, which keeps their sum."""
    p = np.argmax(x)
    for k in range(len(x)):
        slope, curvature = _slope(G, b, x, k) - _slope(G, b, x, p), G[k, k] + G[p, p] - 2 * G[k, p]
        if k != p and slope != 0:
            step = min(max(-slope / max(curvature, 1e-300), -x[k]), x[p])
            x[k], x[p] = x[k] + step, x[p] - step


@inner_kernel
def _most_violated(G: np.ndarray, b: np.ndarray, x: np.ndarray, sum_to_one: bool) -> int:
    """The variable at zero whose gradient is most negative beside its terms, or −1 if there is none."""
    multiplier, entering, worst = 0.0, -1, -ROUNDING
    if sum_to_one:
        multiplier = -_slope(G, b, x, np.argmax(x))
    for k in range(len(x)):
        if x[k] == 0 and (sum_to_one or G[k, k] > 0):
            slope = _slope(G, b, x, k)
            share = (slope + multiplier) / (abs(slope + b[k]) + abs(b[k]) + abs(multiplier) + 1e-300)
            if share < worst:
                entering, worst = k, share
    return entering


@inner_kernel
def _solve(
    G: np.ndarray, b: np.ndarray, x: np.ndarray, sum_to_one: bool, least: float, L: np.ndarray, work: np.ndarray
) -> None:
    """A primal active-set method from the feasible x: step to the minimum on the free set, or to the first bound."""
    free, entering, shift = np.empty(len(x), np.intp), -1, 0.0
    if sum_to_one:  # Adding a number to all of G changes no step that keeps the sum, and makes G definite.
        shift = np.trace(G) / len(x)
        if not shift > 0:
            return
    for _ in range(4 * len(x) + 10):
        count = 0
        for k in range(len(x)):
            free[count] = k
            count += x[k] > 0 or k == entering
        step, response = work[0, :count], work[1, :count]
        for i in range(count):
            step[i], response[i] = -_slope(G, b, x, free[i]), 1.0
        factorize(G, free[:count], shift, least, L)
        substitute(L, step)
        if sum_to_one:
            substitute(L, response)
            multiplier = step.sum() / response.sum()
            for i in range(count):
                step[i] -= multiplier * response[i]
        length, blocking = 1.0, -1
        for i in range(count):
            if x[free[i]] + length * step[i] < 0:
                length, blocking = -x[free[i]] / step[i], free[i]
        for i in range(count):
            x[free[i]] = 0.0 if free[i] == blocking else max(x[free[i]] + length * step[i], 0.0)
        entering = -1 if blocking >= 0 else _most_violated(G, b, x, sum_to_one)
        if length == 0 or (blocking < 0 and entering < 0):
            return


@kernel
def _descend(
    first: int, last: int, G: np.ndarray, B: np.ndarray, X: np.ndarray, sum_to_one: bool, least: float
) -> None:
    L, work = np.empty((X.shape[1], X.shape[1])), np.empty((2, X.shape[1]))
    for j in range(first, last):
        own = G[j if len(G) > 1 else 0]
        for _ in range(SWEEPS):
            if sum_to_one:
                _exchange(own, B[j], X[j])
            else:
                _sweep(own, B[j], X[j])
        _solve(own, B[j], X[j], sum_to_one, least, L, work)


def solve_columns(G: np.ndarray, B: np.ndarray, X: np.ndarray, sum_to_one: bool = False) -> np.ndarray:
    """The exact minimisers, of shape (K, columns) as X is. With `sum_to_one`, each keeps the sum that it has in X."""
    least = 100 * float(np.finfo(G.dtype).eps)
    G, Bt = (frozen(np.ascontiguousarray(each, np.float64)) for each in (G, B.T))
    Xt = np.array(X.T, np.float64, order="C")
    spread(_descend, len(Xt), 2 * SWEEPS * len(X) * X.size, G, Bt, Xt, sum_to_one, least)
    return np.ascontiguousarray(Xt.T, X.dtype)
