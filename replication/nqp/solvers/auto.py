"""The default solver, which picks its method by the form of the problem."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.nqp.problem import Point, Problem
from replication.nqp.solvers.exact import Exact
from replication.nqp.solvers.large.rounds import Rounds
from replication.nqp.starts import onto_equality

SMALL = 500  # Up to this many variables, the dense solver is quick whatever the form of A.
FULL, LARGEST_FULL = 0.1, 10_000  # It is also the quicker if this share of A is stored, up to this many variables.


def best_made_dense(n: int, stored: int | None) -> bool:
    """Whether "auto" takes a sparse A with so many stored entries, or an operator (None), as a dense array."""
    return n <= SMALL or (stored is not None and n <= LARGEST_FULL and stored >= FULL * n**2)


def feasible_end(problem: Problem, point: Point) -> Point:
    """The last point, moved onto the equalities if the method for a large A was stopped before it met them."""
    if isinstance(problem.A, np.ndarray) or problem.feasible(point.x):
        return point
    return problem.evaluate(onto_equality(problem, point.x))


@dataclass(frozen=True)
class Auto:
    """`Exact` for a dense A, and the method in `large` for a sparse A or an operator."""

    citation: ClassVar[str] = Exact.citation
    monotone: ClassVar[bool] = True
    accepts_equality: ClassVar[bool] = True
    accepts_several_equalities: ClassVar[bool] = True
    accepts_lower: ClassVar[bool] = True
    accepts_sparse: ClassVar[bool] = True
    accepts_operator: ClassVar[bool] = True
    starts_at_zero: ClassVar[bool] = True

    def may_rise(self, problem: Problem) -> bool:
        """The method for a large A meets the equalities only in the end, and may climb toward them."""
        return bool(len(problem.B)) and not isinstance(problem.A, np.ndarray)

    def iterates(self, problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
        if isinstance(problem.A, np.ndarray):
            return Exact().iterates(problem, x)
        return Rounds(problem).iterates(x)
