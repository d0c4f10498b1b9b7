"""Nonsmooth NMF (Pascual-Montano et al., 2006): a smoothing matrix between the factors makes both of them sparse."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.matrices.in_memory import InMemory
from replication.nmf.divergence import BetaDivergence
from replication.nmf.term import Parts, Term

KL = BetaDivergence(beta=1.0, size=0.0)


@dataclass(frozen=True)
class Nonsmooth(Term):
    """The loss "nonsmooth", which makes both factors sparse (Pascual-Montano et al., 2006).

    Its value is the Kullback–Leibler divergence of V and WSH, with the K×K smoothing matrix S = (1 − θ)I + θ/K.

    Parameters
    ----------
    theta : float, default 0.5
        The smoothing θ, from 0 to 1. At 0 the loss is "kl".

    Examples
    --------
    >>> from replication import nmf
    >>> nmf.factorize([[4, 1, 2], [1, 5, 2]], 2, "mu", loss="nonsmooth:theta=0.3", max_epochs=5).loss
    'nonsmooth:theta=0.3'
    """

    theta: float = 0.5

    name: ClassVar[str] = "nonsmooth"
    citation: ClassVar[str] = "pascualmontano2006"
    search_ranges: ClassVar[SearchRanges] = {"theta": {"low": 0.0, "high": 0.9}}
    is_loss: ClassVar[bool] = True

    def __post_init__(self) -> None:
        checks.number("nonsmooth's theta", self.theta, 0, 1)

    def value(self, V: Any, W: np.ndarray, H: np.ndarray) -> float:
        return KL.total(InMemory(V), W.T, self._smoothed(H))

    def parts_in_H(self, V: Any, W: np.ndarray, H: np.ndarray) -> Parts:
        gradient = KL.gradient(InMemory(V), self._smoothed(W.T), H, "H")  # These are KL's parts, with WS for W.
        return gradient.negative, gradient.positive

    def parts_in_W(self, V: Any, W: np.ndarray, H: np.ndarray) -> Parts:
        gradient = KL.gradient(InMemory(V), W.T, self._smoothed(H), "W")  # These are KL's parts, with SH for H.
        return gradient.negative.T, gradient.positive.T

    def _smoothed(self, X: np.ndarray) -> np.ndarray:
        """SX."""
        return (1 - self.theta) * X + self.theta * X.mean(axis=0)
