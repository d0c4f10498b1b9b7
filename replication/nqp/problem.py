"""The problem min ½xᵀAx + bᵀx over lower ≤ x ≤ upper and Bx = c, as solvers and the driver see it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from replication.core.checks import frozen
from replication.core.driver import Scorer, copy_of_vector
from replication.core.solvers import Solver
from replication.kernels import optimality
from replication.kernels.diagonals import product_with
from replication.nqp.forms import QPMatrix, as_dense, diagonal_of, gradient_and_coupling
from replication.nqp.multipliers import cancelling, fit_multipliers

EPS = float(np.finfo(np.float64).eps)
FEASIBLE = 1e-9  # An equality may be missed by this share of its terms.
NOTICEABLE = 1e-3  # An answer is lost in rounding if that could change its objective by this share.
DWARFING = 100  # `typical_gradient` leaves out a cost that is this many times the strongest pull on any variable.
MOST_BISECTED = 10_000  # With more variables, the 64 passes that find the very best single multiplier cost too much.
SHARED = 1e-4  # Solving equalities together spreads rounding, so each counts as at least this share of the largest.
LEAST_WEIGHT = 1e-13  # The fit of λ divides its rounding by the weights, so a smaller one counts as none.
GENEROUS = 100  # The full test of optimality is made if a rough estimate of the residuals is under this many times tol.
FITTED = 100  # Fitted multipliers carry about this many times the rounding of one that is found by bisection.


class KKT(NamedTuple):
    residual: float
    multipliers: np.ndarray


@dataclass
class Point:
    x: np.ndarray
    gradient: np.ndarray
    objective: float
    kkt: KKT | None = None  # kept once it is known


@dataclass(frozen=True)
class Problem(Scorer[Point]):
    """The quadratic program as a solver is given it: minimise ½xᵀAx + bᵀx over lower ≤ x ≤ upper and Bx = c.

    `solve` builds it and passes it to the solver's `iterates`. The arrays are read-only. Each inequality has become an
    equality in one more variable. Unless a solver declares that it accepts more, A is a dense array, the lower bound is
    0, and there is no equality.

    Attributes
    ----------
    A : ndarray, CSR array or LinearOperator, of shape (n, n)
        The matrix. A CSR array has sorted indices.
    b : ndarray of shape (n,)
        The linear term.
    lower, upper : ndarray of shape (n,)
        The bounds, which are infinite where there are none.
    B : ndarray of shape (m, n)
        A row for each equality, where m may be 0. The rows are independent, since redundant ones have been left out.
    c : ndarray of shape (m,)
        The right-hand side of the equalities.
    equality_row : ndarray of shape (n,) or None
        The row of B, if it has exactly one. `beta` is its earlier name, and still works.
    equality_target : float
        The entry of c, if it has exactly one, and otherwise 0. `beta0` is its earlier name, and still works.
    diagonal : ndarray of shape (n,)
        The diagonal of A. For an operator it is only a rough estimate.

    Examples
    --------
    This solver is cyclic coordinate descent:

    >>> from replication import nqp
    >>> class Coordinates:
    ...     def iterates(self, problem, x):
    ...         while True:
    ...             for i in range(len(x)):
    ...                 step = (problem.A[i] @ x + problem.b[i]) / problem.diagonal[i]
    ...                 x[i] = min(max(0.0, x[i] - step), problem.upper[i])
    ...             yield x
    >>> nqp.solve([[2, 1], [1, 2]], [-1, 1], Coordinates()).x.round(6)
    array([0.5, 0. ])
    """

    A: QPMatrix
    b: np.ndarray
    upper: np.ndarray
    lower: np.ndarray = field(default_factory=partial(np.zeros, 0), kw_only=True)  # by default, zeros
    B: np.ndarray = field(default_factory=partial(np.zeros, 0), kw_only=True)  # by default, no rows
    c: np.ndarray = field(default_factory=partial(np.zeros, 0), kw_only=True)
    diagonal: np.ndarray = field(default_factory=partial(np.zeros, 0), kw_only=True)  # by default, that of A
    definite: bool = field(default=False, kw_only=True)  # A is known to be safely definite wherever Bx = 0

    def __post_init__(self) -> None:
        if not len(self.lower):
            object.__setattr__(self, "lower", frozen(np.zeros(len(self.b))))
        if not len(self.B):
            object.__setattr__(self, "B", np.zeros((0, len(self.b))))
        if not len(self.diagonal):
            object.__setattr__(self, "diagonal", frozen(diagonal_of(self.A)))

    @cached_property
    def equality_row(self) -> np.ndarray | None:
        """The vector e, if the only equality is eᵀx = t. Otherwise it is None."""
        return self.B[0] if len(self.B) == 1 else None

    @cached_property
    def equality_target(self) -> float:
        """The number t, if the only equality is eᵀx = t. Otherwise it is 0."""
        return float(self.c[0]) if len(self.c) == 1 else 0.0

    @property
    def beta(self) -> np.ndarray | None:
        """The name that `equality_row` had in earlier releases."""
        return self.equality_row

    @property
    def beta0(self) -> float:
        """The name that `equality_target` had in earlier releases."""
        return self.equality_target

    @cached_property
    def nearest_zero(self) -> np.ndarray:
        """The smallest x within the bounds. Sizes are measured from here, since a bound may be arbitrarily far."""
        return frozen(np.minimum(np.maximum(self.lower, 0.0), self.upper))

    @cached_property
    def typical_gradient(self) -> float:
        """The largest slope at `nearest_zero`, unless that is zero. It sets default starts and steps, and no verdict.

        A cost that only holds its variable at a bound is left out if it dwarfs those that move the others.
        """
        origin, steepest = self.nearest_zero, float(self.diagonal.max(initial=0))
        with np.errstate(over="ignore", invalid="ignore"):
            slope = self.A @ origin + self.b if origin.any() else self.b
            costs, room = np.abs(slope), np.where(slope < 0, self.upper - origin, origin - self.lower)
            demanded = max((abs(c) / np.abs(row).sum() for row, c in zip(self.B, self.c, strict=True) if c), default=0)
            pull = max(float(np.fmin(costs, self.diagonal * room).max(initial=0)), float(steepest * demanded))
        moving = costs / DWARFING <= pull
        if not moving.all() and costs[moving].any():
            return max(float(costs[moving].max()), pull)
        return float(costs.max(initial=0)) or float(steepest * (demanded or 1.0)) or 1.0

    @cached_property
    def typical_x(self) -> float:
        largest_curvature = float(self.diagonal.max(initial=0))
        return self.typical_gradient / largest_curvature if largest_curvature else 1.0

    @cached_property
    def curved(self) -> np.ndarray:
        """True for each variable whose row of A is not zero."""
        return frozen(self.diagonal > 0)

    @cached_property
    def root(self) -> np.ndarray:
        """√Aᵢᵢ, with a positive stand-in where a row is zero."""
        root = np.sqrt(self.diagonal)
        if root.all():
            return frozen(root)
        # A variable whose row of A is zero takes its scale from the equalities that it is in: from their variables that
        # have a scale, or else from the size of c and of the bounds. An equality that has neither, such as a balance
        # of flows with c = 0, is used only in the second round.
        for last in (False, True):
            known, stand_in = root > 0, np.zeros(len(root))
            for weights, target in zip(self._absolute_B, self.c, strict=True):
                if (shared := known & (weights > 0)).any():
                    stand_in = np.maximum(stand_in, weights * _median(root[shared] / weights[shared]))
                elif size := max(abs(target), weights @ np.abs(self.nearest_zero)) or last:
                    priced = (weights > 0) & (self.b != 0)
                    price = _median(np.abs(self.b[priced]) / weights[priced]) if priced.any() else 0.0
                    stand_in = np.maximum(stand_in, weights * np.sqrt((price or last) / size))
            root = np.where(known, root, stand_in)
            if root.all():
                return frozen(root)
        elsewhere = np.sqrt(self.diagonal.max()) or root.max() or np.sqrt(self.typical_gradient)
        return frozen(np.where(root > 0, root, elsewhere))

    @cached_property
    def times_A(self) -> Callable[[np.ndarray], np.ndarray]:
        """The fastest function x ↦ Ax for a vector of float64."""
        return product_with(self.A) if sparse.issparse(self.A) else self.A.__matmul__

    @cached_property
    def _half_of_b(self) -> np.ndarray:
        return self.b / 2

    def evaluate(self, iterate: object) -> Point:
        x = copy_of_vector(iterate, len(self.b))
        gradient = self.times_A(x) + self.b if np.count_nonzero(x) else self.b.copy()
        return Point(x, gradient, float(x @ (gradient / 2 + self._half_of_b)))

    def kkt(self, point: Point) -> KKT:
        """The worst residual of any variable, as `kernels.optimality` defines it, or of an equality; and λ."""
        if point.kkt is None:
            at_point = point.x, *gradient_and_coupling(self.A, self.b, point.x)
            multipliers: np.ndarray = np.zeros(0)
            shift: np.ndarray = np.zeros(len(self.b))
            shift_terms = shift
            if self.equality_row is not None and len(self.b) <= MOST_BISECTED:
                multipliers = np.array([optimality.best_multiplier(*at_point, self.equality_row, *self._sizes)])
                shift = shift_terms = multipliers[0] * self.equality_row
            elif len(self.B):
                multipliers, shift_terms = self._fitted_multipliers(*at_point)
                shift = multipliers @ self.B
            worst = float(np.abs(optimality.residuals(*at_point, shift, shift_terms, *self._sizes)).max(initial=0))
            point.kkt = KKT(max(worst, self.off_equality(point.x)), multipliers)
        return point.kkt

    def _fitted_multipliers(
        self, x: np.ndarray, gradient: np.ndarray, coupling: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The λ that makes the residuals least in the sense of least squares, and the size of the terms of Bᵀλ."""
        smallest, largest = self._variable_sizes(self.b, coupling)
        floor = self.root * smallest
        with np.errstate(all="ignore"):
            # A slope counts in full unless its variable is close to the bound that the slope pushes it toward.
            sides = [np.clip(each * self.root / smallest, 0, 1) for each in (x - self.lower, self.upper - x)]
            sides = [np.where(each > LEAST_WEIGHT, each, 0.0) for each in sides]
            terms = np.minimum(coupling, self.root * largest) + optimality.CANCELLED * coupling
            # The free variables come near to λ by themselves, which spares the fit most of its steps.
            multipliers = cancelling(self.B, gradient, np.minimum(*sides) / (terms + np.abs(self.b) + floor))
            for _ in range(2):  # Mild weights find λ reliably. Each variable's own terms, which depend on λ, polish it.
                all_terms = terms + np.abs(self.b + multipliers @ self.B) + floor
                weights = sides[0] / all_terms, sides[1] / all_terms
                multipliers = fit_multipliers(self.B, gradient, *weights, multipliers)
                own = np.abs(multipliers) @ self._absolute_B
                shift_terms = FITTED * (own + self._involved * max(smallest, np.max(own / self.root) / FITTED))
                floor = SHARED * (shift_terms + self.root * smallest)
        return multipliers, shift_terms

    def worth_checking(self, iteration: int, before: Point, after: Point, tol: float) -> bool:
        """False if even a generous estimate of the residuals, which needs no pass over A, is above tol."""
        x, gradient = after.x, after.gradient
        coupling = optimality.bound_on_coupling(x, self.root, self.curved)
        if len(self.B) > 1:
            return self.off_equality(x) <= tol and self._may_be_stationary(x, gradient, coupling, tol)
        if self.equality_row is None:
            shift = np.zeros(len(x))
            residuals = optimality.residuals(x, gradient, coupling, shift, shift, *self._sizes)
            return not np.abs(residuals).max(initial=0) > tol
        # No λ can succeed if a guess at it is too high for one variable and too low for another.
        with np.errstate(all="ignore"):
            weights = self.room(x) * np.sign(self.equality_row)
            shift = -(weights @ gradient) / (weights @ self.equality_row or 1.0) * self.equality_row
        residuals = optimality.residuals(x, gradient, coupling, shift, shift, *self._sizes)
        highest, lowest = optimality.extremes(residuals, self.equality_row)
        return not (highest > tol and -lowest > tol)

    def _may_be_stationary(self, x: np.ndarray, gradient: np.ndarray, coupling: np.ndarray, tol: float) -> bool:
        """False if the λ that suits the free variables best still leaves them a slope far above tol."""
        with np.errstate(all="ignore"):
            room = np.maximum(self.room(x), 0)
            multipliers = cancelling(self.B, gradient, room)
            terms = coupling + np.abs(self.b) + np.abs(multipliers) @ self._absolute_B
            return not room @ np.abs(gradient + multipliers @ self.B) > GENEROUS * tol * (np.abs(x) @ terms)

    def room(self, x: np.ndarray) -> np.ndarray:
        """How far each variable can move both ways, up to its own size."""
        return np.minimum(np.minimum(x - self.lower, self.upper - x), np.abs(x))

    @cached_property
    def _absolute_B(self) -> np.ndarray:
        return np.abs(self.B)

    @cached_property
    def _involved(self) -> np.ndarray:
        """`root` for the variables that take part in an equality, and 0 for the others."""
        return self.root * self.B.any(axis=0)

    @cached_property
    def _linked(self) -> np.ndarray:
        """True for each pair of equalities that share a variable, directly or by way of others."""
        pattern = (self.B != 0).astype(np.float32)
        linked = pattern @ pattern.T > 0
        while not np.array_equal(farther := linked @ linked, linked):
            linked = farther
        return linked

    @cached_property
    def _largest_in_equalities(self) -> np.ndarray:
        return np.max(self._absolute_B / self.root, axis=1, initial=0)

    @cached_property
    def _forced(self) -> float:
        """The size √Aᵢᵢ |xᵢ| that the equalities demand of some variable."""
        return float(np.max(np.abs(self.c) / self._largest_in_equalities)) if self.c.any() else 0.0

    @cached_property
    def _sizes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
        """The arguments of `optimality.residuals` that do not depend on the point."""
        return self.b, self.lower, self.upper, self.root, self.curved, self._forced

    def _variable_sizes(self, cost: np.ndarray, coupling: np.ndarray) -> tuple[float, float]:
        return optimality.variable_sizes(cost.copy(), self.root, self.lower, self.upper, coupling, self._forced)

    @cached_property
    def _least_in_equalities(self) -> np.ndarray:
        """|c|, or where that is zero a size for the terms of the equality, for when they all tend to zero."""
        if self.c.all():
            return np.abs(self.c)
        smallest, _ = self._variable_sizes(self.b, np.zeros(len(self.b)))
        weights = np.min(self._absolute_B / self.root, axis=1, where=self.B != 0, initial=np.inf)
        return np.where(self.c == 0, optimality.CANCELLED * smallest * weights, np.abs(self.c))

    def equality_gaps(self, x: np.ndarray) -> np.ndarray:
        """The absolute value of Bx − c over the size of its terms, for each equality."""
        gaps = np.abs(self.B @ x - self.c)
        if not gaps.any():
            return gaps
        terms = np.maximum(self._absolute_B @ np.abs(x), self._least_in_equalities)
        if len(gaps) > 1:
            largest = self._largest_in_equalities
            terms += SHARED * largest * np.max(self._linked * (terms / largest), axis=1)
        return gaps / terms

    def off_equality(self, x: np.ndarray) -> float:
        return float(self.equality_gaps(x).max()) if len(self.B) else 0.0

    def feasible(self, x: np.ndarray) -> bool:
        return bool((x >= self.lower).all() and (x <= self.upper).all()) and self.off_equality(x) <= FEASIBLE

    def lost_in_rounding(self, point: Point) -> bool:
        """Whether the terms of xᵀAx cancel so far that their rounding is a noticeable share of the objective."""
        if self.definite:
            return False
        _, coupling = gradient_and_coupling(self.A, self.b, point.x)
        _, largest = self._variable_sizes(self.b, coupling)
        return bool(EPS * np.abs(point.x) @ coupling > NOTICEABLE * max(abs(point.objective), largest * largest))

    def optimality(self, point: Point) -> float:
        return self.kkt(point).residual

    def unmoved(self, before: Point, after: Point) -> bool:
        return bool((np.abs(after.x - before.x) <= 4 * EPS * np.abs(before.x)).all())

    def magnitude(self) -> float:
        return self.typical_gradient * self.typical_x


def _median(values: np.ndarray) -> float:
    """NumPy's own takes ten times as long for a few hundred values, and each inequality needs one."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)


def as_dense_problem(problem: Problem) -> Problem:
    A = frozen(np.ascontiguousarray(as_dense("A", problem.A)))
    return replace(problem, A=A, diagonal=frozen(A.diagonal().copy()))


QPSolver = Solver[[Problem, np.ndarray], np.ndarray]
