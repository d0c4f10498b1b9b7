"""Work with the Gram matrix of the rows of a factor that one line of a mask observes. A line is a row or a column.

Where most entries are observed, a line lists the missing ones, and their share is subtracted from the Gram matrix of
the whole factor. The cost therefore follows the shorter of the two lists. If a subtraction cancels too many digits,
that line is summed again over its observed entries.

A line that lists its observed entries may give each a weight. Without weights the kernels are compiled for None, and
then hold no trace of them.
"""

from typing import NamedTuple

import numpy as np

from replication.core.checks import frozen
from replication.kernels.compiling import inner_kernel, kernel, spread
from replication.kernels.simd import REGISTER_BYTES, REGISTERS, fill, lanes_of, load_pair, store, sums
from replication.kernels.sweeps import orders_of_rows
from replication.kernels.tiles import scratch

LEAST_LEFT = 1 / 64  # A subtraction must leave this share of each sum.
DEPTH = 96  # This many rows of the factor stay in the cache.
TOGETHER = 8  # The sweeps of this many lines are interleaved, since each step of a line must wait for the one before.


class Lines(NamedTuple):
    """Line j lists the rising positions `indices[starts[j]:starts[j + 1]]`, which are missing or else observed."""

    indices: np.ndarray
    starts: np.ndarray
    missing: bool


