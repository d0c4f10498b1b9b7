"""Coordinate descent on many nonnegative QPs that share one matrix: min ½xᵀGx − bᵀx for each column b of B."""

from functools import lru_cache

import numpy as np

from replication.core.checks import frozen
from replication.kernels.compiling import MEMORY_COST, inner_kernel, kernel, spread
from replication.kernels.simd import VECTOR_BYTES, fill, lanes_of, load, maximum, store
from replication.kernels.tiles import scratch

FEW_UNKNOWNS = 300  # So few are swept by NumPy, with nothing to compile.
STRIP = 2048 // VECTOR_BYTES  # This many tiles are copied at a time, since long runs of memory are read far faster.


@inner_kernel
def _read_strip(X: np.ndarray, first: int, tiles: np.ndarray) -> None:
    """Copy the columns of X from `first` on into the tiles."""
    (K, n), lanes = X.shape, lanes_of(X)
    whole = min(len(tiles), (n - first) // lanes)
    for k in range(K):
        for t in range(whole):
            store(tiles, (t * tiles.shape[1] + k) * lanes, load(X, k * n + first + t * lanes))
        for j in range(n - first - whole * lanes if whole < len(tiles) else 0):
            tiles[whole, k, j] = X[k, first + whole * lanes + j]


@inner_kernel
def _write_strip(tiles: np.ndarray, X: np.ndarray, first: int) -> None:
    (K, n), lanes = X.shape, lanes_of(X)
    whole = min(len(tiles), (n - first) // lanes)
    for k in range(K):
        for t in range(whole):
            store(X, k * n + first + t * lanes, load(tiles, (t * tiles.shape[1] + k) * lanes))
        for j in range(n - first - whole * lanes if whole < len(tiles) else 0):
            X[k, first + whole * lanes + j] = tiles[whole, k, j]


@kernel
def _sweep(
    first: int,
    last: int,
    G: np.ndarray,
    B: np.ndarray,
    X: np.ndarray,
    orders: np.ndarray,
    previous: np.ndarray,
    momentum: float,
    floor: float,
    out: np.ndarray,
) -> None:
    K, lanes = len(X), lanes_of(X)
    # Row k becomes [Bₖ/Gₖₖ − Σⱼ coupling[k, j] xⱼ]₊. A variable without curvature goes to zero. Row K is padding.
    coupling = np.empty((K + 1, K + 1), X.dtype)  # Its last column holds 1/Gₖₖ.
    for k in range(K + 1):
        curved = k < K and G[k, k] > 0
        for j in range(K + 1):
            coupling[k, j] = (G[k, j] if j < K else 1.0) / G[k, k] if curved and j != k else 0.0
    count, rows = min(STRIP, last - first), (K + 1) | 1  # An odd count of rows keeps tiles in different cache sets.
    both = scratch(2 * count * rows, out[0]).reshape(2 * count, rows, lanes)
    for left in range(first, last, STRIP):
        x, target = both[: min(count, last - left)], both[count : count + last - left]
        _read_strip(X, left * lanes, x)
        _read_strip(B, left * lanes, target)
        for tile in range(0, x.size, rows * lanes):
            for block in range(len(orders)):
                k0, k1, k2, k3 = orders[block, 0], orders[block, 1], orders[block, 2], orders[block, 3]
                c0, c1, c2, c3 = coupling[k0], coupling[k1], coupling[k2], coupling[k3]
                at0, at1, at2, at3 = tile + k0 * lanes, tile + k1 * lanes, tile + k2 * lanes, tile + k3 * lanes
                # Four rows are summed at once. The first three are left out, since they change on the way.
                old1, old2 = load(x, at1), load(x, at2)
                for at in (at0, at1, at2):
                    store(x, at, fill(old1, 0.0))
                s0, s1 = c0[K] * load(target, at0), c1[K] * load(target, at1)
                s2, s3 = c2[K] * load(target, at2), c3[K] * load(target, at3)
                s0, s1 = s0 - c0[k1] * old1 - c0[k2] * old2, s1 - c1[k2] * old2
                for j in range(K):
                    v = load(x, tile + j * lanes)
                    s0, s1, s2, s3 = s0 - c0[j] * v, s1 - c1[j] * v, s2 - c2[j] * v, s3 - c3[j] * v
                s0 = maximum(s0, 0.0)
                s1 = maximum(s1 - c1[k0] * s0, 0.0)
                s2 = maximum(s2 - c2[k0] * s0 - c2[k1] * s1, 0.0)
                s3 = maximum(s3 - c3[k0] * s0 - c3[k1] * s1 - c3[k2] * s2, 0.0)
                for at, s in ((at0, s0), (at1, s1), (at2, s2), (at3, s3)):
                    store(x, at, s)
        _write_strip(x, out[0], left * lanes)
        if len(out) > 1:
            _read_strip(previous, left * lanes, target)
            for at in range(0, x.size, lanes):
                new = load(x, at)
                store(x, at, maximum(new + momentum * (new - load(target, at)), floor))
            _write_strip(x, out[1], left * lanes)


@lru_cache(64)
def orders_of_rows(K: int, sweeps: int, shuffled: bool) -> np.ndarray:
    """The rows that the sweeps visit, four in each line. Each sweep is filled up with the number K.

    Shuffled orders come from a fixed sequence. Where all rows of G point much the same way, as they do for dense
    nonnegative data, they need far fewer sweeps than a cyclic order.
    """
    sequence, orders = np.random.RandomState(0), np.full((sweeps, K + -K % 4), K, np.uint32)
    for order in orders:
        order[:K] = sequence.permutation(K) if shuffled else np.arange(K)
    return frozen(orders.reshape(-1, 4))


def _sweep_in_numpy(G: np.ndarray, B: np.ndarray, X: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """The same steps as the kernel's, with nothing to compile."""
    curvature = np.where(G.diagonal() > 0, G.diagonal(), np.inf)[:, None]
    coupling, target, X = G / curvature, B / curvature, X.astype(np.float64)
    np.fill_diagonal(coupling, 0)
    for k in orders[orders < len(X)].tolist():
        np.maximum(target[k] - coupling[k] @ X, 0, out=X[k])
    return X


def sweep(
    G: np.ndarray,
    B: np.ndarray,
    X: np.ndarray,
    sweeps: int,
    previous: np.ndarray | None = None,
    momentum: float = 0.0,
    floor: float = 0.0,
    shuffled: bool = False,
) -> np.ndarray:
    """Apply Xₖ ← [Xₖ + (Bₖ − GₖX)/Gₖₖ]₊ to the rows in turn, `sweeps` times, in the precision of X.

    Returns a stack: the new X and, if `previous` is given, max(floor, X + momentum (X − previous)), which costs
    little while the tile is in cache. `floor` must not be positive.
    """
    if X.size <= FEW_UNKNOWNS:
        new = _sweep_in_numpy(G, B, X, orders_of_rows(len(X), sweeps, shuffled))
        ahead = [] if previous is None else [np.maximum(new + momentum * (new - previous), floor)]
        return np.array([new, *ahead], X.dtype)
    out = np.empty((1 if previous is None else 2, *X.shape), X.dtype)
    B, X, previous = (
        frozen(np.ascontiguousarray(each, X.dtype)) for each in (B, X, X if previous is None else previous)
    )
    tiles = -(-X.shape[1] * X.itemsize // VECTOR_BYTES)
    G = frozen(np.ascontiguousarray(G, np.float64))
    orders, flops = orders_of_rows(len(X), sweeps, shuffled), (2 * sweeps * len(X) + 2 * MEMORY_COST) * X.size
    spread(_sweep, tiles, flops, G, B, X, orders, previous, momentum, floor, out)
    return out
