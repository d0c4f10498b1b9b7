"""`nnls`: check the input, and hand it to the method for its form."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from replication.core import checks
from replication.core.driver import Limits, Outcome
from replication.core.errors import InputError
from replication.core.warnings import listing_warnings
from replication.nqp import forms, methods
from replication.nqp.bounds import as_bounds
from replication.nqp.least_squares.dense import fit_dense
from replication.nqp.least_squares.large import best_made_dense, fit_large
from replication.nqp.region import Region

SMALLER = "A dense C of n columns needs n×n matrices. Give C as a sparse matrix or an operator, or use fewer variables."


@dataclass(frozen=True)
class LeastSquaresSolution(Outcome):
    """The answer to a least-squares problem within bounds, as `nnls` returns it.

    Attributes
    ----------
    x : ndarray of shape (n,) or (n, p)
        The solution, with a column for each column of d.
    residual_norm : float or ndarray of shape (p,)
        ‖Cx − d‖ for each column of d, without the ridge.
    kkt_residual : float
        The distance from optimality, for the worst variable of the worst column.
    method : str
        What ran on any column, in order.
    status : Status
        How the run ended.
    converged : bool
        Whether the status is "converged".
    message : str
        What the status means, and what to try.
    warnings : tuple of str
        Sentences that say when not to trust the answer, each with its cause and its remedy.

    Examples
    --------
    >>> from replication import nqp
    >>> solution = nqp.nnls([[1, 0], [0, 1]], [[3, 1], [-4, 2]])
    >>> solution.x.shape, solution.residual_norm.round(6)
    ((2, 2), array([4., 0.]))
    """

    x: np.ndarray
    residual_norm: float | np.ndarray
    kkt_residual: float
    method: str = field(default="", kw_only=True)


@listing_warnings
@checks.refusing_if_memory_runs_out(SMALLER)
def nnls(
    C: Any,
    d: ArrayLike,
    max_iter: int = 10_000,
    max_seconds: float | None = None,
    tol: float = 1e-9,
    *,
    lower: ArrayLike | None = 0,
    upper: ArrayLike | None = None,
    sum_to_one: bool = False,
    l2: float = 0.0,
) -> LeastSquaresSolution:
    """Solve nonnegative least squares, or least squares within any bounds, for one right-hand side or many.

    It minimises ½‖Cx − d‖² + ½·l2·‖x‖² over lower ≤ x ≤ upper, in float64. No input is ever changed.

    Parameters
    ----------
    C : array_like, sparse matrix or LinearOperator, of shape (m, n)
        The matrix, of any rank. An operator needs `matvec` and `rmatvec`.
    d : array_like of shape (m,) or (m, p)
        The right-hand side. Each column is a problem of its own.
    max_iter : int, default 10000
        The limit on iterations. At a limit the result is the best feasible x so far, and is not `converged`.
    max_seconds : float, optional
        The limit on the solver's own time. By default there is none.
    tol : float, default 1e-9
        The KKT residual that counts as converged: each variable's gradient, over the size of the terms in it. Where C
        is ill-conditioned that proves little, and the method must also have run to its end.
    lower : float, array_like of shape (n,) or None, default 0
        The lower bound, which all columns of d share. Any entry may be −∞, and None means that there is no bound.
    upper : float or array_like of shape (n,), optional
        The upper bound, likewise. By default there is none. Equal bounds fix a variable.
    sum_to_one : bool, default False
        Whether each solution must sum to one, as the shares in a mixture do.
    l2 : float, default 0
        The weight of the ridge. It keeps x from fitting the noise where C is ill-conditioned, as a blur is.

    Returns
    -------
    LeastSquaresSolution
        `x`, its `residual_norm`, `status` and `kkt_residual`, and the `method` that ran.

    Notes
    -----
    For a dense C and x ≥ 0 the answer is a vertex: the positive entries of x belong to independent columns of C.

    A sparse C or an operator is made dense only if it has at most a million entries and 2000 columns, or if a tenth of
    its entries are stored. A larger one is solved through CᵀC, one column of d after another, so singular values under
    about 1e-7 of the largest are lost.

    Examples
    --------
    >>> from replication import nqp
    >>> nqp.nnls([[1, 0], [0, 1]], [3, -1]).x.round(6)
    array([3., 0.])
    >>> nqp.nnls([[1, 0], [0, 1]], [3, -1], l2=0.5).x.round(6)
    array([2., 0.])
    """
    limits = Limits.checked("max_iter", max_iter, max_seconds, tol)
    l2 = checks.number("l2", l2, 0)
    checks.same_labels("d", d, "index", "C", C, "index")
    for name, bound in (("lower", lower), ("upper", upper)):
        checks.same_labels(name, bound, "index", "C", C, "columns")
    if not isinstance(sum_to_one, bool | np.bool_):
        raise InputError(f"sum_to_one is {sum_to_one!r}. Give True or False.")
    if not (sparse.issparse(C) or isinstance(C, LinearOperator)) or len(C.shape) != 2 or best_made_dense(C):
        C = checks.finite("C", forms.as_dense("C", C), 2)
        checks.fits_in_memory(f"CᵀC for {C.shape[1]} columns", 24 * C.shape[1] ** 2, SMALLER)
    given = checks.array("d", d, 1, 2)
    if len(given) != C.shape[0]:
        raise InputError(f"C has {C.shape[0]} rows and d has {len(given)}. Give d one row for each row of C.")
    region = Region(*as_bounds(lower, upper, C.shape[1]), 1.0 if sum_to_one else None)
    fit = fit_dense if isinstance(C, np.ndarray) else fit_large
    with methods.recorded() as noted:
        outcome, X, norms, residual = fit(C, given, l2, region, limits)
    x, norm = (X, norms) if given.ndim == 2 else (X[:, 0], float(norms[0]))
    return LeastSquaresSolution(outcome.status, outcome.message, x, norm, residual, method=", ".join(noted))
