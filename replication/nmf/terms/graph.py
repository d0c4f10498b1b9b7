"""Graph-regularised NMF (Cai, He, Han and Huang, 2011): columns that are neighbours get similar coefficients."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from replication.core import checks
from replication.core.solvers import SearchRanges
from replication.nmf.neighbours import checked_adjacency, neighbour_graph
from replication.nmf.term import Parts, Term


@dataclass(frozen=True)
class Graph(Term):
    """½λ tr(H(D − A)Hᵀ), where λ is `weight`, A is the graph of the columns, and the diagonal D holds A's row sums.

    A joins each column to its nearest `neighbours` with a 1, unless you bring your own `adjacency`.
    """

    weight: float = 100.0
    neighbours: int = 5
    adjacency: Any = field(default=None, repr=False, compare=False)

    name: ClassVar[str] = "graph"
    citation: ClassVar[str] = "cai2011"
    search_ranges: ClassVar[SearchRanges] = {"weight": {"low": 0.1, "high": 1e4, "log": True}}

    def __post_init__(self) -> None:
        checks.number("graph's weight", self.weight, 0)
        checks.integer("graph's neighbours", self.neighbours, 1)

    def prepared(self, V: Any) -> "Graph":
        if self.adjacency is None:
            return replace(self, adjacency=neighbour_graph(V, self.neighbours))
        return replace(self, adjacency=checked_adjacency(self.adjacency, V.shape[1]))

    @cached_property
    def degrees(self) -> np.ndarray:
        return self.adjacency.sum(axis=1)

    def value(self, V: Any, W: np.ndarray, H: np.ndarray) -> float:
        P, Q = self.parts_in_H(V, W, H)
        return float((H * (Q - P)).sum()) / 2

    def parts_in_H(self, V: Any, W: np.ndarray, H: np.ndarray) -> Parts:
        return self.weight * (self.adjacency @ H.T).T, H * (self.weight * self.degrees)  # λHA and λHD
