"""Minimum-volume NMF (Leplat, Ang and Gillis, 2019): the columns of W enclose the data as tightly as they can."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.nmf.term import Parts, Term


@dataclass(frozen=True)
class MinVolume(Term):
    """The term "min-volume", which draws the columns of W tightly around the data (Leplat, Ang and Gillis, 2019).

    Its value is ½λ log det(I + WᵀW/δ). That is the paper's ½λ log det(WᵀW + δI), less a constant that makes it
    nonnegative. λ and δ are stated relative to V, so that its unit plays no part. Use the term with `sum_to_one`.

    Parameters
    ----------
    weight : float, default 0.001
        The weight λ is this times ‖V‖².
    delta : float, default 0.01
        The offset δ is this times ‖V‖²/N.

    Examples
    --------
    >>> from replication import nmf
    >>> nmf.factorize([[4, 1, 2], [1, 5, 2]], 2, "mu", terms=["min-volume"], l2=(0, 1), max_epochs=5).terms
    ('min-volume:weight=0.001,delta=0.01',)
    """

    weight: float = 0.001
    delta: float = 0.01
    _squared_norm: Any = field(default=None, repr=False)  # `prepared` supplies this.

    name: ClassVar[str] = "min-volume"
    citation: ClassVar[str] = "leplat2019"
    search_ranges: ClassVar[SearchRanges] = {"weight": {"low": 1e-5, "high": 0.01, "log": True}}

    def __post_init__(self) -> None:
        checks.number("min-volume's weight", self.weight, 0)
        checks.number("min-volume's delta", self.delta, 0, above=True)

    def prepared(self, V: Any) -> "MinVolume":
        return replace(self, _squared_norm=float((V * V).sum()) or 1.0)

    def value(self, V: Any, W: np.ndarray, H: np.ndarray) -> float:
        lam, delta = self._lambda_and_delta(V)
        return lam / 2 * float(np.linalg.slogdet(np.eye(len(H)) + W.T @ W / delta).logabsdet)

    def parts_in_W(self, V: Any, W: np.ndarray, H: np.ndarray) -> Parts:
        lam, delta = self._lambda_and_delta(V)
        Z = np.linalg.inv(W.T @ W + delta * np.eye(len(H)))
        return W @ np.maximum(-lam * Z, 0), W @ np.maximum(lam * Z, 0)

    def _lambda_and_delta(self, V: Any) -> tuple[float, float]:
        return self.weight * self._squared_norm, self.delta * self._squared_norm / V.shape[1]
