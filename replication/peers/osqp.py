"""OSQP, an operator-splitting (ADMM) solver."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.nqp.problem import Problem
from replication.peers.base import IterativePeer, Scaled, report_failure


@dataclass(frozen=True)
class OSQP(IterativePeer):
    """OSQP's operator-splitting (ADMM) method for a QP, the peer "osqp".

    It takes any bounds, several equalities and a sparse A, but no operator. Its answers meet the bounds only in the
    limit.

    Parameters
    ----------
    iterations : int, default 200
        How many iterations it makes.
    rho : float, default 0.1
        The first ADMM step.
    alpha : float, default 1.6
        The relaxation, between 0 and 2.

    Examples
    --------
    >>> from replication import nqp, peers
    >>> nqp.solve([[2, 1], [1, 2]], [-4, -5], peers.OSQP()).x.round(4)
    array([1., 2.])
    """

    rho: float = 0.1
    alpha: float = 1.6

    library: ClassVar[str] = "osqp"
    module: ClassVar[str] = "osqp"
    citation: ClassVar[str] = "stellato2020"
    accepts_several_equalities: ClassVar[bool] = True
    accepts_lower: ClassVar[bool] = True
    accepts_sparse: ClassVar[bool] = True
    starts_at_zero: ClassVar[bool] = True
    search_ranges: ClassVar[SearchRanges] = {
        "rho": {"low": 0.001, "high": 10.0, "log": True},
        "alpha": {"low": 1.0, "high": 1.95},
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("rho", self.rho, 0, above=True)
        checks.number("alpha", self.alpha, 0, 1.999, above=True)

    def iterates(self, problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
        import osqp

        # OSQP writes every constraint as lower ≤ rows @ x ≤ upper.
        scaled = Scaled.of(problem)
        rows = sparse.vstack([sparse.identity(len(x)), sparse.csr_matrix(scaled.B)])
        lower, upper = (np.concatenate([bound, scaled.c]) for bound in (scaled.lower, scaled.upper))
        solver = osqp.OSQP()
        solver.setup(
            sparse.triu(sparse.csr_matrix(scaled.A), format="csc"),
            scaled.b,
            sparse.csc_matrix(rows),
            lower,
            upper,
            rho=self.rho,
            alpha=self.alpha,
            max_iter=self.iterations,
            check_termination=0,
            eps_prim_inf=1e-12,  # By default it takes a slow problem for an infeasible or an unbounded one.
            eps_dual_inf=1e-12,
            verbose=False,
        )
        solver.warm_start(x=x / scaled.unit)
        answer = solver.solve(raise_error=False)
        if not answer.info.status.startswith(("solved", "maximum iterations")):
            report_failure("OSQP", answer.info.status)
        yield scaled.unit * answer.x
