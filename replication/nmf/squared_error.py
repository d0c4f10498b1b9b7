"""The loss ½‖V − WH‖², and its Gram form ½‖V‖² − ⟨HVᵀ, Wᵀ⟩ + ½⟨WᵀW, HHᵀ⟩, which never forms WH."""

from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np

from replication.kernels.sums import inner
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.matrix import Gram, Matrix
from replication.matrices.stores import Handle
from replication.nmf.objective import FLOAT32, FLOAT64, Derivatives, FactorName, Fit, Gradient

# Under these shares of ½‖V‖² the Gram form has too few digits left, and the loss is summed entry by entry.
RESOLUTION = {FLOAT32: 1e-5, FLOAT64: 1e-6}


@dataclass(frozen=True)
class Products:
    """The two products of H from which both the loss and the next step in W follow."""

    HVt: np.ndarray
    HHt: Gram

    @classmethod
    def of(cls, V: Matrix, H: np.ndarray) -> "Products":
        return cls(V.times_Vt(H), V.gram_of_H(H))

    def __add__(self, other: "Products") -> "Products":
        # A masked matrix has only one part, so both Gram matrices are arrays here.
        return Products(self.HVt + other.HVt, cast(np.ndarray, self.HHt) + cast(np.ndarray, other.HHt))


@dataclass(frozen=True)
class Coefficients:
    """H in the matrix's store, with its products."""

    values: Handle
    products: Products


@dataclass
class GramFit(Fit):
    overlap: float  # This is ⟨V, WH⟩.


class SquaredError:
    """The loss ½‖V − WH‖². `objective.Loss` describes its methods, and `score_from_products` is the fast path."""

    beta: ClassVar[float] = 2.0

    def score(self, matrix: DataMatrix, Wt: np.ndarray, H: Handle) -> GramFit:
        _, products = matrix.store.run(_products, [H])
        return self.score_from_products(matrix, Wt, Coefficients(H, products))

    def score_from_products(self, matrix: DataMatrix, Wt: np.ndarray, H: Coefficients) -> GramFit:
        """The loss at no further pass over V, unless the Gram form has too few digits for it or overflows."""
        HVt, HHt = H.products.HVt, H.products.HHt
        if isinstance(HHt, np.ndarray):
            squared_norm_of_WH = inner(cast(np.ndarray, matrix.store.gram_of_W(Wt)), HHt)
        else:
            squared_norm_of_WH = inner(Wt, HHt @ Wt)
        overlap = inner(HVt, Wt)
        value = self.magnitude(matrix) - overlap + squared_norm_of_WH / 2
        exact = Wt.dtype == FLOAT64
        if not RESOLUTION[Wt.dtype] * self.magnitude(matrix) < value < np.inf:
            value, exact = _entry_by_entry(matrix, Wt, H.values), True
        return GramFit(Wt, H.values, value, exact, overlap, squared_error=2 * value)

    def exact_value(self, matrix: DataMatrix, Wt: np.ndarray, H: Handle) -> float:
        if Wt.dtype == FLOAT64:
            return self.score(matrix, Wt, H).objective
        if isinstance(matrix.entries, np.ndarray):
            return _entry_by_entry(matrix, Wt, H)
        # Where V may be sparse, one product in float64 costs far less than a visit to every entry of WH.
        (H,), _ = matrix.store.run(_in_float64, [H])
        return self.score(matrix.with_tuned_products(FLOAT64), Wt.astype(FLOAT64), H).objective

    def magnitude(self, matrix: DataMatrix) -> float:
        return matrix.norm**2 / 2

    def gradient(self, V: Matrix, Wt: np.ndarray, H: np.ndarray, name: FactorName) -> Gradient:
        if name == "W":
            gradient = Gradient(V.gram_of_H(H) @ Wt, V.times_Vt(H))
        else:
            gradient = Gradient(V.gram_of_W(Wt) @ H, V.times_V(Wt))
        if V.negative_part is None:
            return gradient
        # Negative entries of V could make the part WᵀV negative, so their share is added to both parts.
        moved = V.negative_part.times_Vt(H) if name == "W" else V.negative_part.times_V(Wt)
        return Gradient(gradient.positive + moved, np.maximum(gradient.negative + moved, 0))

    def derivatives(self, V: Matrix, Wt: np.ndarray, H: np.ndarray) -> tuple[Derivatives, Derivatives]:
        return _derivatives(V.gram_of_H(H), V.times_Vt(H), Wt), _derivatives(V.gram_of_W(Wt), V.times_V(Wt), H)


def _derivatives(G: Gram, B: np.ndarray, X: np.ndarray) -> Derivatives:
    """The derivatives of ½⟨X, GX⟩ − ⟨B, X⟩."""
    gradient = Gradient(G @ X, B)
    if min(gradient.positive.min(), B.min()) < 0:
        gradient = gradient.with_nonnegative_parts()
    return Derivatives(gradient.positive, gradient.negative, G.diagonal().reshape(len(X), -1))


def _entry_by_entry(matrix: DataMatrix, Wt: np.ndarray, H: Handle) -> float:
    return matrix.store.run(_squared_residual, [H], Wt)[1] / 2


# The functions below are steps, which the store applies to each part of V.


def _products(V: Matrix, H: np.ndarray) -> tuple[list[np.ndarray], Products]:
    return [], Products.of(V, H)


def _in_float64(V: Matrix, H: np.ndarray) -> tuple[list[np.ndarray], int]:
    return [H.astype(FLOAT64)], 0


def _squared_residual(V: Matrix, H: np.ndarray, Wt: np.ndarray) -> tuple[list[np.ndarray], float]:
    return [], V.squared_residual(Wt, H)
