"""PIQP, a proximal interior-point solver."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from replication.nqp.problem import Problem
from replication.peers.base import IterativePeer, Scaled, report_failure


@dataclass(frozen=True)
class PIQP(IterativePeer):
    """PIQP's proximal interior-point method for a QP, the peer "piqp".

    It takes any bounds, several equalities, and a dense or a sparse A, but no operator. It chooses its own start.

    Parameters
    ----------
    iterations : int, default 200
        The most iterations that it makes.

    Examples
    --------
    >>> from replication import nqp, peers
    >>> nqp.solve([[2, 1], [1, 2]], [-4, -5], peers.PIQP()).x.round(4)
    array([1., 2.])
    """

    library: ClassVar[str] = "piqp"
    module: ClassVar[str] = "piqp"
    citation: ClassVar[str] = "schwan2023"
    accepts_several_equalities: ClassVar[bool] = True
    accepts_lower: ClassVar[bool] = True
    accepts_sparse: ClassVar[bool] = True

    def iterates(self, problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
        import piqp

        scaled = Scaled.of(problem)
        # A is symmetric, so its transpose is A itself, stored by columns as PIQP takes it.
        if sparse.issparse(scaled.A):
            solver, A, B = piqp.SparseSolver(), sparse.csc_matrix(scaled.A.T), sparse.csc_matrix(scaled.B)
        else:
            solver, A, B = piqp.DenseSolver(), scaled.A.T, np.asfortranarray(scaled.B)
        solver.settings.max_iter = self.iterations
        solver.settings.eps_abs, solver.settings.eps_rel = 1e-15, 0  # It refuses an absolute tolerance of zero.
        # It would take the rounding at the end for infeasibility. Its tolerances for that cannot be zero either.
        solver.settings.infeasibility_threshold = np.inf
        solver.settings.eps_primal_inf = solver.settings.eps_dual_inf = np.finfo(float).tiny
        equality = {"A": B, "b": scaled.c} if len(scaled.c) else {}
        solver.setup(A, scaled.b, x_l=scaled.lower, x_u=scaled.upper, **equality)
        if (status := solver.solve()) not in (piqp.PIQP_SOLVED, piqp.PIQP_MAX_ITER_REACHED):
            report_failure("PIQP", status.name)
        yield scaled.unit * np.array(solver.result.x)
