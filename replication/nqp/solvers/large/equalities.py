"""A few equalities Bx = c, as the terms λᵀ(Bx − c) + ½ρ‖Bx − c‖² of an augmented Lagrangian.

The norm is the distance from x to the solutions of the equalities, so neither the scale of their rows nor redundant
rows matter. The multipliers are updated as in Dostál's SMALBE.
"""

import numpy as np

from replication.nqp.problem import EPS
from replication.nqp.solvers.large.moves import Linear

PRECISION = 0.1  # The multipliers are updated once the gradient is this share of the pull of the penalty.
LIGHTEST, HEAVIEST = 1e-4, 1e8  # These are the limits on ρ, relative to the diagonal of A.


class Equalities:
    """The equalities, with the present multipliers λ and weight ρ. B may have no rows."""

    def __init__(self, B: np.ndarray, c: np.ndarray, D: np.ndarray, times_A: Linear) -> None:
        self.B, self.c = B, c
        self.metric = self.inverse_of(np.array([B @ (row / D) for row in B]).reshape(len(B), len(B)))
        self.multipliers, self.last_distance = np.zeros(len(B)), np.inf
        # At first the penalty curves as much as the objective does along the flattest row.
        curvatures = [(row / D) @ times_A(row / D) / (row @ (row / D)) for row in B]
        self.weight = max(min(curvatures, default=1.0), LIGHTEST)

    @staticmethod
    def inverse_of(products: np.ndarray) -> np.ndarray:
        """The pseudo-inverse of the rows' inner products, whatever the scale of each row."""
        lengths = np.sqrt(np.abs(products.diagonal()))
        scale = np.outer(*(np.where(lengths > 0, lengths, 1.0),) * 2)
        return np.linalg.pinv(products / scale, 1e-13, hermitian=True) / scale

    def cancel(self, step: np.ndarray) -> None:
        """Start from the multipliers that cancel as much of this gradient step as they can."""
        self.multipliers = -self.metric @ (self.B @ step)

    def gap(self, x: np.ndarray) -> np.ndarray:
        """Bx − c, or zeros if that is all rounding."""
        gap, sizes = self.B @ x - self.c, np.abs(x) if len(self.c) else x
        beyond_rounding = any(abs(each) > 4 * EPS * np.abs(row) @ sizes for each, row in zip(gap, self.B, strict=True))
        return gap if beyond_rounding else np.zeros(len(gap))

    def squared_length(self, gap: np.ndarray) -> float:
        return max(float(gap @ self.metric @ gap), 0.0)

    def gradient(self, gap: np.ndarray) -> np.ndarray | float:
        return (self.multipliers + self.weight * self.metric @ gap) @ self.B if len(gap) else 0.0

    def times_hessian(self, v: np.ndarray) -> np.ndarray:
        return self.weight * self.metric @ (self.B @ v) @ self.B

    def update(self, gap: np.ndarray, gradient_norm: float) -> bool:
        """Update λ if the Lagrangian is nearly minimal, and raise ρ if the gap closes slowly. True if it did."""
        distance = np.sqrt(self.squared_length(gap))
        if not distance or gradient_norm > PRECISION * min(self.weight, np.sqrt(self.weight)) * distance:
            return False
        self.multipliers = self.multipliers + self.weight * self.metric @ gap
        if distance > self.last_distance / 10:
            self.weight = min(10 * self.weight, HEAVIEST)
        self.last_distance = distance
        return True
