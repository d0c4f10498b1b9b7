"""Mairal, Bach, Ponce and Sapiro's online matrix factorisation, with nonnegative factors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.matrices.matrix import spans
from replication.nmf.problem import Factors, Problem
from replication.nmf.solvers.stochastic import BATCH_SIZES
from replication.nqp.least_squares import solve_gram


@dataclass(frozen=True, kw_only=True)
class Online:
    """Mairal, Bach, Ponce and Sapiro's online matrix factorisation, the baseline "online".

    A step solves for the coefficients h of a batch v of columns, and adds to the running sums A = Σhhᵀ and B = Σvhᵀ. It
    then makes one sweep of coordinate descent on W, with the gradient WA − B. The columns of W stay in the unit ball. H
    holds each column's latest coefficients. It computes in float64.

    Parameters
    ----------
    batch_size : int, default 256
        The number of columns in a step.
    forgetting : float, default 10
        The exponent ρ. Step t first multiplies A and B by (1 − 1/t)^ρ, so that coefficients from an early W fade.

    Examples
    --------
    >>> from replication import nmf
    >>> nmf.factorize([[1, 2], [3, 6]], 1, "online:batch_size=2").relative_error < 1e-3
    True
    """

    batch_size: int = 256
    forgetting: float = 10.0

    citation: ClassVar[str] = "mairal2010"
    search_ranges: ClassVar[SearchRanges] = {
        "batch_size": BATCH_SIZES,
        "forgetting": {"low": 1.0, "high": 300.0, "log": True},
    }

    def __post_init__(self) -> None:
        checks.integer("batch_size", self.batch_size, 1)
        checks.number("forgetting", self.forgetting, 0)

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Factors]:
        K, N = H.shape
        lengths = np.linalg.norm(W.astype(np.float64), axis=0)[:, None]
        Wt, H = np.ascontiguousarray(W.T / np.where(lengths > 0, lengths, 1)), H * lengths
        A, Bt, t = np.zeros((K, K)), np.zeros_like(Wt), 0
        while True:
            order = rng.permutation(N)
            for span in spans(N, self.batch_size):
                columns, t = np.sort(order[span]), t + 1
                v = problem.columns(columns)
                h = H[:, columns] = solve_gram(Wt @ Wt.T, Wt @ v, H[:, columns])
                kept = (1 - 1 / t) ** self.forgetting
                A, Bt = kept * A + h @ h.T, kept * Bt + h @ v.T
                for k in np.flatnonzero(A.diagonal()):
                    u = np.maximum(Wt[k] + (Bt[k] - A[k] @ Wt) / A[k, k], 0)
                    Wt[k] = u / max(np.linalg.norm(u), 1)
            yield Wt.T, H
