"""Symmetric NMF as a penalty (Kuang, Ding and Park, 2012): a square matrix of similarities becomes about HᵀH."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.core.solvers import SearchRanges
from replication.nmf.term import Parts, Term


@dataclass(frozen=True)
class Symmetric(Term):
    """The term "symmetric", under which a square matrix of similarities becomes about HᵀH (Kuang, Ding and Park, 2012).

    Its value is ½λ‖W − Hᵀ‖².

    Parameters
    ----------
    weight : float, default 1
        The weight λ.

    Examples
    --------
    >>> from replication import nmf
    >>> result = nmf.factorize([[1, 2], [2, 4]], 1, "mu", terms=["symmetric"])
    >>> result.H.round(1)
    array([[1., 2.]])
    """

    weight: float = 1.0

    name: ClassVar[str] = "symmetric"
    citation: ClassVar[str] = "kuang2012"
    search_ranges: ClassVar[SearchRanges] = {"weight": {"low": 0.01, "high": 100, "log": True}}

    def __post_init__(self) -> None:
        checks.number("symmetric's weight", self.weight, 0)

    def prepared(self, V: Any) -> "Symmetric":
        if V.shape[0] != V.shape[1]:
            raise InputError(f"symmetric compares W with Hᵀ, but V has shape {V.shape}. Give a square matrix.")
        return self

    def value(self, V: Any, W: np.ndarray, H: np.ndarray) -> float:
        return self.weight / 2 * float(((W - H.T) ** 2).sum())

    def parts_in_H(self, V: Any, W: np.ndarray, H: np.ndarray) -> Parts:
        return self.weight * W.T, self.weight * H

    def parts_in_W(self, V: Any, W: np.ndarray, H: np.ndarray) -> Parts:
        return self.weight * H.T, self.weight * W
