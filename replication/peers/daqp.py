"""DAQP, a dual active-set solver for dense QPs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.nqp.problem import Problem
from replication.peers.base import Peer, Scaled, report_failure

INFINITY = 1e30  # as DAQP writes it
INEQUALITY, EQUALITY = 0, 5  # DAQP's codes for the kinds of constraint
FAILURES = {-1: "infeasible", -2: "cycling", -3: "unbounded", -4: "iteration limit", -5: "not convex"}


@dataclass(frozen=True)
class DAQP(Peer):
    """DAQP's dual active-set method for a dense QP, the peer "daqp".

    It is a direct solver, which takes no start and has no settings. It takes any bounds and several equalities. A
    sparse A is made dense for it, and an operator is refused.

    Examples
    --------
    >>> from replication import nqp, peers
    >>> nqp.solve([[2, 1], [1, 2]], [-4, -5], peers.DAQP()).x.round(4)
    array([1., 2.])
    """

    library: ClassVar[str] = "daqp"
    module: ClassVar[str] = "daqp"
    citation: ClassVar[str] = "arnstrom2022"
    accepts_several_equalities: ClassVar[bool] = True
    accepts_lower: ClassVar[bool] = True

    def iterates(self, problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
        import daqp

        # The first n constraints are the bounds on x. Each further one belongs to a row of `rows`.
        scaled = Scaled.of(problem)
        upper = np.concatenate([np.minimum(scaled.upper, INFINITY), scaled.c])
        lower = np.concatenate([np.maximum(scaled.lower, -INFINITY), scaled.c])
        kinds = np.repeat(np.array([INEQUALITY, EQUALITY], np.intc), [len(x), len(scaled.c)])
        rows = np.ascontiguousarray(scaled.B)
        y, _, code, _ = daqp.solve(scaled.A, scaled.b, rows, upper, lower, kinds, primal_tol=1e-12, iter_limit=100_000)
        if code < 0:
            report_failure("DAQP", FAILURES.get(code, f"the exit flag {code}"))
        yield scaled.unit * y