@inner_kernel
def _unlisted(listed: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The positions in range(len(room)) that are not listed."""
    passed = 0
    for i in range(len(room)):
        if passed < len(listed) and listed[passed] == i:
            passed += 1
        else:
            room[i - passed] = i
    return room[: len(room) - passed]


@inner_kernel
def _add_outer_products(
    Ft: np.ndarray, rows: np.ndarray, weights: np.ndarray | None, first: int, sign: float, K: int, G: np.ndarray
) -> None:
    """Add ±w·ffᵀ to G for these rows f of Ft, in blocks of four rows by two registers. Their w begin at `first`."""
    width, P = 2 * lanes_of(Ft) // REGISTERS, Ft.shape[1]
    for top in range(0, len(rows), DEPTH):
        some = rows[top : top + DEPTH]
        for k in range(0, K, 4):
            four = Ft[:, k:]
            for left in range(0, k + 1, width):
                s0 = s1 = s2 = s3 = fill(load_pair(Ft, 0), 0.0)
                for p in range(len(some)):
                    f, x = four[some[p]], load_pair(Ft, np.intp(some[p]) * P + left)
                    if weights is not None:
                        x = weights[np.uintp(first + top + p)] * x
                    s0, s1, s2, s3 = s0 + f[0] * x, s1 + f[1] * x, s2 + f[2] * x, s3 + f[3] * x
                for r, s in enumerate((s0, s1, s2, s3)):
                    store(G, (k + r) * P + left, load_pair(G, (k + r) * P + left) + sign * s)


@kernel
def _gram(
    Ft: np.ndarray, whole: np.ndarray, lines: Lines, weights: np.ndarray | None, j: int, room: np.ndarray, G: np.ndarray
) -> None:
    """Write the Gram matrix of line j to G."""
    K, width = len(whole), 2 * lanes_of(Ft) // REGISTERS
    rows, missing = lines.indices[lines.starts[j] : lines.starts[j + 1]], lines.missing
    for _ in range(2):
        for at in range(0, whole.size, width):
            store(G, at, (1.0 if missing else 0.0) * load_pair(whole, at))
        _add_outer_products(Ft, rows, weights, lines.starts[j], -1.0 if missing else 1.0, K, G)
        cancelled = False
        for k in range(K):
            cancelled |= missing and G[k, k] < LEAST_LEFT * whole[k, k]
        if not cancelled:
            break
        rows, missing = _unlisted(rows, room), False
    for left in range(width, K, width):  # The blocks above the diagonal are mirror images.
        for j in range(left, min(left + width, K)):
            row, column = G[j], G[:, j]
            for k in range(left):
                column[k] = row[k]


@inner_kernel
def _dot(a: np.ndarray, first_of_a: int, b: np.ndarray, first_of_b: int, length: int) -> float:
    total = load_pair(a, first_of_a) * load_pair(b, first_of_b)
    width = 2 * lanes_of(a) // REGISTERS
    for at in range(width, length, width):
        total += load_pair(a, first_of_a + at) * load_pair(b, first_of_b + at)
    low, high = sums(total)
    return low + high


@kernel
def _sweep(
    first: int,
    last: int,
    Ft: np.ndarray,
    whole: np.ndarray,
    lines: Lines,
    weights: np.ndarray | None,
    B: np.ndarray,
    X: np.ndarray,
    order: np.ndarray,
    ridge: float,
) -> None:
    (K, P), room = whole.shape, np.empty(len(Ft), np.uint32)
    G = scratch(TOGETHER * P * P // lanes_of(Ft) + 1, Ft).ravel()[: TOGETHER * P * P].reshape(TOGETHER, P, P)
    x, zero = np.zeros((TOGETHER, P), Ft.dtype), Ft.dtype.type(0)
    target, inverse = np.zeros((K, TOGETHER), Ft.dtype), np.zeros((K, TOGETHER), Ft.dtype)
    for j in range(first, last, TOGETHER):
        count = min(TOGETHER, last - j)
        for c in range(count):
            _gram(Ft, whole, lines, weights, j + c, room, G[c])
            for k in range(K):
                curvature, G[c, k, k] = G[c, k, k] + ridge, 0
                x[c, k], target[k, c] = X[k, j + c], B[k, j + c]
                inverse[k, c] = 1 / curvature if curvature > 0 else 0  # A variable without curvature goes to zero.
        for k in order:
            for c in range(count):
                others = _dot(G, (c * P + k) * P, x, c * P, P)
                x[c, k] = max(inverse[k, c] * (target[k, c] - others), zero)
        for k in range(K):
            for c in range(count):
                X[k, j + c] = x[c, k]


@kernel
def _multiply(
    first: int, last: int, Ft: np.ndarray, lines: Lines, weights: np.ndarray | None, Xt: np.ndarray, out: np.ndarray
) -> None:
    """If the lines list what is missing, `out` must hold the products with the whole Gram matrix."""
    width, P = 2 * lanes_of(Ft) // REGISTERS, Ft.shape[1]
    room, model, total = np.empty(len(Ft), np.uint32), np.empty(len(Ft), Ft.dtype), np.empty(P, Ft.dtype)
    for j in range(first, last):
        rows, missing = lines.indices[lines.starts[j] : lines.starts[j + 1]], lines.missing
        for _ in range(2):
            for p in range(len(rows)):
                model[p] = _dot(Ft, np.intp(rows[p]) * P, Xt, j * P, P)
                if weights is not None:
                    model[p] *= weights[lines.starts[j] + p]
            for left in range(0, P, width):
                part = fill(load_pair(Ft, 0), 0.0)
                for p in range(len(rows)):
                    part += model[p] * load_pair(Ft, np.intp(rows[p]) * P + left)
                store(total, left, load_pair(out, j * P + left) - part if missing else part)
            cancelled = False
            for k in range(P):
                cancelled |= missing and abs(total[k]) < LEAST_LEFT * abs(out[j, k])
            if not cancelled:
                break
            rows, missing = _unlisted(rows, room), False
        for k in range(P):
            out[j, k] = total[k]


@kernel
def _stack(
    first: int, Ft: np.ndarray, whole: np.ndarray, lines: Lines, weights: np.ndarray | None, G: np.ndarray
) -> None:
    room = np.empty(len(Ft), np.uint32)
    for c in range(len(G)):
        _gram(Ft, whole, lines, weights, first + c, room, G[c])


class LineGrams:
    """The Gram matrices of a factor F, of shape (K, positions), over each line of a mask, in F's precision."""

    def __init__(self, F: np.ndarray, lines: Lines, weights: np.ndarray | None = None) -> None:
        """`weights` has an entry for each of the lines' indices, in F's precision."""
        self.K, self.lines, self.weights, self.dtype = len(F), lines, weights, F.dtype
        self.Ft = frozen(self._in_padded_rows(F))
        self.whole = frozen(self.Ft.T[: self.K] @ self.Ft)
        self._flops = 2 * len(lines.indices) * self.K

    def times(self, X: np.ndarray) -> np.ndarray:
        """Each column of X times the matrix of its line."""
        Xt = frozen(self._in_padded_rows(X))
        out = Xt[:, : self.K] @ self.whole if self.lines.missing else np.empty_like(Xt)
        spread(_multiply, len(Xt), 8 * self._flops, self.Ft, self.lines, self.weights, Xt, out)
        return np.ascontiguousarray(out.T[: self.K])

    def sweep(self, B: np.ndarray, X: np.ndarray, sweeps: int, fixed: int = 0, ridge: float = 0.0) -> np.ndarray:
        """X after shuffled sweeps on ½xᵀ(G + ridge·I)x − bᵀx. Its first `fixed` rows stay as they are."""
        B, X = frozen(np.ascontiguousarray(B, self.dtype)), np.array(X, self.dtype, order="C")
        order = orders_of_rows(self.K - fixed, sweeps, shuffled=True) + np.uint32(fixed)
        flops = self.K * (self._flops + 2 * sweeps * X.size)
        grams = self.Ft, self.whole, self.lines, self.weights
        spread(_sweep, X.shape[1], flops, *grams, B, X, order[order < self.K], float(ridge))
        return X

    def stack(self, first: int, last: int) -> np.ndarray:
        """The matrices of these lines, in an array of shape (lines, K, K)."""
        padded = self.Ft.shape[1]
        G = np.zeros((last - first, padded, padded), self.dtype)
        _stack(first, self.Ft, self.whole, self.lines, self.weights, G)
        return G[:, : self.K, : self.K]

    def _in_padded_rows(self, X: np.ndarray) -> np.ndarray:
        """Xᵀ, with zeros that fill up each row's last pair of registers."""
        Xt = np.zeros((X.shape[1], self.K + -self.K % (2 * REGISTER_BYTES // self.dtype.itemsize)), self.dtype)
        Xt[:, : self.K] = X.T
        return Xt
