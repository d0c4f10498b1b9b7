"""The best H for given components. With W fixed, the columns of V are separate problems."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from replication.core import checks
from replication.core.driver import Limits
from replication.core.errors import InputError
from replication.core.status import Status
from replication.core.warnings import warn
from replication.nmf import doubts
from replication.nmf.fitting import Score, fit, score
from replication.nmf.inputs import as_problem
from replication.nmf.problem import Problem
from replication.nmf.solvers import Auto
from replication.nqp.least_squares import nnls, solve_gram


def transformed(
    W: np.ndarray, row_labels: tuple[str, ...] | None, V: Any, mask: Any, max_epochs: int, tol: float, **stated: Any
) -> np.ndarray:
    """`Result.transform`, for the W of a result that has not been normalised."""
    if hasattr(V, "iloc") and row_labels and tuple(map(str, V.index)) != row_labels:
        raise InputError(
            "The row labels of V_new differ from those of the fit, or are in another order. Align them with "
            "reindex(), or pass V_new.to_numpy() to match by position."
        )
    if is_vector := _is_vector(V):
        V, mask = (None if each is None else _as_column(each) for each in (V, mask))
    if hasattr(V, "shape") and V.shape[:1] != W.shape[:1]:
        turned = "It seems to have samples as rows: transpose it, or give --transpose."
        remedy = turned if V.shape[1:] == W.shape[:1] else "Give it as many, and samples as columns."
        raise InputError(f"V_new has shape {V.shape}, and W has {len(W)} rows. {remedy}")
    problem = _with_fixed_W(V, W, mask, stated)
    H, status = _solved(problem, W, Limits.checked("max_epochs", max_epochs, None, tol))
    if tol and status is not Status.converged:
        warn(f"H did not converge: it is not optimal to tol={tol:g}, and ended as {status}. Raise max_epochs or tol.")
    elif problem.beta < 0:
        warn(
            "H did not converge to a known optimum. For β < 0 each column has many local minima, so the loss can be "
            "far above that of the fit. Fit the new columns together with the old ones, or use a β of 0 or more."
        )
    warn(*doubts.about_unexplained_rows(problem, W, row_labels))
    return H[:, 0] if is_vector else H


def scored(V: Any, W: np.ndarray, H: np.ndarray, mask: Any, **stated: Any) -> Score:
    """The loss of WH on these columns, and its relative error. `stated` is the loss, its weights and `signed_W`."""
    if _is_vector(V):
        V, H, mask = _as_column(V), H.reshape(-1, 1), None if mask is None else _as_column(mask)
    return score(as_problem(V, W.shape[1], mask, **stated), W, H)


def _is_vector(V: Any) -> bool:
    return np.isscalar(V[0]) if isinstance(V, list | tuple) and V else getattr(V, "ndim", 2) == 1


def _as_column(vector: Any) -> object:
    keeps_its_form = sparse.issparse(vector) or np.ma.isMaskedArray(vector)
    return (vector if keeps_its_form else checks.array("V_new or its mask", vector, 1)).reshape(-1, 1)


def best_coefficients(
    V: object, W: np.ndarray, mask: object, max_epochs: int, tol: float, **stated: Any
) -> tuple[np.ndarray, Status]:
    """H, and how its solver ended. `stated` is the loss, the penalties and `sum_to_one`, as `factorize` takes them.

    Squared error without a mask, `sum_to_one` or terms is solved exactly, and any other problem by iteration.
    """
    return _solved(_with_fixed_W(V, W, mask, stated), W, Limits.checked("max_epochs", max_epochs, None, tol))


def _with_fixed_W(V: object, W: np.ndarray, mask: object, stated: dict[str, Any]) -> Problem:
    on_H = {name: (0, stated[name][1]) for name in ("l1", "l2") if name in stated}  # The penalty on W is a constant.
    return as_problem(V, W.shape[1], mask, fixed_W=W, **stated | on_H)


def _solved(problem: Problem, W: np.ndarray, limits: Limits) -> tuple[np.ndarray, Status]:
    is_exact = problem.beta == 2 and not (problem.masked or problem.sum_to_one or problem.terms)
    H = (_exact if is_exact else _flat_start)(problem, problem.units.scaled("W", W.astype(float)))
    H = problem.units.restored("H", H)
    if is_exact:
        return np.minimum(H, np.finfo(problem.matrix.dtype).max).astype(problem.matrix.dtype), Status.converged
    fitted = fit(problem, W.shape[1], Auto(), (W, H), limits, np.random.default_rng(0))
    return fitted.H, fitted.status


def _exact(problem: Problem, W: np.ndarray) -> np.ndarray:
    H, alive = np.zeros((W.shape[1], problem.shape[1])), W.any(axis=0)
    W, l1, l2 = W[:, alive], problem.l1[1], problem.l2[1]
    if alive.any() and (l1 or l2):
        H[alive] = solve_gram(W.T @ W + l2 * np.eye(W.shape[1]), problem.WtV(W) - l1)
    elif alive.any():
        Q, R = linalg.qr(W, mode="economic")  # V may then stay sparse, and the condition number is not squared.
        H[alive] = nnls(R, problem.WtV(Q)).x
    return H


def _flat_start(problem: Problem, W: np.ndarray) -> np.ndarray:
    """Equal parts of all components, which add up to each column's sum."""
    sums = abs(W).sum(axis=0)
    if problem.sum_to_one:
        return np.full((len(sums), problem.shape[1]), 1 / len(sums))
    column_sums = problem.WtV(np.ones((len(W), 1), problem.matrix.dtype))
    with np.errstate(over="ignore"):
        return np.nan_to_num(abs(column_sums) / np.where(sums > 0, len(sums) * sums, np.inf)[:, None])
