"""Ang and Gillis's extrapolation around HALS and ANLS. With `momentum=0` the same code is the plain method."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication import nmf
from replication.nmf.solvers import ANLS, PlainHALS


@dataclass(frozen=True, kw_only=True)
class Extrapolated(ABC):
    """After each half-step the factor moves on by β times its last change. A subclass supplies the half-step.

    Parameters
    ----------
    momentum : the first β, as the authors call it.
    growth : γ, by which β is multiplied after the error has fallen.
    ceiling_growth : γ̄, by which the upper bound of β is then multiplied.
    shrinkage : η, by which β is divided after the error has risen.
    """

    momentum: float = 0.5
    growth: float
    ceiling_growth: float
    shrinkage: float = 1.5

    citation: ClassVar[str] = "ang2019"

    @abstractmethod
    def half_step(self, G: np.ndarray, B: np.ndarray, X: np.ndarray) -> np.ndarray:
        """A new array ≥ 0 that lowers ½⟨X, GX⟩ − ⟨B, X⟩. The given X may have negative entries."""

    def iterates(
        self, problem: nmf.Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        # The start is scaled to fit V best, since a half-step from too large a start sets whole components to zero.
        Wt, HHt, HVt = np.ascontiguousarray(W.T), H @ H.T, problem.VHt(H).T
        Wt = Wt * (np.vdot(HVt, Wt) / (np.vdot(HHt, Wt @ Wt.T) or 1))
        last_loss = _loss(HHt, HVt, Wt)
        Wt_ahead, H_ahead = Wt, H
        momentum = last_momentum = self.momentum
        ceiling = 1.0
        while True:
            H_new = self.half_step(Wt_ahead @ Wt_ahead.T, problem.WtV(Wt_ahead.T), H_ahead)
            H_ahead = np.maximum(H_new + momentum * (H_new - H), 0)
            HHt, HVt = H_ahead @ H_ahead.T, problem.VHt(H_ahead).T
            Wt_new = self.half_step(HHt, HVt, Wt_ahead)
            Wt_ahead = Wt_new + momentum * (Wt_new - Wt)
            yield Wt_new.T, H_ahead

            loss = _loss(HHt, HVt, Wt_new)
            if loss > last_loss:  # The move went too far, so the next iteration starts again from the last good pair.
                Wt_ahead, H_ahead = Wt, H
                next_momentum, ceiling = momentum / self.shrinkage, last_momentum
            else:
                Wt, H = Wt_new, H_new
                next_momentum, ceiling = min(ceiling, self.growth * momentum), min(1, self.ceiling_growth * ceiling)
            last_loss, last_momentum, momentum = loss, momentum, next_momentum


def _loss(HHt: np.ndarray, HVt: np.ndarray, Wt: np.ndarray) -> float:
    """½‖V − WH‖² but for the constant ½‖V‖², from products that are at hand."""
    return float(np.vdot(HHt, Wt @ Wt.T) / 2 - np.vdot(HVt, Wt))


@dataclass(frozen=True, kw_only=True)
class ExtrapolatedHALS(Extrapolated):
    """Each half-step is a fixed number of `sweeps` over the rows, which all reuse the same two products."""

    sweeps: int = 1
    growth: float = 1.01
    ceiling_growth: float = 1.005

    def half_step(self, G: np.ndarray, B: np.ndarray, X: np.ndarray) -> np.ndarray:
        X = X.copy()
        for _ in range(self.sweeps):
            PlainHALS().sweep(G, B, X)
        return np.maximum(X, 0)  # A sweep leaves out the rows with Gₖₖ = 0.

    def multiplications(self, M: int, N: int, stored: int, K: int) -> int:
        """Those of one iteration on an M×N matrix with this many stored entries."""
        plain = 2 * stored * K + (1 + self.sweeps) * (M + N) * K**2
        moves_and_loss = (M + N) * K + M * K * (K + 1)
        return plain + (moves_and_loss if self.momentum else 0)


@dataclass(frozen=True, kw_only=True)
class ExtrapolatedANLS(Extrapolated):
    """Each half-step is the exact minimiser, so X serves only as a guess."""

    growth: float = 1.1
    ceiling_growth: float = 1.05

    def half_step(self, G: np.ndarray, B: np.ndarray, X: np.ndarray) -> np.ndarray:
        return ANLS().half_step(G, B, np.maximum(X, 0))
