"""The task that makes one run and measures it."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.experiments.problems.budgets import follow
from replication.experiments.problems.interface import FAILED, Budget, Problem, Trace
from replication.experiments.runs.loading import Recipe, Reference, explain
from replication.experiments.runs.specs import Result

MOST_POINTS = 400  # A longer curve is thinned.

SomeProblem = TypeVar("SomeProblem", bound=Problem)


@dataclass(frozen=True)
class Measure:
    """A column of the table of runs by which solvers are judged."""

    column: str
    label: str
    higher_is_better: bool = False
    ratio_scale: bool = False
    """The values are positive and are compared by their ratios, rather than by their differences."""
    floor: float = 0.0
    """A gap to a known optimum is never counted as less than this. Other measures have no floor."""
    in_percent: bool = False
    """It is a share, which tables for a reader give in percent."""

    @property
    def shown_scale(self) -> int:
        return 100 if self.in_percent else 1

    @property
    def shown_label(self) -> str:
        return f"{self.label} (%)" if self.in_percent else self.label


@dataclass(frozen=True, eq=False)
class Run(Generic[SomeProblem]):
    """A finished run, as a metric sees it."""

    problem: SomeProblem
    recipe: Recipe
    seed: int
    budget: Budget
    trace: Trace

    def error(self) -> float:
        return self.trace.error


class Need(NamedTuple):
    what: str
    is_met_by: Callable[[Any], bool]


@dataclass(frozen=True)
class Metric:
    measure: Measure
    function: Callable[[Run], float]
    need: Need | None = None
    """On a problem that lacks this, the metric is left empty."""
    of_clusters: bool = False
    """It needs no factors, so it also measures a baseline such as k-means."""

    def applies(self, problem: Problem) -> bool:
        return self.need is None or self.need.is_met_by(problem)


@dataclass(frozen=True)
class UsersFunction:
    """A user's metric. It is called as f(V, W, H) or f(A, b, x), and is given the `data` if it asks for that."""

    reference: Reference

    def __call__(self, run: Run) -> float:
        arrays, data = run.problem.shown_to_metric(run.trace.answer, run.seed)
        arrays = [each.copy() if sparse.issparse(each) else checks.frozen(each) for each in arrays]
        with self.reference.loaded() as loaded:
            function = cast(Callable[..., float], loaded)
            wants_data = data is not None and "data" in inspect.signature(function).parameters
            return float(function(*arrays, data=data) if wants_data else function(*arrays))


def best_trace(problem: Problem, recipe: Recipe, seed: int, budget: Budget, curve: bool = True) -> Trace:
    """The best of a seed's starts. If one of them fails then so does the run, so that no failure is hidden."""
    with recipe.building() as build:
        traces = (follow(problem, build, seed * problem.starts + each, budget, curve) for each in range(problem.starts))
        return min(traces, key=lambda trace: (trace.status not in FAILED, trace.error))


def measured_run(
    problem: Problem,
    recipe: Recipe,
    seed: int,
    budget: Budget,
    wanted: Sequence[Metric] = (),
    keep_answer: bool = False,
    curve: bool = True,
) -> Result:
    """The task of a run. A trial of the tuner needs no `curve`."""
    began = perf_counter()
    with problem.drawn(seed) as drawn:
        run = Run(drawn, recipe, seed, budget, best_trace(drawn, recipe, seed, budget, curve))
        trace = run.trace
        result: Result = {"status": trace.status, "message": trace.message}
        if trace.status not in FAILED:
            points = _thinned(trace.curve) if curve else trace.curve[-1:]
            result |= {"objective": trace.objective, "curve": points, "passes_counted": trace.passes_counted}
            result |= dict(_measured(metric, run) for metric in wanted)
            result |= {f"answer {name}": array for name, array in trace.answer.items() if keep_answer}
    return result | {"seconds_in_all": perf_counter() - began}


def _measured(metric: Metric, run: Run) -> tuple[str, object]:
    try:
        return f"metric {metric.measure.column}", metric.function(run)
    except (Exception, SystemExit) as error:  # The fault is the metric's, and is not held against the solver.
        return f"fault {metric.measure.column}", explain(error)


def _thinned(curve: np.ndarray) -> np.ndarray:
    """Every early point, and later ones at even ratios, which suits both linear and logarithmic axes."""
    if len(curve) <= MOST_POINTS:
        return curve
    return curve[np.unique(np.geomspace(1, len(curve), MOST_POINTS).round().astype(int)) - 1]
