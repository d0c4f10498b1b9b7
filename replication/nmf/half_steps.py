"""A half-step of squared error: lower ½⟨X, GX⟩ − ⟨B, X⟩ plus the penalty on X, within its constraints."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from replication.kernels.columnwise import solve_columns
from replication.kernels.sweeps import sweep
from replication.matrices.masked import MaskedGram
from replication.matrices.matrix import Gram
from replication.nmf.objective import ElasticNet, with_unit_sums


@dataclass(frozen=True)
class HalfStep:
    """Makes `sweeps` sweeps of coordinate descent, or finds the exact minimiser if `sweeps` is None.

    `sum_to_one` can be kept only by the exact minimiser.
    """

    sweeps: int | None
    penalty: ElasticNet
    fixed: int = 0  # This many of the first rows of X stay as they are.
    sum_to_one: bool = False

    def extrapolated(
        self, momentum: float, floor: float, G: Gram, B: np.ndarray, X: np.ndarray, previous: np.ndarray
    ) -> Sequence[np.ndarray]:
        """The new X, and its extrapolation max(X + momentum · (X − previous), floor)."""
        if isinstance(G, np.ndarray) and self.sweeps and not self.fixed:
            return list(sweep(*self._free_part(G, B, X), self.sweeps, previous, momentum, floor, shuffled=True))
        new = self(G, B, X)
        ahead = np.maximum(new + momentum * (new - previous), floor)
        return [new, with_unit_sums(ahead) if self.sum_to_one else ahead]

    def __call__(self, G: Gram, B: np.ndarray, X: np.ndarray) -> np.ndarray:
        if isinstance(G, MaskedGram) and self.sweeps:
            return G.sweep(B - self.penalty.l1 if self.penalty.l1 else B, X, self.sweeps, self.fixed, self.penalty.l2)
        new = np.array(X, order="C")
        for columns, stack in [(slice(None), G[None])] if isinstance(G, np.ndarray) else G.stacks():
            grams, targets, start = self._free_part(stack, B[:, columns], X[:, columns])
            if self.sweeps is None:
                new[self.fixed :, columns] = solve_columns(grams, targets, start, self.sum_to_one)
            else:
                new[self.fixed :] = sweep(grams[0], targets, start, self.sweeps, shuffled=True)[0]
        return with_unit_sums(new) if self.sum_to_one else new

    def _free_part(self, G: np.ndarray, B: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """G, B and X of the unpenalised QP in the free rows. G may be a stack."""
        if k := self.fixed:
            coupling = G[:, k:, :k]
            of_fixed = coupling[0] @ X[:k] if len(G) == 1 else np.einsum("jlk,kj->lj", coupling, X[:k])
            G, B, X = G[:, k:, k:], B[k:] - of_fixed, X[k:]
        if self.penalty.l2:
            G = G + self.penalty.l2 * np.eye(len(X), dtype=G.dtype)
        return G, B - self.penalty.l1 if self.penalty.l1 else B, X
