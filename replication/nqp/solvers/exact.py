"""The exact solver: a guess by coordinate descent, block principal pivoting, and an active-set method to finish."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.nqp.problem import EPS, Problem
from replication.nqp.solvers import active_set, block_pivoting, several_equalities
from replication.nqp.starts import onto_equality


@dataclass(frozen=True)
class Exact:
    """The exact solver for a dense quadratic program, which "auto" uses for a dense A.

    It solves to rounding error in a finite number of steps, and has no settings. It takes a singular A, any bounds,
    equalities and inequalities. A sparse A is made dense for it, and an operator is refused.

    Notes
    -----
    Coordinate descent guesses the free variables, which are those that do not rest on a bound. Block principal pivoting
    then solves for them by Cholesky's method, and at once swaps every variable that was guessed wrongly. That is fast
    but need not descend, so as soon as the wrong variables stop becoming fewer, an active-set method that always
    descends takes over. Under one equality that method runs alone. Every iterate is feasible, and none is worse than
    the one before.

    Examples
    --------
    >>> from replication import nqp
    >>> nqp.solve([[2, 1], [1, 2]], [-1, 1], nqp.Exact()).x.round(6)
    array([0.5, 0. ])
    """

    citation: ClassVar[str] = "judice1994"
    monotone: ClassVar[bool] = True
    accepts_equality: ClassVar[bool] = True
    accepts_several_equalities: ClassVar[bool] = True
    accepts_lower: ClassVar[bool] = True
    starts_at_zero: ClassVar[bool] = True

    def iterates(self, problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
        x = x.copy() if problem.definite else _better_start(problem, x)
        if len(problem.B) > 1:
            yield from several_equalities.descend(problem, x)
            return
        factor = active_set.empty_factor(problem)
        if problem.equality_row is None:
            gradient = block_pivoting.guess(problem, x)
            yield x
            x = block_pivoting.pivot(problem, factor, x, gradient)
            yield x
        block_pivoting.free_the_interior(problem, factor, x)
        yield from active_set.descend(problem, factor, x)


def _better_start(problem: Problem, x: np.ndarray) -> np.ndarray:
    """The default start, unless x is better by more than its rounding.

    A singular A can have solutions arbitrarily far out, where rounding swamps the objective. A far start leads to one.
    """
    default = onto_equality(problem, problem.nearest_zero.copy())
    if np.array_equal(x, default) or not problem.feasible(default):
        return x.copy()
    rounding = EPS * (np.sqrt(problem.diagonal) @ np.abs(x)) ** 2
    return x.copy() if problem.evaluate(x).objective + rounding < problem.evaluate(default).objective else default
