"""The one iteration loop. It owns the clock, the limits, the history, the callback and the status."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Generic, ParamSpec, Protocol, TypeVar

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.core.status import Status

PATIENCE = 25  # A run has stalled after this many iterations without a move.
LONGEST_PLATEAU = 100  # After this many iterates with one objective, a run need not use up its budget.
BLOW_UP = 1e8  # A run has diverged if its objective is this many times its size at the start, or its ordinary size.
NEARLY_OPTIMAL = 1e-5  # Under this measure of optimality, rounding alone may keep a solver from moving.
UNMOVED = (
    "The solver never left its start, which is not optimal. Check that it yields each new point, or start elsewhere."
)
ENDED = "The solver ended at a point that is not known to be optimal. Give it more iterations, or use a larger tol."


class Halt(Exception):
    """Ends a run with a status of its own. If that `is_final`, it stands even if the last point seems optimal."""

    def __init__(self, status: Status, detail: str = "", is_final: bool = False) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail
        self.is_final = is_final


class Scored(Protocol):
    objective: float


class ScoredVector(Scored, Protocol):
    x: np.ndarray


Point = TypeVar("Point", bound=Scored)
Iterate = TypeVar("Iterate")
Start = ParamSpec("Start")


class Scorer(ABC, Generic[Point]):
    """A problem as the driver sees it: it scores whatever a solver yields."""

    @abstractmethod
    def evaluate(self, iterate: Any) -> Point:
        """A scored copy of an iterate. Raises `Halt` if the iterate is not a point of this problem."""

    @abstractmethod
    def optimality(self, point: Point) -> float:
        """A scale-free measure that is zero at a KKT point."""

    @abstractmethod
    def unmoved(self, before: Point, after: Point) -> bool:
        """Whether two points are the same but for rounding."""

    @abstractmethod
    def magnitude(self) -> float:
        """The size of an ordinary objective value, against which a blow-up is judged."""

    def worth_checking(self, iteration: int, before: Point, after: Point, tol: float) -> bool:
        """False to skip a costly optimality check that is bound to fail."""
        return True

    def passes(self, iteration: int) -> float:
        """The passes that the solver has made over the data so far, for a problem that counts them."""
        return math.nan

    def refine(self, point: Point) -> None:
        """Make `point.objective` exact, if `evaluate` only estimated it."""
        return


@dataclass(frozen=True)
class Limits:
    iterations: int
    seconds: float
    tol: float
    passes: float = math.inf
    is_budget: bool = False
    """If true, an iterate that goes over the seconds or the passes is dropped. Otherwise it is kept as the last."""

    @classmethod
    def checked(cls, name: str, iterations: int, seconds: float | None, tol: float) -> "Limits":
        return cls(
            checks.integer(name, iterations, 0),
            math.inf if seconds is None else checks.number("max_seconds", seconds, 0, math.inf),
            checks.number("tol", tol, 0),
        )


@dataclass(frozen=True)
class History:
    """The course of a run, with an entry for each iteration. Entry 0 is the start.

    Attributes
    ----------
    objective : ndarray of shape (iterations + 1,)
        The objective.
    seconds : ndarray of shape (iterations + 1,)
        The solver's own time so far, without the time for scoring and callbacks.

    Examples
    --------
    >>> from replication import nqp
    >>> history = nqp.solve([[2, 1], [1, 2]], [-4, -5], "mu", max_iter=3, tol=0).history
    >>> history.objective.shape, float(history.seconds[0])
    ((4,), 0.0)
    """

    objective: np.ndarray
    seconds: np.ndarray


@dataclass(frozen=True)
class Progress:
    """What the callback of `nqp.solve` or `finite_sum.minimize` is given after each iteration.

    Attributes
    ----------
    iteration : int
        The number of iterations so far.
    seconds : float
        The solver's own time so far.
    x : ndarray of shape (n,)
        The present point, which is read-only.
    objective : float
        The objective there.

    Examples
    --------
    >>> from replication import nqp
    >>> seen = []
    >>> solution = nqp.solve([[2, 1], [1, 2]], [-4, -5], "mu", max_iter=3, tol=0, callback=seen.append)
    >>> [progress.iteration for progress in seen]
    [1, 2, 3]
    """

    iteration: int
    seconds: float
    x: np.ndarray
    objective: float


@dataclass(frozen=True)
class Outcome:
    """What the results of all problems share. `warnings` are sentences that say when not to trust this one."""

    status: Status
    message: str
    warnings: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def converged(self) -> bool:
        """Whether the status is "converged"."""
        return self.status is Status.converged


@dataclass(frozen=True)
class Run(Outcome, Generic[Point]):
    point: Point
    history: History
    passes: np.ndarray


def copy_of_vector(iterate: object, length: int) -> np.ndarray:
    """What a solver yielded, as a plain new vector. Nothing else that it carries can reach the score."""
    x = np.array(checks.array("What the solver yielded", iterate, 0, 1, 2), np.float64)
    if x.shape != (length,):
        raise InputError(f"The solver yielded x of shape {x.shape}; it must be {(length,)}.")
    return x


def reporting_to(callback: Callable[[Progress], object] | None) -> Callable[[int, float, ScoredVector], object] | None:
    """The observer for `drive` that gives a user's callback the `Progress` of a vector."""
    if callback is None:
        return None

    def observe(iteration: int, seconds: float, point: ScoredVector) -> object:
        return callback(Progress(iteration, seconds, checks.frozen(point.x), point.objective))

    return observe


