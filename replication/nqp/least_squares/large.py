"""Least squares with a large sparse C or an operator: each right-hand side is a QP in CᵀC."""

from dataclasses import replace
from time import perf_counter

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from replication.core import checks
from replication.core.driver import Limits, Outcome, drive
from replication.core.errors import InputError
from replication.core.status import Status
from replication.kernels.diagonals import product_with
from replication.nqp import forms
from replication.nqp.least_squares.dense import Fitted
from replication.nqp.region import Region
from replication.nqp.solvers import auto

SMALL = 1_000_000  # Up to this many entries of C, the dense methods are quick.
FULL = 0.1  # A sparse C that stores this share of its entries saves little.
SAFE_RIDGE = 1e-7  # A ridge of this share of the diagonal of CᵀC makes it safely definite.
MOST_FILL = 10  # CᵀC is formed if that takes no more than this many multiplications for each entry of C.


def best_made_dense(C: sparse.sparray | LinearOperator) -> bool:
    m, n = C.shape
    return (m * n <= SMALL and n <= 4 * auto.SMALL) or (n <= auto.LARGEST_FULL and getattr(C, "nnz", 0) >= FULL * m * n)


def fit_large(C: sparse.sparray | LinearOperator, d: np.ndarray, l2: float, region: Region, limits: Limits) -> Fitted:
    """The limit on iterations holds for each right-hand side, and that on seconds for all together."""
    began, D = perf_counter(), checks.finite("d", d if d.ndim == 2 else d[:, None], 2)
    C = forms.as_csr("C", C) if sparse.issparse(C) else _checked_operator(C)
    G, diagonal = _gram(C)
    if l2:
        G, diagonal = _with_ridge(G, l2), diagonal + l2
    definite = bool(l2 > SAFE_RIDGE * diagonal.max(initial=0))
    X, norms = np.empty((C.shape[1], D.shape[1])), np.empty(D.shape[1])
    outcome, worst = Outcome(Status.converged, Status.converged.message), 0.0
    for j, column in enumerate(D.T):
        problem = region.as_problem(G, -np.asarray(C.T @ column, np.float64), diagonal)
        problem = replace(problem, definite=definite)
        if not np.isfinite(problem.b).all() or not np.isfinite(diagonal).all():
            raise InputError("CᵀC or Cᵀd overflows. Scale C and d down.")
        left = replace(limits, seconds=limits.seconds - (perf_counter() - began))
        run = drive(problem, problem.evaluate(region.start), auto.Auto().iterates(problem, region.start.copy()), left)
        point = auto.feasible_end(problem, run.point)
        X[:, j], norms[j] = point.x, np.linalg.norm(C @ point.x - column)
        outcome, worst = run if outcome.converged else outcome, max(worst, problem.optimality(point))
    if outcome.status is Status.unbounded:
        outcome = Outcome(Status.stalled, "C is too ill-conditioned for a method on CᵀC. Give C as a dense array.")
    return Fitted(outcome, X, norms, worst)


def _gram(C: sparse.csr_array | LinearOperator) -> tuple[forms.QPMatrix, np.ndarray]:
    """CᵀC, as a matrix if that is cheap and otherwise as an operator; and its diagonal."""
    n = C.shape[1]
    if isinstance(C, LinearOperator):
        G = forms.as_operator("C", C.T @ C)
        G = checks.finite("CᵀC", forms.as_dense("C", G), 2) if auto.best_made_dense(n, None) else G
        return G, forms.diagonal_of(G)
    Ct = sparse.csr_array(C.T)
    if n <= 4 * auto.SMALL or np.square(np.diff(C.indptr), dtype=float).sum() <= MOST_FILL * C.nnz:
        G = forms.as_csr("CᵀC", Ct @ C)
        return checks.frozen(G.toarray()) if auto.best_made_dense(n, G.nnz) else G, G.diagonal()
    times_C, times_Ct = product_with(C), product_with(Ct)
    G = LinearOperator((n, n), matvec=lambda x: times_Ct(times_C(x)), dtype=np.float64)
    return G, np.bincount(C.indices, C.data**2, n)


def _with_ridge(G: forms.QPMatrix, l2: float) -> forms.QPMatrix:
    """G + l2·I, in the form of G."""
    if isinstance(G, np.ndarray):
        return checks.frozen(G + l2 * np.eye(len(G)))
    if isinstance(G, LinearOperator):
        return LinearOperator(G.shape, matvec=lambda x: G @ x + l2 * x, dtype=np.float64)
    return forms.as_csr("CᵀC", G + l2 * sparse.eye_array(G.shape[0]))


def _checked_operator(C: LinearOperator) -> LinearOperator:
    """Refuse an operator whose `rmatvec` is missing, or is not the transpose of its `matvec`."""
    eps, rng = np.finfo(checks.working_dtype("C", np.dtype(C.dtype))).eps, np.random.default_rng(0)
    u, v = rng.standard_normal(C.shape[0]), rng.standard_normal(C.shape[1])
    try:
        Ctu, Cv = C.rmatvec(u.copy()), C.matvec(v.copy())
    except NotImplementedError as error:
        raise InputError("The operator C has no rmatvec. Least squares needs products with Cᵀ too: add it.") from error
    if not abs(u @ Cv - v @ Ctu) <= np.sqrt(eps) * (np.linalg.norm(Cv) + np.linalg.norm(Ctu)):
        raise InputError("The operator's rmatvec is not the transpose of its matvec: uᵀ(Cv) ≠ (Cᵀu)ᵀv. Check both.")
    return C
