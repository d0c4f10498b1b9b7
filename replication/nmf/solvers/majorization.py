"""Majorisation–minimisation with extrapolation: the solver behind "auto" for whatever no tuned solver takes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from replication.core.checks import frozen
from replication.matrices.stores import Handle
from replication.nmf.objective import FLOAT64, ElasticNet, FactorName, Fit, Gradient, with_unit_sums
from replication.nmf.problem import Problem
from replication.nmf.surplus import with_twins_parted

ROUNDING = float(np.finfo(FLOAT64).eps)
SMALL_SHARE = 0.1  # An entry under this share of its column of WH is small.
LONGEST_MOVE = 2.0  # Extrapolation multiplies or divides an entry by at most this.


@dataclass(frozen=True)
class Majorization:
    """Multiplicative steps that descend for every loss, penalty and constraint, and for V wherever it lives.

    After each step the factor is extrapolated: each entry is multiplied by (new/previous)^w, where Nesterov's weight w
    is k/(k + 3) after k good epochs. If the objective rises, the solver returns to its best pair and k starts again at
    0. It yields that pair, so its history never rises.
    """

    monotone: ClassVar[bool] = True
    accepts_loss: ClassVar[bool] = True
    accepts_mask: ClassVar[bool] = True
    accepts_weights: ClassVar[bool] = True
    accepts_penalty: ClassVar[bool] = True
    accepts_fixed_W: ClassVar[bool] = True
    accepts_sum_to_one: ClassVar[bool] = True

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Fit]:
        best = problem.scored(W, with_twins_parted(W, H, problem.fixed_columns, problem.sum_to_one, rng))
        while True:
            # Each factor is held twice: as its last step left it, and extrapolated from there.
            Wts: Sequence[np.ndarray] = best.Wt, best.Wt
            Hs: Sequence[Handle] = best.H, best.H
            descending, steps = True, 0
            while descending:
                Wts, Hs = self._half_steps(problem, steps / (steps + 3), Wts, Hs)
                fit = problem.score(frozen(Wts[1]), Hs[1])
                descending, steps = fit.objective <= best.objective, steps + 1
                best = fit if descending else replace(best)  # A copy lets the driver check it once more.
                Wts, Hs = problem.balanced(fit, Wts, Hs)
                yield best

    def _half_steps(
        self, problem: Problem, weight: float, Wts: Sequence[np.ndarray], Hs: Sequence[Handle]
    ) -> tuple[Sequence[np.ndarray], Sequence[Handle]]:
        (Wt, Wt_ahead), (H, H_ahead) = Wts, Hs
        Hs, in_W = problem.step_in_H(partial(MultiplicativeStep.in_factor(problem, "H"), weight), Wt_ahead, H_ahead, H)
        return MultiplicativeStep.in_factor(problem, "W")(weight, in_W, Wt_ahead, Wt), Hs


@dataclass(frozen=True)
class MultiplicativeStep:
    """The minimiser of a separable function that lies above the objective and touches it at X."""

    beta: float
    penalty: ElasticNet
    floor: float
    fixed: int
    sum_to_one: bool

    @classmethod
    def in_factor(cls, problem: Problem, name: FactorName) -> "MultiplicativeStep":
        fixed, sum_to_one = (problem.fixed_columns, False) if name == "W" else (0, problem.sum_to_one)
        beta = 2.0 if math.isnan(problem.beta) else problem.beta  # A term takes the plain step, as squared error does.
        return cls(beta, problem.penalty.on(name), problem.floor_of(name), fixed, sum_to_one)

    def __call__(self, weight: float, gradient: Gradient, X: np.ndarray, previous: np.ndarray) -> list[np.ndarray]:
        X = X.astype(FLOAT64)
        new = self.stepped(gradient, X)
        return self.moved_on(weight, self._hastened(gradient, X, new) if weight else new, previous)

    def _hastened(self, gradient: Gradient, X: np.ndarray, new: np.ndarray) -> np.ndarray:
        """Lengthen the steps of small entries, which a multiplicative step would move only very slowly.

        Each moves as far as it would if it made up `SMALL_SHARE` of its column. The longer step may fail to descend.
        """
        down = gradient.positive + self.penalty.slope(X)
        size = SMALL_SHARE * (X * down).sum(axis=0) / np.where(down > 0, down, np.inf)
        growth = np.minimum(np.divide(new, X, out=np.where(new > 0, 2.0, 1.0), where=X > 0), 2) - 1
        hastened = np.maximum(new + np.maximum(size - X, 0) * growth, new / LONGEST_MOVE)
        hastened[: self.fixed] = new[: self.fixed]
        return with_unit_sums(hastened) if self.sum_to_one else hastened

    def stepped(self, gradient: Gradient, X: np.ndarray) -> np.ndarray:
        up, down = gradient.negative, gradient.positive + self.penalty.slope(X)
        # As a function of r = new/old, the upper bound on the objective has the slope down·r^a − up·r^(−b), which is
        # zero at r = (up/down)^γ with γ = 1/(a + b). Under an L2 penalty it is an upper bound only if a ≥ 1.
        gamma = 1 / (max(self.beta - 1, 1 if self.penalty.l2 else 0) + max(2 - self.beta, 0))
        if self.sum_to_one:
            new, growing = _step_on_simplex(X, up, down, gamma), up - down > (X * (up - down)).sum(axis=0)
        else:
            new, growing = X * (up / np.where(down > 0, down, np.inf)) ** gamma, up >= down
        # Multiplying can neither leave zero nor reach it. So an entry that should grow is raised to a tiny size, and
        # one that has shrunk far below that size is set to zero.
        least = np.minimum(self.floor, ROUNDING * (X * down).sum(axis=0) / np.where(down > 0, down, np.inf))
        least = np.where(least > 0, least, self.floor)
        new = np.where(growing, np.maximum(new, least), np.where(new < ROUNDING * least, 0, new))
        new[: self.fixed] = X[: self.fixed]
        return new

    def moved_on(self, weight: float, new: np.ndarray, previous: np.ndarray) -> list[np.ndarray]:
        """The new X, and that times its ratio to `previous` to the power `weight`, in the precision of `previous`."""
        ratio = np.divide(new, previous, out=np.ones(new.shape), where=previous > 0)
        ahead = new * np.clip(ratio, 1 / LONGEST_MOVE, LONGEST_MOVE) ** weight
        return [each.astype(previous.dtype) for each in (new, with_unit_sums(ahead) if self.sum_to_one else ahead)]


def _step_on_simplex(X: np.ndarray, up: np.ndarray, down: np.ndarray, gamma: float) -> np.ndarray:
    """X ⊙ [(up + λ⁻) ⊘ (down + λ⁺)]^γ, with the multiplier λ of each column that gives it a sum of 1.

    For any λ this step lowers the objective plus λΣx, so with the sum unchanged it lowers the objective.
    """
    # Adding the same amount to both parts leaves the gradient as it is, and keeps every ratio finite.
    damping = 1e-3 * (X * (up + down)).sum(axis=0) + 1e-300
    up, down = up + damping, down + damping
    low, high = (up - down).min(axis=0), (up - down).max(axis=0)  # Beyond these, all entries grow or all shrink.
    multiplier = (X * (up - down)).sum(axis=0)
    for _ in range(100):
        top, bottom = up + np.maximum(-multiplier, 0), down + np.maximum(multiplier, 0)
        new = X * (top / bottom) ** gamma
        excess = new.sum(axis=0) - X.sum(axis=0)
        unsolved = np.abs(excess) > 1e-13
        if not unsolved.any():
            break
        low, high = np.where(excess > 0, multiplier, low), np.where(excess > 0, high, multiplier)
        newton = multiplier + excess / (gamma * (new / np.where(multiplier > 0, bottom, top)).sum(axis=0))
        safe = np.where((low < newton) & (newton < high), newton, (low + high) / 2)
        multiplier = np.where(unsolved, safe, multiplier)
    return with_unit_sums(new)
