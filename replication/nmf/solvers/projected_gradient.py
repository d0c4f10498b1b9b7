"""Lin's alternating least squares by projected gradients."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.nmf.problem import Factors, Problem

SIGMA = 0.01  # A step must gain this share of what the gradient promises.
MAX_TRIALS = 20  # This is the number of step lengths that one search may try.


@dataclass(frozen=True, kw_only=True)
class ProjectedGradient:
    """Lin's alternating least squares by projected gradients, the baseline "projected-gradient".

    A half-step repeats X ← max(X − α∇, 0) for one factor X with the gradient ∇, and searches for the step α each time.
    It ends when the projected gradient is under the factor's tolerance. That starts at 0.001 of the first projected
    gradient, and is divided by 10 whenever it is met at once.

    The first α of a half-step is 1/trace(G), where G is the Gram matrix of the other factor. Lin takes 1, but then the
    unit of the data would make a difference.

    Parameters
    ----------
    max_steps : int, default 20
        The most gradient steps in a half-step.
    beta : float, default 0.1
        The factor by which the search shortens α, or by whose inverse it lengthens α. The name is Lin's, and has
        nothing to do with the β of a divergence.

    Examples
    --------
    >>> from replication import nmf
    >>> nmf.factorize([[1, 2], [3, 6]], 1, "projected-gradient:max_steps=5").relative_error < 1e-3
    True
    """

    max_steps: int = 20
    beta: float = 0.1

    citation: ClassVar[str] = "lin2007"
    monotone: ClassVar[bool] = True
    search_ranges: ClassVar[SearchRanges] = {
        "max_steps": {"low": 1, "high": 100, "log": True, "integer": True},
        "beta": {"low": 0.05, "high": 0.7},
    }

    def __post_init__(self) -> None:
        checks.integer("max_steps", self.max_steps, 1)
        checks.number("beta", self.beta, 0, 0.99, above=True)

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Factors]:
        Wt, tolerance_of_W, tolerance_of_H = np.ascontiguousarray(W.T), 0.0, 0.0
        while True:
            H, tolerance_of_H = self.half_step(Wt @ Wt.T, problem.WtV(Wt.T), H, tolerance_of_H)
            Wt, tolerance_of_W = self.half_step(H @ H.T, problem.VHt(H).T, Wt, tolerance_of_W)
            yield Wt.T, H

    def half_step(self, G: np.ndarray, B: np.ndarray, X: np.ndarray, tolerance: float) -> tuple[np.ndarray, float]:
        alpha = 1 / (float(np.trace(G)) or 1.0)
        for step in range(self.max_steps):
            gradient = G @ X - B
            projected_norm = float(np.linalg.norm(gradient * ((gradient < 0) | (X > 0))))
            tolerance = tolerance or 0.001 * projected_norm
            if projected_norm <= tolerance:
                return X, (tolerance / 10 if step == 0 else tolerance)
            X, alpha = self.search(G, gradient, X, alpha)
        return X, tolerance

    def search(self, G: np.ndarray, gradient: np.ndarray, X: np.ndarray, alpha: float) -> tuple[np.ndarray, float]:
        """Lengthen α for as long as the decrease is sufficient, or else shorten it until it is."""

        def attempt(alpha: float) -> tuple[np.ndarray, bool]:
            moved = np.maximum(X - alpha * gradient, 0)
            d = moved - X
            return moved, (1 - SIGMA) * np.vdot(gradient, d) + np.vdot(d, G @ d) / 2 <= 0

        moved, sufficient = attempt(alpha)
        if sufficient:
            for _ in range(MAX_TRIALS):
                further, sufficient = attempt(alpha / self.beta)
                if not sufficient or np.array_equal(further, moved):
                    break
                moved, alpha = further, alpha / self.beta
            return moved, alpha
        for _ in range(MAX_TRIALS):
            alpha *= self.beta
            moved, sufficient = attempt(alpha)
            if sufficient:
                return moved, alpha
        return X, alpha
