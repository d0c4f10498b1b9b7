"""From the caller's arrays to a checked, convex `Problem`."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from replication.core import checks
from replication.core.errors import InputError
from replication.nqp import forms
from replication.nqp.bounds import as_bounds
from replication.nqp.convexity import convex
from replication.nqp.equalities import Equalities, as_equalities, constrained
from replication.nqp.problem import Problem
from replication.nqp.sparse_convexity import convex_operator, convex_sparse

SMALLER = (
    "A dense problem holds n×n matrices for n variables. Give a sparse A to a solver that keeps it so, such as 'auto', "
    "or use fewer variables or a machine with more memory."
)


class Posed(NamedTuple):
    """The problem, the start if one was given, the equalities as stated, and which of their rows the problem holds."""

    problem: Problem
    x0: np.ndarray | None
    equalities: Equalities
    kept: np.ndarray


def as_problem(
    A: Any,
    b: ArrayLike,
    upper: ArrayLike | None = None,
    equality: tuple[ArrayLike, ArrayLike] | None = None,
    x0: ArrayLike | None = None,
    *,
    lower: ArrayLike | None = 0,
    made_dense: Callable[[int, int | None], bool] = lambda n, stored: False,
) -> Posed:
    """Check everything. `made_dense(n, stored entries)` decides the form of a sparse A, or with None of an operator."""
    if equality is not None and (not isinstance(equality, tuple | list) or len(equality) != 2):
        raise InputError("equality must be a pair (B, c), which stands for B @ x == c.")
    _check_labels(A, {"b": b, "lower": lower, "upper": upper, "x0": x0}, equality)
    given = A if sparse.issparse(A) or isinstance(A, LinearOperator) else checks.array("A", A, 2)
    n = given.shape[0]
    if given.shape != (n, n):
        raise InputError(f"A has shape {given.shape}, but must be square. For least squares use nnls(C, d), or --nnls.")
    dense = isinstance(given, np.ndarray) or not n or made_dense(n, getattr(given, "nnz", None))
    if dense:
        checks.fits_in_memory(f"A and its factor for {n:,} variables", 16 * n**2, SMALLER)
    costs, (low, high), equalities = _vector("b", b, n), as_bounds(lower, upper, n), as_equalities(equality, n)
    matrix, diagonal, definite = _convex(forms.as_dense("A", given) if dense else given)
    problem = Problem(matrix, costs, high, lower=low, diagonal=checks.frozen(diagonal), definite=definite)
    problem, kept, start = constrained(problem, equalities)
    return Posed(problem, start if x0 is None else _start(x0, low, high), equalities, kept)


def _convex(A: Any) -> tuple[forms.QPMatrix, np.ndarray, bool]:
    """A in float64, its diagonal, and whether it is known to be safely definite."""
    eps = float(np.finfo(checks.working_dtype("A", np.dtype(A.dtype))).eps)
    if sparse.issparse(A):
        return convex_sparse(forms.as_csr("A", A), eps)
    if isinstance(A, LinearOperator):
        operator = forms.as_operator("A", A)
        return operator, convex_operator(operator, eps), False
    matrix, definite = convex(checks.frozen(np.ascontiguousarray(A, np.float64)), eps)
    return matrix, matrix.diagonal().copy(), definite


def _start(x0: ArrayLike, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    x = _vector("x0", x0, len(lower))
    if not lower.any():
        checks.nonnegative("x0", x)
    for outside, fault in ((x < lower, "is under lower"), (x > upper, "exceeds upper")):
        if outside.any():
            raise InputError(f"x0 {fault} at {checks.place((np.argmax(outside),))}. Clip it.")
    return x


def _check_labels(A: object, vectors: Mapping[str, object], equality: tuple[object, object] | None) -> None:
    """Refuse pandas objects whose labels are not in one order."""
    B, c = equality or (None, None)
    if hasattr(B, "columns") and np.ndim(c):  # type: ignore[arg-type]
        checks.same_labels("c", c, "index", "B", B, "index")
    rows_of_B = hasattr(B, "columns") and len(B.columns) > 1
    vectors = {**vectors, "B.T": B.T} if rows_of_B else {**vectors, "B": B}  # type: ignore[attr-defined]
    labelled = [(name, value) for name, value in {"A": A, **vectors}.items() if hasattr(value, "iloc")]
    for name, value in labelled[1:]:
        checks.same_labels(name, value, "index", *labelled[0], "index")
    if hasattr(A, "columns") and hasattr(A, "index") and set(A.columns) == set(A.index):
        checks.same_labels("A", A, "columns", "A", A, "index")


def _vector(name: str, value: ArrayLike, n: int) -> np.ndarray:
    vector = checks.finite(name, value, 1, 2)
    if vector.shape not in ((n,), (n, 1), (1, n)):
        raise InputError(f"{name} has shape {vector.shape}, and A is {n}×{n}. Give a vector of length {n}.")
    return vector.ravel()
