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
    """For d of shape (m, p), `x` has shape (n, p) and `residual_norm` (p,); `kkt_residual` is the worst column's.

    `residual_norm` is ‖Cx − d‖, without the ridge. `method` names what ran on any column, in order.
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
    """Minimise ½‖Cx − d‖² + ½·l2·‖x‖² over lower ≤ x ≤ upper, in float64.

    Parameters
    ----------
    C : (m, n)
        Of any rank: an array, a SciPy sparse matrix, or a LinearOperator with `matvec` and `rmatvec`. The last two are
        made dense only if they are small. For a dense C and x ≥ 0, the positive entries of x belong to independent
        columns. For a large one the method works with CᵀC, and so resolves singular values down to about 1e-7 only.
    d : (m,) or (m, p)
        Each column is a problem of its own.
    max_iter, max_seconds : limits
        At a limit the result is the best feasible x so far, and is not `converged`.
    tol : float
        The KKT residual that counts as converged: each variable's gradient, over the size of the terms in it. Where C
        is ill-conditioned that proves little, and the method must also have run to its end.
    lower, upper : float or (n,), optional
        Each entry may be infinite, and the two may be equal. None is no bound. All columns of d share them.
    sum_to_one : bool
        Whether each solution must sum to one, as the shares in a mixture do.
    l2 : float
        The weight of the ridge. It keeps x from fitting the noise where C is ill-conditioned, as a blur is.

    Returns
    -------
    LeastSquaresSolution
        `x`, its `residual_norm`, `status` and `kkt_residual`, and the `method` that ran.

    Examples
    --------
    >>> nnls([[1, 0], [0, 1]], [3, -1], l2=0.5).x.round(9)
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
