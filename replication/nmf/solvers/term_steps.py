"""The epochs that `Safeguarded` tries: on a quadratic model of the loss if it has one, and else multiplicative ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from replication.core.checks import frozen
from replication.kernels.ridge_sweeps import sweep_with_ridge
from replication.matrices.matrix import ENTRIES_OF_WH_AT_ONCE, Gram, spans
from replication.nmf.half_steps import HalfStep
from replication.nmf.objective import FLOAT64, ElasticNet, FactorName, Fit, Gradient, with_unit_sums
from replication.nmf.problem import Problem
from replication.nmf.semi import least_squares, sha_step, split_product
from replication.nmf.solvers.hals import LAST_REVIVAL, revived
from replication.nmf.solvers.majorization import MultiplicativeStep
from replication.nmf.squared_error import Coefficients, Products, SquaredError
from replication.nmf.term_sums import TermLoss, estimated_curvature

GENTLE_EPOCHS = 2  # The first epochs are multiplicative. Exact steps from a poor start could zero whole components.
SWEEPS = 6  # So many sweeps of coordinate descent reuse each product with V.
REPEATS = 2  # The terms are linearised anew so many times in those sweeps.
MOST_DAMPING = 1e12


class Pair(NamedTuple):
    Wt: np.ndarray
    H: np.ndarray


@dataclass
class Pace:
    """The momentum and the damping of the next epoch, adapted to whether the earlier ones lowered the objective.

    A gentle epoch takes multiplicative steps, which are short but safe, in place of coordinate descent.
    """

    epochs: int = 0
    streak: int = 0  # These are the epochs since the last failure.
    momentum: float = 0.5
    most_momentum: float = 1.0
    damping: float = 1.0  # The curvature that is only estimated is multiplied by this.
    is_gentle: bool = True

    def succeeded(self) -> None:
        self.epochs, self.streak, self.is_gentle = self.epochs + 1, self.streak + 1, self.epochs + 1 < GENTLE_EPOCHS
        self.momentum = min(self.most_momentum, 1.05 * self.momentum)
        self.most_momentum = min(1.0, 1.01 * self.most_momentum)
        self.damping = max(1.0, self.damping / 1.05)

    def failed(self) -> None:
        """Lower the momentum if the failed epoch had any. Otherwise shorten the steps, and switch their kind."""
        if self.streak:
            self.momentum, self.most_momentum = max(self.momentum / 1.5, 0.1), self.momentum
        else:
            self.damping, self.is_gentle = min(2 * self.damping, MOST_DAMPING), not self.is_gentle
        self.epochs, self.streak = self.epochs + 1, 0


def steps_for(problem: Problem, start: Pair, rng: np.random.Generator) -> "QuadraticSteps | MultiplicativeSteps":
    if problem.beta == 2:
        return QuadraticSteps(problem.with_tuned_products(FLOAT64), rng)
    if isinstance(problem.loss, TermLoss) and _is_reweighted_squared_error(problem, start):
        return QuadraticSteps(problem, rng)
    return MultiplicativeSteps(problem)


def _is_reweighted_squared_error(problem: Problem, start: Pair) -> bool:
    """Whether the loss's Q in H is WᵀWH with a weight on each column, as it is for a robust loss such as l21."""
    model = _Model.of_term(problem, start, "H", start.Wt @ start.Wt.T, 1.0)
    Q = problem.loss.gradient(problem.matrix.whole, *start, "H").positive
    return bool(Q.any()) and np.allclose(model.scales * (model.G @ start.H), Q, rtol=1e-9, atol=0)


