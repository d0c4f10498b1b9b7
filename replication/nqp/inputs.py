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
from replication.nqp.equalities import Equalities, as_rows, constrained
from replication.nqp.inequalities import start_with_slacks, with_slacks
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
    inequality: tuple[ArrayLike, ArrayLike] | None = None,
    made_dense: Callable[[int, int | None], bool] = lambda n, stored: False,
    is_warm: bool = False,
) -> Posed:
    """Check everything. `made_dense(n, stored entries)` decides the form of a sparse A, or with None of an operator.

    `is_warm` says that the solver can use the active set of x0, which should therefore be kept.
    """
    vectors = {"b": b, "lower": lower, "upper": upper, "x0": x0}
    vectors |= _columns_of(equality, "equality must be a pair (B, c), which stands for B @ x == c.", "B", "c")
    vectors |= _columns_of(inequality, "inequality must be a pair (G, h), which stands for G @ x <= h.", "G", "h")
    _check_labels(A, vectors)
    given = A if sparse.issparse(A) or isinstance(A, LinearOperator) else checks.array("A", A, 2)
    n = given.shape[0]
    if given.shape != (n, n):
        raise InputError(f"A has shape {given.shape}, but must be square. For least squares use nnls(C, d), or --nnls.")
    dense = isinstance(given, np.ndarray) or not n or made_dense(n, getattr(given, "nnz", None))
    if dense:
        checks.fits_in_memory(f"A and its factor for {n:,} variables", 16 * n**2, SMALLER)
    costs, (low, high) = _vector("b", b, n), as_bounds(lower, upper, n)
    equalities, inequalities = as_rows(equality, n, "B", "c"), as_rows(inequality, n, "G", "h")
    matrix, diagonal, definite = _convex(forms.as_dense("A", given) if dense else given)
    problem = Problem(matrix, costs, high, lower=low, diagonal=checks.frozen(diagonal), definite=definite)
    start, G, h = None if x0 is None else _start(x0, low, high), inequalities.B, inequalities.c
    if len(h):
        problem, equalities = with_slacks(problem, equalities, G, h)
        start = None if start is None else start_with_slacks(start, G, h)
    problem, kept, start = constrained(problem, equalities, start, is_warm)
    return Posed(problem, start, equalities, kept)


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


def _columns_of(pair: Any, refusal: str, left: str, right: str) -> dict[str, Any]:
    """Check the two sides of some constraints against each other. Returns the side that is indexed by the variables."""
    if pair is None:
        return {}
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(refusal)
    rows, targets = pair
    if not hasattr(rows, "columns"):
        return {left: rows}
    if np.ndim(targets):
        checks.same_labels(right, targets, "index", left, rows, "index")
    return {f"{left}.T": rows.T} if len(rows.columns) > 1 else {left: rows}


def _check_labels(A: object, vectors: Mapping[str, object]) -> None:
    """Refuse pandas objects whose labels are not in one order."""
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
