"""The effective step, which puts all the stochastic updates on one scale.

The update is W ← W − αW ⊙ (Q − P) ⊘ Q, where Q − P estimates the gradient. Near a good fit v ≈ Wh, so every term of Q
is about D = WHHᵀ/N. SMU's Q has one such term. The others have two with the weight c and one with the weight 1, so
Q ≈ (2c + 1)D. Each method thus takes Lee and Seung's step W ⊘ D along its estimate, shortened by α/(2c + 1).
"""

from dataclasses import dataclass
from typing import Any

from replication import nmf
from replication.nmf.solvers import TableSVPAGMU
from replication.papers.shi2021.tasks import StochasticSolver


@dataclass(frozen=True)
class Method:
    """A stochastic update with a fixed weight c = θ/N. SMU has no terms for c to weigh, which counts as c = 0."""

    kind: type[StochasticSolver]
    weight: float

    def at_step(self, step: float, batch_size: int) -> StochasticSolver:
        """The solver whose effective step is `step` throughout the run."""
        settings: dict[str, Any] = {"batch_size": batch_size, "even_batches": True, "decay": 1.0}
        if hasattr(self.kind, "theta_min"):
            settings |= {"theta_min": self.weight, "theta_max": self.weight}
        return self.kind(step_ratio=round(step * (2 * self.weight + 1), 6), **settings)


METHODS = {
    "SMU": Method(nmf.SMU, 0),
    "SVRMU": Method(nmf.SVRMU, 1),
    "SAGMU": Method(nmf.SAGMU, 1),
    **{f"snapshot, c = {c}": Method(nmf.SVPAGMU, c) for c in (0.6, 0.3)},
    **{f"table, c = {c}": Method(TableSVPAGMU, c) for c in (0.6, 0.3, 0.1)},
}


def growth_in_an_epoch(step: float, weight: float, steps: int) -> float:
    """The factor by which the snapshot reading multiplies an error in W over so many steps, in a linear model.

    Without noise the estimate is c∇F(W) + (1 − c)∇F(W̃). Lee and Seung's scaling gives the stiffest direction a
    curvature of 1, so an error e there follows e ← e − step·(ce + (1 − c)ẽ). That does not lead to 0, but to
    −ẽ(1 − c)/c. So with c < 1/2 a long epoch overshoots by more than the error that it began with.
    """
    return 1 - (1 - (1 - step * weight) ** steps) / weight
