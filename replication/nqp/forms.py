"""The three forms of a QP's matrix: a dense array, a CSR array, and an operator that offers products alone."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from replication.core import checks
from replication.core.errors import InputError
from replication.kernels import optimality, sparse_qp

QPMatrix: TypeAlias = np.ndarray | sparse.csr_array | LinearOperator
PROBES = 8  # The size of an operator's rows is estimated from this many random vectors.
NOISE = 8  # Estimates within this factor of their median may differ by chance alone.


def as_csr(name: str, matrix: Any) -> sparse.csr_array:
    """A finite, read-only float64 CSR array with sorted indices. It shares the memory of one that is so already."""
    checks.working_dtype(name, matrix.dtype)
    A = sparse.csr_array(matrix.astype(np.float64, copy=False))
    if not A.has_canonical_format:
        A = A.tocsc().tocsr()  # This sorts the rows in linear time, and leaves the caller's matrix as it is.
        A.sum_duplicates()
    if not (sound := np.isfinite(A.data)).all():
        first = np.argmin(sound)
        where = np.searchsorted(A.indptr, first, "right") - 1, A.indices[first]
        raise InputError(
            f"{name} has {checks.entries(int((~sound).sum()), 'non-finite')}; the first is {A.data[first]} at "
            f"{checks.place(where)}. Replace or remove them."
        )
    A.data, A.indices, A.indptr = (checks.frozen(np.ascontiguousarray(each)) for each in (A.data, A.indices, A.indptr))
    return A


def as_operator(name: str, operator: LinearOperator) -> LinearOperator:
    """A square operator whose products are new float64 vectors, and which cannot write to the vector it is given."""
    checks.working_dtype(name, np.dtype(operator.dtype))

    def product(x: np.ndarray) -> np.ndarray:
        return np.array(operator.matvec(x.flatten()), np.float64)

    return LinearOperator(operator.shape, matvec=product, rmatvec=product, dtype=np.float64)


def as_dense(name: str, matrix: Any) -> np.ndarray:
    """The entries of a matrix in any form. An operator is asked for one product for each column."""
    if not isinstance(matrix, LinearOperator):
        return checks.array(name, matrix, 2)
    columns = [matrix.matvec(np.eye(1, matrix.shape[1], j)[0]).copy() for j in range(matrix.shape[1])]
    entries = checks.array(name, np.reshape(columns, matrix.shape[::-1]).T, 2)
    return entries.astype(np.float32) if matrix.dtype == np.float32 else entries


def gradient_and_coupling(A: QPMatrix, b: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ax + b and |A||x|.

    For an operator the second is a lower bound, from products with x under random signs. Smaller terms can only make
    a KKT residual larger.
    """
    if isinstance(A, np.ndarray):
        return optimality.gradient_and_coupling(A, b, x)
    if sparse.issparse(A):
        return sparse_qp.gradient_and_coupling(A.indptr, A.indices, A.data, b, x)
    product, rng = A @ x, np.random.default_rng(0)
    coupling = np.abs(product)
    for _ in range(3):
        coupling = np.maximum(coupling, np.abs(A @ np.where(rng.random(len(x)) < 0.5, x, -x)))
    return product + b, coupling


def diagonal_of(A: QPMatrix) -> np.ndarray:
    """The diagonal of a matrix. For an operator, sizes d such that the rows of Aᵢⱼ / √(dᵢdⱼ) have about unit length.

    Those tell the units of the variables as the diagonal does, to within a factor of about ten, and are zero just
    where a row is. They are all equal unless the rows differ by more than chance could explain.
    """
    if not isinstance(A, LinearOperator):
        return np.array(A.diagonal())
    n, rng = A.shape[0], np.random.default_rng(0)
    sizes, lengths = np.ones(n), np.zeros(n)
    for _ in range(6):
        scale, lengths = 1 / np.sqrt(sizes), np.zeros(n)
        for _ in range(PROBES):
            lengths += np.abs(scale * (A @ (scale * rng.standard_normal(n)))) / PROBES
        if not np.isfinite(lengths).all():
            raise InputError("A product with the operator A has non-finite entries. Check its matvec.")
        if not lengths.any():
            break
        median = np.median(lengths[lengths > 0])
        unusual = (lengths > 0) & ((lengths > NOISE * median) | (lengths < median / NOISE))
        sizes *= np.where(unusual, lengths, median)
        if not unusual.any():
            break
    return np.where(lengths > 0, sizes, 0.0)


def shows_negative_entry(A: QPMatrix) -> bool:
    """Whether a matrix has a negative entry. An operator is only probed, so one may be missed.

    The probes are nonnegative vectors, from a single column to a dense mixture of them. An entry of their products
    counts as negative if the rounding of single precision could not explain it.
    """
    if not isinstance(A, LinearOperator):
        return bool((A < 0).sum())
    n, rng = A.shape[0], np.random.default_rng(0)
    for count in np.geomspace(1, n, PROBES).astype(int):
        product = A @ np.bincount(rng.integers(n, size=count), minlength=n).astype(np.float64)
        if product.min() < -1e-5 * np.abs(product).max():
            return True
    return False
