"""A matrix with missing entries. Each column has a Gram matrix of its own, made of the rows that were observed.

V holds zeros at its missing entries, so WᵀV and HVᵀ leave them out without consulting the mask. This file has the
dense mask, `sparse_masks` the sparse one, and `weighted` the general case, in which each entry has a weight.
"""

from abc import abstractmethod
from collections.abc import Iterator
from copy import copy
from functools import cached_property

import numpy as np

from replication.kernels.masked_grams import LineGrams, Lines
from replication.matrices.in_memory import InMemory, squared_residual
from replication.matrices.matrix import ENTRIES_OF_WH_AT_ONCE, Axis, Entries, Patch, spans
from replication.matrices.patches import patches_of


class Masked(InMemory):
    weights: Entries | None = None

    def __init__(self, V: Entries) -> None:
        super().__init__(V)
        self.unmasked = InMemory(V)

    @property
    @abstractmethod
    def mask(self) -> np.ndarray:
        """True where V was observed."""

    @property
    @abstractmethod
    def lines(self) -> tuple[Lines, Lines]:
        """The mask by rows and by columns, so that an `Axis` is the index."""

    def weights_of_lines(self, axis: Axis, dtype: np.dtype) -> np.ndarray | None:
        """The weight of each entry that `lines[axis]` lists, or None if all are 1."""
        return None

    def multiplied_by(self, unmasked: InMemory) -> "Masked":
        """The same matrix and mask, with other products."""
        other = copy(self)
        other.unmasked = unmasked
        return other

    def times_V(self, Wt: np.ndarray) -> np.ndarray:
        return self.unmasked.times_V(Wt)

    def times_Vt(self, H: np.ndarray) -> np.ndarray:
        return self.unmasked.times_Vt(H)

    def gram_of_W(self, Wt: np.ndarray) -> "MaskedGram":
        return MaskedGram(Wt, self, 1)

    def gram_of_H(self, H: np.ndarray) -> "MaskedGram":
        return MaskedGram(H, self, 0)


class MaskedGram(LineGrams):
    """The `ColumnwiseGram` of a factor F: for line j of the mask it acts as F diag(line j) Fᵀ."""

    def __init__(self, F: np.ndarray, matrix: Masked, axis: Axis) -> None:
        super().__init__(F, matrix.lines[axis], matrix.weights_of_lines(axis, F.dtype))
        self.F, self.matrix, self.axis = F, matrix, axis

    def __matmul__(self, X: np.ndarray) -> np.ndarray:
        return self.times(X)

    def diagonal(self) -> np.ndarray:
        return self.matrix.observed_sums(self.F**2, self.axis)

    def stacks(self) -> Iterator[tuple[slice, np.ndarray]]:
        precise = MaskedGram(self.F.astype(np.float64, copy=False), self.matrix, self.axis)
        for columns in spans(self.matrix.shape[self.axis], ENTRIES_OF_WH_AT_ONCE // precise.whole.size):
            yield columns, precise.stack(columns.start, columns.stop)


def as_lines(indices: np.ndarray, starts: np.ndarray, missing: bool) -> Lines:
    """The lines in the types for which the kernels are compiled."""
    return Lines(indices.astype(np.uint32, copy=False), starts.astype(np.int64, copy=False), bool(missing))


class DenselyMasked(Masked):
    def __init__(self, V: Entries, mask: np.ndarray) -> None:
        super().__init__(V)
        self._mask = mask

    @property
    def mask(self) -> np.ndarray:
        return self._mask

    @cached_property
    def observed(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def lines(self) -> tuple[Lines, Lines]:
        missing = 2 * self.observed > self.mask.size
        return lines_of(self.mask, missing), lines_of(self.mask.T, missing)

    def patches(self, zeros: bool) -> Iterator[Patch]:
        return patches_of(self.V, zeros, self.mask)

    def observed_sums(self, factor: np.ndarray, axis: Axis) -> np.ndarray:
        mask = self.mask.T if axis == 0 else self.mask
        return np.hstack([factor @ mask[:, j] for j in _column_spans(mask)])

    def squared_residual(self, Wt: np.ndarray, H: np.ndarray) -> float:
        return squared_residual(self.V, Wt, H, self.mask)


def lines_of(mask: np.ndarray, missing: bool) -> Lines:
    """The rows of a mask. Only a few of them are searched at a time, which saves memory."""
    indices: list[np.ndarray] = []
    counts: list[np.ndarray] = [np.zeros(1, np.int64)]
    for rows in _column_spans(mask.T):
        listed = np.not_equal(mask[rows], missing, order="C")
        line, index = np.divmod(np.flatnonzero(listed), mask.shape[1])
        indices.append(index.astype(np.uint32))
        counts.append(np.bincount(line, minlength=len(listed)))
    return as_lines(np.concatenate(indices), np.concatenate(counts).cumsum(), missing)


def _column_spans(mask: np.ndarray) -> Iterator[slice]:
    return spans(mask.shape[1], ENTRIES_OF_WH_AT_ONCE // len(mask))
