"""One run of one solver on a checked problem, from the start to the factors in the caller's units."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from replication.core.driver import Limits, Outcome, Run, drive
from replication.core.errors import InputError
from replication.core.solvers import traits
from replication.core.status import Status
from replication.nmf.acceptance import check_accepted
from replication.nmf.objective import FactorName, Fit
from replication.nmf.problem import Factors, NMFSolver, Problem, Reads
from replication.nmf.scoring import ErrorHistory, FitScorer, History
from replication.nmf.solvers.auto import Auto
from replication.nmf.solvers.block_newton import BlockNewton
from replication.nmf.solvers.hals import HALS
from replication.nmf.solvers.majorization import Majorization
from replication.nmf.solvers.mu import MU
from replication.nmf.solvers.safeguarded import Safeguarded
from replication.nmf.solvers.sampling import SamplesFirst
from replication.nmf.solvers.simplex_newton import SimplexNewton
from replication.nmf.solvers.stochastic import StochasticMU
from replication.nmf.starts import starting_factors
from replication.nmf.surplus import tidy_components

# The driver reuses the products and scores of exactly these classes. A subclass is scored afresh, like any other.
HAND_OVER_PRODUCTS = (HALS, BlockNewton, MU, Majorization, SimplexNewton, Safeguarded, SamplesFirst)


@dataclass(frozen=True)
class Progress:
    """What the callback of `factorize` is given after each epoch. It stays valid if it is kept.

    Attributes
    ----------
    iteration : int
        The number of epochs so far.
    seconds : float
        The solver's own time so far.
    passes : float
        The number of columns of V that the solver has read so far, over N.
    passes_counted : bool
        False if the solver takes `problem.V` as a whole. Its reads cannot be counted then, so each epoch is charged its
        `passes_per_epoch`.
    objective : float
        The loss plus the penalties and the terms.
    relative_error : float
        ‖V − WH‖ / ‖V‖ over the observed entries.
    W, H : ndarray
        The factors, of shapes (M, K) and (K, N). They are copied only when they are asked for.

    Examples
    --------
    >>> from replication import nmf
    >>> result = nmf.factorize([[4, 1], [1, 5]], 2, "mu", tol=0, callback=lambda now: now.iteration == 3)
    >>> print(result.status, len(result.history.objective))
    interrupted 4
    """

    iteration: int
    seconds: float
    passes: float
    passes_counted: bool
    relative_error: float
    _problem: Problem
    _fit: Fit

    @property
    def objective(self) -> float:
        return float(self._problem.in_data_units(self._fit.objective))

    @property
    def W(self) -> np.ndarray:
        return self._problem.units.restored("W", _copy(self._problem, self._fit, "W"))

    @property
    def H(self) -> np.ndarray:
        return self._problem.units.restored("H", _copy(self._problem, self._fit, "H"))


@dataclass(frozen=True)
class Fitted(Outcome):
    W: np.ndarray
    H: np.ndarray
    relative_error: float
    history: History
    solver: str
    objective: float
    passes: np.ndarray
    passes_counted: bool
    loss: float  # This is the objective without the penalties and the terms that are added to the loss.


class Score(NamedTuple):
    objective: float
    relative_error: float


def score(problem: Problem, W: np.ndarray, H: np.ndarray) -> Score:
    """The objective and the error of any pair in the caller's units, computed in float64."""
    scorer, scored = _scored(problem, W, H)
    return Score(float(problem.in_data_units(scored.objective)), ErrorHistory(scorer, scored).finish(scored))


def start(problem: Problem, rank: int, init: object, rng: np.random.Generator) -> Factors:
    """The pair from which `fit` starts with this generator, in the caller's units."""
    W, H = starting_factors(problem, rank, init, rng.spawn(2)[0])
    return problem.units.restored("W", W), problem.units.restored("H", H)


def is_optimal(problem: Problem, W: np.ndarray, H: np.ndarray, tol: float) -> bool:
    scorer, scored = _scored(problem, W, H)
    return scorer.optimality(scored) <= tol


