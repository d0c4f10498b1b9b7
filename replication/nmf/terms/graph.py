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
    """The term "graph", which gives neighbouring columns of V similar coefficients (Cai, He, Han and Huang, 2011).

    Its value is ½λ tr(H(D − A)Hᵀ), where A is the adjacency matrix of a graph on the columns, and the diagonal matrix D
    holds A's row sums. The parts of its gradient in H are P = λHA and Q = λHD.

    Parameters
    ----------
    weight : float, default 100
        The weight λ. The default suits columns of unit length.
    neighbours : int, default 5
        A joins each column to this many nearest ones with a 1, and is then made symmetric.
    adjacency : array_like or sparse matrix, of shape (N, N), optional
        A symmetric and nonnegative A of your own, in place of the graph of nearest neighbours.

    Examples
    --------
    >>> from replication import nmf
    >>> from replication.nmf.terms.graph import Graph
    >>> chain = Graph(weight=1, adjacency=[[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> nmf.factorize([[4, 1, 2], [1, 5, 2]], 2, "mu", terms=[chain], l2=(1, 1), max_epochs=5).H.shape
    (2, 3)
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
