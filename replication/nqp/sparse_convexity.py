"""The check that a sparse matrix or an operator is symmetric and positive semidefinite, in a few passes over it.

A sparse matrix is proved convex if it is diagonally dominant, or if it has a Cholesky factor that is cheap to find.
Any other, and an operator, is only probed for negative curvature. A refusal is always a proof.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator

from replication.core.errors import InputError
from replication.kernels.sparse_qp import diagonal_and_asymmetry, row_sums
from replication.nqp.convexity import allowed_gaps, not_convex, not_symmetric
from replication.nqp.forms import QPMatrix, as_csr, diagonal_of
from replication.nqp.lanczos import ritz_values

CHEAP_FACTOR = 3e8  # A factor is cheap if n times the square of the bandwidth is at most this.
CHEAP_REORDERING = 3e5  # A narrower band is searched for if A stores at most this many entries.
PROBED_ENTRIES = 2e7  # The probe reads about this many entries, within the limits on products below.
FEWEST_PRODUCTS, MOST_PRODUCTS, OPERATOR_PRODUCTS = 10, 100, 20


def convex_sparse(A: sparse.csr_array, eps: float) -> tuple[sparse.csr_array, np.ndarray, bool]:
    """A made exactly symmetric, its diagonal, and whether it is known to be safely definite."""
    diagonal, asymmetry = diagonal_and_asymmetry(A.indptr, A.indices, A.data)
    curved, n = diagonal > 0, len(diagonal)
    scale = 1 / np.sqrt(np.where(curved, diagonal, 1.0))
    if asymmetry > 1e-14:
        A = _symmetrised(A, scale, eps)
    plain, scaled, largest = row_sums(A.indptr, A.indices, A.data, scale)
    rounding = 16 * eps * (16 + np.diff(A.indptr).max(initial=0))
    # Beside a diagonal entry that is not positive only zeros may stand, and no 2×2 minor may be negative.
    if plain[~curved].any() or largest > 1 + rounding:
        raise not_convex()
    # By Gershgorin's theorem, no eigenvalue is under this margin once A is scaled to a unit diagonal.
    margin = 2 - min(scaled.max(initial=0), (plain * scale * scale).max(initial=0))
    if margin >= -rounding:
        return A, diagonal, bool(curved.all() and margin**2 > rounding)
    shift = rounding * scaled.max()
    if (band := _cheap_band(A, scale)) is None:
        products = np.clip(PROBED_ENTRIES // (A.nnz + 10 * n), FEWEST_PRODUCTS, MOST_PRODUCTS)
        # An eigenvector with a negative eigenvalue has its largest entry in a row that is not dominant.
        _probe(A, scale, int(products), eps, np.where(scaled > 2 + rounding, 1, 1 / np.sqrt(n)))
        return A, diagonal, False
    band[0] = 1 + max(shift, 16 * eps * (16 + len(band)))
    try:
        pivots = linalg.cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False)[0]
    except linalg.LinAlgError:
        raise not_convex() from None
    return A, diagonal, bool(curved.all() and pivots.min() ** 4 > shift)


def convex_operator(A: LinearOperator, eps: float) -> np.ndarray:
    """Probe A for asymmetry and for negative curvature. Returns what stands in for its diagonal."""
    diagonal = diagonal_of(A)
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    u, v = np.random.default_rng(0).standard_normal((2, len(scale)))
    Au, Av = scale * (A @ (scale * u)), scale * (A @ (scale * v))
    if abs(v @ Au - u @ Av) > np.sqrt(eps) * (np.linalg.norm(Au) + np.linalg.norm(Av)):
        raise InputError(
            "The operator A is not symmetric: uᵀAv differs from vᵀAu for random u and v. "
            "If you mean its quadratic form, pass (A + A.T) / 2. For least squares use nnls(C, d)."
        )
    _probe(A, scale, OPERATOR_PRODUCTS, eps)
    return diagonal


def _symmetrised(A: sparse.csr_array, scale: np.ndarray, eps: float) -> sparse.csr_array:
    """(A + Aᵀ) / 2, if A differs from it by rounding only."""
    mirror = A.T.tocsr()
    difference = (A - mirror).tocoo()
    gaps, rows, columns = np.abs(difference.data), difference.row, difference.col
    excess = gaps * scale[rows] * scale[columns] / allowed_gaps(gaps, np.abs(A.data).max(), eps)
    if (excess > 1).any():
        raise not_symmetric(A, rows[excess.argmax()], columns[excess.argmax()])
    return as_csr("A", A / 2 + mirror / 2)


def _cheap_band(A: sparse.csr_array, scale: np.ndarray) -> np.ndarray | None:
    """The lower band of the scaled A as LAPACK stores it, if it is narrow as it is or after reordering."""
    n = len(scale)
    widest = min(np.sqrt(CHEAP_FACTOR / n), max(4 * A.nnz, 1e7) / n)  # for the time, and for the memory
    if _bandwidth(A) > widest and A.nnz <= CHEAP_REORDERING:
        order = reverse_cuthill_mckee(A.copy(), symmetric_mode=True)
        A, scale = A[order][:, order].sorted_indices(), scale[order]
    if (width := _bandwidth(A)) > widest:
        return None
    below, band = sparse.tril(A, format="coo"), np.zeros((width + 1, n), order="F")
    band[below.row - below.col, below.col] = below.data * scale[below.row] * scale[below.col]
    return band


def _bandwidth(A: sparse.csr_array) -> int:
    rows = np.flatnonzero(np.diff(A.indptr))
    return int((rows - A.indices[A.indptr[rows]]).max(initial=0))


def _probe(A: QPMatrix, scale: np.ndarray, products: int, eps: float, emphasis: np.ndarray | float = 1.0) -> None:
    """Refuse A if the Lanczos method finds a negative eigenvalue of the scaled A within so many products."""
    values = ritz_values(A, scale, products, emphasis)
    if values[0] < -np.sqrt(eps) * np.abs(values).max():
        raise not_convex()
