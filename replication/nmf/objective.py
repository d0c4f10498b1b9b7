"""The parts of an NMF problem beside its matrix: what is asked of a loss, the penalty and the constraints.

Factors have K rows here: W is given as Wᵀ.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, Protocol

import numpy as np

from replication.matrices.data_matrix import DataMatrix
from replication.matrices.matrix import Matrix
from replication.matrices.stores import Handle

FactorName = Literal["W", "H"]
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
SUM_TOLERANCE = 1e-5  # A column of H counts as summing to one if it comes this near.


@dataclass
class Fit:
    """A pair of factors with their objective, which is the loss plus `penalty`. That includes any further terms.

    H stays in the matrix's store. An objective that came from float32 products is not `exact` until it is refined.
    """

    Wt: np.ndarray
    H: Handle
    objective: float
    exact: bool
    _: KW_ONLY
    penalty: float = 0.0
    squared_error: float | None = None  # This is ‖V − WH‖². The scorer supplies it if a solver has not.


@dataclass(frozen=True)
class Gradient:
    """The gradient in one factor, as `positive` − `negative` with both ≥ 0. Either may be one column for all."""

    positive: np.ndarray
    negative: np.ndarray

    def __add__(self, other: "Gradient") -> "Gradient":
        return Gradient(self.positive + other.positive, self.negative + other.negative)

    def with_nonnegative_parts(self) -> "Gradient":
        """The same gradient, where data or factors of mixed signs have left negative entries in its parts."""
        up, down = self.positive, self.negative
        return Gradient(np.maximum(up, 0) + np.maximum(-down, 0), np.maximum(down, 0) + np.maximum(-up, 0))


@dataclass(frozen=True)
class Derivatives:
    """The two parts of the gradient in one factor, and the second derivative in each entry."""

    positive: np.ndarray
    negative: np.ndarray
    curvature: np.ndarray

    def __add__(self, other: "Derivatives") -> "Derivatives":
        return Derivatives(
            self.positive + other.positive, self.negative + other.negative, self.curvature + other.curvature
        )


class Loss(Protocol):
    @property
    def beta(self) -> float:
        """Multiplying V and WH by c multiplies the loss by c to this power. It is NaN for a term."""

    def score(self, matrix: DataMatrix, Wt: np.ndarray, H: Handle) -> Fit:
        """The loss of a pair, from products that may be in the factors' precision."""

    def exact_value(self, matrix: DataMatrix, Wt: np.ndarray, H: Handle) -> float:
        """The loss of a pair in float64, from nothing but the matrix and the pair."""

    def magnitude(self, matrix: DataMatrix) -> float:
        """½ΣV^β, which is the size of the loss of a poor fit."""

    def gradient(self, V: Matrix, Wt: np.ndarray, H: np.ndarray, name: FactorName) -> Gradient:
        """The gradient in Wᵀ or in H, for a block of columns. That in Wᵀ adds up over the blocks."""

    def derivatives(self, V: Matrix, Wt: np.ndarray, H: np.ndarray) -> tuple[Derivatives, Derivatives]:
        """The derivatives in Wᵀ and in H, for a block of columns. Those in Wᵀ add up over the blocks."""


@dataclass(frozen=True)
class ElasticNet:
    """The penalty l1·ΣX + ½·l2·‖X‖² on one factor X. It is false if both weights are zero."""

    l1: float = 0.0
    l2: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.l1 or self.l2)

    def terms(self, X: np.ndarray) -> np.ndarray:
        """The linear and the quadratic term of each component, as an array of shape (2, K)."""
        squares = np.einsum("kj,kj->k", X, X, dtype=FLOAT64)
        return np.array([self.l1 * X.sum(axis=1, dtype=FLOAT64), self.l2 / 2 * squares])

    def slope(self, X: np.ndarray) -> np.ndarray | float:
        return self.l1 + self.l2 * X if self.l2 else self.l1

    def added_to(self, derivatives: Derivatives, X: np.ndarray) -> Derivatives:
        """The derivatives of the objective, given those of the loss."""
        if not self:
            return derivatives
        return Derivatives(derivatives.positive + self.slope(X), derivatives.negative, derivatives.curvature + self.l2)


