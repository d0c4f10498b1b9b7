"""A quadratic program as a study poses it, with the metrics of its answers."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from replication.core.driver import Progress
from replication.core.solvers import traits
from replication.datasets import Dataset, qp_constraints, qp_problems
from replication.experiments.problems import metrics
from replication.experiments.problems.interface import FAILED, Answer, Budget, Call, Caller, Score, Trace
from replication.experiments.problems.measuring import Measure, Metric, Run
from replication.experiments.runs.stopwatch import timed
from replication.nqp.api import Solution, posed_for, run_solver, solve
from replication.nqp.inputs import as_problem
from replication.nqp.problem import Problem
from replication.nqp.starts import onto_equality

SMALLEST_GAP = 1e-10  # Anything less is rounding.
TOLERANCE = 1e-12
ROUNDING = 1e-12  # A bound may be missed by this share of the largest variable.


@dataclass(frozen=True)
class Instance:
    """A QP with its start. `constraints` are keyword arguments of `nqp.solve`."""

    A: np.ndarray | sparse.csr_array
    b: np.ndarray
    constraints: dict[str, Any]
    draw: np.ndarray
    """Positive random numbers, which set how far the start lies from the bounds."""

    @cached_property
    def checked(self) -> Problem:
        return as_problem(self.A, self.b, **self.constraints).problem

    @cached_property
    def optimum(self) -> Solution:
        return solve(self.A, self.b, **self.constraints)

    @cached_property
    def x0(self) -> np.ndarray:
        lower, upper = self.checked.lower, self.checked.upper
        half_width = upper / 2 - lower / 2
        offset = self.draw * np.minimum(1, half_width / self.draw.max())
        return self.nearest_feasible(np.minimum(self.checked.nearest_zero + offset, upper - offset))

    def nearest_feasible(self, x: np.ndarray) -> np.ndarray:
        x = np.clip(x, self.checked.lower, self.checked.upper)
        return onto_equality(self.checked, x) if self.checked.off_equality(x) > ROUNDING else x


@dataclass(frozen=True)
class QuadraticProgram:
    """min ½xᵀAx + bᵀx under bounds and equalities. Its error is the relative gap (F − F*) / |F*|.

    Either `family` names a kind of synthetic problem, of which each seed draws one, or `A` and `b` are the user's.
    `constraints` holds the items of `qp_constraints.read`, which take the place of the family's own.
    """

    size: int
    family: str | None = None
    A: Dataset | None = None
    b: Dataset | None = None
    constraints: tuple[tuple[str, Dataset], ...] = ()

    counts_passes: ClassVar[bool] = False
    starts: ClassVar[int] = 1

    def drawn(self, seed: int) -> "nullcontext[QuadraticProgram]":
        return nullcontext(self)

    def instance(self, seed: int) -> Instance:
        return _instance(self, seed)

    def gap(self, objective: np.ndarray, seed: int) -> np.ndarray:
        optimum = self.instance(seed).optimum.objective
        return np.maximum((objective - optimum) / (abs(optimum) or 1), SMALLEST_GAP)

    def start(self, seed: int) -> Answer:
        return {"x": self.instance(seed).x0}

    def score(self, answer: Answer, seed: int) -> Score:
        instance, x = self.instance(seed), answer["x"]
        objective = float(x @ (instance.A @ x / 2 + instance.b))
        gap = float(self.gap(np.array(objective), seed))
        return Score(objective, gap, gap <= SMALLEST_GAP)

    def follow(self, solver: Any, seed: int, budget: Budget) -> Trace:
        """An infeasible iterate is scored at the nearest feasible point, so that it gains nothing.

        An infeasible answer is a failure, unless that is by rounding, or the solver is another library's: those keep
        the constraints only to their own tolerance, and their users clip.
        """
        instance = self.instance(seed)
        objectives, last = [self.score(self.start(seed), seed).objective], instance.x0

        def observe(now: Progress) -> None:
            nonlocal last
            last, x = now.x, instance.nearest_feasible(now.x)
            objectives.append(now.objective if (x == last).all() else self.score({"x": x}, seed).objective)

        posed = posed_for(solver, instance.A, instance.b, x0=instance.x0, **instance.constraints)
        solution = run_solver(solver, posed, budget.limits(TOLERANCE), observe)
        status, message, x = str(solution.status), solution.message, instance.nearest_feasible(last)
        violation = np.abs(x - last).max()
        limits = "the bounds or the equalities" if len(instance.checked.B) else "the bounds"
        if violation > ROUNDING * np.abs(last).max() and not traits(solver).library:
            status = "infeasible"
            message = f"The answer lies outside {limits} by {violation:.2g}. Yield only points that meet them."
        elif violation and status not in FAILED:
            message = f"The answer lay outside {limits} by {violation:.2g}, and was clipped to them."
        epochs, gaps = np.arange(len(objectives)), self.gap(np.array(objectives), seed)
        curve = np.column_stack([epochs, np.where(epochs, np.nan, 0), solution.history.seconds, gaps])
        return Trace(status, message, curve, {"x": x}, objectives[-1], False)

    def caller(self, seed: int, target: float | None) -> Caller:
        """Each solver takes its own start, as most peers must. Its measure of optimality is not the race's, so its
        tolerance is set well under the target.
        """
        instance, checked = self.instance(seed), self.instance(seed).checked
        options: dict[str, Any] = instance.constraints | {"tol": (target or 0) / 1000}

        def call(solver: Any, iterations: int, start: Answer | None) -> Call:
            seconds, solution = timed(partial(solve, instance.A, instance.b, solver, max_iter=iterations, **options))
            x = solution.x
            shift = checked.kkt(checked.evaluate(x)).multipliers @ checked.B if len(checked.B) else 0
            residual = plain_residual(instance.A, instance.b + shift, x, checked.upper, checked.lower)
            return Call(seconds, solution.history.seconds[-1], max(residual, checked.off_equality(x)), {"x": x})

        return call

    def shown_to_metric(self, answer: Answer, seed: int) -> tuple[list[np.ndarray], None]:
        return [self.instance(seed).A, self.instance(seed).b, answer["x"]], None


@lru_cache(maxsize=2)
def _instance(problem: QuadraticProgram, seed: int) -> Instance:
    rng, given = np.random.default_rng(seed), qp_constraints.as_arguments(dict(problem.constraints))
    if problem.A is None or problem.b is None:
        A, b, own = qp_problems.program(str(problem.family), problem.size, rng)
        return Instance(A, b, {**own, **given}, 1 - rng.random(len(b)))
    A, b = problem.A.matrix, np.asarray(problem.b.matrix, float).ravel()
    A = sparse.csr_array(A, dtype=float) if sparse.issparse(A) else np.asarray(A, float)
    typical = (np.abs(b).max() or 1) / (abs(A).max() or 1)
    return Instance(A, b, given, typical * (1 - rng.random(len(b))))


def plain_residual(
    A: np.ndarray | sparse.csr_array, b: np.ndarray, x: np.ndarray, upper: ArrayLike = np.inf, lower: ArrayLike = 0
) -> float:
    """max|min(Aᵢᵢxᵢ, gᵢ)| / max|b|, or the worst of these where b and x have columns. It favours no solver.

    Under other bounds, gᵢ is clipped to Aᵢᵢ times the distances from xᵢ to them.
    """
    diagonal = A.diagonal()
    with np.errstate(over="ignore", invalid="ignore"):  # A zero row of A and an absent bound set no limit.
        residuals = np.fmin((diagonal * (x - lower).T).T, A @ x + b)
        residuals = np.fmax(residuals, (diagonal * (x - upper).T).T)
    return float(np.max(np.abs(residuals).max(axis=0) / np.abs(b).max(axis=0)))


def _kkt_residual(run: Run[QuadraticProgram]) -> float:
    checked = run.problem.instance(run.seed).checked
    return checked.optimality(checked.evaluate(run.trace.answer["x"]))


def _sparsity(run: Run[QuadraticProgram]) -> float:
    return metrics.sparsity(run.trace.answer["x"][None])


ERROR = Measure("relative_gap", "Relative gap to the optimum", ratio_scale=True, floor=SMALLEST_GAP)
METRICS = (
    Metric(ERROR, Run.error),
    Metric(Measure("kkt_residual", "KKT residual", ratio_scale=True), _kkt_residual),
    Metric(Measure("sparsity", "Share of zeros", higher_is_better=True), _sparsity),
)
