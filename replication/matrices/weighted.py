"""A matrix whose entries count in the loss by weights w ≥ 0. A mask is the case in which each is 0 or 1.

The products are those of w ⊙ V, and each line's Gram matrix sums its observed entries by their weights.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from replication.core.checks import frozen
from replication.kernels.masked_grams import Lines
from replication.matrices.in_memory import InMemory
from replication.matrices.masked import DenselyMasked, Masked, MaskedGram, lines_of
from replication.matrices.matrix import ENTRIES_OF_WH_AT_ONCE, Axis, Entries, Patch, spans
from replication.matrices.patches import patches_of, with_values
from replication.matrices.sparse_masks import ObservedAtList


class Weighted(Masked):
    def _weigh(self, weights: Entries, weighted_V: Entries) -> None:
        self.weights, self.unmasked = weights, InMemory(weighted_V)
        self._of_lines: dict[tuple[Axis, np.dtype], np.ndarray] = {}
        if weighted_V.min() < 0:
            self.negative_part = InMemory((abs(weighted_V) - weighted_V) / 2)

    @abstractmethod
    def _in_order_of_lines(self, axis: Axis) -> np.ndarray: ...

    def weights_of_lines(self, axis: Axis, dtype: np.dtype) -> np.ndarray:
        if (axis, dtype) not in self._of_lines:
            self._of_lines[axis, dtype] = frozen(self._in_order_of_lines(axis).astype(dtype, copy=False))
        return self._of_lines[axis, dtype]

    def squared_residual(self, Wt: np.ndarray, H: np.ndarray) -> float:
        Wt, H = Wt.astype(np.float64, copy=False), H.astype(np.float64, copy=False)
        squares = (patch.weighted((patch.values - patch.model(Wt, H)) ** 2) for patch in self.patches(zeros=True))
        return sum(float(each.sum()) for each in squares)


class DenselyWeighted(Weighted, DenselyMasked):
    weights: np.ndarray

    def __init__(self, V: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(V, frozen(weights > 0))
        self._weigh(frozen(weights), frozen((weights * V).astype(V.dtype, copy=False)))

    @cached_property
    def lines(self) -> tuple[Lines, Lines]:
        return lines_of(self.mask, missing=False), lines_of(self.mask.T, missing=False)

    def _in_order_of_lines(self, axis: Axis) -> np.ndarray:
        weights, mask = (self.weights, self.mask) if axis == 0 else (self.weights.T, self.mask.T)
        return weights.ravel() if self.observed == mask.size else weights[mask]

    def patches(self, zeros: bool) -> Iterator[Patch]:
        return patches_of(self.V, zeros, None if self.observed == self.mask.size else self.mask, self.weights)

    def observed_sums(self, factor: np.ndarray, axis: Axis) -> np.ndarray:
        return factor @ (self.weights.T if axis == 0 else self.weights)

    def gram_of_W(self, Wt: np.ndarray) -> MaskedGram:
        return _DenseGram(Wt, self, 1)

    def gram_of_H(self, H: np.ndarray) -> MaskedGram:
        return _DenseGram(H, self, 0)


class _DenseGram(MaskedGram):
    """Where every entry has a weight, BLAS forms Wᵀ(w ⊙ WH) sooner than a walk along the lines does."""

    matrix: DenselyWeighted

    def __matmul__(self, X: np.ndarray) -> np.ndarray:
        weights, (Wt, H) = self.matrix.weights, (X, self.F) if self.axis == 0 else (self.F, X)
        product = np.zeros(X.shape, X.dtype)
        for rows in spans(len(weights), ENTRIES_OF_WH_AT_ONCE // H.shape[1]):
            weighted_model = Wt[:, rows].T @ H
            weighted_model *= weights[rows]
            if self.axis == 0:
                product[:, rows] = H @ weighted_model.T
            else:
                product += Wt[:, rows] @ weighted_model
        return product


class WeightedAtList(Weighted, ObservedAtList):
    """`weights` is a CSR array without zeros, and V a CSR array that stores exactly the same entries."""

    def __init__(self, V: sparse.sparray, weights: sparse.sparray) -> None:
        super().__init__(V, weights)
        self._weigh(weights, with_values(V, frozen((weights.data * V.data).astype(V.dtype, copy=False))))

    def _in_order_of_lines(self, axis: Axis) -> np.ndarray:
        return self.by_columns[axis].data

    def patches(self, zeros: bool) -> Iterator[Patch]:
        return (replace(patch, weights=self.listed.data) for patch in super().patches(zeros))
