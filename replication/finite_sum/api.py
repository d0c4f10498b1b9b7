"""`minimize`: check the input, start the solver, drive it and report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from replication.core import checks
from replication.core.driver import History, Limits, Outcome, Progress, drive, on_the_clock, reporting_to
from replication.core.errors import InputError
from replication.core.solvers import Registry
from replication.core.status import Status
from replication.finite_sum.problem import LOSSES, Problem, SumSolver
from replication.finite_sum.solvers.sgd import SGD
from replication.finite_sum.solvers.svag import SVAG
from replication.finite_sum.solvers.svrg import SVRG

SOLVERS: Registry[SumSolver] = Registry(
    {
        "sgd": SGD,
        "svrg": SVRG,
        "svag": SVAG,
        "sag": partial(SVAG, theta=1),
        "saga": SVAG,
    }
)


@dataclass(frozen=True)
class Solution(Outcome):
    """The answer to a finite-sum problem, as `minimize` returns it.

    Attributes
    ----------
    x : ndarray of shape (d,)
        The solution, or the last point if the run did not converge.
    objective : float
        The mean loss plus the penalty.
    status : Status
        How the run ended.
    converged : bool
        Whether the status is "converged".
    message : str
        What the status means, and what to try.
    warnings : tuple of str
        Sentences that say when not to trust the answer, each with its cause and its remedy.
    history : History
        The arrays `objective` and `seconds`, with an entry for each epoch. Entry 0 is the start.

    Examples
    --------
    >>> from replication import finite_sum
    >>> solution = finite_sum.minimize([[1], [1]], [1, 3], max_epochs=500)
    >>> solution.converged, round(solution.objective, 6)
    (True, 0.5)
    """

    x: np.ndarray
    objective: float
    history: History = field(repr=False)


def minimize(
    A: ArrayLike,
    y: ArrayLike,
    loss: str = "squares",
    solver: SumSolver | type | str = "saga",
    l2: float = 0.0,
    x0: ArrayLike | None = None,
    max_epochs: int = 100,
    max_seconds: float | None = None,
    tol: float = 1e-8,
    rng: int | np.random.Generator | None = 0,
    callback: Callable[[Progress], object] | None = None,
) -> Solution:
    """Fit least squares or logistic regression by a stochastic gradient method.

    It minimises (1/N) Σ loss(aᵢᵀx, yᵢ) + ½·l2·‖x‖² over x, where aᵢ is row i of A. There are no constraints.

    Parameters
    ----------
    A : array_like of shape (N, d)
        The data, with a row for each term of the sum.
    y : array_like of shape (N,)
        The targets. For the logistic loss each is −1 or 1.
    loss : {"squares", "logistic"}, default "squares"
        The loss of a prediction z for the target y: ½(z − y)², or log(1 + exp(−yz)).
    solver : str or object, default "saga"
        "sgd", "svrg", "svag", "sag" or "saga", or an object with `iterates`. Settings may follow a name:
        "sgd:decay=0.9".
    l2 : float, default 0
        The weight of the ridge penalty.
    x0 : array_like of shape (d,), optional
        The start. By default it is zero.
    max_epochs : int, default 100
        The limit on epochs. An epoch is N steps, each on a term that is drawn at random.
    max_seconds : float, optional
        The limit on the solver's own time, which is checked between epochs. By default there is none.
    tol : float, default 1e-8
        The run has converged when the gradient is under this share of the one at zero. 0 runs to the limit. Each
        variable's gradient is first divided by the terms that are summed in it, so the units of A's columns do not
        matter.
    rng : int or numpy.random.Generator, default 0
        Seeds the sampling.
    callback : callable, optional
        It is called after each epoch with the progress, which has `iteration`, `seconds`, `x` and `objective`. It stops
        the run by returning True. Its time is not counted.

    Returns
    -------
    Solution
        `x`, with its `objective`, `status` and `history`.

    Examples
    --------
    >>> from replication import finite_sum
    >>> finite_sum.minimize([[1, 0], [0, 1], [1, 1]], [1, 2, 3], max_epochs=300).x.round(3)
    array([1., 2.])
    """
    method = SOLVERS.resolve(solver)
    limits = Limits.checked("max_epochs", max_epochs, max_seconds, tol)
    checks.same_labels("y", y, "index", "A", A, "index")
    A, y = checks.finite("A", A, 2), checks.finite("y", y, 1)
    x = np.zeros(A.shape[1]) if x0 is None else checks.finite("x0", x0, 1)
    if not A.size or A.shape != (len(y), len(x)):
        raise InputError(f"A has shape {A.shape}. Give it a row for each of {len(y)} targets and {len(x)} columns.")
    if checks.choice("loss", loss, LOSSES) == "logistic" and not (np.abs(y) == 1).all():
        raise InputError("The logistic loss needs labels of -1 and 1. For labels of 0 and 1, pass 2 * y - 1.")
    problem = Problem(A, y, loss, checks.number("l2", l2, 0))

    iterates = on_the_clock(method.iterates, problem, x.copy(), checks.generator(rng))
    run = drive(problem, problem.evaluate(x), iterates, limits, reporting_to(callback))
    message = run.message
    if run.status is Status.diverged and isinstance(method, SGD):
        message += " Even a short fixed step keeps SGD jumping about: give it decay=0.9, or use solver='saga'."
    return Solution(run.status, message, run.point.x, run.point.objective, run.history)
