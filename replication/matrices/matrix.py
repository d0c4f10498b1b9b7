"""The interface through which every form of V is read.

Both factors are held with K rows: Wt is Wᵀ, of shape (K, M), and H has shape (K, N).
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

import numpy as np
from scipy import sparse

Entries: TypeAlias = np.ndarray | sparse.sparray
Axis = Literal[0, 1]  # A result has a column for each row of V (0), as Wᵀ has, or for each column (1), as H has.
ENTRIES_OF_WH_AT_ONCE = 2**17


class ColumnwiseGram(Protocol):
    """Takes the place of a Gram matrix G where each column of X meets a G of its own, as under a mask."""

    def __matmul__(self, X: np.ndarray) -> np.ndarray:
        """Each column of X times its own G."""

    def diagonal(self) -> np.ndarray:
        """The diagonal of each G, as a column."""

    def stacks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of columns, each with its matrices G as a float64 array of shape (columns, K, K)."""


Gram = np.ndarray | ColumnwiseGram


@dataclass(frozen=True)
class Patch(ABC):
    """Some observed entries of V within a rectangle. Their `values` are float64."""

    rows: slice
    columns: slice
    values: np.ndarray
    weights: np.ndarray | None = field(default=None, kw_only=True)  # They have the shape of `values`.

    @abstractmethod
    def model(self, Wt: np.ndarray, H: np.ndarray) -> np.ndarray:
        """WH at these entries, in the shape of `values`."""

    @abstractmethod
    def holding(self, values: np.ndarray) -> Entries:
        """The rectangle with other values at these entries, and zeros elsewhere."""

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """Values at these entries, each times its weight."""
        return values if self.weights is None else self.weights * values

    def add_product(self, total: np.ndarray, factor: np.ndarray, values: np.ndarray, axis: Axis) -> None:
        """Add this patch's part of HVᵀ (axis 0) or of WᵀV (axis 1) to `total`, with other values in place of V's."""
        values = self.weighted(values)
        if axis == 0:
            total[:, self.rows] += factor[:, self.columns] @ self.holding(values).T
        else:
            total[:, self.columns] += factor[:, self.rows] @ self.holding(values)


class Matrix(ABC):
    """V, or a block of its columns. If its entries have weights, every product and sum here is weighted."""

    shape: tuple[int, int]
    negative_part: "Matrix | None" = None  # This is [w ⊙ V]₋, where V has weights and negative entries.

    @abstractmethod
    def times_V(self, Wt: np.ndarray) -> np.ndarray:
        """WᵀV, of shape (K, N)."""

    @abstractmethod
    def times_Vt(self, H: np.ndarray) -> np.ndarray:
        """HVᵀ, of shape (K, M)."""

    @abstractmethod
    def squared_residual(self, Wt: np.ndarray, H: np.ndarray) -> float:
        """‖V − WH‖², summed entry by entry in float64."""

    @abstractmethod
    def patches(self, zeros: bool) -> Iterator[Patch]:
        """Each observed entry once. Without `zeros`, those that a sparse array does not store may be left out."""

    @property
    def observed(self) -> int:
        """The number of entries that count in the loss."""
        return self.shape[0] * self.shape[1]

    def observed_sums(self, factor: np.ndarray, axis: Axis) -> np.ndarray:
        """HVᵀ (axis 0) or WᵀV (axis 1), as if each observed entry were 1. Without a mask, one column stands for all."""
        return factor.sum(axis=1, keepdims=True)

    def gram_of_W(self, Wt: np.ndarray) -> Gram:
        """WᵀW."""
        return Wt @ Wt.T

    def gram_of_H(self, H: np.ndarray) -> Gram:
        """HHᵀ."""
        return H @ H.T


def spans(count: int, length: int) -> Iterator[slice]:
    """Slices of the given length that cover range(count). The last may be shorter."""
    length = max(length, 1)
    return (slice(first, min(first + length, count)) for first in range(0, count, length))


def stored_by_rows(V: Entries) -> bool:
    if isinstance(V, np.ndarray):
        return abs(V.strides[0]) >= abs(V.strides[1])
    return bool(V.format == "csr")
