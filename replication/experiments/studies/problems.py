"""The two kinds of problem that a study can pose: a factorisation, and a quadratic program."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from scipy import sparse

from replication import nmf, nqp
from replication.core import driver
from replication.core.solvers import traits
from replication.datasets import Dataset, qp_constraints, qp_problems
from replication.experiments.analysis.results import FAILED
from replication.experiments.studies.budgets import IDLE, Answer, Budget, Recorder, Score, Trace, is_idle
from replication.nmf.fitting import Progress
from replication.nqp.api import Solution
from replication.nqp.inputs import as_problem
from replication.nqp.problem import Problem
from replication.nqp.starts import onto_equality

SMALLEST_GAP = 1e-10  # Anything less is rounding.
QP_TOLERANCE = 1e-12
ROUNDING = 1e-12  # A bound may be missed by this share of the largest variable.


@dataclass(frozen=True)
class Factorisation:
    """V ≈ WH at one rank, over the entries that are not NaN. Its error is ‖V − WH‖ / ‖V‖, or else the objective."""

    data: Dataset
    rank: int
    init: str = "random"
    options: Mapping[str, object] = field(default_factory=dict)
    """The loss, penalties and constraints, as arguments of `factorize`."""
    starts: int = 1
    """A run is the best of so many, each with the whole budget."""
    by_objective: bool = False

    def error_of(self, fit: nmf.Result | Progress) -> float:
        return fit.objective if self.by_objective else fit.relative_error

    def solver_call(
        self, solver: object, seed: int, epochs: int, start: Answer | None = None, tol: float = 0
    ) -> Callable[..., nmf.Result]:
        """The call to `factorize`, with all that must not be timed done already."""
        init, mask = (start["W"], start["H"]) if start else self.init, self.data.observed()
        arguments = self.data.matrix, self.rank, solver, init, mask, epochs
        return partial(nmf.factorize, *arguments, tol=tol, rng=seed, **self.options)  # type: ignore[arg-type]

    def start(self, seed: int) -> Answer:
        result = self.solver_call("auto", seed, 0)()
        return {"W": result.W, "H": result.H}

    def as_result(self, answer: Answer, tol: float = 0) -> nmf.Result:
        """An answer, scored afresh."""
        return self.solver_call("auto", 0, 0, answer, tol)()

    def score(self, answer: Answer, seed: int) -> Score:
        result = self.as_result(answer, tol=1e-4)
        return Score(result.objective, self.error_of(result), result.converged)

    def follow(self, solver: object, seed: int, budget: Budget) -> Trace:
        recorder = Recorder[Progress](budget)

        def observe(now: Progress) -> bool:
            return recorder.should_stop(now, self.error_of(now), now.iteration, now.passes, now.seconds)

        result = self.solver_call(solver, seed, budget.iterations)(callback=observe)
        status, message, answer = str(result.status), result.message, {"W": result.W, "H": result.H}
        errors = result.history.objective if self.by_objective else result.history.relative_error
        curve, objective = recorder.curve(errors), float(result.history.objective[-1])
        if status == "interrupted":
            status, message = recorder.ending()
            answer = {"W": recorder.last.W, "H": recorder.last.H} if recorder.last else self.start(seed)
            score = self.score(answer, seed)
            curve[-1, 3], objective = score.error, score.objective
            if score.error > 1.001 * curve[0, 3] and self.as_result(answer).relative_error > 1.001:
                status, message = "diverged", "The fit is worse than both its start and zero. Use a smaller step."
        if is_idle(errors, status, lambda: self.score(answer, seed)):
            status, message = "idle", IDLE
        return Trace(status, message, curve, answer, objective, not recorder.last or recorder.last.passes_counted)


@dataclass(frozen=True)
class Instance:
    """A QP with its start. `constraints` are keyword arguments of `nqp.solve`."""

    A: np.ndarray | sparse.csr_array
    b: np.ndarray
    constraints: dict[str, Any]
    draw: np.ndarray
    """Positive random numbers, by which the start stands off from the bounds."""

    @cached_property
    def checked(self) -> Problem:
        return as_problem(self.A, self.b, **self.constraints).problem

    @cached_property
    def optimum(self) -> Solution:
        return nqp.solve(self.A, self.b, **self.constraints)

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

    def instance(self, seed: int) -> Instance:
        return _instance(self, seed)

    def solve(
        self, solver: object, seed: int, iterations: int, x0: np.ndarray | None = None, **options: object
    ) -> Solution:
        instance = self.instance(seed)
        x0 = instance.x0 if x0 is None else x0
        return nqp.solve(instance.A, instance.b, solver, x0, max_iter=iterations, **instance.constraints, **options)  # type: ignore[arg-type]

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

    def follow(self, solver: object, seed: int, budget: Budget) -> Trace:
        """An infeasible iterate is scored at the nearest feasible point, so that it gains nothing.

        An infeasible answer is a failure, unless that is by rounding, or the solver is another library's: those keep
        the constraints only to their own tolerance, and their users clip.
        """
        recorder, objectives = Recorder[np.ndarray](budget), [self.score(self.start(seed), seed).objective]

        def observe(now: driver.Progress) -> bool:
            x = self.instance(seed).nearest_feasible(now.x)
            objectives.append(now.objective if (x == now.x).all() else self.score({"x": x}, seed).objective)
            return recorder.should_stop(now.x, now.objective, now.iteration, np.nan, now.seconds)

        solution = self.solve(solver, seed, budget.iterations, tol=QP_TOLERANCE, callback=observe)
        status, message = str(solution.status), solution.message
        if status == "interrupted":
            status, message = recorder.ending()
        last = self.instance(seed).x0 if recorder.last is None else recorder.last
        x = self.instance(seed).nearest_feasible(last)
        violation = np.abs(x - last).max()
        limits = "the bounds or the equalities" if len(self.instance(seed).checked.B) else "the bounds"
        if violation > ROUNDING * np.abs(last).max() and not traits(solver).library:
            status = "infeasible"
            message = f"The answer lies outside {limits} by {violation:.2g}. Yield only points that meet them."
        elif violation and status not in FAILED:
            message = f"The answer lay outside {limits} by {violation:.2g}, and was clipped to them."
        elif is_idle(np.array(objectives), status, lambda: self.score({"x": x}, seed)):
            status, message = "idle", IDLE
        curve = recorder.curve(self.gap(np.array(objectives), seed))
        return Trace(status, message, curve, {"x": x}, objectives[len(curve) - 1], False)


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
