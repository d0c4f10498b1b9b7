"""A factorisation as a study poses it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from replication.core.warnings import warn
from replication.datasets import Dataset
from replication.experiments.problems.interface import Answer, Budget, Call, Score, Trace
from replication.experiments.runs.stopwatch import timed
from replication.nmf import doubts, fitting
from replication.nmf.api import factorize
from replication.nmf.inputs import as_problem
from replication.nmf.problem import Problem


@dataclass(frozen=True)
class Factorisation:
    """V ≈ WH at one rank, over the entries that are not NaN. Its error is ‖V − WH‖ / ‖V‖, or else the objective."""

    data: Dataset
    rank: int
    init: str = "random"
    options: Mapping[str, Any] = field(default_factory=dict)
    """The loss, penalties and constraints, as arguments of `factorize`."""
    starts: int = 1
    by_objective: bool = False

    counts_passes: ClassVar[bool] = True

    def checked(self) -> Problem:
        return as_problem(self.data.matrix, self.rank, self.data.observed(), **self.options)

    def start(self, seed: int) -> Answer:
        W, H = fitting.start(self.checked(), self.rank, self.init, np.random.default_rng(seed))
        return {"W": W, "H": H}

    def score(self, answer: Answer, seed: int) -> Score:
        problem, factors = self.checked(), (answer["W"], answer["H"])
        objective, error = fitting.score(problem, *factors)
        return Score(objective, objective if self.by_objective else error, fitting.is_optimal(problem, *factors, 1e-4))

    def follow(self, solver: Any, seed: int, budget: Budget) -> Trace:
        problem = self.checked()
        fitted = fitting.fit(problem, self.rank, solver, self.init, budget.limits(0), np.random.default_rng(seed))
        warn(*doubts.about(problem, fitted))
        history, answer = fitted.history, {"W": fitted.W, "H": fitted.H}
        errors = history.objective if self.by_objective else history.relative_error
        curve = np.column_stack([np.arange(len(errors)), fitted.passes, history.seconds, errors])
        return Trace(str(fitted.status), fitted.message, curve, answer, fitted.objective, fitted.passes_counted)

    def caller(self, seed: int, target: float | None) -> Callable[[Any, int, Answer | None], Call]:
        V, mask, first = self.data.matrix, self.data.observed(), self.start(seed)
        V = sparse.csr_array(V, dtype=float) if sparse.issparse(V) else np.ascontiguousarray(V, float)

        def call(solver: Any, iterations: int, start: Answer | None) -> Call:
            arguments = V, self.rank, solver, tuple((start or first).values()), mask, iterations
            seconds, result = timed(partial(factorize, *arguments, tol=0, rng=seed, **self.options))
            error = result.objective if self.by_objective else result.relative_error
            score = np.inf if result.status == "diverged" else error
            return Call(seconds, result.history.seconds[-1], score, {"W": result.W, "H": result.H})

        return call

    def shown_to_metric(self, answer: Answer, seed: int) -> tuple[list[np.ndarray], Dataset]:
        return [self.data.matrix, answer["W"], answer["H"]], self.data