@np.errstate(all="ignore")
def _scored(problem: Problem, W: np.ndarray, H: np.ndarray) -> tuple[FitScorer, Fit]:
    scored = problem.scored(*starting_factors(problem, len(H), (W, H), np.random.default_rng(0)))
    problem.refine(scored)
    return FitScorer(problem, len(H)), scored


def fit(
    problem: Problem,
    rank: int,
    solver: NMFSolver,
    init: object,
    limits: Limits,
    rng: np.random.Generator,
    callback: Callable[[Progress], object] | None = None,
) -> Fitted:
    """`init` is a pair of factors in the caller's units, the name of a method, or None."""
    # There are two streams, so that a solver samples alike whether its start was given or drawn.
    start_rng, solver_rng = rng.spawn(2)
    solver = solver.chosen_for(problem, rank) if type(solver) is Auto else solver
    check_accepted(solver, problem)
    problem = replace(problem, reads=Reads())
    W, H = starting_factors(problem, rank, init, start_rng)

    scorer = FitScorer(problem, rank, type(solver) in HAND_OVER_PRODUCTS, traits(solver).passes_per_epoch)
    with np.errstate(all="ignore"):
        first = (problem.with_quick_products() if type(solver) is HALS else problem).scored(W, H)
    if problem.has_terms and not math.isfinite(first.objective):
        raise InputError(
            "The objective is not finite at the start. Check each term's value there, or give another init."
        )
    if not math.isfinite(first.objective):
        raise InputError("The start is so far from V's scale that its error overflows. Rescale it, or leave init out.")
    errors = ErrorHistory(scorer, first)

    def observe(iteration: int, seconds: float, latest: Fit) -> object:
        error = errors.record(latest)
        passes = scorer.passes(iteration), not problem.reads.took_whole
        return callback and callback(Progress(iteration, seconds, *passes, error, problem, latest))

    # The solver has its own copies of the start and of its score. The caller's arrays are read-only, hence copied.
    W, H = (np.require(factor, requirements=["C", "W"]) for factor in (W, H))
    iterates = solver.iterates(replace(problem, start=replace(first)), W, H, solver_rng)
    run = drive(scorer, first, iterates, limits, observe)

    W, H = _final_factors(problem, run.point, tidy=limits.iterations > 0)
    error = errors.finish(run.point)
    history = History(problem.in_data_units(run.history.objective), run.history.seconds, np.array(errors.values))
    objective = float(problem.in_data_units(run.point.objective))
    message, is_counted = _message(problem, solver, run), not problem.reads.took_whole
    loss = float(problem.in_data_units(run.point.objective - run.point.penalty))
    return Fitted(run.status, message, W, H, error, history, repr(solver), objective, run.passes, is_counted, loss)


def _message(problem: Problem, solver: NMFSolver, run: Run[Fit]) -> str:
    if run.status is Status.diverged and isinstance(solver, StochasticMU):
        return f"The iterates blew up; the result is the last finite one. {solver.remedy(problem.shape[1])}"
    return run.message


def _final_factors(problem: Problem, last: Fit, tidy: bool) -> Factors:
    W, H = _copy(problem, last, "W"), _copy(problem, last, "H")
    # Without a term such as a graph, the objective says nothing about a row or column that was never observed.
    if tidy and problem.masked and not problem.terms:
        unobserved_rows, unobserved_columns = problem.matrix.unobserved_lines
        W[unobserved_rows, problem.fixed_columns :], H[:, unobserved_columns] = 0, 0
    if tidy and problem.is_plain:
        tidy_components(W, H)
    return problem.units.restored("W", W), problem.units.restored("H", H)


def _copy(problem: Problem, fit: Fit, name: FactorName) -> np.ndarray:
    """A factor in the data's precision. A solver may have worked in a higher one, which has a wider range."""
    factor, dtype = fit.Wt.T if name == "W" else problem.matrix.store.get(fit.H), problem.matrix.dtype
    if factor.dtype.itemsize > dtype.itemsize:
        factor = np.minimum(factor, np.finfo(dtype).max)
    return np.array(factor, dtype, order="C")
