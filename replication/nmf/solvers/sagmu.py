"""Kasai's stochastic multiplicative update with gradient averaging."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.core import checks
from replication.nmf.problem import Factors, Problem
from replication.nmf.solvers.stochastic import Batch, Schedule, StochasticMU


class Table:
    """SAGMU's memory: the last gradient of each batch, and their mean over all N columns.

    A gradient is kept as its two parts, p = Whhᵀ and m = vhᵀ, each divided by the size of the batch.
    """

    def __init__(self, W: np.ndarray, N: int) -> None:
        self.N = N
        self.entries: dict[int, Factors] = {}
        self.p_mean, self.m_mean = np.zeros_like(W), np.zeros_like(W)

    def replace(self, batch: "Batch[Table]", p: np.ndarray, m: np.ndarray) -> None:
        share = len(batch.columns) / self.N
        if batch.number in self.entries:
            for mean, old, new in zip((self.p_mean, self.m_mean), self.entries[batch.number], (p, m), strict=True):
                old -= new  # mean ← mean − share (old − new), in the memory of the entry that is dropped
                old *= share
                mean -= old
        else:
            self.p_mean += share * p
            self.m_mean += share * m
        self.entries[batch.number] = p, m


@dataclass(frozen=True, kw_only=True)
class SAGMU(StochasticMU[Table]):
    """Kasai's stochastic multiplicative update with gradient averaging, the solver "sagmu".

    The N columns are cut once into batches of b, and a table keeps the last gradient of each batch. A step on batch j,
    with the columns v and their coefficients h, updates h as `SMU` does and then sets::

        W ← W ⊙ (1 − α + α P ⊘ Q)
        P = (m + pⱼ)/b + Σ mₗ/N
        Q = (p + mⱼ)/b + Σ pₗ/N

    Here p = Whhᵀ and m = vhᵀ, so that p − m is the batch's gradient in W. (pⱼ, mⱼ) is the table's entry for batch j,
    which (p, m) then replaces, and the sums run over all entries. The first epoch is SMU and fills the table, which
    takes 2MK⌈N/b⌉ numbers.

    Parameters
    ----------
    batch_size : int, default 20
        The number b of columns in a step.
    sampling : {"shuffle", "cyclic", "uniform"}, default "shuffle"
        The order of the batches: a new one for each pass, always the same, or draws with replacement.
    step_ratio : float, default 1
        The first α. A value above 1 is our extension, which `StochasticMU` describes.
    decay : float, default 1
        The factor by which α is multiplied after each epoch.
    h_repeats : int, default 1
        The number of updates of h in a step.
    even_batches : bool, default False
        Whether to share the columns evenly among the batches. Otherwise the last has what is left over.

    Examples
    --------
    >>> from replication import datasets, nmf
    >>> V = datasets.planted(10, 40, 2).matrix
    >>> nmf.factorize(V, 2, nmf.SAGMU(batch_size=10), max_epochs=20).relative_error < 0.3
    True
    """

    citation: ClassVar[str] = "kasai2018sagmu"

    def estimate(self, batch: Batch[Table]) -> Factors:
        table = batch.memory
        p, m = batch.means()
        old = table.entries.get(batch.number)
        P, Q = self.averaged(p, m, *old, table) if old else self.filling(p, m)
        table.replace(batch, p, m)
        return P, Q

    def filling(self, p: np.ndarray, m: np.ndarray) -> Factors:
        """SMU's P and Q, for the first epoch. An α above 1 is meant for the averaged steps, and is undone here."""
        alpha = self.step_ratio
        return (m, p) if alpha <= 1 else (m + (alpha - 1) * p, alpha * p)

    def averaged(self, p: np.ndarray, m: np.ndarray, p_old: np.ndarray, m_old: np.ndarray, table: Table) -> Factors:
        """P and Q for a batch that is in the table."""
        P = m + p_old + table.m_mean
        Q = p + m_old + table.p_mean
        return P, Q

    def start_epoch(self, problem: Problem, W: np.ndarray, H: np.ndarray, memory: Table | None) -> Table:
        if memory is not None:
            return memory
        N = H.shape[1]
        checks.fits_in_memory("SAGMU's table", 2 * W.nbytes * N / self.batch_size, "Raise batch_size, or use SVRMU.")
        return Table(W, N)

    def schedule(self, N: int, rng: np.random.Generator) -> Schedule:
        batches = self.split(np.arange(N) if self.sampling == "cyclic" else rng.permutation(N))
        yield enumerate(batches)
        while True:
            yield [(j, batches[j]) for j in self.order(len(batches), rng)]
