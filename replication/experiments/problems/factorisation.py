"""A factorisation as a study poses it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from replication.core.warnings import warn
from replication.datasets import Dataset, preparing
from replication.experiments.problems import stated_terms
from replication.experiments.problems.interface import Answer, Budget, Call, Caller, Score, Trace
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
    """The loss, penalties and constraints, as arguments of `factorize`. Terms are recipes until `drawn` builds them."""
    starts: int = 1
    by_objective: bool = False
    classes: int | None = None
    """Each seed draws so many of the data's classes."""
    normalize: tuple[str, ...] = ()
    """The normalisations that are applied after that draw."""
    clusters: str = "strongest"

    counts_passes: ClassVar[bool] = True

    @contextmanager
    def drawn(self, seed: int) -> Iterator["Factorisation"]:
        data = preparing.with_some_classes(self.data, self.classes, seed) if self.classes else self.data
        with stated_terms.built(self.options) as options:
            yield replace(self, data=preparing.normalised(data, self.normalize), options=options)

    @cached_property
    def checked(self) -> Problem:
        return as_problem(self.data.matrix, self.rank, self.data.observed(), **self.options)

    @property
    def cluster_count(self) -> int:
        return self.rank if self.data.classes is None else len(np.unique(self.data.classes))

    def start(self, seed: int) -> Answer:
        W, H = fitting.start(self.checked, self.rank, self.init, np.random.default_rng(seed))
        return {"W": W, "H": H}

    def score(self, answer: Answer, seed: int) -> Score:
        problem, factors = self.checked, (answer["W"], answer["H"])
        objective, error = fitting.score(problem, *factors)
        return Score(objective, objective if self.by_objective else error, fitting.is_optimal(problem, *factors, 1e-4))

    def follow(self, solver: Any, seed: int, budget: Budget) -> Trace:
        if not hasattr(solver, "iterates"):
            return self._clustered(solver, seed)
        problem = self.checked
        fitted = fitting.fit(problem, self.rank, solver, self.init, budget.limits(0), np.random.default_rng(seed))
        warn(*doubts.about(problem, fitted))
        history, answer = fitted.history, {"W": fitted.W, "H": fitted.H}
        errors = history.objective if self.by_objective else history.relative_error
        curve = np.column_stack([np.arange(len(errors)), fitted.passes, history.seconds, errors])
        return Trace(str(fitted.status), fitted.message, curve, answer, fitted.objective, fitted.passes_counted)

    def _clustered(self, clusterer: Any, seed: int) -> Trace:
        """A baseline such as k-means has no error, and runs to its own end whatever the budget."""
        seconds, found = timed(partial(clusterer.clusters, self.data.matrix, self.rank, self.cluster_count, seed))
        return Trace("converged", "", np.array([[np.nan, np.nan, seconds, np.nan]]), {"clusters": found}, np.nan, True)

    def caller(self, seed: int, target: float | None) -> Caller:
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
