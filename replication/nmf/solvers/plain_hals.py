"""Hierarchical alternating least squares, as Cichocki and Phan give it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.nmf.problem import Factors, Problem


@dataclass(frozen=True)
class PlainHALS:
    """Hierarchical alternating least squares as Cichocki and Phan give it, the baseline "plain-hals".

    With G = WᵀW and B = WᵀV, an epoch sets each row k of X = H in turn to its best value::

        Xₖ ← max(Xₖ + (Bₖ − GₖX)/Gₖₖ, 0)

    It then does the same for X = Wᵀ, with G = HHᵀ and B = HVᵀ. It has no settings.

    Examples
    --------
    >>> from replication import nmf
    >>> nmf.factorize([[1, 2], [3, 6]], 1, "plain-hals").relative_error < 1e-3
    True
    """

    citation: ClassVar[str] = "cichocki2009"
    monotone: ClassVar[bool] = True

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Factors]:
        W = np.asfortranarray(W)  # The sweep then finds each column of W in one piece.
        while True:
            self.sweep(W.T @ W, problem.WtV(W), H)
            self.sweep(H @ H.T, problem.VHt(H).T, W.T)
            yield W, H

    def sweep(self, G: np.ndarray, B: np.ndarray, X: np.ndarray) -> None:
        # A row with Gₖₖ = 0 has no effect on WH. It is left as it is, so that its component can come back.
        for k in np.flatnonzero(G.diagonal()):
            X[k] = np.maximum(X[k] + (B[k] - G[k] @ X) / G[k, k], 0)
