"""A lower bound other than zero, for the updates that multiply: they work on y = x − lower ≥ 0."""

import numpy as np

from replication.core.errors import InputError
from replication.nqp.problem import Problem

FAR = 1e3  # A lower bound is far if it lies this many times the size of x below x.


def require_finite_lower(problem: Problem) -> None:
    if not np.isfinite(problem.lower).all():
        raise InputError(
            "A multiplicative update scales the distance from the lower bound, which must therefore be finite. "
            "Give a finite lower, or use solver='auto' or 'pgd'."
        )


class Offsets:
    """x as origin + y, with the problem in y: min ½yᵀAy + bᵀy over 0 ≤ y ≤ upper. The origin is the lower bound.

    The exception is a bound as far off as −1e21. Then y = x − lower would round away every digit of x, and the huge y
    would shrink the steps of the other variables almost to nothing. For such a variable the origin is a point that
    follows x from below, at a distance of the size of x. A step that keeps above that point keeps above the bound too,
    and descends for the same reason as any other.
    """

    def __init__(self, problem: Problem, x: np.ndarray) -> None:
        self.problem, self.shifted = problem, bool(problem.lower.any())
        self.origin: np.ndarray = np.zeros(len(x))
        self.y, self.b, self.upper = x, problem.b, problem.upper
        if self.shifted:
            self._place_origin(x)

    def move_to(self, y: np.ndarray) -> np.ndarray:
        """Take a new y, clipped at the upper bound, and return its x."""
        self.y = np.minimum(y, self.upper)
        if not self.shifted:
            return self.y
        x = np.where(y < self.upper, np.minimum(self.origin + y, self.problem.upper), self.problem.upper)
        self._place_origin(x)
        return x

    def _place_origin(self, x: np.ndarray) -> None:
        problem = self.problem
        size = max(np.abs(x).max(), problem.typical_x)
        origin = np.where(x - FAR * size > problem.lower, x - size, problem.lower)
        if (moved := origin != self.origin).any():  # Elsewhere y is kept, since it has digits that x cannot hold.
            self.origin, self.y = origin, np.where(moved, x - origin, self.y)
            self.b, self.upper = problem.A @ origin + problem.b, problem.upper - origin
