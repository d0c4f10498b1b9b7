"""Robust NMF (Kong, Ding and Huang, 2011): a column counts by its distance from the model, not by the square of it."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from replication.nmf.term import Parts, Term

SMOOTHING = 1e-6  # This share of a column's length rounds off the corner that its distance has at zero.


@dataclass(frozen=True)
class L21(Term):
    """The loss "l21", for data in which some columns are outliers (Kong, Ding and Huang, 2011).

    Its value is Σⱼ ‖vⱼ − Whⱼ‖, over the columns vⱼ of V and hⱼ of H. Its gradient is that of squared error with the
    weight 1/‖vⱼ − Whⱼ‖ on column j. It has no settings.

    Examples
    --------
    >>> from replication import nmf
    >>> nmf.factorize([[4, 1, 2], [1, 5, 2]], 1, "mu", loss="l21", max_epochs=5).loss
    'l21'
    """

    _squared_lengths: Any = field(default=None, repr=False, compare=False)  # `prepared` supplies these.

    name: ClassVar[str] = "l21"
    citation: ClassVar[str] = "kong2011"
    is_loss: ClassVar[bool] = True

    def prepared(self, V: Any) -> "L21":
        return replace(self, _squared_lengths=(V * V).sum(axis=0))

    def value(self, V: Any, W: np.ndarray, H: np.ndarray) -> float:
        return float(self._distances(W.T @ V, W.T @ W @ H, H).sum())

    def parts_in_H(self, V: Any, W: np.ndarray, H: np.ndarray) -> Parts:
        WtV, WtWH = W.T @ V, W.T @ W @ H
        distances = self._distances(WtV, WtWH, H)
        return WtV / distances, WtWH / distances

    def parts_in_W(self, V: Any, W: np.ndarray, H: np.ndarray) -> Parts:
        weighted = H / self._distances(W.T @ V, W.T @ W @ H, H)
        return (weighted @ V.T).T, W @ (H @ weighted.T)

    def _distances(self, WtV: np.ndarray, WtWH: np.ndarray, H: np.ndarray) -> np.ndarray:
        """‖v − Wh‖² is ‖v‖² + hᵀ(WᵀWh − 2Wᵀv), so WH is never formed and a sparse V stays sparse."""
        lengths = self._squared_lengths
        squares = np.maximum(lengths + (H * (WtWH - 2 * WtV)).sum(axis=0), 0)
        return np.sqrt(squares + SMOOTHING**2 * np.maximum(lengths, lengths.mean() or 1.0))