@dataclass(frozen=True)
class MultiplicativeSteps:
    """The steps of `Majorization`, on the summed parts of the loss and the terms."""

    problem: Problem

    def epoch(self, pace: Pace, last: Pair, ahead: Pair) -> tuple[Pair, Pair, Fit]:
        """One epoch from the extrapolated pair `ahead`. It returns the new pair, its extrapolation, and a fit."""
        H, H_ahead = self._half_step(pace, "H", ahead, last.H)
        Wt, Wt_ahead = self._half_step(pace, "W", Pair(ahead.Wt, H_ahead), last.Wt)
        self.problem.reads.columns += self.problem.shape[1]
        return Pair(Wt, H), Pair(Wt_ahead, H_ahead), self.problem.score(frozen(Wt_ahead), frozen(H_ahead))

    def _half_step(self, pace: Pace, name: FactorName, pair: Pair, previous: np.ndarray) -> list[np.ndarray]:
        gradient = _damped(self.problem.gradient(*pair, name), pace.damping)
        step, weight = MultiplicativeStep.in_factor(self.problem, name), pace.streak / (pace.streak + 3)
        return step(weight, gradient, pair.Wt if name == "W" else pair.H, previous)


def _damped(gradient: Gradient, damping: float) -> Gradient:
    """Adding one amount to both parts leaves the gradient as it is, and shortens a multiplicative step."""
    if damping == 1:
        return gradient
    added = (damping - 1) * np.maximum(gradient.positive, gradient.negative)
    return gradient + Gradient(added, added)


@dataclass(frozen=True)
class _Model:
    """The loss as a function of one factor: Σⱼ sⱼ(½xⱼᵀGxⱼ − bⱼᵀxⱼ), with the columns bⱼ of B and the `scales` sⱼ."""

    G: Gram
    B: np.ndarray
    scales: np.ndarray

    @classmethod
    def of_term(cls, problem: Problem, pair: Pair, name: FactorName, G: np.ndarray, damping: float) -> "_Model":
        """The model that has the loss's gradient at this pair, and whose sGx is as large as the loss's Q."""
        X, gradient = pair.Wt if name == "W" else pair.H, problem.loss.gradient(problem.matrix.whole, *pair, name)
        problem.reads.columns += problem.shape[1]
        GX = G @ X
        sizes, of_loss = GX.sum(axis=0), gradient.positive.sum(axis=0)
        known = (sizes > 0) & (of_loss > 0)
        usual = of_loss.sum() / sizes.sum() if known.any() else 1.0
        scales = damping * np.divide(of_loss, sizes, out=np.full(len(sizes), usual), where=known)
        return cls(G, GX - (gradient.positive - gradient.negative) / scales, scales)


