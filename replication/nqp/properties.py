"""Our property checks, for anyone's QP solver."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from replication.core import checks, properties
from replication.core.solvers import traits
from replication.core.status import Status
from replication.nqp.api import SOLVERS, solve
from replication.nqp.forms import as_dense
from replication.nqp.inputs import as_problem
from replication.nqp.problem import QPSolver


def check_solver(solver: QPSolver | type | str) -> None:
    """Test a QP solver on small problems of several scales, definite and singular, with and without upper bounds.

    The solver must leave its start, every iterate must be finite and within the bounds, a second run must give the same
    x, and A and b must be left unchanged. If `solver.monotone` is true, the objective must never rise. The solver is
    also given lower bounds, several equalities, a sparse A and an operator, if it declares that it accepts them.

    Parameters
    ----------
    solver : str, object or class
        The solver, as `solve` takes it.

    Raises
    ------
    AssertionError
        If a property fails. The message names each problem on which one does.

    Examples
    --------
    >>> from replication import nqp
    >>> class Idle:
    ...     def iterates(self, problem, x):
    ...         yield x
    >>> nqp.check_solver(Idle())  # doctest: +ELLIPSIS
    Traceback (most recent call last):
        ...
    AssertionError: Idle fails 7 of 7:
      10 variables: it never leaves its start: the objective is the same after every iteration
      ...
    """
    resolved, rng = SOLVERS.resolve(solver), np.random.default_rng(0)
    G, d = rng.standard_normal((20, 10)), rng.standard_normal(20)
    A, b = G.T @ G, G.T @ d
    cases: dict[str, tuple[Any, np.ndarray, dict[str, Any]]] = {
        "10 variables": (A, b, {}),
        "one variable": (A[:1, :1], -np.abs(b[:1]), {}),
        "a singular matrix": (G[:4].T @ G[:4], G[:4].T @ d[:4], {}),
        "a nonnegative matrix": (A * A, -np.abs(b), {}),
        "entries near 1e-6": (1e-6 * A, 1e-6 * b, {}),
        "entries near 1e6": (1e6 * A, 1e6 * b, {}),
        "an upper bound": (A, b, {"upper": 0.05}),
    }
    declared, B = traits(resolved), rng.random((3, 10))
    if declared.accepts_lower:
        cases["lower bounds"] = A, b, {"lower": np.linspace(-0.1, 0.1, 10), "upper": 0.2}
    if declared.accepts_several_equalities:
        cases["three equalities"] = A, b, {"equality": (B, B @ rng.random(10))}
    if declared.accepts_sparse:
        cases["a sparse matrix"] = sparse.csr_array(np.triu(np.tril(A, 1), -1) + 20 * np.eye(10)), b, {}
    if declared.accepts_operator:
        cases["an operator"] = aslinearoperator(checks.frozen(A)), b, {}
    may_rise = declared.may_rise or (lambda problem: False)
    rising = [name for name, (A, b, given) in cases.items() if may_rise(as_problem(A, b, **given).problem)]
    properties.check(resolved, {name: partial(_trial, resolved, *case) for name, case in cases.items()}, rising)


def _trial(
    solver: QPSolver, A: Any, b: np.ndarray, constraints: dict[str, Any]
) -> tuple[np.ndarray, list[np.ndarray], str | None]:
    """One run: its objective's history, its answer, and what was wrong, if anything."""
    given_A, given_b, seen = deepcopy(A), b.copy(), list[np.ndarray]()
    # The default start is the solution of a problem with one variable, and a solver could then rightly stay there.
    x0 = -b / (2 * A[0]) if len(b) == 1 else None
    solution = solve(
        given_A, given_b, solver, x0, max_iter=20, tol=0, callback=lambda now: seen.append(now.x), **constraints
    )
    objective, fault = solution.history.objective, None
    if not (np.array_equal(as_dense("A", given_A), as_dense("A", A)) and np.array_equal(given_b, b)):
        fault = "it writes to its input"
    elif any((x < constraints.get("lower", 0)).any() or (x > constraints.get("upper", np.inf)).any() for x in seen):
        below = "under `problem.lower`" if "lower" in constraints else "negative"
        fault = f"an iterate is {below} or above `problem.upper`"
    elif solution.status is Status.diverged:
        fault = solution.message
    elif not solution.feasible:
        fault = "its answer misses the equalities"
    return objective, [solution.x], fault