def on_the_clock(
    iterates: Callable[Start, Iterable[Iterate]], *start: Start.args, **options: Start.kwargs
) -> Iterator[Iterate]:
    """Call a solver's `iterates` only when the first iterate is drawn.

    A method that is not a generator does its work at the call, and that work must be timed too.
    """
    yield from iterates(*start, **options)


def drive(
    problem: Scorer[Point],
    start: Point,
    iterates: Iterable[object],
    limits: Limits,
    observe: Callable[[int, float, Point], object] | None = None,
) -> Run[Point]:
    """Draw iterates until one is optimal, a limit is reached or something goes wrong.

    `observe(iteration, seconds, point)` runs after each iteration, off the clock, and stops the run by returning True.
    """
    stream = iter(iterates)
    point = best = start
    objective, seconds, passes = [start.objective], [0.0], [problem.passes(0)]
    ordinary = max(abs(start.objective), problem.magnitude())
    since = 0  # the iteration at which `point` entered the history
    still = 0  # the iterations for which it has not moved
    plateau = 0  # the iterations for which its objective has not changed
    drawn = False  # whether the solver has been asked for an iterate within the limits
    status, detail, tol = Status.max_iterations, "", limits.tol

    def correct_history() -> None:
        """The score of the current point may have been refined since it was recorded."""
        objective[since:] = [point.objective] * (len(objective) - since)

    try:
        if tol and problem.worth_checking(0, start, start, tol) and problem.optimality(start) <= tol:
            raise Halt(Status.converged)
        for iteration in range(1, limits.iterations + 1):
            if seconds[-1] >= limits.seconds:
                raise Halt(Status.max_seconds)
            if passes[-1] >= limits.passes:
                raise Halt(Status.max_passes)
            with np.errstate(all="ignore"):  # overflow is reported as a status
                began = perf_counter()
                iterate = next(stream, _NO_MORE)
                elapsed = perf_counter() - began
                if limits.is_budget and seconds[-1] + elapsed > limits.seconds:
                    raise Halt(Status.max_seconds)
                if limits.is_budget and problem.passes(iteration) > limits.passes * (1 + 1e-12):
                    raise Halt(Status.max_passes)
                drawn = True
                if iterate is _NO_MORE:
                    raise Halt(Status.stalled, ENDED)
                before, after = point, problem.evaluate(iterate)
            if not -math.inf < after.objective <= BLOW_UP * ordinary:
                raise Halt(Status.diverged)
            if after is not before:
                correct_history()
                point, since = after, iteration
            objective.append(point.objective)
            seconds.append(seconds[-1] + elapsed)
            passes.append(problem.passes(iteration))
            plateau = plateau + 1 if objective[-1] == objective[-2] else 0
            best = point if point.objective <= best.objective else best
            answer = observe(iteration, seconds[-1], point) if observe else None
            if answer is True or answer is np.True_:
                raise Halt(Status.interrupted)
            if limits.is_budget and plateau >= LONGEST_PLATEAU:
                raise Halt(Status.stalled, f"The objective did not change in {plateau} iterations.")
            if tol:
                if problem.worth_checking(iteration, before, point, tol) and problem.optimality(point) <= tol:
                    raise Halt(Status.converged)
                still = still + 1 if problem.unmoved(before, point) else 0
                if still >= PATIENCE:
                    raise Halt(Status.stalled)
    except Halt as halt:
        status, detail = halt.status, halt.detail
        tol = 0.0 if halt.is_final else tol

    problem.refine(point)
    correct_history()
    if status is Status.interrupted:
        point = best
        problem.refine(point)
    elif tol and status in _UNDECIDED and problem.optimality(point) <= tol:
        status, detail = Status.converged, ""
    elif status in _UNDECIDED and point.objective > 1.001 * ordinary:  # a slow blow-up: worse than doing nothing
        status, detail = Status.diverged, ""
    elif status in _UNDECIDED and drawn and _stuck_at_start(problem, start, point):
        status, detail = Status.stalled, UNMOVED
    history = History(np.array(objective), np.array(seconds))
    return Run(status, detail or status.message, point, history, np.array(passes))


def _stuck_at_start(problem: Scorer[Point], start: Point, last: Point) -> bool:
    """Whether the run ended on a start that is not optimal. This is a stall even with tol = 0."""
    return problem.unmoved(start, last) and problem.optimality(last) > NEARLY_OPTIMAL


_NO_MORE = object()
_UNDECIDED = (Status.max_iterations, Status.max_seconds, Status.max_passes, Status.stalled)
