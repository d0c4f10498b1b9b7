"""Cholesky factors of a sparse matrix whose entries can be ordered into a band.

A band's cost in time and memory is known before it is spent, which that of a general sparse factor is not.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from replication.nqp.convexity import not_convex

SHIFTS = (1e-15, 1e-13, 1e-11, 1e-9, 1e-7)  # These shares of the diagonal are added in turn, until a factor exists.
ALLOWED_ENTRIES = 25_000_000  # A band may hold this many numbers, or three for each entry of A if that is more.


class Band:
    """A in the reverse Cuthill–McKee order. It has `width` diagonals below the main one."""

    def __init__(self, A: sparse.csr_array, diagonal: np.ndarray) -> None:
        self.A, self.diagonal, self.order = A, diagonal, reverse_cuthill_mckee(A.copy(), symmetric_mode=True)
        self.position = np.empty_like(self.order)
        self.position[self.order] = np.arange(len(diagonal))
        rows, columns = self._places()
        self.width = int((rows - columns).max(initial=0))

    @property
    def fits(self) -> bool:
        return len(self.diagonal) * (self.width + 1) <= max(ALLOWED_ENTRIES, 3 * self.A.nnz)

    @property
    def cost(self) -> float:
        """The work of one factor and its use, as a rough number of entries of A that a product reads meanwhile."""
        return len(self.diagonal) * (self.width**2 / 8 + 100)

    def inverse(self, free: np.ndarray, added: np.ndarray | float = 0.0) -> Callable[[np.ndarray], np.ndarray]:
        """Solves with A + diag(`added`) on the free variables, and gives zero for the others."""
        kept = free[self.order]
        for shift in SHIFTS:
            stored = self._stored(kept)
            stored[0] += np.where(free, added + shift * self.diagonal, 1.0)[self.order]
            try:
                factor = linalg.cholesky_banded(stored, overwrite_ab=True, lower=True, check_finite=False)
                break
            except linalg.LinAlgError:
                continue
        else:
            raise not_convex()

        def solve(r: np.ndarray) -> np.ndarray:
            ordered = (r[self.order].T * kept).T
            return linalg.cho_solve_banded((factor, True), ordered, overwrite_b=True, check_finite=False)[self.position]

        return solve

    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of each entry in the new order."""
        return np.repeat(self.position, np.diff(self.A.indptr)), self.position[self.A.indices]

    def _stored(self, kept: np.ndarray) -> np.ndarray:
        """The lower triangle of the rows and columns that are kept, as LAPACK stores a band."""
        rows, columns = self._places()
        wanted = (rows >= columns) & kept[rows] & kept[columns]
        stored = np.zeros((self.width + 1, len(kept)), order="F")
        stored[(rows - columns)[wanted], columns[wanted]] = self.A.data[wanted]
        return stored