@dataclass(frozen=True)
class Penalty:
    """The penalties on both factors. It is false if there is none."""

    on_W: ElasticNet = ElasticNet()
    on_H: ElasticNet = ElasticNet()

    def __bool__(self) -> bool:
        return bool(self.on_W or self.on_H)

    def on(self, name: FactorName) -> ElasticNet:
        return self.on_W if name == "W" else self.on_H

    def value(self, matrix: DataMatrix, Wt: np.ndarray, H: Handle) -> float:
        """What the penalty adds to the loss."""
        of_W = float(self.on_W.terms(Wt).sum()) if self.on_W else 0.0
        return of_W + (float(matrix.store.run(_terms, [H], self.on_H)[1].sum()) if self.on_H else 0.0)

    def best_scales(self, matrix: DataMatrix, Wt: np.ndarray, H: Handle) -> np.ndarray:
        """For each component, about the s for which its column of W times s and its row of H over s cost least."""
        of_W, of_H = self.on_W.terms(Wt), matrix.store.run(_terms, [H], self.on_H)[1]
        sound = of_W.any(axis=0) & of_H.any(axis=0)
        (a, b), (c, d) = np.where(sound, of_W, 1), np.where(sound, of_H, 1)
        s = np.ones(len(Wt))
        for _ in range(4):  # The minimum of as + bs² + c/s + d/s² is where this ratio is 1. It falls as s⁻² to s⁻⁴.
            s *= np.cbrt((c + 2 * d / s) / s) / np.cbrt((a + 2 * b * s) * s)
        return s


@dataclass(frozen=True, eq=False)
class Constraints:
    """H ≥ 0, and W ≥ 0 unless it is signed.

    The first rows of Wᵀ equal `fixed_Wt`, and with `sum_to_one` each column of H sums to 1.
    """

    fixed_Wt: np.ndarray | None = None
    sum_to_one: bool = False
    signed_W: bool = False

    @property
    def fixed_columns(self) -> int:
        return 0 if self.fixed_Wt is None else len(self.fixed_Wt)

    def is_signed(self, name: FactorName) -> bool:
        return name == "W" and self.signed_W

    def violation(self, name: FactorName, factor: np.ndarray) -> str | None:
        """A message if a solver has yielded this factor and it is infeasible."""
        if factor.min() < 0 and not self.is_signed(name):
            return f"The solver yielded negative entries in {name}. It must keep W, H >= 0."
        fixed = self.fixed_Wt
        if name == "W" and fixed is not None and (factor[: len(fixed)].astype(fixed.dtype) != fixed).any():
            return f"The solver changed the fixed columns of W. It must leave the first {len(fixed)} as they are."
        if name == "H" and self.sum_to_one and np.abs(factor.sum(axis=0, dtype=FLOAT64) - 1).max() > SUM_TOLERANCE:
            return "The solver yielded columns of H that do not sum to 1. It must keep their sums."
        return None

    def with_multipliers(self, derivatives: Derivatives, name: FactorName, X: np.ndarray) -> Derivatives:
        """The derivatives of the Lagrangian, given those of the objective.

        At a KKT point the gradient g is −λ wherever a column x is positive, so its sum's multiplier is λ = −xᵀg.
        """
        if not (name == "H" and self.sum_to_one):
            return derivatives
        positive, negative, curvature = derivatives.positive, derivatives.negative, derivatives.curvature
        multiplier = (X * (negative - positive)).sum(axis=0)
        positive, negative = positive + np.maximum(multiplier, 0), negative + np.maximum(-multiplier, 0)
        # If one entry of a column grows, the others must shrink, so their curvature is added to its own. The curvature
        # is also raised so far that no step is longer than 1, which is the sum of the whole column.
        curvature = np.maximum(curvature + (X * curvature).sum(axis=0), negative - positive)
        return Derivatives(positive, negative, curvature)


def with_unit_sums(H: np.ndarray) -> np.ndarray:
    """H with each column divided by its sum. A column of zeros becomes uniform."""
    sums = H.sum(axis=0)
    return np.where(sums > 0, H / np.where(sums > 0, sums, 1), 1 / len(H))


def _terms(V: Matrix, H: np.ndarray, penalty: ElasticNet) -> tuple[list[np.ndarray], np.ndarray]:
    return [], penalty.terms(H)
