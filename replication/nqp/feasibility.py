"""Equalities that a projection fails to meet: a linear program finds a point on them, or the rows that conflict."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from replication.nqp.certificates import NEGLIGIBLE, proves_infeasible
from replication.nqp.problem import FEASIBLE, Problem


class Feasibility(NamedTuple):
    x: np.ndarray
    """A point within the bounds that misses the equalities by as little as could be found."""
    conflict: list[int]
    """Rows that are proved to conflict, of which none can be spared. It is empty if there is no such proof."""


def examined(problem: Problem, x: np.ndarray) -> Feasibility:
    """x is within the bounds, and nearly as close to the equalities as any point."""
    closest, y = _least_violation(problem, x)
    if not proves_infeasible(problem, y):
        return Feasibility(closest, [])
    conflict = np.flatnonzero(y).tolist()
    for row in list(conflict):
        others = [each for each in conflict if each != row]
        fewer = replace(problem, B=problem.B[others], c=problem.c[others])
        if others and proves_infeasible(fewer, _least_violation(fewer, closest)[1]):
            conflict = others
    return Feasibility(closest, conflict)


def _least_violation(problem: Problem, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The point that minimises Σ|Bx − c|, and the multipliers of the rows there.

    The program is posed for the move from x, in units of the gap that is left, so that even a small gap is resolved.
    """
    from scipy.optimize import linprog  # This is slow to import, and few problems need it.

    rows = problem.B / problem.root
    sizes, m = np.abs(rows).max(axis=1), len(rows)
    gaps = np.where(problem.equality_gaps(x) <= FEASIBLE / 1000, 0.0, problem.c - problem.B @ x) / sizes
    unit = np.abs(gaps).max()
    if not 0 < unit < np.inf:
        return x, np.zeros(m)
    with np.errstate(over="ignore"):
        moves = np.column_stack([problem.lower - x, problem.upper - x]) * (problem.root / unit)[:, None]
    solved = linprog(
        np.r_[np.zeros(len(x)), np.ones(2 * m)],
        A_eq=sparse.hstack([sparse.csr_array(rows / sizes[:, None]), sparse.eye_array(m), -sparse.eye_array(m)]),
        b_eq=gaps / unit,
        bounds=np.vstack([moves, np.tile([0, np.inf], (2 * m, 1))]),
    )
    if not solved.success:
        return x, np.zeros(m)
    y = np.where(np.abs(solved.eqlin.marginals) > NEGLIGIBLE, solved.eqlin.marginals, 0.0)
    return np.clip(x + solved.x[: len(x)] * unit / problem.root, problem.lower, problem.upper), y / sizes
