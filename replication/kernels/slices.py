"""The rows of a matrix, packed side by side in slices, so that each lane of a register works on a row of its own.

A slice is a run of `values`, in which `values[p, l]` is an entry of the row in lane l. The factor with one column for
each of these rows is kept in the order of the lanes, as a (K, lanes in all slices) array.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from replication.core.checks import frozen
from replication.kernels.compiling import kernel
from replication.kernels.lanes import GATHERED, load_one
from replication.kernels.simd import REGISTER_BYTES, maximum, store


def aligned(count: int, dtype: np.dtype) -> np.ndarray:
    """Room for `count` registers, of which none straddles two cache lines. It is not cleared."""
    buffer = np.empty(count * REGISTER_BYTES + 64, np.uint8)
    skip = -buffer.ctypes.data % 64
    return buffer[skip : skip + count * REGISTER_BYTES].view(dtype).reshape(count, REGISTER_BYTES // dtype.itemsize)


@dataclass(frozen=True)
class Operand:
    """A factor, as the slices of the transposed matrix read it."""

    entries: np.ndarray
    factor: np.ndarray  # This is a view of the entries as a (K, rows) array, in the order of the matrix's rows.
    totals: np.ndarray  # These are the sum and the largest entry of each component.
    peaks: np.ndarray


class Slices(ABC):
    """Lane l of slice s holds the row `order[s * lanes + l]`. The last row is repeated to fill the last slice."""

    columns: np.ndarray | None = None
    importance: np.ndarray | None = None  # These are the weights of the entries in the loss, packed as `values` is.

    def __init__(self, order: np.ndarray, lengths: np.ndarray, dtype: np.dtype) -> None:
        self.rows, lanes = len(order), REGISTER_BYTES // dtype.itemsize
        self.order = np.concatenate([order, np.full(-self.rows % lanes, order[-1])])
        self.counted = np.ones(len(self.order), dtype)
        self.counted[self.rows :] = 0
        self.starts = np.concatenate([[0], lengths[order[::lanes]].cumsum(dtype=np.intp)])
        self.longest = int(lengths[order[0]]) | 1  # An odd length keeps a panel's rows in different cache sets.
        self.values = aligned(self.starts[-1], dtype)

    def slices_from(self, position: int) -> int:
        """The first slice that starts at or after this position in `values`, or the number of slices."""
        return int(self.starts[:-1].searchsorted(position))

    def in_lanes(self, X: np.ndarray) -> np.ndarray:
        """A copy of a (K, rows) factor, in the order of the lanes and in the precision of the values."""
        return np.ascontiguousarray(X.take(self.order, axis=1), self.values.dtype)

    def as_operand(self, X: np.ndarray) -> Operand:
        """A factor that is in the order of the lanes, for the steps in the other factor."""
        return Operand(*self._entries_and_factor(X), *_totals_and_peaks(X, self.counted))

    @abstractmethod
    def panel_for(self, operand: Operand) -> np.ndarray:
        """The array from which a kernel reads the weight of each component in each entry of a slice."""

    @abstractmethod
    def _entries_and_factor(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


class DenseSlices(Slices):
    """Every entry of an array."""

    def __init__(self, V: np.ndarray, dtype: np.dtype) -> None:
        super().__init__(np.arange(len(V)), np.full(len(V), V.shape[1]), dtype)
        lanes = self.values.shape[1]
        slices, whole = self.values.reshape(-1, V.shape[1], lanes), len(V) // lanes
        slices[:whole] = V[: whole * lanes].reshape(whole, lanes, V.shape[1]).transpose(0, 2, 1)
        slices[whole:] = V[self.order[-lanes:]].T

    def panel_for(self, operand: Operand) -> np.ndarray:
        return operand.entries

    def _entries_and_factor(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return X, X[:, : self.rows]


class SparseSlices(Slices):
    """The stored entries of a sparse matrix, with their `columns`.

    Rows are sorted by length, so that little is needed to pad those of a slice to the longest. Padding has the value
    zero, and a column past the last, at which the operand is zero.
    """

    def __init__(self, V: sparse.sparray, dtype: np.dtype) -> None:
        V = V.tocsr()
        lengths = np.diff(V.indptr)
        keys = (-lengths).astype(np.int16 if lengths.max() < 2**15 else np.int64)  # NumPy sorts 16 bits in linear time.
        super().__init__(np.argsort(keys, kind="stable"), lengths, dtype)
        self.columns = np.empty(self.values.shape, np.uint32)
        stored = frozen(V.data), frozen(V.indices), frozen(V.indptr)
        _pack(*stored, V.shape[1], self.order, self.starts, self.values, self.columns)

    def panel_for(self, operand: Operand) -> np.ndarray:
        components = operand.entries.shape[1]
        return aligned(components * self.longest, self.values.dtype).reshape(components, self.longest, -1)

    def _entries_and_factor(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        table = np.zeros((self.rows + 1, len(X) + -len(X) % GATHERED), X.dtype)
        _tabulate(X, self.order[: self.rows], table)
        return table, table[:-1, : len(X)].T


@kernel
def _totals_and_peaks(X: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (K, width), lanes = X.shape, REGISTER_BYTES // X.itemsize
    totals, peaks, by_lane = np.empty(K), np.empty(K), np.empty(lanes, X.dtype)
    for k in range(K):
        total, largest, peak = 0.0, load_one(X, k * width), 0.0
        for i in range(width):
            total += X[k, i] * counted[i]
        for i in range(0, width, lanes):
            largest = maximum(load_one(X, k * width + i), largest)
        store(by_lane, 0, largest)
        for each in by_lane:
            peak = max(peak, each)
        totals[k], peaks[k] = total, peak
    return totals, peaks


@kernel
def _pack(
    data: np.ndarray,
    indices: np.ndarray,
    row_starts: np.ndarray,
    past_last: int,
    order: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
) -> None:
    lanes = values.shape[1]
    for place in range(len(order)):
        s, lane = divmod(place, lanes)
        first, end = row_starts[order[place]], row_starts[order[place] + 1]
        for p in range(starts[s], starts[s + 1]):
            at = first + p - starts[s]
            values[p, lane] = data[at] if at < end else 0
            columns[p, lane] = indices[at] if at < end else past_last


@kernel
def _tabulate(X: np.ndarray, order: np.ndarray, table: np.ndarray) -> None:
    for place in range(len(order)):
        row = order[place]
        for k in range(len(X)):
            table[row, k] = X[k, place]
