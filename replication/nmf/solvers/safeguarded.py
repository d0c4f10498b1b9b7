"""Extrapolated steps under a safeguard: the solver behind "auto" for any sum of terms, and for a signed W."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, cast

import numpy as np

from replication.core.checks import frozen
from replication.nmf.objective import FLOAT64, FactorName, Fit
from replication.nmf.problem import Problem
from replication.nmf.solvers.term_steps import Pace, Pair, steps_for
from replication.nmf.surplus import with_twins_parted

BALANCING_INTERVAL = 5  # The scales of the components are balanced after every so many epochs.


@dataclass(frozen=True)
class Safeguarded:
    """Takes long steps that are not sure to descend, and keeps only those that do.

    A term gives only its value and its gradient, from which no safe step length follows. After each half-step the
    factor is extrapolated by a share of its last change. If an epoch raises the objective, the solver returns to its
    best pair and drops that momentum. If the objective rises again, it shortens the steps. It yields its best pair, so
    its history never rises. It works in float64.
    """

    monotone: ClassVar[bool] = True
    accepts_loss: ClassVar[bool] = True
    accepts_mask: ClassVar[bool] = True
    accepts_weights: ClassVar[bool] = True
    accepts_penalty: ClassVar[bool] = True
    accepts_fixed_W: ClassVar[bool] = True
    accepts_sum_to_one: ClassVar[bool] = True
    accepts_terms: ClassVar[bool] = True
    accepts_signed_W: ClassVar[bool] = True

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Fit]:
        best = problem.scored(W, with_twins_parted(W, H, problem.fixed_columns, problem.sum_to_one, rng))
        problem.refine(best)
        steps, pace = steps_for(problem, _pair_of(best), rng), Pace()
        last = ahead = _pair_of(best)
        while True:
            last, ahead, fit = steps.epoch(pace, last, ahead)
            if fit.objective <= best.objective:
                best = fit
                pace.succeeded()
                if pace.epochs % BALANCING_INTERVAL == 0 and (balanced := _balanced(problem, fit)):
                    best, scales = balanced
                    last, ahead = (Pair(Wt * scales, H / scales) for Wt, H in (last, ahead))
            else:
                best = replace(best)  # A copy lets the driver check it once more.
                last = ahead = _pair_of(best)
                pace.failed()
            yield best


def _pair_of(fit: Fit) -> Pair:
    return Pair(fit.Wt.astype(FLOAT64, copy=False), cast(np.ndarray, fit.H).astype(FLOAT64, copy=False))


def _balanced(problem: Problem, fit: Fit) -> tuple[Fit, np.ndarray] | None:
    """A lower fit with the same WH, and the scales that it has moved from the rows of H to the columns of W.

    Steps in one factor at a time would take very long to find that split. A component is left alone unless both of its
    factors have a cost, since otherwise no split is the best.
    """
    if problem.sum_to_one or not (problem.terms or problem.penalty):
        return None
    Wt, H = _pair_of(fit)

    def cost(name: FactorName, X: np.ndarray) -> np.ndarray:
        """The slope of the terms and the penalty in the logarithm of each component's scale."""
        gradient = problem.terms.gradient(Wt, H, name)
        return (X * (gradient.positive - gradient.negative + problem.penalty.on(name).slope(X))).sum(axis=1)

    of_W, of_H = cost("W", Wt), cost("H", H)
    movable = (of_W > 0) & (of_H > 0) & (np.arange(len(H)) >= problem.fixed_columns)
    if not movable.any():
        return None
    scales = np.divide(of_H, of_W, out=np.ones(len(H)), where=movable)[:, None] ** 0.25  # This is exact for L2 costs.
    moved = replace(fit, Wt=frozen(Wt * scales), H=frozen(H / scales), objective=fit.objective - fit.penalty)
    if np.isnan(problem.beta):  # A term as the loss may depend on more than WH.
        moved = problem.loss.score(problem.matrix, moved.Wt, moved.H)
        problem.reads.columns += problem.shape[1]
    return (moved, scales) if problem.penalized(moved).objective < fit.objective else None
