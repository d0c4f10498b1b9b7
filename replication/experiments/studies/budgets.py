"""Following a solver until a budget is spent. A run is judged by its last iterate within the budget."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Generic, Protocol, TypeVar

import numpy as np

from replication.core.solvers import traits
from replication.experiments.analysis.results import FAILED

UNITS = ("epochs", "passes", "seconds")
PATIENCE = 100  # After this many iterates with one objective, a run need not use up its passes or seconds.
MOST_RESTARTS = 24
IDLE = "The solver never improved or changed its start, which is not optimal. Check that it yields each new point."
START_SCORED = "The first iteration took more than the budget, so the run never left its start."
Answer = dict[str, np.ndarray]
"""The factors W and H, or the solution x."""
Iterate = TypeVar("Iterate")


@dataclass(frozen=True)
class Budget:
    unit: str
    limit: float

    @property
    def iterations(self) -> int:
        """The driver's limit. Passes and seconds are watched by a `Recorder` instead."""
        return int(self.limit) if self.unit == "epochs" else 2**62


@dataclass(frozen=True)
class Score:
    """What we compute ourselves from an answer."""

    objective: float
    error: float
    optimal: bool


@dataclass(frozen=True)
class Trace:
    """A run within its budget. `curve` has the columns epochs, passes, seconds and error, and starts at the start."""

    status: str
    message: str
    curve: np.ndarray
    answer: Answer
    objective: float
    passes_counted: bool

    @property
    def error(self) -> float:
        return float(self.curve[-1, 3])

    @property
    def seconds(self) -> float:
        return float(self.curve[-1, 2])


class Problem(Protocol):
    """One data set at one rank, or one QP. The seed gives the start, so all solvers share it."""

    def follow(self, solver: object, seed: int, budget: Budget) -> Trace:
        """Run a solver that can be stepped."""

    def start(self, seed: int) -> Answer: ...

    def score(self, answer: Answer, seed: int) -> Score: ...


@dataclass
class Recorder(Generic[Iterate]):
    """It is shown each iterate, keeps the last one within the budget, and says when to stop."""

    budget: Budget
    costs: list[tuple[float, float, float]] = field(default_factory=lambda: [(0, 0, 0)])
    last: Iterate | None = None
    objective: float = math.nan
    repeats: int = 0

    def should_stop(self, iterate: Iterate, objective: float, epochs: int, passes: float, seconds: float) -> bool:
        spent = (epochs, passes, seconds)[UNITS.index(self.budget.unit)]
        if spent > self.budget.limit * (1 + 1e-12):
            return True
        self.repeats = self.repeats + 1 if objective == self.objective else 0
        self.last, self.objective = iterate, objective
        self.costs.append((epochs, passes, seconds))
        return self.budget.unit != "epochs" and (spent >= self.budget.limit or self.repeats >= PATIENCE)

    def ending(self) -> tuple[str, str]:
        """The status and the message of a run that this recorder has stopped."""
        if self.repeats >= PATIENCE:
            return "stalled", f"The objective did not change in {PATIENCE} iterations, so the run was ended early."
        if self.last is None:
            return "idle", START_SCORED
        return f"max_{self.budget.unit}", f"The budget of {self.budget.unit} was spent."

    def curve(self, errors: np.ndarray) -> np.ndarray:
        return np.column_stack([self.costs, errors[: len(self.costs)]])


def is_idle(objectives: np.ndarray, status: str, score: Callable[[], Score]) -> bool:
    """Whether a solver has yielded nothing, or only its start, although the start is not optimal."""
    if status in FAILED or np.ptp(objectives) > 1e-6 * abs(objectives[0]):
        return False
    return not score().optimal


def follow(problem: Problem, build: Callable[..., object], seed: int, budget: Budget, curve: bool = True) -> Trace:
    """Run any solver. One that cannot be stepped is started again for each point, unless no `curve` is wanted."""
    solver = build()
    declared = traits(solver)
    if not declared.restarted:
        return problem.follow(solver, seed, budget)

    calls: dict[int, Trace] = {}

    def call(iterations: int) -> Trace:
        calls[iterations] = problem.follow(build(iterations=iterations), seed, Budget("epochs", 1))
        return calls[iterations]

    if budget.unit == "seconds":
        _fill_the_time(call, budget.limit)
        within = [count for count, trace in calls.items() if trace.seconds <= budget.limit]
    else:
        most = int(budget.limit / (declared.passes_per_epoch if budget.unit == "passes" else 1))
        within = sorted({math.ceil(most / 2**halvings) for halvings in range(8 if curve else 1)} - {0})
        for count in within:
            call(count)
    return _joined(problem, seed, budget, {count: calls[count] for count in sorted(within)}, declared.passes_per_epoch)


def _fill_the_time(call: Callable[[int], Trace], seconds: float) -> None:
    """Try growing counts of iterations, and close in on the largest whose call takes at most these seconds."""
    fits, fits_seconds, error = 0, 0.0, math.nan
    count, too_many = 1, math.inf
    for _ in range(MOST_RESTARTS):
        trace = call(count)
        if trace.status in FAILED or (trace.error == error and trace.seconds <= seconds):  # More would not change it.
            return
        seconds_each = max(trace.seconds - fits_seconds, trace.seconds / 10, 1e-9) / (count - fits)
        if trace.seconds <= seconds:
            fits, fits_seconds, error = count, trace.seconds, trace.error
        else:
            too_many = count
        count = int(min(fits + (0.98 * seconds - fits_seconds) / seconds_each, 4 * fits, too_many - 1))
        if count <= 1.04 * fits:
            return


def _joined(problem: Problem, seed: int, budget: Budget, calls: dict[int, Trace], passes_each: float) -> Trace:
    """The restarted calls as one curve, which ends with the longest."""
    start = problem.start(seed)
    first = problem.score(start, seed)
    status, message = Recorder[None](budget).ending()
    rows = [(0.0, 0.0, 0.0, first.error)]
    passes_each = passes_each if "W" in start else math.nan  # A QP has no matrix V to pass over.
    rows += [(count, count * passes_each, trace.seconds, trace.error) for count, trace in calls.items()]
    curve = np.array(rows)
    curve[:, 2] = np.minimum.accumulate(curve[::-1, 2])[::-1]  # By chance a short call may be timed above a longer one.
    if not calls:
        return Trace(status, message, curve, start, first.objective, False)
    last = calls[max(calls)]
    if last.status not in (*FAILED, "converged") and budget.unit != "epochs":
        last = replace(last, status=f"max_{budget.unit}", message=f"The budget of {budget.unit} was spent.")
    return replace(last, curve=curve, passes_counted=False)
