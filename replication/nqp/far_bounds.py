"""A solution that runs out to a far bound, such as 1e21.

Out there the rounding of Ax is larger than b, so no method can find its way. But once the bounds are far enough,
moving them farther only moves the solution along a ray on which the gradient does not change. So the problem is solved
twice with those bounds drawn in, and the line through the two answers is followed out.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from replication.core.checks import frozen
from replication.nqp.certificates import is_endless_ray
from replication.nqp.problem import Point, Problem
from replication.nqp.starts import onto_equality

FAR = 1e7  # A bound is far at this many times the size that the costs give to x.
AS_GOOD_AS_INFINITE = 1e10  # An answer on a bound at this many times that size gets a warning.
DRAWN_IN = 1e5  # The nearest of the far bounds is drawn in to this many times that size.
UNMOVED = 1e-9  # A variable that moves by less than this share of the ray is not on it.
RUN_OUT = (
    "x has run out to a far bound, and without that bound the objective would fall without limit. If the bound stands "
    "for infinity, the problem is unbounded: check the sign of b."
)


def run_out(problem: Problem, optimum_of: Callable[[Problem], Point | None]) -> Point | None:
    """The optimum on far bounds, or None if there is none. Its KKT residual is that of the problem drawn in."""
    bounds = np.array([problem.lower, problem.upper])
    distances = bounds * problem.root / _ordinary_size(problem) * [[-1], [1]]
    is_far = np.isfinite(bounds) & (distances > FAR)
    if not is_far.any():
        return None

    def with_far_bounds_times(factor: float) -> Problem:
        lower, upper = map(frozen, np.where(is_far, factor * bounds, bounds))
        return replace(problem, lower=lower, upper=upper)

    share = DRAWN_IN / distances[is_far].min()
    near, farther = (optimum_of(with_far_bounds_times(factor)) for factor in (share, 2 * share))
    if near is None or farther is None:
        return None
    ray = farther.x - near.x
    ray[np.abs(problem.root * ray) < UNMOVED * np.abs(problem.root * ray).max()] = 0
    if not is_endless_ray(with_far_bounds_times(np.inf), ray):
        return None
    length = 1 / share - 1
    x = near.x + length * ray
    is_on = np.isclose(x, bounds, rtol=UNMOVED, atol=0)
    x = np.select(list(is_on), list(bounds), x)
    if not problem.feasible(x):
        return None
    return Point(x, near.gradient, near.objective + length * float(problem.b @ ray), near.kkt)


def has_run_out(problem: Problem, point: Point) -> bool:
    """Whether the objective has fallen far below its ordinary size, until a far bound stopped it."""
    x = point.x
    if problem.definite or not (is_on_bound := (x == problem.lower) | (x == problem.upper)).any():
        return False
    size = _ordinary_size(problem)
    farthest = np.abs(problem.root * x)[is_on_bound].max()
    return bool(farthest > AS_GOOD_AS_INFINITE * size and point.objective < -FAR * size * size)


def _ordinary_size(problem: Problem) -> float:
    """The size √Aᵢᵢ |xᵢ| that the costs and the constraints suggest."""
    smallest = onto_equality(problem, problem.nearest_zero)
    return max(np.abs(problem.b / problem.root).max(), np.abs(problem.root * smallest).max()) or np.inf
