"""The constraints that all the right-hand sides of a least-squares problem share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from replication.core.checks import frozen
from replication.core.errors import InputError
from replication.kernels.compiling import for_size
from replication.kernels.optimality import column_residuals
from replication.nqp.forms import QPMatrix
from replication.nqp.problem import Problem

MOST_CANCELLED = 1e3  # The error in Σx is measured against Σ|x|, but at most this many times that of the smallest x.


@dataclass(frozen=True)
class Region:
    """lower ≤ x ≤ upper and, unless `total` is None, Σx = total."""

    lower: np.ndarray
    upper: np.ndarray
    total: float | None = None

    @classmethod
    def nonnegative(cls, n: int) -> "Region":
        return cls(frozen(np.zeros(n)), frozen(np.full(n, np.inf)))

    @cached_property
    def is_nonnegative(self) -> bool:
        """Whether x ≥ 0 is all that it asks."""
        return self.total is None and not self.lower.any() and bool(np.isinf(self.upper).all())

    @cached_property
    def start(self) -> np.ndarray:
        """The point nearest to zero within the bounds, with as few variables moved as the total needs."""
        x = np.clip(0.0, self.lower, self.upper)
        if self.total is None:
            return x
        gap = self.total - x.sum()
        for i in range(len(x)):
            moved = np.clip(x[i] + gap, self.lower[i], self.upper[i])
            x[i], gap = moved, 0.0 if moved == x[i] + gap else gap - (moved - x[i])
        if abs(gap) > 1e-14 * max(np.abs(x).sum(), self.total):
            raise InputError(
                f"No x within the bounds sums to 1: the sum ranges from {self.lower.sum() / self.total:g} to "
                f"{self.upper.sum() / self.total:g}. Change lower or upper, or leave sum_to_one out."
            )
        return x

    def as_problem(self, A: QPMatrix, b: np.ndarray, diagonal: np.ndarray) -> Problem:
        """The QP of one right-hand side."""
        totals = [] if self.total is None else [self.total]
        B, c = np.ones((len(totals), len(b))), np.array(totals)
        return Problem(A, frozen(b), self.upper, lower=self.lower, B=frozen(B), c=c, diagonal=frozen(diagonal))

    def residuals(
        self, X: np.ndarray, GX: np.ndarray, coupling: np.ndarray, B: np.ndarray, root: np.ndarray
    ) -> np.ndarray:
        """The KKT residual of each column of X. Its gradient is GX − B, and `coupling` is the size of GX's terms."""
        if self.total is None:
            return for_size(column_residuals, X.size)(X, GX, coupling, B, root, self.lower, self.upper)
        multipliers = self._multipliers(X, GX - B, np.abs(B) + coupling)
        stationarity = for_size(column_residuals, X.size)(
            X, GX + multipliers, coupling + np.abs(multipliers), B, root, self.lower, self.upper
        )
        # Without the upper limit, an x with huge entries of both signs would pass whatever its sum is.
        terms = np.clip(np.abs(X).sum(axis=0), self.total, MOST_CANCELLED * np.abs(self.start).sum())
        return np.maximum(stationarity, np.abs(X.sum(axis=0) - self.total) / terms)

    def _multipliers(self, X: np.ndarray, gradient: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """The λ of each total, from the free variable with the least rounding, or else the smallest that is valid."""
        can_fall, can_rise = self.lower[:, None] < X, self.upper[:, None] > X
        free = can_fall & can_rise
        chosen = np.take_along_axis(gradient, np.where(free, terms, np.inf).argmin(axis=0)[None], axis=0)[0]
        if (at_vertex := ~free.any(axis=0)).any():
            slopes = gradient[:, at_vertex]
            highest = np.min(slopes, axis=0, where=can_rise[:, at_vertex], initial=np.inf)
            lowest = np.max(slopes, axis=0, where=can_fall[:, at_vertex], initial=-np.inf)
            chosen[at_vertex] = np.clip(0.0, lowest, highest)
        return -chosen
