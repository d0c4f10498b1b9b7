"""The active-set method on A, which always descends. Its steps are in `kernels.active_set`."""

from collections.abc import Iterator

import numpy as np

from replication.core.checks import frozen
from replication.kernels import active_set
from replication.kernels.cholesky import Factor
from replication.nqp.certificates import halt_on_ray
from replication.nqp.methods import note
from replication.nqp.problem import Problem
from replication.nqp.starts import onto_equality

ACCURATE = 1e-13  # A KKT residual under this needs no refinement.
# A round that only refines x gains up to 16 digits, so this many span the range of float64. A round that fails to
# descend counts as one too, because rounding in a nearly singular A can lead the method round a cycle.
MOST_REFINEMENTS = 25


def empty_factor(problem: Problem) -> Factor:
    """A Cholesky factor that has no variables yet.

    It is one of A. Under an equality eᵀx = t it is one of A + weeᵀ for some weight w, since the blocks of that matrix
    are definite wherever the solution is unique.
    """
    if problem.equality_row is None:
        return Factor(problem.A)
    involved = problem.equality_row != 0
    # The median makes a typical added entry the size of A's own, whatever the units of the variables.
    scaled = problem.equality_row * np.median(problem.root[involved] / np.abs(problem.equality_row[involved]))
    return Factor(frozen(problem.A + np.outer(scaled, scaled) / np.count_nonzero(involved)))


def descend(problem: Problem, factor: Factor, x: np.ndarray) -> Iterator[np.ndarray]:
    """Move a feasible x in place to the optimum, and yield it after every few steps.

    The members of `factor` are the variables that are free at first.
    """
    note("active set")
    n = len(x)
    row = problem.equality_row
    equality_row = frozen(np.zeros(n) if row is None else row / np.abs(row).max())
    given = problem.A, problem.b, problem.lower, problem.upper, equality_row, factor.A
    barred, multiplier, refinements = np.zeros(n, bool), 0.0, 0
    best, ray, false_rays = None, np.zeros(n), 0
    while refinements < MOST_REFINEMENTS:
        state, factor.count, multiplier = active_set.descend(
            *given, x, factor.L, factor.index, factor.count, barred, multiplier, 16 + n // 16, ray
        )
        if state == active_set.UNBOUNDED:
            halt_on_ray(problem, x, ray)
            if (false_rays := false_rays + 1) < n:  # The ray's slope was rounding, and its variable is now barred.
                continue
        if problem.off_equality(x) > 1e-12:  # The rounding of a long step from a far start has broken the equality.
            x[:] = onto_equality(problem, x)
            state = active_set.WORKING
            refinements += 1
        yield x
        point = problem.evaluate(x)
        if state == active_set.OPTIMAL and problem.optimality(point) <= ACCURATE:
            return
        # This is twice the change in the objective, without the terms of the variables that did not move.
        descended = best is None or (point.x - best.x) @ (point.gradient + best.gradient) < 0
        best = point if descended else best
        if state == active_set.OPTIMAL or not descended:
            refinements += 1
