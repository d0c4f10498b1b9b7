"""The default solver, which hands each problem to the fastest of our solvers that takes it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.nmf.acceptance import accepts
from replication.nmf.problem import NMFSolver, Problem
from replication.nmf.solvers import sampling
from replication.nmf.solvers.block_newton import BlockNewton
from replication.nmf.solvers.hals import HALS
from replication.nmf.solvers.majorization import Majorization
from replication.nmf.solvers.safeguarded import Safeguarded
from replication.nmf.solvers.sampling import SamplesFirst
from replication.nmf.solvers.simplex_newton import SimplexNewton


@dataclass(frozen=True)
class Auto:
    """The solver ``"auto"``, which chooses the fastest of ours that takes the problem.

    That is `HALS` under squared error, and a block Newton method under other losses. If V has very many columns, it
    fits samples of them first. The choice depends on the problem alone, so one seed gives one result.

    Parameters
    ----------
    mixed_precision : bool, default True
        Whether float64 data may be treated in float32 until rounding hides the gains.

    Examples
    --------
    >>> import numpy as np
    >>> from replication import nmf
    >>> from replication.nmf.solvers import Auto
    >>> V = np.outer([1, 2, 3], [4, 5, 6, 7])
    >>> nmf.factorize(V, 1, Auto(mixed_precision=False)).solver
    'HALS(mixed_precision=False)'
    """

    mixed_precision: bool = True

    citation: ClassVar[str] = "ang2019"
    monotone: ClassVar[bool] = True
    accepts_loss: ClassVar[bool] = True
    accepts_mask: ClassVar[bool] = True
    accepts_weights: ClassVar[bool] = True
    accepts_penalty: ClassVar[bool] = True
    accepts_fixed_W: ClassVar[bool] = True
    accepts_sum_to_one: ClassVar[bool] = True
    accepts_terms: ClassVar[bool] = True
    accepts_signed_W: ClassVar[bool] = True

    def chosen_for(self, problem: Problem, rank: int) -> NMFSolver:
        return SamplesFirst(self) if sampling.pays(problem, rank) else self.for_all_columns(problem)

    def for_all_columns(self, problem: Problem) -> NMFSolver:
        tuned: list[NMFSolver] = [HALS(self.mixed_precision), BlockNewton(self.mixed_precision), SimplexNewton()]
        return next((solver for solver in (*tuned, Majorization()) if accepts(solver, problem)), Safeguarded())

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[object]:
        return self.chosen_for(problem, len(H)).iterates(problem, W, H, rng)
