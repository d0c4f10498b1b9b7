"""The problem as the driver sees it: every iterate is checked and scored from the matrix itself."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from replication.core import driver
from replication.core.checks import frozen
from replication.core.driver import Halt, Scorer
from replication.core.errors import InputError
from replication.core.status import Status
from replication.nmf.objective import FactorName, Fit
from replication.nmf.optimality import optimality, residual_size
from replication.nmf.problem import Problem, StoredH
from replication.nmf.squared_error import Coefficients, SquaredError


@dataclass(frozen=True)
class History(driver.History):
    """The course of an NMF run, with an entry for each epoch. Entry 0 is the start.

    Attributes
    ----------
    objective : ndarray of shape (epochs + 1,)
        The loss plus the penalties and the terms.
    seconds : ndarray of shape (epochs + 1,)
        The solver's own time so far, without the time for scoring and callbacks.
    relative_error : ndarray of shape (epochs + 1,)
        ‖V − WH‖ / ‖V‖ over the observed entries.

    Examples
    --------
    >>> from replication import nmf
    >>> history = nmf.factorize([[4, 1, 2], [1, 5, 2]], 1, "mu", max_epochs=3, tol=0).history
    >>> history.objective.shape, float(history.seconds[0])
    ((4,), 0.0)
    """

    relative_error: np.ndarray

    def continued_by(self, later: "History") -> "History":
        """This history, followed by that of a run which started where this one ended."""
        return History(
            np.r_[self.objective, later.objective[1:]],
            np.r_[self.seconds, self.seconds[-1] + later.seconds[1:]],
            np.r_[self.relative_error, later.relative_error[1:]],
        )


@dataclass
class FitScorer(Scorer[Fit]):
    """Checks and scores the pairs (W, H) that a solver yields.

    Our own solvers may yield a pair together with products or a score that they had to compute anyway. Those are
    trusted only if `reuses_products` is set. Otherwise every pair is scored afresh from V.
    """

    problem: Problem
    rank: int
    reuses_products: bool = False
    passes_per_epoch: float = 2.0
    """This is charged to a solver that takes V as a whole, whose reads cannot be counted."""
    _next_check: float = 0

    def evaluate(self, iterate: Any) -> Fit:
        problem, store = self.problem, self.problem.matrix.store
        if isinstance(iterate, Fit):
            if self.reuses_products:
                return iterate
            iterate = np.transpose(iterate.Wt), store.get(iterate.H)
        try:
            W, H = iterate
        except (TypeError, ValueError) as error:
            raise InputError("The solver must yield pairs (W, H).") from error
        if isinstance(H, Coefficients | StoredH):
            if self.reuses_products and isinstance(H, Coefficients):
                return problem.penalized(SquaredError().score_from_products(problem.matrix, self._copied(W.T), H))
            if self.reuses_products:
                return problem.score(self._copied(W.T), H.values)
            H = store.get(H.values)
        M, N = problem.shape
        return problem.scored(self._checked("W", W, (M, self.rank)), self._checked("H", H, (self.rank, N)))

    def passes(self, iteration: int) -> float:
        reads = self.problem.reads
        return max(reads.columns / self.problem.shape[1], float(iteration * self.passes_per_epoch * reads.took_whole))

    def refine(self, point: Fit) -> None:
        self.problem.refine(point)

    @np.errstate(all="ignore")
    def relative_error(self, fit: Fit) -> float:
        """‖V − WH‖ / ‖V‖. Under a loss other than squared error it costs one product, unless the solver gave it."""
        matrix = self.problem.matrix
        if fit.squared_error is None:
            if sparse.issparse(matrix.entries):
                matrix = matrix.with_tuned_products(fit.Wt.dtype)
            fit.squared_error = 2 * SquaredError().score(matrix, fit.Wt, fit.H).objective
        return math.sqrt(fit.squared_error) / (matrix.norm or 1.0)

    def magnitude(self) -> float:
        return self.problem.loss.magnitude(self.problem.matrix)

    def optimality(self, point: Fit) -> float:
        return optimality(self.problem, point)

    def worth_checking(self, iteration: int, before: Fit, after: Fit, tol: float) -> bool:
        # A check costs more than an epoch. A measure of tol leaves gains of the order of tol² to be made, so the
        # checks begin when the gains are near that, and they become rarer as the run goes on.
        small_gain = 100 * (tol * residual_size(self.problem, after)) ** 2
        slow = after is not before and abs(before.objective - after.objective) <= small_gain
        if after.objective == 0 or (slow and iteration >= self._next_check):
            self._next_check = 1.15 * iteration
            return True
        return False

    def unmoved(self, before: Fit, after: Fit) -> bool:
        rounding = 8 * float(np.finfo(self.problem.matrix.dtype).eps)
        # If W cannot move, only the objective shows that H does.
        size = after.objective if self.problem.fixed_columns == self.rank else self.magnitude()
        return after is before or (
            abs(after.objective - before.objective) <= rounding * size
            and np.allclose(after.Wt, before.Wt, rtol=rounding, atol=0)
        )

    def _copied(self, factor: np.ndarray) -> np.ndarray:
        return frozen(np.array(factor, self.problem.matrix.dtype, order="C"))

    def _checked(self, name: FactorName, yielded: object, shape: tuple[int, int]) -> np.ndarray:
        factor = np.asarray(yielded)
        if factor.shape != shape:
            raise InputError(f"The solver yielded {name} of shape {factor.shape}; it must be {shape}.")
        violation = self.problem.constraints.violation(name, factor.T if name == "W" else factor)
        if violation:
            raise Halt(Status.diverged, violation)
        return factor


class ErrorHistory:
    """The relative error after each epoch. The driver records only the objective."""

    def __init__(self, scorer: FitScorer, start: Fit) -> None:
        self.scorer, self.last, self.since = scorer, start, 0
        self.values = [scorer.relative_error(start)]

    def record(self, fit: Fit) -> float:
        if fit is not self.last:
            self._correct()
            self.last, self.since = fit, len(self.values)
        self.values.append(self.scorer.relative_error(fit))
        return self.values[-1]

    @np.errstate(all="ignore")
    def finish(self, answer: Fit) -> float:
        """The error of the answer, in float64."""
        problem = self.scorer.problem
        if problem.beta != 2:
            answer.squared_error = 2 * SquaredError().exact_value(problem.matrix, answer.Wt, answer.H)
        self._correct()
        return self.scorer.relative_error(answer)

    def _correct(self) -> None:
        """The last fit may have been refined since it was recorded."""
        self.values[self.since :] = [self.scorer.relative_error(self.last)] * (len(self.values) - self.since)
