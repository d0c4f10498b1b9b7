"""Pock and Sabach's inertial proximal alternating linearised minimisation."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import ClassVar

import numpy as np

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.nmf.problem import Factors, Problem


@dataclass(frozen=True, kw_only=True)
class IPALM:
    """Pock and Sabach's inertial proximal alternating linearised minimisation, the baseline "ipalm".

    Each factor X in turn takes a projected gradient step from an extrapolated point Y::

        Y = X + inertia · (X − X_previous)
        X ← max(Y − (GY − B)/‖G‖₂, 0)

    G = WᵀW and B = WᵀV for X = H, and likewise for X = Wᵀ. In epoch k the inertia is (k − 1)/(k + 2), which is the
    paper's dynamic choice. That choice has no proof of convergence.

    Parameters
    ----------
    max_inertia : float, default 1
        A limit on the inertia, from 0 to 1. At 0 the method is PALM.

    Examples
    --------
    >>> from replication import nmf
    >>> nmf.factorize([[1, 2], [3, 6]], 1, "ipalm:max_inertia=0.5").relative_error < 1e-3
    True
    """

    max_inertia: float = 1.0

    citation: ClassVar[str] = "pock2016"
    search_ranges: ClassVar[SearchRanges] = {"max_inertia": {"low": 0.5, "high": 1.0}}

    def __post_init__(self) -> None:
        checks.number("max_inertia", self.max_inertia, 0, 1)

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Factors]:
        Wt = np.ascontiguousarray(W.T)
        Wt_previous, H_previous = Wt, H
        for k in count(1):
            inertia = min((k - 1) / (k + 2), self.max_inertia)
            H_previous, H = H, self.half_step(Wt @ Wt.T, problem.WtV(Wt.T), H + inertia * (H - H_previous))
            Wt_previous, Wt = Wt, self.half_step(H @ H.T, problem.VHt(H).T, Wt + inertia * (Wt - Wt_previous))
            yield Wt.T, H

    def half_step(self, G: np.ndarray, B: np.ndarray, Y: np.ndarray) -> np.ndarray:
        L = np.linalg.eigvalsh(G)[-1] or 1.0
        return np.maximum(Y - (G @ Y - B) / L, 0)
