"""The loss Σ d(Vᵢⱼ, Yᵢⱼ) with Y = WH, where d is the β-divergence of Févotte and Idier (2011):

    d(v, y) = (v^β + (β − 1) y^β − β v y^(β−1)) / (β (β − 1)),     ∂d/∂y = y^(β−1) − v y^(β−2).

Its limit at β = 1 is the Kullback–Leibler divergence, and at β = 0 the Itakura–Saito divergence. Everything here is
computed in float64, one patch of V at a time. For β = 1 the zeros of V add only ΣY, so a sparse V costs its entries.
"""

from dataclasses import dataclass

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.kernels.divergence import total_divergence
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.matrix import Axis, Matrix, Patch
from replication.matrices.stores import Handle
from replication.nmf.objective import FLOAT64, Derivatives, FactorName, Fit, Gradient

NAMES = {"frobenius": 2.0, "kl": 1.0, "is": 0.0}
SYNONYMS = {"kullback-leibler": 1.0, "itakura-saito": 0.0}
# For β ≤ 1, y = 0 beside v > 0 has an infinite loss. y counts as at least this share of v, which has no unit.
SMALLEST_SHARE = 1e-32
FEW_ENTRIES = 30_000  # NumPy scores so many in a millisecond, with nothing to compile.
TINY = 1e-250  # This stands for y = 0 in a quotient.


def beta_of(loss: object) -> float:
    """The β of a loss that is given by name or by number."""
    if isinstance(loss, str) and loss.lower() in NAMES | SYNONYMS:
        return (NAMES | SYNONYMS)[loss.lower()]
    try:
        return checks.number("loss", loss, -1e300)
    except InputError:
        raise InputError(
            f"loss is {loss!r}. Give one of {', '.join(map(repr, NAMES))}, or a number β, or a term such as 'l21'."
        ) from None


def name_of(beta: float) -> str | float:
    """The name of a loss if it has one, and otherwise its β."""
    return next((name for name, value in NAMES.items() if value == beta), beta)


