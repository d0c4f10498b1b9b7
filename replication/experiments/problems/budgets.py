"""Following a solver until a budget is spent. A run is judged by its last iterate within the budget."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from replication.core.solvers import traits
from replication.experiments.problems.interface import FAILED, Budget, Problem, Trace

MOST_RESTARTS = 24
IDLE = "The solver never improved or changed its start, which is not optimal. Check that it yields each new point."
OVER_BUDGET = "The first iteration took more than the budget, so the run never left its start."


def follow(problem: Problem, build: Callable[..., object], seed: int, budget: Budget, curve: bool = True) -> Trace:
    """Run any solver. One that cannot be stepped is started again for each point, unless no `curve` is wanted."""
    solver = build()
    if traits(solver).restarted:
        trace = _restarted(problem, build, seed, budget, curve)
    else:
        trace = problem.follow(solver, seed, budget)
    if trace.status == f"max_{budget.unit}" and len(trace.curve) == 1:
        return replace(trace, status="idle", message=OVER_BUDGET)
    if trace.status == f"max_{budget.unit}":
        trace = replace(trace, message=f"The budget of {budget.unit} was spent.")
    errors = trace.curve[:, 3]
    is_flat = trace.status not in FAILED and np.ptp(errors) <= 1e-6 * abs(errors[0])
    if is_flat and not problem.score(trace.answer, seed).optimal:
        return replace(trace, status="idle", message=IDLE)
    return trace


def _restarted(problem: Problem, build: Callable[..., object], seed: int, budget: Budget, curve: bool) -> Trace:
    passes_each = traits(build()).passes_per_epoch if problem.counts_passes else math.nan
    calls: dict[int, Trace] = {}

    def call(iterations: int) -> Trace:
        calls[iterations] = problem.follow(build(iterations=iterations), seed, Budget("epochs", 1))
        return calls[iterations]

    if budget.unit == "seconds":
        _fill_the_time(call, budget.limit)
        within = [count for count, trace in calls.items() if trace.seconds <= budget.limit]
    else:
        most = int(budget.limit / (passes_each if budget.unit == "passes" else 1))
        within = sorted({math.ceil(most / 2**halvings) for halvings in range(8 if curve else 1)} - {0})
        for count in within:
            call(count)
    return _joined(problem, seed, budget, {count: calls[count] for count in sorted(within)}, passes_each)


def _fill_the_time(call: Callable[[int], Trace], seconds: float) -> None:
    """Try growing counts of iterations, and close in on the largest whose call takes at most these seconds."""
    fits, fits_seconds, error = 0, 0.0, math.nan
    count, too_many = 1, math.inf
    for _ in range(MOST_RESTARTS):
        trace = call(count)
        if trace.status in FAILED or (
            trace.error == error and trace.seconds <= seconds
        ):  # It failed, or has converged.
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
    """Join the restarted calls into one curve. The answer and the status are those of the longest call."""
    start = problem.start(seed)
    first = problem.score(start, seed)
    rows = [(0.0, 0.0, 0.0, first.error)]
    rows += [(count, count * passes_each, trace.seconds, trace.error) for count, trace in calls.items()]
    curve = np.array(rows)
    curve[:, 2] = np.minimum.accumulate(curve[::-1, 2])[::-1]  # By chance a short call may be timed above a longer one.
    if not calls:
        return Trace(f"max_{budget.unit}", "", curve, start, first.objective, False)
    last = calls[max(calls)]
    if last.status not in (*FAILED, "converged") and budget.unit != "epochs":
        last = replace(last, status=f"max_{budget.unit}")
    return replace(last, curve=curve, passes_counted=False)
