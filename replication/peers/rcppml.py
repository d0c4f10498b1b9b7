"""RcppML, an R package for NMF by alternating least squares, called through rpy2."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from replication.core.errors import MissingExtra
from replication.kernels.compiling import threads
from replication.nmf.problem import Problem
from replication.peers.base import IterativePeer

FIT = """
function(values, shape, rows, starts, rank, iterations, seed, threads) {
    if (length(starts)) values <- new("dgCMatrix", x = values, Dim = shape, i = rows, p = starts)
    else dim(values) <- shape
    RcppML::setRcppMLthreads(threads)
    fit <- RcppML::nmf(values, rank, tol = -Inf, maxit = iterations, verbose = FALSE, seed = seed)
    list(fit$w, fit$d * fit$h)
}
"""


@dataclass(frozen=True)
class RcppML(IterativePeer):
    """The alternating least squares of the R package RcppML, the peer "rcppml".

    It is not in the `peers` extra: it needs R, its package RcppML 0.3.7 and ``pip install rpy2``. It takes no start,
    but draws its own. Its time includes one copy of V into R.

    Parameters
    ----------
    iterations : int, default 200
        How many iterations it makes.

    Examples
    --------
    >>> from replication import datasets, nmf, peers
    >>> nmf.factorize(datasets.planted(10, 20, 2).matrix, 2, peers.RcppML(iterations=20)).W.shape
    (10, 2)
    """

    library: ClassVar[str] = "rpy2"
    module: ClassVar[str] = "rpy2"
    citation: ClassVar[str] = "rcppml"
    caveat: ClassVar[str] = "RcppML takes no start, so it draws its own from a seed that follows from the shared one."
    in_extra: ClassVar[bool] = False  # It needs R.

    def iterates(
        self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        from rpy2 import rinterface

        rinterface.initr()
        if not rinterface.evalr('require(Matrix, quietly = TRUE) && requireNamespace("RcppML")')[0]:
            raise MissingExtra("R lacks the package RcppML. Install it, on Debian by: apt install r-cran-rcppml")

        def whole(values: object) -> object:
            return rinterface.IntSexpVector.from_memoryview(np.array(values, np.int32, ndmin=1).data)

        if sparse.issparse(V := problem.V):
            V = sparse.csc_array(V)
            values, rows, starts = V.data, V.indices, V.indptr
        else:
            values, rows, starts = V.ravel("F"), [], []
        entries = rinterface.FloatSexpVector.from_memoryview(np.array(values, float).data)
        numbers = V.shape, rows, starts, len(H), self.iterations, zlib.crc32(W.tobytes()) // 2 + 1, threads()
        left, right = rinterface.evalr(FIT)(entries, *map(whole, numbers))
        yield (
            np.array(left.memoryview()).reshape(W.shape, order="F"),
            np.array(right.memoryview()).reshape(H.shape, order="F"),
        )
