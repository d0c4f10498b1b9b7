"""The observed entries of V, packed twice for the kernels that step in whole rows and in whole columns."""

import numpy as np
from scipy import sparse

from replication.kernels.slices import DenseSlices, Slices, SparseSlices
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.masked import Masked
from replication.matrices.matrix import Entries
from replication.matrices.sparse_masks import ObservedAtList

SPARSE_DENSITY = 0.2  # Under this share of nonzeros it pays to skip the zeros. Above it, storing them costs little.
SMALL = 2**18  # So many entries may always be stored.


class Sliced:
    def __init__(self, V: Entries, dtype: np.dtype, weights: Entries | None = None) -> None:
        """`weights` must store the same entries as V."""
        slices = DenseSlices if isinstance(V, np.ndarray) else SparseSlices
        self.rows: Slices = slices(V, dtype)
        self.columns: Slices = slices(V.T, dtype)
        self.dtype, self.stored = dtype, V.size
        if weights is not None:
            self.rows.importance = slices(weights, dtype).values
            self.columns.importance = slices(weights.T, dtype).values


def can_be_sliced(matrix: DataMatrix, needs_zeros: bool) -> bool:
    """Whether V is in memory, and the entries to visit are not many more than it stores. A mask needs its zeros."""
    if matrix.entries is None:
        return False
    skips_zeros = not (needs_zeros or matrix.masked)
    return skips_zeros or matrix.observed <= max(matrix.entries.size / SPARSE_DENSITY, SMALL)


def entries_to_slice(matrix: DataMatrix, needs_zeros: bool) -> Entries:
    """An array of the entries to visit. Under a mask it is sparse, and stores exactly the observed ones."""
    V, masked = matrix.entries, matrix.masked
    assert V is not None
    if masked:
        return _observed(V, masked)
    if not needs_zeros and matrix.nonzero < SPARSE_DENSITY * matrix.observed:
        return sparse.csr_array(V) if isinstance(V, np.ndarray) else V
    return V if isinstance(V, np.ndarray) else V.toarray()


def weights_to_slice(matrix: DataMatrix) -> Entries | None:
    """The weights of the entries that `entries_to_slice` gives, if they have any."""
    masked = matrix.masked
    return None if masked is None or masked.weights is None else _observed(masked.weights, masked)


def _observed(values: Entries, masked: Masked) -> Entries:
    if isinstance(masked, ObservedAtList) or (isinstance(values, np.ndarray) and masked.observed == values.size):
        return values
    positions = np.nonzero(masked.mask)
    return sparse.csr_array((values[positions], positions), values.shape)
