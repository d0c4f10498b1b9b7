"""A model is a term of the objective: its value, and its gradient Q − P as two parts that are never negative."""

from dataclasses import dataclass

import numpy as np

from replication import nmf


@dataclass(frozen=True)
class Exclusive(nmf.Term):
    """½·weight·(Σⱼ(Σₖ Hₖⱼ)² + ‖W‖²). The first part makes each sample prefer a few components.

    Without the second part, H could shrink and W grow without end. `nmf.check_term(Exclusive())` checks the parts.
    """

    weight: float = 0.1

    def value(self, V, W, H):
        return self.weight / 2 * ((H.sum(axis=0) ** 2).sum() + (W**2).sum())

    def parts_in_H(self, V, W, H):
        return np.zeros_like(H), self.weight * H.sum(axis=0) * np.ones_like(H)

    def parts_in_W(self, V, W, H):
        return np.zeros_like(W), self.weight * W
