"""A solver is a class whose fields are its settings, and whose method `iterates` yields W and H after each epoch."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Momentum:
    """Projected gradient steps of length 1/L on each factor in turn, each from an extrapolated point."""

    steps: int = 5
    momentum: float = 0.5

    def iterates(self, problem, W, H, rng):
        # `WtV` and `VHt` are WᵀV and VHᵀ, and count the passes over the data. `problem.V` is the matrix itself.
        while True:
            H = self.descend(W.T @ W, problem.WtV(W), H)
            W = self.descend(H @ H.T, problem.VHt(H).T, W.T).T
            yield W, H

    def descend(self, G, B, X):
        """Lower ½tr(XᵀGX) − tr(BᵀX) over X ≥ 0."""
        L = np.linalg.norm(G, 2) or 1.0
        previous = X
        for _ in range(self.steps):
            Y = X + self.momentum * (X - previous)
            previous, X = X, np.maximum(Y - (G @ Y - B) / L, 0)
        return X