@dataclass(frozen=True)
class BetaDivergence:
    """The β-divergence as a loss. `objective.Loss` describes its methods."""

    beta: float
    size: float  # This is ΣV^β over the observed entries.

    @classmethod
    def of(cls, matrix: DataMatrix, beta: float) -> "BetaDivergence":
        if beta <= 0 and matrix.nonzero < matrix.observed:
            raise InputError(
                f"V has {checks.entries(matrix.observed - matrix.nonzero, 'zero')}, where loss={name_of(beta)!r} is "
                "infinite, as is every loss with β <= 0. Add a small positive number to V, leave the zeros out with "
                "mask=V > 0, or use a β above 0, such as loss='kl'."
            )
        with np.errstate(over="ignore"):
            size = matrix.store.run(_sum_of_powers, [], beta)[1]
        if matrix.nonzero and not 1e-280 < size < 1e280:
            raise InputError(f"V to the power β = {beta:g} is out of the range of floats. Bring V or β nearer to 1.")
        return cls(beta, size)

    def score(self, matrix: DataMatrix, Wt: np.ndarray, H: Handle) -> Fit:
        return Fit(Wt, H, self.exact_value(matrix, Wt, H), True)

    def exact_value(self, matrix: DataMatrix, Wt: np.ndarray, H: Handle) -> float:
        return max(matrix.store.run(self._value, [H], Wt)[1], 0.0)

    def magnitude(self, matrix: DataMatrix) -> float:
        return self.size / 2

    def gradient(self, V: Matrix, Wt: np.ndarray, H: np.ndarray, name: FactorName) -> Gradient:
        """In H it is WᵀY^(β−1) − Wᵀ(V ⊙ Y^(β−2)), and in W likewise."""
        Wt, H = _in_float64(Wt, H)
        axis: Axis = 0 if name == "W" else 1
        X, other = (Wt, H) if name == "W" else (H, Wt)
        positive, negative = self._positive_start(V, X, other, axis), np.zeros(X.shape)
        for patch in V.patches(zeros=self.beta != 1):
            power, weighted = self._slopes(patch.values, patch.model(Wt, H))
            patch.add_product(negative, other, weighted, axis)
            if power is not None:
                patch.add_product(positive, other, power, axis)
        return Gradient(positive, negative)

    def derivatives(self, V: Matrix, Wt: np.ndarray, H: np.ndarray) -> tuple[Derivatives, Derivatives]:
        Wt, H = _in_float64(Wt, H)
        in_W = Derivatives(self._positive_start(V, Wt, H, 0), np.zeros(Wt.shape), np.zeros(Wt.shape))
        in_H = Derivatives(self._positive_start(V, H, Wt, 1), np.zeros(H.shape), np.zeros(H.shape))
        sides: list[tuple[Axis, Derivatives, np.ndarray, np.ndarray]] = [(0, in_W, H, H**2), (1, in_H, Wt, Wt**2)]
        for patch in V.patches(zeros=self.beta != 1):
            y = patch.model(Wt, H)
            (power, weighted), bend = self._slopes(patch.values, y), self.bend(patch.values, y)
            for axis, sums, other, squares in sides:
                patch.add_product(sums.negative, other, weighted, axis)
                patch.add_product(sums.curvature, squares, bend, axis)
                if power is not None:
                    patch.add_product(sums.positive, other, power, axis)
        return in_W, in_H

    def bend(self, v: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The second derivative of the convex terms of d. That is d's own for 1 ≤ β ≤ 2, and larger elsewhere."""
        y = _floored(v, y, TINY)
        return y ** (self.beta - 1) * (max(self.beta - 1, 0) + max(2 - self.beta, 0) * v / y) / y

    def of_each_line(self, V: Matrix, Wt: np.ndarray, H: np.ndarray, axis: Axis) -> np.ndarray:
        """The loss of each row (axis 0) or column (axis 1) of V."""
        X, other = (Wt, H) if axis == 0 else (H, Wt)
        losses, ones = np.zeros((1, X.shape[1])), np.ones((1, other.shape[1]))
        for patch in V.patches(zeros=self.beta != 1):
            y = patch.model(Wt, H)
            patch.add_product(losses, ones, divergence(patch.values, y, self.beta) - (y if self.beta == 1 else 0), axis)
        return losses[0] + ((V.observed_sums(other, axis) * X).sum(axis=0) if self.beta == 1 else 0)

    def _slopes(self, v: np.ndarray, y: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        """y^(β−1), or None if that is 1, and v y^(β−2)."""
        y = _floored(v, y, TINY)
        if self.beta == 1:
            return None, v / y
        power = y ** (self.beta - 1)
        return power, v / y * power

    def _positive_start(self, V: Matrix, X: np.ndarray, other: np.ndarray, axis: Axis) -> np.ndarray:
        """For β = 1 the gradient's positive part needs no Y, and is complete. Otherwise the patches add to it."""
        return V.observed_sums(other, axis) if self.beta == 1 else np.zeros(X.shape)

    def _value(self, V: Matrix, H: np.ndarray, Wt: np.ndarray) -> tuple[list[np.ndarray], float]:
        return [], self.total(V, Wt, H)

    def total(self, V: Matrix, Wt: np.ndarray, H: np.ndarray) -> float:
        """The loss of a block of columns."""
        if not np.isfinite([Wt.max(), H.max()]).all():  # For β < 0 even an infinite y would have a finite loss.
            return np.inf
        Wt, H = _in_float64(Wt, H)
        total, visited_Y, visited = 0.0, 0.0, 0
        for patch in V.patches(zeros=self.beta != 1):
            y = patch.model(Wt, H)
            total += _total(patch, y, self.beta)
            visited_Y, visited = visited_Y + float(y.sum()), visited + y.size
        if visited < V.observed:  # The zeros that were left out have d₁(0, y) = y.
            total += max(float((V.observed_sums(Wt, 1) * H).sum()) - visited_Y, 0.0)
        return total


def divergence(v: np.ndarray, y: np.ndarray, beta: float) -> np.ndarray:
    """d(v, y) entry by entry, written in r = v/y so that it keeps its digits for y near v and for β near 0 or 1."""
    y = _floored(v, y, 0.0)
    r = np.maximum(v / (y + TINY), 1e-300)
    if beta >= 0.5:
        return y**beta * (r * _power_logarithm(r, beta - 1) - (r - 1)) / beta
    of_zeros = y**beta / beta if beta > 0 else 0.0
    return np.where(v > 0, y**beta * (_power_logarithm(r, beta) - (r - 1)) / (beta - 1), of_zeros)


def _total(patch: Patch, y: np.ndarray, beta: float) -> float:
    """Σ d(v, y). The two named losses have a kernel, since two scores in NumPy take as long as a whole tuned fit."""
    if beta in (0, 1) and patch.weights is None and y.size > FEW_ENTRIES:
        return total_divergence(patch.values, y, beta, SMALLEST_SHARE)
    return float(patch.weighted(divergence(patch.values, y, beta)).sum())


def _power_logarithm(r: np.ndarray, power: float) -> np.ndarray:
    """(r^power − 1) / power, whose limit at 0 is log r."""
    return np.expm1(power * np.log(r)) / power if power else np.log(r)


def _floored(v: np.ndarray, y: np.ndarray, least: float) -> np.ndarray:
    return np.maximum(y, SMALLEST_SHARE * v + least)


def _in_float64(Wt: np.ndarray, H: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return Wt.astype(FLOAT64, copy=False), H.astype(FLOAT64, copy=False)


def _sum_of_powers(V: Matrix, beta: float) -> tuple[list[np.ndarray], float]:
    return [], sum(float(patch.weighted(patch.values**beta).sum()) for patch in V.patches(zeros=False))
