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
    """The answer to a quadratic program, as `solve` returns it.

    Attributes
    ----------
    x : ndarray of shape (n,)
        The solution, or the last point if the run did not converge.
    objective : float
        ½xᵀAx + bᵀx.
    kkt_residual : float
        The distance from optimality, for the worst variable: its gradient over the terms that are summed in it, or its
        scaled distance from the bound that the gradient pushes it toward, if that is less. It does not depend on the
        units of the variables.
    feasible : bool
        Whether x keeps the bounds, and meets each other constraint to 1e-9 of its terms.
    multiplier : float or ndarray of shape (m,)
        The λ in Ax + b + Bᵀλ, so the optimum changes by −λ for each unit of c. It is a number or a vector, as c is. A
        row of B that follows from earlier ones, to twelve digits, has the multiplier 0.
    inequality_multiplier : ndarray of shape (p,)
        The μ ≥ 0 in Ax + b + Bᵀλ + Gᵀμ, so the optimum changes by −μ for each unit of h.
    method : str
        What ran, in order, such as "coordinate descent, block pivoting". For a solver other than "auto" and `Exact` it
        is the name of the class. It is empty if the run ended at its start.
    status : Status
        How the run ended.
    converged : bool
        Whether the status is "converged".
    message : str
        What the status means, and what to try.
    warnings : tuple of str
        Sentences that say when not to trust the answer, each with its cause and its remedy.
    history : History
        The arrays `objective` and `seconds`, with an entry for each iteration. Entry 0 is the start.

    Examples
    --------
    >>> from replication import nqp
    >>> solution = nqp.solve([[2, 1], [1, 2]], [-1, 1])
    >>> solution.converged, solution.feasible, round(solution.objective, 6)
    (True, True, -0.25)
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
    """Solve a convex quadratic program with bounds, and optionally a few equalities and inequalities.

    It minimises ½xᵀAx + bᵀx over lower ≤ x ≤ upper, Bx = c and Gx ≤ h, in float64. By default the only constraint is
    x ≥ 0. No input is ever changed.

    Parameters
    ----------
    A : array_like, sparse matrix or LinearOperator, of shape (n, n)
        A symmetric and positive semidefinite matrix. Both properties are checked, as the notes say. If A is CᵀC, prefer
        `nnls`: forming CᵀC loses the singular values of C under about 1e-7 of the largest.
    b : array_like of shape (n,)
        The linear term.
    solver : str or object, default "auto"
        "auto" (exact), "gd", "pgd", "eg", "mu-nonneg" or "mu", or an object with `iterates`. Settings may follow a
        name: "pgd:step_multiple=2".
    x0 : array_like of shape (n,), optional
        A start. It must keep the bounds, and is moved onto the other constraints. "auto" takes its first active set
        from it, so the answer to a similar problem saves work. A multiplicative update cannot move an entry that starts
        at its lower bound.
    upper : float or array_like of shape (n,), optional
        The upper bound. By default there is none. Any entry may be infinite, and equal bounds fix a variable.
    equality : tuple (B, c), optional
        Adds Bx = c. B is a vector of length n with a number c, or has the shape (m, n) with a vector c. It may have up
        to about 50 rows, which may be redundant, and is held dense.
    max_iter : int, default 10000
        The limit on iterations.
    max_seconds : float, optional
        The limit on the solver's own time. By default there is none.
    tol : float, default 1e-9
        The run has converged when each variable's KKT residual, relative to its own terms, is under this. 0 runs to the
        limit, or to an exact solver's end.
    callback : callable, optional
        It is called after each iteration with the progress, which has `iteration`, `seconds`, `x` and `objective`. It
        stops the run by returning True. Its time is not counted.
    lower : float, array_like of shape (n,) or None, default 0
        The lower bound. Any entry may be −∞, and None means that there is no bound.
    inequality : tuple (G, h), optional
        Adds Gx ≤ h. G is a vector of length n or has the shape (p, n), with up to about 50 rows together with those of
        B. h must be finite.

    Returns
    -------
    Solution
        `x`, its `objective`, `status` and `kkt_residual`, the multipliers, and the `method` that ran.

    Raises
    ------
    InputError
        If an argument cannot be used, if A is not convex, or if the solver does not take the problem. Also if it is
        proved that no x meets the constraints to 1e-9 of their terms. The message then names rows that conflict, of
        which none can be spared.

    See Also
    --------
    nnls : Least squares within bounds, without forming CᵀC.

    Notes
    -----
    The solvers take these problems. One that takes several equalities and any `lower` also takes inequalities, as
    equalities in one more variable each.

    =========== ======= ========== ========== =========================
    Solver      lower   Equalities Sparse A   Operator
    =========== ======= ========== ========== =========================
    auto        Any     Several    Yes        Yes
    Exact       Any     Several    Made dense No
    mu          Finite  One        Yes        With ``nonnegative=True``
    mu-nonneg   Finite  None       Yes        Yes
    eg          Finite  None       Yes        Yes
    gd, pgd     Any     None       Yes        Yes
    =========== ======= ========== ========== =========================

    "auto" makes A dense only up to 500 variables, or up to 10,000 if a tenth of its entries are stored, or up to 6000
    as a last resort.

    A far bound such as ±1e21 costs no accuracy, but it is still a bound: where the objective would fall without limit,
    x runs out to it, with a warning. The status is "unbounded" only with a ray that has been checked against the data.
    Without such a proof it is "stalled". A solver other than "auto" searches for a ray with a quarter as many products
    as it made iterations, so a short run may end at its limit instead. Beyond 6000 variables "auto" too may meet its
    limit first, if A is singular and the ray runs along many bounds.

    A refusal of A always proves that it is not symmetric or not convex. Acceptance proves both for a dense A, and for a
    sparse one that is diagonally dominant or has a narrow band in some order. The convexity of any other sparse A is
    only probed, by its 2×2 minors and 10 to 100 Lanczos steps. An operator is probed with one pair of random vectors
    for symmetry and 20 Lanczos steps for convexity, and cannot be checked to be linear. A probe can miss an eigenvalue
    that is negative by less than a few percent of the largest, and the answer may then be a KKT point that is no
    minimum. An operator's diagonal and the terms of its rows are estimated from random products, so its `kkt_residual`
    is on the strict side, and depends a little on the variables' units.

    Examples
    --------
    >>> from replication import nqp
    >>> nqp.solve([[2, 1], [1, 2]], [-1, 1]).x.round(6)
    array([0.5, 0. ])

    This finds the point nearest to (1, 2) whose entries sum to at most 2:

    >>> solution = nqp.solve([[1, 0], [0, 1]], [-1, -2], inequality=([1, 1], 2))
    >>> solution.x.round(6), solution.inequality_multiplier.round(6)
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
        # Such a solver cannot tell an unbounded problem from slow progress, so a ray of unbounded descent is searched
        # for here. The search costs a small share of the run.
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
