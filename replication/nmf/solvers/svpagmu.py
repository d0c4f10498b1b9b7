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
    """Shi and Bai's update, **as we reconstruct it**: our copy of the paper lacks its equations and settings.

    It is `SVRMU` with the sampled terms weighted by c = θ/N:

    P = c(m + p̃)/b + VH̃ᵀ/N and Q = c(p + m̃)/b + W̃H̃H̃ᵀ/N.

    c is `theta_max` if ‖g₁ − g₂‖ < `epsilon` ‖g₂‖, and otherwise `theta_min`. A small c lengthens the step, and can
    diverge.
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
    """Our second reading of SVPAGMU keeps SVAG's table in place of the snapshot. It is `SAGMU` with the weight c."""

    decay: float = 0.99
    passes: int = 1  # Both readings take the same settings, but without a snapshot an epoch is always one pass.

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("passes", self.passes, 1, 1)

    def averaged(self, p: np.ndarray, m: np.ndarray, p_old: np.ndarray, m_old: np.ndarray, table: Table) -> Factors:
        c = self.weight(p, m, p_old, m_old)
        P = c * (m + p_old) + table.m_mean
        Q = c * (p + m_old) + table.p_mean
        return P, Q
