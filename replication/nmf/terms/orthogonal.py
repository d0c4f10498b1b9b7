"""Orthogonal NMF as a penalty, after Ding, Li, Peng and Park (2006): each column tends to use one component."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.nmf.term import Parts, Term


@dataclass(frozen=True)
class Orthogonal(Term):
    """The term "orthogonal", under which each column tends to use one component.

    Its value is ¼λ‖HHᵀ − I‖². It is a penalty in place of the constraint of Ding, Li, Peng and Park (2006).

    Parameters
    ----------
    weight : float, default 1
        The weight λ.

    Examples
    --------
    >>> from replication import nmf
    >>> nmf.factorize([[4, 1, 2], [1, 5, 2]], 2, "mu", terms=["orthogonal:weight=2"], max_epochs=5).terms
    ('orthogonal:weight=2',)
    """

    weight: float = 1.0

    name: ClassVar[str] = "orthogonal"
    citation: ClassVar[str] = "ding2006"
    search_ranges: ClassVar[SearchRanges] = {"weight": {"low": 0.01, "high": 1e4, "log": True}}

    def __post_init__(self) -> None:
        checks.number("orthogonal's weight", self.weight, 0)

    def value(self, V: Any, W: np.ndarray, H: np.ndarray) -> float:
        return self.weight / 4 * float(((H @ H.T - np.eye(len(H))) ** 2).sum())

    def parts_in_H(self, V: Any, W: np.ndarray, H: np.ndarray) -> Parts:
        return self.weight * H, self.weight * (H @ H.T) @ H
