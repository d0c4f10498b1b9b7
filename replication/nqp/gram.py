"""Many QPs that share one matrix: min ½xᵀGx − bᵀx over x ≥ 0, for each column b of B.

This is least squares in Gram form, with G = CᵀC and B = CᵀD. It is also each half-step of NMF.
"""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy.linalg import lapack

from replication.core.checks import frozen
from replication.core.driver import Halt
from replication.kernels.entries import largest_in_columns
from replication.kernels.sweeps import sweep
from replication.nqp.methods import note
from replication.nqp.region import Region
from replication.nqp.solvers import active_set, block_pivoting
from replication.nqp.solvers.exact import Exact

MAX_BATCHED = 128  # With more unknowns, the Cholesky factors of the columns that are solved together leave the cache.
MAX_BATCHED_CONDITION = 1e11  # Beyond this, rounding could give a factorisation a negative pivot.
OPERATIONS_PER_BATCH = 1e10  # These take a fraction of a second, after which Python can notice Ctrl-C.


def solve_gram(G: np.ndarray, B: np.ndarray, X0: np.ndarray | None = None) -> np.ndarray:
    """The exact minimiser of ½xᵀGx − bᵀx over x ≥ 0 for each column b of B, in float64.

    G is (n, n), symmetric and semidefinite, and B is (n, p) with its columns in the range of G. Neither is checked.
    Where G is singular, the positive entries of a solution belong to independent columns of G. X0 ≥ 0, of the shape of
    B, is a guess that may save time.
    """
    X, used = np.zeros(B.shape), np.flatnonzero(G.diagonal() > 0)
    if not len(used) or not X.size:
        return X
    scale = 1 / np.sqrt(G.diagonal()[used, None].astype(np.float64))
    G, B = frozen(G[np.ix_(used, used)] * scale * scale.T), np.ascontiguousarray(B[used] * scale)
    start = None if X0 is None else X0[used] / scale
    solved, unfinished, region = np.zeros(B.shape), np.arange(B.shape[1]), Region.nonnegative(len(G))
    if len(G) <= MAX_BATCHED and condition(G) <= MAX_BATCHED_CONDITION:
        solved, unfinished = solve_together(G, B, region, start)
    for j in unfinished:
        steps = column_steps(G, B[:, j], solved[:, j] if start is None else start[:, j], region)
        solved[:, j] = deque(steps, maxlen=1).pop()
    X[used] = solved * scale
    return X


def condition(G: np.ndarray) -> float:
    """An estimate of the condition number of G after scaling to a unit diagonal. It is infinite if G is singular."""
    if not len(G) or not G.diagonal().all():
        return math.inf
    unit = G / np.sqrt(np.outer(G.diagonal(), G.diagonal()))
    try:
        lower = np.linalg.cholesky(unit)  # SciPy's would hold the interpreter lock, and so delay Ctrl-C.
    except np.linalg.LinAlgError:
        return math.inf
    return 1 / max(lapack.dpocon(lower.T, np.abs(unit).sum(axis=0).max())[0], 1e-300)


def solve_together(
    G: np.ndarray, B: np.ndarray, region: Region, start: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """X for a small definite G, and the indices of the few columns that are still to be solved."""
    note("batched pivoting")
    width = int(OPERATIONS_PER_BATCH / (len(G) + 16) ** 3)
    parts, unfinished = [], []
    for first in range(0, B.shape[1], width):
        batch = slice(first, first + width)
        part = np.ascontiguousarray(B[:, batch])
        if region.is_nonnegative:
            guess = _guess(G, part) if start is None else sweep(G, part, start[:, batch], 8)[0]
            X, left = block_pivoting.pivot_columns(G, part, guess > 0)
        else:
            X, left = block_pivoting.pivot_columns_within(G, part, region)
        parts.append(X)
        unfinished.append(first + left)
    return (parts[0] if len(parts) == 1 else np.hstack(parts)), np.concatenate(unfinished)


def _guess(G: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The unconstrained solution, clipped and then swept by coordinate descent, in float32."""
    sizes = largest_in_columns(frozen(B))
    unit = np.divide(B, np.where(sizes > 0, sizes, 1.0), out=np.empty(B.shape, np.float32))
    return sweep(G, unit, np.maximum(np.linalg.inv(G).astype(np.float32) @ unit, 0), 16)[0]


def column_steps(G: np.ndarray, b: np.ndarray, x: np.ndarray, region: Region) -> Iterator[np.ndarray]:
    """The exact solver's iterates for one column. For x ≥ 0, the last is positive on independent columns of G only."""
    problem = region.as_problem(G, -b, G.diagonal().copy())
    if not region.is_nonnegative:
        yield from Exact().iterates(problem, x)
        return
    x, factor = np.where(problem.curved, x, 0.0), active_set.empty_factor(problem)
    gradient = block_pivoting.guess(problem, x)
    yield x
    best = block_pivoting.pivot(problem, factor, x, gradient)
    yield best
    block_pivoting.free_the_interior(problem, factor, best)
    x = np.zeros(len(x))  # Go on from independent columns only. Where G is singular, that may be a step back.
    x[factor.members] = best[factor.members]
    with suppress(Halt):  # Least squares is never unbounded, so a ray can come only from the rounding in G.
        yield from active_set.descend(problem, factor, x)
    yield x