@dataclass(frozen=True)
class QuadraticSteps:
    """Coordinate descent on the loss's quadratic model, with Ang and Gillis's extrapolation.

    A term enters the model by its gradient and its estimated curvature. A gentle epoch takes Sha's update instead,
    which needs no estimate and descends for any term that is quadratic in a matrix of mixed signs.
    """

    problem: Problem
    rng: np.random.Generator

    def epoch(self, pace: Pace, last: Pair, ahead: Pair) -> tuple[Pair, Pair, Fit]:
        """One epoch from the extrapolated pair `ahead`. It returns the new pair, its extrapolation, and a fit."""
        problem, V = self.problem, self.problem.matrix.whole
        momentum = pace.momentum if pace.streak and not pace.is_gentle else 0.0
        is_term = isinstance(problem.loss, TermLoss)

        if is_term:
            in_H = _Model.of_term(problem, ahead, "H", ahead.Wt @ ahead.Wt.T, pace.damping)
        else:
            in_H = _Model(V.gram_of_W(ahead.Wt), V.times_V(ahead.Wt), np.ones(1))
        H = self._half_step(pace, "H", in_H, ahead)
        H_ahead = np.maximum(H + momentum * (H - last.H), 0)
        H_ahead = frozen(with_unit_sums(H_ahead) if problem.sum_to_one else H_ahead)

        pair = Pair(ahead.Wt, H_ahead)
        if is_term:
            in_W = _Model.of_term(problem, pair, "W", (H_ahead * in_H.scales) @ H_ahead.T, pace.damping)
        else:
            in_W = _Model(V.gram_of_H(H_ahead), V.times_Vt(H_ahead), np.ones(1))
        Wt = frozen(self._half_step(pace, "W", in_W, pair))
        Wt_ahead = np.maximum(Wt + momentum * (Wt - last.Wt), -np.inf if problem.signed_W else 0)
        if pace.epochs < LAST_REVIVAL:
            Wt_ahead = revived(problem, Wt_ahead, in_W.G, self.rng)

        problem.reads.columns += (1 if is_term else 2) * problem.shape[1]
        if is_term:
            fit = problem.score(Wt, H_ahead)
        else:
            scored_H = Coefficients(H_ahead, Products(in_W.B, in_W.G))
            fit = problem.penalized(SquaredError().score_from_products(problem.matrix, Wt, scored_H))
        return Pair(Wt, H), Pair(Wt_ahead, H_ahead), fit

    def _half_step(self, pace: Pace, name: FactorName, model: _Model, pair: Pair) -> np.ndarray:
        problem, X = self.problem, pair.Wt if name == "W" else pair.H
        fixed, on_simplex = (problem.fixed_columns, False) if name == "W" else (0, problem.sum_to_one)
        if fixed == len(X):
            return X
        if problem.constraints.is_signed(name):
            return least_squares(problem, Products(model.B, model.G), X)
        if pace.is_gentle and not on_simplex:
            return np.vstack([X[:fixed], self._gentle_step(pace, name, model, pair)[fixed:]])
        penalty = problem.penalty.on(name)
        if not problem.terms.acting_on(name) and (not penalty or (model.scales == 1).all()):
            return HalfStep(None if on_simplex else SWEEPS, penalty, fixed, on_simplex)(model.G, model.B, X)

        curvature = None
        for _ in range(REPEATS):
            gradient = problem.terms.gradient(*((X, pair.H) if name == "W" else (pair.Wt, X)), name)
            curvature = pace.damping * estimated_curvature(gradient, X) if curvature is None else curvature
            ridge = (curvature + penalty.l2) / model.scales
            B = model.B + (curvature * X + gradient.negative - gradient.positive - penalty.l1) / model.scales
            if isinstance(model.G, np.ndarray) and not on_simplex:
                X = sweep_with_ridge(model.G, ridge, B, X, SWEEPS // REPEATS, fixed)
            else:
                X = HalfStep(None, ElasticNet(), fixed, on_simplex)(_Ridged(model.G, ridge), B, X)
        return X

    def _gentle_step(self, pace: Pace, name: FactorName, model: _Model, pair: Pair) -> np.ndarray:
        """Sha's update, in which each term's Q counts as A⁺X and its P as A⁻X."""
        problem, X = self.problem, pair.Wt if name == "W" else pair.H
        penalty, scales = problem.penalty.on(name), model.scales
        of_loss = split_product(problem, model.G, *pair) if problem.signed_W else Gradient(model.G @ X, np.zeros(1))
        quadratic = Gradient(scales * of_loss.positive + penalty.l2 * X, scales * of_loss.negative)
        quadratic += _damped(problem.terms.gradient(*pair, name), pace.damping)
        return sha_step(X, quadratic, penalty.l1 - scales * model.B)


@dataclass(frozen=True)
class _Ridged:
    """The `ColumnwiseGram` that adds column j of `ridge` to the diagonal of column j's G."""

    G: Gram
    ridge: np.ndarray

    def __matmul__(self, X: np.ndarray) -> np.ndarray:
        return self.G @ X + self.ridge * X

    def diagonal(self) -> np.ndarray:
        return self.G.diagonal().reshape(len(self.ridge), -1) + self.ridge

    def stacks(self) -> Iterator[tuple[slice, np.ndarray]]:
        (K, length), G = self.ridge.shape, self.G
        runs = spans(length, ENTRIES_OF_WH_AT_ONCE // K**2)
        for columns, stack in ((run, G[None]) for run in runs) if isinstance(G, np.ndarray) else G.stacks():
            yield columns, stack + self.ridge[:, columns].T[:, :, None] * np.eye(K)
