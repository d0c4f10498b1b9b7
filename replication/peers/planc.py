"""PLANC, a C++ library for NMF, through its Python package pyplanc."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.core.errors import InputError
from replication.core.solvers import SearchRanges
from replication.kernels.compiling import threads
from replication.nmf.problem import Problem
from replication.peers.base import IterativePeer

METHODS = ("hals", "admm", "anlsbpp")
STANDARD_OUTPUT = 1


@dataclass(frozen=True)
class PLANC(IterativePeer):
    """The NMF solvers of the C++ library PLANC, the peer "planc".

    PLANC takes only float64 that is stored by columns, so its time includes one copy of V into that form. The rank must
    be under the number of rows.

    Parameters
    ----------
    iterations : int, default 200
        How many iterations it makes.
    method : {"hals", "admm", "anlsbpp"}, default "hals"
        PLANC's algorithm. Its "mu" is left out, since it does not fit an exactly low-rank V.

    Examples
    --------
    >>> from replication import datasets, nmf, peers
    >>> nmf.factorize(datasets.planted(10, 20, 2).matrix, 2, peers.PLANC(iterations=20)).relative_error < 0.1
    True
    """

    method: str = "hals"

    library: ClassVar[str] = "pyplanc"
    module: ClassVar[str] = "pyplanc"
    citation: ClassVar[str] = "eswar2021"
    search_ranges: ClassVar[SearchRanges] = {"method": METHODS}

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("method", self.method, METHODS)

    def iterates(
        self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        import pyplanc

        if len(H) >= problem.shape[0]:
            raise InputError(f"PLANC needs a rank under the {problem.shape[0]} rows of V. Lower the rank.")
        V = problem.V
        V = sparse.csc_matrix(V, dtype=float, copy=True) if sparse.issparse(V) else np.array(V, float, order="F")
        W, Ht = np.array(W, float, order="F"), np.array(H.T, float, order="F")
        with _silenced():
            result = pyplanc.nmf(V, len(H), self.iterations, self.method, threads(), Winit=W, Hinit=Ht)
        yield np.array(result.W), np.array(result.H.T)


@contextmanager
def _silenced() -> Iterator[None]:
    """Discard what PLANC prints at every call. It prints from C++, which Python's own redirection does not reach."""
    with open(os.dup(STANDARD_OUTPUT)) as original, open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), STANDARD_OUTPUT)
        try:
            yield
        finally:
            os.dup2(original.fileno(), STANDARD_OUTPUT)
