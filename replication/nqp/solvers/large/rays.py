"""The search for a ray along which the objective falls for ever. It needs only products with A."""

from functools import cached_property, partial

import numpy as np

from replication.kernels.box_steps import weighted_square
from replication.nqp.certificates import FLAT, is_endless_ray
from replication.nqp.convexity import not_convex
from replication.nqp.problem import Problem
from replication.nqp.solvers.large.equalities import Equalities
from replication.nqp.solvers.large.moves import CONCAVE, Model, by_diagonal, face_steps, gradient_steps

STEPS = 25  # A round makes this many gradient steps, and then goes on by conjugate gradients.


class RaySearch:
    """Minimises ½dᵀAd + ½‖Bd‖² + ½(1 + bᵀd)² over the directions d that no bound blocks, with b scaled to length 1.

    The minimum is zero just if there is an endless ray. The search can be taken up again where it was left.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.D, self.products = problem, problem.root**2, 0
        self.low, self.high = (np.where(np.isinf(each), each, 0.0) for each in (problem.lower, problem.upper))
        costs = problem.b * (self.low < self.high)
        self.costs = costs / (np.linalg.norm(costs / problem.root) or 1.0)
        self.d, self.step, self.iterations = np.zeros(len(costs)), 1.0, STEPS
        can_fall = np.where(costs < 0, self.high > 0, (costs > 0) & (self.low < 0))
        self.is_over = problem.definite or not can_fall.any()
        # A variable whose row of A is zero is a ray by itself, unless an equality holds it.
        alone = can_fall & ~problem.curved & ~problem.B.any(axis=0)
        self.has_plain_ray = bool(alone.any())

    def finds_ray(self, products: int, *moves: np.ndarray) -> bool:
        """Try a solver's moves, and then search until about so many products have been made in all."""
        if self.has_plain_ray or self.is_over:
            return self.has_plain_ray
        if any(self._is_ray(np.clip(move, self.low, self.high)) for move in moves):
            return True
        while self.products < products and not self.is_over:
            model = Model(self._times, self.D, self._times(self.d) + self.costs, self.low - self.d, self.high - self.d)
            first, self.step = gradient_steps(model, STEPS, self.step)
            step, made, *_ = face_steps(model, first, partial(by_diagonal, self.D), self.iterations, STEPS)
            self.iterations *= 2 if made == self.iterations else 1
            self.d = np.clip(self.d + step.s, self.low, self.high)
            self.is_over = not step.s.any()
            if self._is_ray(self.d):
                return True
        return False

    def _is_ray(self, d: np.ndarray) -> bool:
        """One product rules out most directions, before the full check."""
        if not self.costs @ d < 0:
            return False
        curvature = d @ self.problem.times_A(d) / weighted_square(d, self.D)
        if curvature < CONCAVE:
            raise not_convex()
        return curvature <= 100 * FLAT and is_endless_ray(self.problem, d)

    def _times(self, v: np.ndarray) -> np.ndarray:
        self.products += 1
        return self.problem.times_A(v) + self._equalities.times_hessian(v) + (self.costs @ v) * self.costs

    @cached_property
    def _equalities(self) -> Equalities:
        return Equalities(self.problem.B, self.problem.c, self.D, self.problem.times_A)
