"""Kasai's stochastic variance-reduced multiplicative update."""

from dataclasses import dataclass
from itertools import chain, islice
from typing import ClassVar

import numpy as np

from replication.core import checks
from replication.nmf.problem import Factors, Problem
from replication.nmf.solvers.stochastic import Batch, Schedule, StochasticMU


@dataclass(frozen=True)
class Snapshot:
    """The factors as an epoch starts, and the two terms of the full gradient there."""

    W: np.ndarray
    H: np.ndarray
    p_full: np.ndarray  # W̃H̃H̃ᵀ/N
    m_full: np.ndarray  # VH̃ᵀ/N


@dataclass(frozen=True, kw_only=True)
class SVRMU(StochasticMU[Snapshot]):
    """Kasai's stochastic variance-reduced multiplicative update, the solver "svrmu".

    Each epoch starts by keeping a snapshot (W̃, H̃) of the factors, and the full gradient there. A step on a batch v of b
    of the N columns, with coefficients h, updates h as `SMU` does and then sets::

        W ← W ⊙ (1 − α + α P ⊘ Q)
        P = (m + p̃)/b + VH̃ᵀ/N
        Q = (p + m̃)/b + W̃H̃H̃ᵀ/N

    Here p = Whhᵀ and m = vhᵀ, so that p − m is the batch's gradient in W. p̃ and m̃ are the same at the snapshot. Q − P
    is thus the batch's mean gradient, less its value at the snapshot, plus the full mean gradient at the snapshot.

    Parameters
    ----------
    batch_size : int, default 20
        The number b of columns in a step.
    sampling : {"shuffle", "cyclic", "uniform"}, default "shuffle"
        The order of the columns: a new one for each pass, always their own, or draws with replacement.
    step_ratio : float, default 1
        The first α. A value above 1 is our extension, which `StochasticMU` describes.
    decay : float, default 1
        The factor by which α is multiplied after each epoch.
    h_repeats : int, default 1
        The number of updates of h in a step.
    even_batches : bool, default False
        Whether to share the columns evenly among the batches. Otherwise the last has what is left over.
    passes : int, default 1
        The number of passes over the data in an epoch, which all use one snapshot.

    Examples
    --------
    >>> from replication import datasets, nmf
    >>> V = datasets.planted(10, 40, 2).matrix
    >>> nmf.factorize(V, 2, nmf.SVRMU(batch_size=10, passes=2), max_epochs=20).relative_error < 0.3
    True
    """

    passes: int = 1

    citation: ClassVar[str] = "kasai2018svrmu"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("passes", self.passes, 1)

    def estimate(self, batch: Batch[Snapshot]) -> Factors:
        snapshot = batch.memory
        p, m = batch.means()
        p_snapshot, m_snapshot = batch.means_at(snapshot.W, snapshot.H[:, batch.columns])
        P = m + p_snapshot + snapshot.m_full
        Q = p + m_snapshot + snapshot.p_full
        return P, Q

    def start_epoch(self, problem: Problem, W: np.ndarray, H: np.ndarray, memory: Snapshot | None) -> Snapshot:
        N = H.shape[1]
        H_by_rows = H.copy("C")
        p_full = (H_by_rows @ H_by_rows.T / N @ W.T).T
        return Snapshot(W.copy("F"), H.copy("F"), p_full, problem.VHt(H_by_rows) / N)

    def schedule(self, N: int, rng: np.random.Generator) -> Schedule:
        single_passes = super().schedule(N, rng)
        while True:
            yield chain.from_iterable(islice(single_passes, self.passes))
