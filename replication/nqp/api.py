"""`solve`: check the input, start the solver, drive it and report."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from replication.core import checks
from replication.core.driver import History, Limits, Outcome, Progress, Run, drive, on_the_clock, reporting_to
from replication.core.errors import InputError
from replication.core.solvers import Registry, Traits, traits
from replication.core.status import Status
from replication.core.warnings import listing_warnings, warn
from replication.nqp import methods
from replication.nqp.certificates import LOST_IN_ROUNDING
from replication.nqp.far_bounds import RUN_OUT, has_run_out, run_out
from replication.nqp.forms import QPMatrix
from replication.nqp.inequalities import inequality_multipliers
from replication.nqp.inputs import SMALLER, Posed, as_problem
from replication.nqp.problem import EPS, Point, Problem, QPSolver
from replication.nqp.small import solved_at_once
from replication.nqp.solvers.auto import Auto, best_made_dense, feasible_end
from replication.nqp.solvers.exact import Exact
from replication.nqp.solvers.exponentiated_gradient import ExponentiatedGradient
from replication.nqp.solvers.gradient import GradientMethod
from replication.nqp.solvers.gradient_descent import GradientDescent
from replication.nqp.solvers.large.rays import RaySearch
from replication.nqp.solvers.large.rounds import SEARCH_SHARE
from replication.nqp.solvers.multiplicative import MU
from replication.nqp.solvers.nonnegative_multiplicative import NonnegativeMU
from replication.nqp.solvers.projected_gradient import ProjectedGradient
from replication.nqp.starts import default_start, onto_equality

SOLVERS: Registry[QPSolver] = Registry(
    {
        "auto": Auto,
        "gd": GradientDescent,
        "pgd": ProjectedGradient,
        "eg": ExponentiatedGradient,
        "mu-nonneg": NonnegativeMU,
        "mu": MU,
    }
)


@dataclass(frozen=True)
class Solution(Outcome):
    """The answer to a QP.

    `kkt_residual` is the worst of any variable: its gradient over the terms that are summed in it, or its scaled
    distance from the bound that the gradient pushes it toward, if that is less. It does not depend on the units of the
    variables. `multiplier` is the λ in Ax + b + Bᵀλ: a number if c was one, and otherwise a vector. A row of B that
    follows from earlier ones has the multiplier 0. `inequality_multiplier` is the vector μ ≥ 0 in Ax + b + Bᵀλ + Gᵀμ,
    with an entry for each row of G.

    `method` names what ran, in order, such as "coordinate descent, block pivoting". For a solver with one method it is
    the name of its class, and it is empty if the run ended at its start.
    """

    x: np.ndarray
    objective: float
    kkt_residual: float
    feasible: bool
    multiplier: float | np.ndarray
    history: History = field(repr=False)
    inequality_multiplier: np.ndarray = field(default_factory=partial(np.zeros, 0), kw_only=True)
    method: str = field(default="", kw_only=True)


@listing_warnings
@checks.refusing_if_memory_runs_out(SMALLER)
def solve(
    A: ArrayLike | QPMatrix,
    b: ArrayLike,
    solver: QPSolver | type | str = "auto",
    x0: ArrayLike | None = None,
    upper: ArrayLike | None = None,
    equality: tuple[ArrayLike, ArrayLike] | None = None,
    max_iter: int = 10_000,
    max_seconds: float | None = None,
    tol: float = 1e-9,
    callback: Callable[[Progress], object] | None = None,
    *,
    lower: ArrayLike | None = 0,
    inequality: tuple[ArrayLike, ArrayLike] | None = None,
) -> Solution:
    """Minimise ½xᵀAx + bᵀx over lower ≤ x ≤ upper, and optionally Bx = c and Gx ≤ h, in float64.

    Parameters
    ----------
    A : (n, n) symmetric positive semidefinite
        An array, a SciPy sparse matrix or a LinearOperator. Both properties are checked, but a large sparse matrix or
        an operator may only be probed: see docs/reference.md. If A is CᵀC, prefer `nnls(C, d)`: forming CᵀC loses the
        singular values of C under about 1e-7 of the largest, and no solver can recover them from A.
    b : (n,)
    solver : str or object
        "auto" (exact), "gd", "pgd", "eg", "mu-nonneg" or "mu", or an object with `iterates`.
    x0 : (n,), optional
        A start within the bounds. "auto" begins with its active set, so the answer to a similar problem saves work.
        A multiplicative update cannot move an entry that starts at its lower bound.
    lower, upper : float or (n,), optional
        Each entry may be infinite, and the two may be equal. None is no bound.
    equality : (B, c), optional
        Adds Bx = c. B is a vector and c a number, for "auto" and "mu"; or B has up to about 50 rows, for "auto". Rows
        may be redundant. A start that does not meet them is moved onto them, and an infeasible set is refused.
    inequality : (G, h), optional
        Adds Gx ≤ h, for "auto". G is a vector or has rows, up to about 50 together with those of B. An infeasible set
        is refused with the rows that conflict.
    max_iter, max_seconds : limits
    tol : float
        The run has converged when each variable's KKT residual, relative to its own terms, is under it. 0 runs to the
        limit, or to an exact solver's end.
    callback : callable, optional
        Called with a `Progress` after each iteration, off the clock. Return True to stop.

    Returns
    -------
    Solution
        `x`, its `objective`, `status` and `kkt_residual`, the multipliers, and the `method` that ran.

    Examples
    --------
    >>> solution = solve([[1, 0], [0, 1]], [-1, -2], inequality=([1, 1], 2))
    >>> solution.x.round(9), solution.inequality_multiplier.round(9)
    (array([0.5, 1.5]), array([0.5]))
    """
    method = SOLVERS.resolve(solver)
    limits = Limits.checked("max_iter", max_iter, max_seconds, tol)
    is_plain = type(method) is Auto and x0 is None and equality is None and inequality is None and callback is None
    if is_plain and (small := solved_at_once(A, b, lower, upper, limits)):
        optimum, residual, history = small
        objective, status = float(history.objective[-1]), Status.converged
        return Solution(
            status, status.message, optimum, objective, residual, True, 0.0, history, method="small pivoting"
        )

    posed = posed_for(method, A, b, lower=lower, upper=upper, equality=equality, inequality=inequality, x0=x0)
    return run_solver(method, posed, limits, callback)


def posed_for(method: QPSolver, A: ArrayLike | QPMatrix, b: ArrayLike, **arguments: Any) -> Posed:
    """The checked problem, with A in the form that this solver takes."""
    return as_problem(A, b, made_dense=partial(_dense, method), is_warm=isinstance(method, Auto | Exact), **arguments)


def run_solver(
    method: QPSolver, posed: Posed, limits: Limits, callback: Callable[[Progress], object] | None = None
) -> Solution:
    (problem, x, stated, kept), declared = posed, traits(method)
    name, n = type(method).__name__, len(problem.b) - stated.slacks
    if stated.slacks and not (declared.accepts_several_equalities and declared.accepts_lower):
        raise InputError(f"{name} cannot keep inequalities. Use solver='auto'.")
    _refuse_other_forms(name, declared, problem)
    if declared.check:
        declared.check(problem)
    with np.errstate(all="ignore"):
        x = default_start(problem, declared.starts_at_zero) if x is None else x
        start = problem.evaluate(onto_equality(problem, x))
    if not math.isfinite(start.objective):
        raise InputError("The objective overflows at the start. Rescale A and b, or x0.")

    iterates = on_the_clock(method.iterates, problem, start.x.copy())
    observer = None if callback is None else reporting_to(lambda now: callback(replace(now, x=now.x[:n])))
    with methods.recorded() as noted:
        run = drive(problem, start, iterates, limits, observer)
    with np.errstate(all="ignore"):
        status, message, point = _verdict(problem, run, start, limits, is_exact=isinstance(method, Auto | Exact))
    if status is Status.diverged and isinstance(method, GradientMethod):
        message += f" Give the solver step={_step_that_works(method, problem, start.x):.2g}, or use solver='auto'."
    point = feasible_end(problem, point) if isinstance(method, Auto) else point
    if not (feasible := problem.feasible(point.x)):
        if problem.feasible(start.x):
            message += " The result is infeasible: use a solver that keeps the constraints."
        else:
            status, message = Status.stalled, _NO_FEASIBLE_POINT
    multipliers = np.zeros(len(stated.c))
    residual, multipliers[kept] = problem.kkt(point)
    of_B, of_G = np.split(multipliers, [stated.count])
    return Solution(
        status,
        message,
        point.x[:n],
        point.objective,
        residual,
        feasible,
        float(of_B.sum()) if stated.single else of_B,
        run.history,
        inequality_multiplier=inequality_multipliers(problem, point.x, of_G) if stated.slacks else of_G,
        method=", ".join(noted) or (name if len(run.history.objective) > 1 else ""),
    )


def _dense(method: QPSolver, n: int, stored: int | None) -> bool:
    """Whether a sparse A with so many stored entries, or an operator (None), is made dense for this solver."""
    if isinstance(method, Auto):
        return best_made_dense(n, stored)
    if stored is None and not traits(method).accepts_operator:
        raise InputError(
            f"{type(method).__name__} needs the entries of A, which a LinearOperator does not give. "
            "Pass a dense or a sparse matrix, or use solver='auto'. If A has no negative entry, "
            "solver='mu:nonnegative=True' takes it too."
        )
    return stored is not None and not traits(method).accepts_sparse


def _refuse_other_forms(name: str, declared: Traits, problem: Problem) -> None:
    if len(problem.B) == 1 and not (declared.accepts_equality or declared.accepts_several_equalities):
        raise InputError(f"{name} cannot keep an equality. Use solver='auto' or 'mu'.")
    if len(problem.B) > 1 and not declared.accepts_several_equalities:
        raise InputError(f"{name} cannot keep several equalities. Use solver='auto'.")
    if problem.lower.any() and not declared.accepts_lower:
        raise InputError(f"{name} cannot keep a lower bound other than 0. Use solver='auto'.")


_NO_FEASIBLE_POINT = (
    "No x that meets all the constraints was found, and no proof that there is none: their rows are nearly dependent. "
    "Give a feasible x0, or state the constraints in another form."
)


def _verdict(
    problem: Problem, run: Run[Point], start: Point, limits: Limits, is_exact: bool
) -> tuple[Status, str, Point]:
    """The status, the message and the answer, after a second look at a run that rounding or a limit has ended."""
    status, message, point = run.status, run.message, run.point
    if status is Status.converged and problem.lost_in_rounding(point):
        status, message = Status.stalled, LOST_IN_ROUNDING
    if not is_exact:
        # Such a solver cannot tell an endless fall from slow progress. The search costs a small share of its run.
        products = (len(run.history.objective) - 1) // SEARCH_SHARE
        is_open = status in (Status.max_iterations, Status.stalled, Status.diverged)
        if is_open and RaySearch(problem).finds_ray(products, point.x - start.x):
            status, message = Status.unbounded, Status.unbounded.message
    elif status in (Status.stalled, Status.diverged) or (status is Status.converged and has_run_out(problem, point)):
        if limits.tol and (far_point := run_out(problem, partial(_optimum, tol=limits.tol))):
            status, message, point = Status.converged, Status.converged.message, far_point
        elif status is Status.diverged and math.isfinite(problem.magnitude() / EPS**2):
            status, message = Status.stalled, LOST_IN_ROUNDING
        elif status is Status.diverged:
            message = "The objective overflows on the way to the solution. Rescale A and b."
    if has_run_out(problem, point):
        warn(RUN_OUT)
    return status, message, point


def _exact_run(problem: Problem, tol: float = 1e-9) -> Run[Point]:
    start = problem.evaluate(onto_equality(problem, default_start(problem, at_zero=True)))
    return drive(problem, start, Auto().iterates(problem, start.x), Limits(1000, math.inf, tol))


def _optimum(problem: Problem, tol: float) -> Point | None:
    run = _exact_run(problem, tol)
    return run.point if run.converged else None


def _step_that_works(method: GradientMethod, problem: Problem, x0: np.ndarray) -> float:
    """The default step for a start as large as the solution, over the multiple that the method will apply to it."""
    largest = np.maximum(x0, _exact_run(problem).point.x)
    return method.default_step(problem, largest) / method.step_multiple
