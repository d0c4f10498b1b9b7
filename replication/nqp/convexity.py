"""The check that a dense A is symmetric and positive semidefinite, without which a KKT point proves nothing."""

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.core.errors import InputError
from replication.kernels import cholesky
from replication.kernels.entries import asymmetry

# The check costs several times the solve, so a large matrix is first tried in float32. That accepts eigenvalues down
# to about −2e-6 after scaling to a unit diagonal. Only float64 ever refuses.
LARGE, LARGE_SHIFT = 1024, 2e-6
# A smaller one is first tried in float32 with its diagonal lowered by far more than the rounding, which accepts only
# a definite matrix.
MEDIUM, MEDIUM_SHIFT = 256, -1e-3


def convex(A: np.ndarray, eps: float) -> tuple[np.ndarray, bool]:
    """A made exactly symmetric, and whether it is safely definite. `eps` is the precision of the type A came in."""
    curved = A.diagonal() > 0
    scale = 1 / np.sqrt(np.where(curved, A.diagonal(), 1.0))
    if not asymmetry(A, scale) <= 1e-14:
        A = _symmetrised(checks.finite("A", A, 2), scale, eps)
    index = np.flatnonzero(curved)
    n = len(index)
    if n == len(A) or not A[~curved].any():  # beside a diagonal entry that is not positive, only zeros may stand
        in_float32 = np.float32, LARGE_SHIFT if n >= LARGE else MEDIUM_SHIFT
        in_float64 = np.float64, 16 * eps * (n + 16)
        for dtype, shift in (in_float32, in_float64) if n >= MEDIUM else (in_float64,):
            L = cholesky.storage(n, dtype)
            if cholesky.extend(A, index, scale, shift, 0.0, L, 0) == n:
                return A, bool(n == len(A) and L.diagonal().min(initial=1) ** 4 > shift)
    raise not_convex()


def not_convex() -> InputError:
    """The refusal of a matrix with negative curvature, whether a check or a solver has met it."""
    return InputError(
        "A is not positive semidefinite, so the problem is not convex and a KKT point need not be optimal. "
        "Check A; if it is off by rounding only, add a small multiple of the identity."
    )


def not_symmetric(A: np.ndarray | sparse.csr_array, i: int, j: int) -> InputError:
    entries = f"A is not symmetric: A[{i}, {j}] is {A[i, j]:.15g} and A[{j}, {i}] is {A[j, i]:.15g}."
    rows, columns = A.nonzero()
    if (rows < columns).any() and (rows > columns).any():
        return InputError(f"{entries} If you mean its quadratic form, pass (A + A.T) / 2.")
    diagonal = "sparse.diags_array(A.diagonal())" if sparse.issparse(A) else "np.diag(A.diagonal())"
    return InputError(f"{entries} If A holds only one triangle of a symmetric matrix, pass A + A.T - {diagonal}.")


def allowed_gaps(gaps: np.ndarray, largest: float, eps: float) -> np.ndarray:
    """How large each |Aᵢⱼ − Aⱼᵢ| may be by rounding, once A is scaled to a unit diagonal. `largest` is max|A|."""
    rounding = 1e3 * eps + 1e-12
    # A small row may hold rounding from the large ones, so it is allowed more as long as its gaps are that small.
    return np.where(gaps <= rounding * largest, 10 * np.sqrt(eps), rounding)


def _symmetrised(A: np.ndarray, scale: np.ndarray, eps: float) -> np.ndarray:
    """(A + Aᵀ) / 2, if A differs from it by rounding only."""
    gaps = np.abs(A - A.T)
    excess = gaps * scale * scale[:, None] / allowed_gaps(gaps, np.abs(A).max(), eps)
    if (excess > 1).any():
        raise not_symmetric(A, *divmod(int(np.argmax(excess)), len(A)))
    return checks.frozen(np.ascontiguousarray(A / 2 + A.T / 2))
