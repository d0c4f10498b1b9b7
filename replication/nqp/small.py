"""A short way for small dense problems, on which the checks and the driver would cost several times the solve.

It answers only with a point that passes the same KKT test as any other. Whatever is unusual, every invalid A and b
included, is left to the general way, which alone gives messages and other statuses.
"""

import math
from contextlib import suppress
from time import perf_counter

import numpy as np
from numpy.typing import ArrayLike

from replication.core.checks import frozen
from replication.core.driver import History, Limits
from replication.kernels.compiling import for_size
from replication.kernels.small_qp import solve_small
from replication.nqp.bounds import as_bounds

LARGEST = 100  # A problem with more variables takes the general way.
# A problem with so few variables is most likely someone's first try, so it runs as plain Python and waits for no
# compiler. Larger ones are compiled, which is ten times as fast.
INTERPRETED = 3
_PLAIN = (np.dtype(float), np.dtype(int))
_ZEROS, _INFINITIES = frozen(np.zeros(LARGEST)), frozen(np.full(LARGEST, np.inf))


def solved_at_once(
    A: object, b: object, lower: ArrayLike | None, upper: ArrayLike | None, limits: Limits
) -> tuple[np.ndarray, float, History] | None:
    """x, its KKT residual and a history of at most one iteration; or None."""
    if type(A) is list and type(b) is list and len(b) <= LARGEST:
        with suppress(ValueError):  # The rows may differ in length.
            A, b = np.array(A), np.array(b)
    if not (
        type(A) is np.ndarray and type(b) is np.ndarray and A.dtype in _PLAIN and b.dtype in _PLAIN and b.ndim == 1
    ):
        return None
    n = len(b)
    if not (0 < n <= LARGEST and A.shape == (n, n) and limits.iterations and limits.seconds and limits.tol):
        return None
    if upper is None and type(lower) is int and lower == 0:
        low, high = _ZEROS[:n], _INFINITIES[:n]
    elif hasattr(lower, "iloc") or hasattr(upper, "iloc"):  # Labels must be compared.
        return None
    else:
        low, high = as_bounds(lower, upper, n)
    x, objectives, seconds = np.empty(n), np.empty(2), np.zeros(2)
    began = perf_counter()
    A, b = frozen(np.ascontiguousarray(A, float)), frozen(np.ascontiguousarray(b, float))
    residual = for_size(solve_small, n, INTERPRETED)(A, b, low, high, x, objectives)
    seconds[1] = perf_counter() - began
    first, last = objectives.tolist()
    if not (residual <= limits.tol and -math.inf < last <= first < math.inf):
        return None
    return x, residual, History(objectives, seconds) if last < first else History(objectives[:1], seconds[:1])
