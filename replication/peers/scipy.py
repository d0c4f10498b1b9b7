"""Two ways to solve the QP with SciPy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import linalg

from replication.core import checks
from replication.core.errors import InputError
from replication.core.solvers import SearchRanges
from replication.nqp.problem import Problem
from replication.peers.base import IterativePeer, Peer, Scaled


@dataclass(frozen=True)
class ScipyNNLS(Peer):
    """SciPy's `nnls`, which is Lawson and Hanson's method, applied to a QP as the peer "scipy".

    With the Cholesky factor A = RᵀR, it solves the equivalent problem min ‖Rx + R⁻ᵀb‖ over x ≥ 0. So A must be
    definite, and there can be no other bound and no equality. A sparse A is made dense for it, and an operator is
    refused. It has no settings.

    Examples
    --------
    >>> from replication import nqp, peers
    >>> nqp.solve([[2, 1], [1, 2]], [-4, -5], peers.ScipyNNLS()).x.round(4)
    array([1., 2.])
    """

    library: ClassVar[str] = "scipy"
    module: ClassVar[str] = "scipy"
    citation: ClassVar[str] = "virtanen2020"

    def check(self, problem: Problem) -> None:
        if np.isfinite(problem.upper).any():
            raise InputError("SciPy's nnls cannot keep upper bounds. Use 'l-bfgs-b' or 'daqp'.")
        try:
            linalg.cholesky(problem.A)
        except linalg.LinAlgError as error:
            raise InputError("SciPy's nnls needs A = RᵀR, but A is singular. Use 'l-bfgs-b' or 'piqp'.") from error

    def iterates(self, problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
        from scipy.optimize import nnls

        R = linalg.cholesky(problem.A)
        yield nnls(R, -linalg.solve_triangular(R, problem.b, trans="T"), maxiter=50 * len(x))[0]


@dataclass(frozen=True)
class LBFGSB(IterativePeer):
    """SciPy's quasi-Newton method with bounds, applied to a QP as the peer "l-bfgs-b".

    It takes any bounds, a sparse A and an operator, but no equality.

    Parameters
    ----------
    iterations : int, default 200
        The most iterations that it makes.
    memory : int, default 10
        The number of past steps that it keeps.

    Examples
    --------
    >>> from replication import nqp, peers
    >>> nqp.solve([[2, 1], [1, 2]], [-4, -5], peers.LBFGSB(memory=5)).x.round(4)
    array([1., 2.])
    """

    memory: int = 10

    library: ClassVar[str] = "scipy"
    module: ClassVar[str] = "scipy"
    citation: ClassVar[str] = "byrd1995"
    accepts_lower: ClassVar[bool] = True
    accepts_sparse: ClassVar[bool] = True
    accepts_operator: ClassVar[bool] = True
    starts_at_zero: ClassVar[bool] = True
    search_ranges: ClassVar[SearchRanges] = {"memory": {"low": 3, "high": 50, "log": True, "integer": True}}

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("memory", self.memory, 1)

    def iterates(self, problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
        from scipy.optimize import Bounds, minimize

        scaled = Scaled.of(problem)

        def objective_and_gradient(x: np.ndarray) -> tuple[float, np.ndarray]:
            gradient = scaled.A @ x + scaled.b
            return x @ (gradient + scaled.b) / 2, gradient

        options = {"maxiter": self.iterations, "maxfun": np.inf, "maxcor": self.memory, "ftol": 0, "gtol": 0}
        start, bounds = x / scaled.unit, Bounds(scaled.lower, scaled.upper)
        answer = minimize(objective_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        yield scaled.unit * answer.x
