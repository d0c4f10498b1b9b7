"""Shi and Bai's update, as we reconstruct it. Our copy of the paper lacks its equations and its settings."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.nmf.problem import Factors
from replication.nmf.solvers.sagmu import SAGMU, Table
from replication.nmf.solvers.stochastic import Batch, Memory, StochasticMU
from replication.nmf.solvers.svrmu import SVRMU, Snapshot


@dataclass(frozen=True, kw_only=True)
class _SwitchedWeight(StochasticMU[Memory]):
    """What both readings share: the weight c = θ/N of the sampled terms, which switches between two values."""

    theta_min: float = 0.8
    theta_max: float = 1.0
    epsilon: float = 1.0

    citation: ClassVar[str] = "shi2021"
    search_ranges: ClassVar[SearchRanges] = {
        **StochasticMU.search_ranges,
        "theta_min": {"low": 0.1, "high": 1.0, "log": True},
        "theta_max": {"low": 0.1, "high": 1.0, "log": True},
        "epsilon": {"low": 0.1, "high": 10.0, "log": True},
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("theta_max (the fraction θ/N)", self.theta_max, 0, 1, above=True)
        checks.number("theta_min (the fraction θ/N)", self.theta_min, 0, self.theta_max, above=True)
        checks.number("epsilon", self.epsilon, 0, np.inf)

    @property
    def caveat(self) -> str:
        return f"SVPAGMU is our reconstruction. {super().caveat or ''}".strip()

    def weight(self, p: np.ndarray, m: np.ndarray, p_old: np.ndarray, m_old: np.ndarray) -> float:
        """`theta_max` if ‖g₁ − g₂‖ < ε‖g₂‖, and otherwise `theta_min`."""
        if self.theta_min == self.theta_max:
            return self.theta_max
        g1, g2 = p - m, p_old - m_old  # (10), (11)
        g1 -= g2
        return self.theta_max if np.linalg.norm(g1) < self.epsilon * np.linalg.norm(g2) else self.theta_min

    def safer_settings(self, N: int) -> dict[str, object]:
        settings = super().safer_settings(N)
        if self.theta_min < _SwitchedWeight.theta_min:  # A small weight lengthens the step.
            settings |= {"theta_min": 1, "theta_max": 1}
        return settings


@dataclass(frozen=True, kw_only=True)
class SVPAGMU(_SwitchedWeight[Snapshot], SVRMU):
    """Shi and Bai's stochastic update as we reconstruct it, the solver "svpagmu".

    It is `SVRMU` with the sampled terms weighted by c = θ/N. A step on a batch v of b of the N columns, with
    coefficients h, updates h as `SMU` does and then sets::

        W ← W ⊙ (1 − α + α P ⊘ Q)
        P = c(m + p̃)/b + VH̃ᵀ/N
        Q = c(p + m̃)/b + W̃H̃H̃ᵀ/N

    Here p = Whhᵀ and m = vhᵀ, and a tilde marks the snapshot from the start of the epoch. c switches between two
    values, by how far the batch's gradient g₁ = (p − m)/b is from its gradient at the snapshot, g₂ = (p̃ − m̃)/b.

    Parameters
    ----------
    batch_size : int, default 20
        The number b of columns in a step.
    sampling : {"shuffle", "cyclic", "uniform"}, default "shuffle"
        The order of the columns: a new one for each pass, always their own, or draws with replacement.
    step_ratio : float, default 1
        The first α. A value above 1 is our extension, which `StochasticMU` describes.
    decay : float, default 0.99
        The factor by which α is multiplied after each epoch.
    h_repeats : int, default 1
        The number of updates of h in a step.
    even_batches : bool, default False
        Whether to share the columns evenly among the batches. Otherwise the last has what is left over.
    passes : int, default 1
        The number of passes over the data in an epoch, which all use one snapshot.
    theta_min : float, default 0.8
        The weight c = θ/N where ‖g₁ − g₂‖ ≥ ε‖g₂‖. A small c lengthens the step, and can diverge.
    theta_max : float, default 1
        The weight c where ‖g₁ − g₂‖ < ε‖g₂‖. It lies between `theta_min` and 1.
    epsilon : float, default 1
        The threshold ε of that test.

    Warnings
    --------
    Our copy of the paper lacks its equations and settings. Do not cite these formulas as the authors' own.

    Examples
    --------
    >>> from replication import datasets, nmf
    >>> V = datasets.planted(10, 40, 2).matrix
    >>> nmf.factorize(V, 2, nmf.SVPAGMU(batch_size=10, theta_min=0.5), max_epochs=20).relative_error < 0.3
    True
    """

    decay: float = 0.99

    def estimate(self, batch: Batch[Snapshot]) -> Factors:
        snapshot = batch.memory
        p, m = batch.means()
        p_snapshot, m_snapshot = batch.means_at(snapshot.W, snapshot.H[:, batch.columns])
        c = self.weight(p, m, p_snapshot, m_snapshot)
        P = c * (m + p_snapshot) + snapshot.m_full
        Q = c * (p + m_snapshot) + snapshot.p_full
        return P, Q


@dataclass(frozen=True, kw_only=True)
class TableSVPAGMU(_SwitchedWeight[Table], SAGMU):
    """Our second reading of SVPAGMU, which keeps SVAG's table of gradients in place of the snapshot.

    It is `SAGMU` with the sampled terms weighted by c = θ/N. c switches as in `SVPAGMU`, with g₂ taken from the table.

    Parameters
    ----------
    batch_size, sampling, step_ratio, decay, h_repeats, even_batches, theta_min, theta_max, epsilon
        The settings of `SVPAGMU`, with the same defaults.
    passes : int, default 1
        It must be 1. Without a snapshot an epoch is always one pass, but both readings take the same settings.

    Examples
    --------
    >>> from replication import datasets, nmf
    >>> V = datasets.planted(10, 40, 2).matrix
    >>> nmf.factorize(V, 2, nmf.solvers.TableSVPAGMU(batch_size=10), max_epochs=20).relative_error < 0.3
    True
    """

    decay: float = 0.99
    passes: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("passes", self.passes, 1, 1)

    def averaged(self, p: np.ndarray, m: np.ndarray, p_old: np.ndarray, m_old: np.ndarray, table: Table) -> Factors:
        c = self.weight(p, m, p_old, m_old)
        P = c * (m + p_old) + table.m_mean
        Q = c * (p + m_old) + table.p_mean
        return P, Q
