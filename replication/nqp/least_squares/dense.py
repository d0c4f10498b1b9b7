"""Least squares with a dense C: on CᵀC where that is well conditioned, and on C itself otherwise."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from replication.core import checks
from replication.core.driver import Limits, Outcome, Scorer, drive
from replication.core.errors import InputError
from replication.kernels import lawson_hanson
from replication.kernels.compiling import FEW_NUMBERS, for_size
from replication.kernels.entries import largest_in_columns
from replication.kernels.small_qp import solve_small
from replication.kernels.updated_qr import padded
from replication.nqp import gram
from replication.nqp.methods import note
from replication.nqp.region import Region
from replication.nqp.solvers.active_set import ACCURATE

MAX_CONDITION = 1e6  # If CᵀC, scaled to a unit diagonal, has a larger condition number, C itself is used.
SCALED_EXPONENT = 400  # A d of extreme size is brought to 2**400: its square is finite, and its small entries survive.
MIN_BATCHED = 8  # This many right-hand sides fill the lanes of one SIMD vector.
SMALL = 10_000  # For so few entries, NumPy is as quick as a kernel that must first be compiled.
LARGE = 500_000  # If C has more entries, a first answer from CᵀC saves time even where it is inaccurate.
WORK_PER_ITERATION = 1e8  # The driver checks its limits after about this many multiplications on C.


class Fitted(NamedTuple):
    outcome: Outcome
    X: np.ndarray
    residual_norms: np.ndarray
    kkt_residual: float


def fit_dense(C: np.ndarray, d: np.ndarray, l2: float, region: Region, limits: Limits) -> Fitted:
    """Scale the problem by powers of two, which is exact, solve it, and scale the answer back."""
    D = np.ascontiguousarray(d if d.ndim == 2 else d[:, None], np.float64)
    m, n = C.shape
    if l2:  # The ridge is n further rows, which ask that √l2·x be zero.
        C, D = checks.frozen(np.vstack([C, math.sqrt(l2) * np.eye(n)])), np.pad(D, ((0, n), (0, 0)))
    sizes, column_sizes = _largest_in_columns(checks.frozen(D)), _largest_in_columns(C)
    if not np.isfinite(sizes).all():
        checks.finite("d", d, 1, 2)
    X = np.repeat(region.start[:, None], D.shape[1], axis=1)

    # A column of zeros would make every C look singular, so it is left out, unless it counts in a total. The variables
    # of a total keep their common unit, and so do the right-hand sides if they share more than x ≥ 0.
    used = (column_sizes > 0) | (region.total is not None)
    if region.total is not None:
        column_sizes[:] = column_sizes.max(initial=0)
    if not region.is_nonnegative:
        sizes[:] = max(sizes.max(initial=0), (column_sizes * np.abs(region.start)).max(initial=0))
    C_exponents, D_exponents = np.frexp(column_sizes[used])[1], np.frexp(sizes)[1]
    extreme = max(np.abs(each).max(initial=0) for each in (C_exponents, D_exponents)) > 100
    D_exponents = D_exponents - SCALED_EXPONENT if extreme else np.zeros_like(D_exponents)
    problem = _LeastSquares(
        np.ldexp(C if used.all() else C.compress(used, axis=1), -C_exponents),
        np.ldexp(D, -D_exponents) if extreme else D,
        _scaled(region, used, C_exponents - (D_exponents[0] if len(D_exponents) else 0)),
    )
    run = drive(problem, problem.at_start(), _iterates(problem), limits)
    R = problem.C[:m] @ run.point.X
    R -= problem.D[:m]
    if extreme:
        with np.errstate(over="ignore"):
            X[used] = np.ldexp(run.point.X, D_exponents - C_exponents[:, None])
            norms = np.ldexp(np.hypot.reduce(R, axis=0, initial=0), D_exponents)
        if not np.isfinite(X).all():
            raise InputError("The solution is too large for float64. Scale d down, or the small columns of C up.")
    else:
        X[used], norms = run.point.X * np.ldexp(1.0, -C_exponents)[:, None], np.sqrt(np.einsum("ij,ij->j", R, R))
    return Fitted(run, X, norms, problem.worst_residual(run.point))


def _largest_in_columns(D: np.ndarray) -> np.ndarray:
    return largest_in_columns(D) if D.size > SMALL else np.abs(D).max(axis=0, initial=0)


def _scaled(region: Region, used: np.ndarray, exponents: np.ndarray) -> Region:
    with np.errstate(over="ignore"):
        lower, upper = (checks.frozen(np.ldexp(each[used], exponents)) for each in (region.lower, region.upper))
    return Region(lower, upper, None if region.total is None else math.ldexp(region.total, int(exponents[0])))


class _Iterate(NamedTuple):
    X: np.ndarray
    last: bool  # the method has run to its end on every column


@dataclass
class _Point:
    X: np.ndarray
    last: bool
    GX: np.ndarray
    objective: float
    residuals: np.ndarray | None = None  # each column's, kept once they are known


class _LeastSquares(Scorer[_Point]):
    """min ‖CX − D‖ over a region, with G = CᵀC and B = CᵀD. Only this module's own method yields to it.

    Under a total, G and B include the row Σx = total. That changes no solution, and G is then definite wherever the
    solution is unique.
    """

    def __init__(self, C: np.ndarray, D: np.ndarray, region: Region) -> None:
        self.C, self.D, self.region, self.G, self.B = C, D, region, C.T @ C, C.T @ D
        if region.total is not None:
            self.G += 1
            self.B += region.total
        self.G = checks.frozen(self.G)
        self.well_conditioned = gram.condition(self.G) <= MAX_CONDITION
        self._latest: _Point | None = None

    def at_start(self) -> _Point:
        X = np.repeat(self.region.start[:, None], self.B.shape[1], axis=1)
        return self.evaluate(_Iterate(X, not X.size)) if self.region.start.any() else _Point(X, not X.size, X, 0.0)

    def evaluate(self, iterate: _Iterate) -> _Point:
        if self._latest is None or iterate.X is not self._latest.X:
            X, GX = iterate.X, self.G @ iterate.X
            self._latest = _Point(X, iterate.last, GX, float(np.vdot(X, GX) / 2 - np.vdot(X, self.B)))
        return self._latest if iterate.last == self._latest.last else replace(self._latest, last=iterate.last)

    def residuals(self, point: _Point) -> np.ndarray:
        """The KKT residual of each column."""
        if point.residuals is None and self.well_conditioned:
            cancels = self.G.min() < 0 or self.region.lower.min() < 0
            coupling = np.abs(self.G) @ np.abs(point.X) if cancels else point.GX
            point.residuals = self.region.residuals(point.X, point.GX, coupling, self.B, np.sqrt(self.G.diagonal()))
        elif point.residuals is None:
            point.residuals = _residuals_against_C(self.C, self.D, point.X, self.region, shared=1e-7)
        return point.residuals

    def worst_residual(self, point: _Point) -> float:
        return float(self.residuals(point).max(initial=0))

    def optimality(self, point: _Point) -> float:
        return self.worst_residual(point) if self.well_conditioned or point.last else math.inf

    def worth_checking(self, iteration: int, before: _Point, after: _Point, tol: float) -> bool:
        return iteration > 0

    def unmoved(self, before: _Point, after: _Point) -> bool:
        return False

    def magnitude(self) -> float:
        return math.inf


def _residuals_against_C(C: np.ndarray, D: np.ndarray, X: np.ndarray, region: Region, shared: float) -> np.ndarray:
    """Each column's KKT residual, without CᵀC.

    A QR factorisation spreads its rounding over all rows, so each row counts as at least `shared` of the largest fit.
    """
    fit = np.abs(C) @ np.abs(X)
    terms = np.abs(C).T @ (np.abs(D) + fit + shared * fit.max(axis=0, initial=0))
    if region.total is not None:  # The total is then one of the rows.
        terms += np.abs(X).sum(axis=0)
    return region.residuals(X, C.T @ (C @ X - D), terms, np.zeros(X.shape), np.ones(len(X)))


def _iterates(problem: _LeastSquares) -> Iterator[_Iterate]:
    (n, p), region = problem.B.shape, problem.region
    X, unfinished = np.repeat(region.start[:, None], p, axis=1), np.arange(p if n else 0)
    is_batched = n <= gram.MAX_BATCHED and p >= MIN_BATCHED
    if problem.well_conditioned and (is_batched or (0 < n * n <= FEW_NUMBERS and region.total is None)):
        X = gram.solve_together(problem.G, problem.B, region)[0] if is_batched else _by_small_pivoting(problem, X)
        yield _Iterate(X, last=False)
        unfinished = np.flatnonzero(problem.residuals(problem.evaluate(_Iterate(X, last=False))) > ACCURATE)
    if problem.well_conditioned or (problem.C.size > LARGE and n > gram.MAX_BATCHED and region.is_nonnegative):
        for X in _on_gram(problem, X, unfinished):  # noqa: B020
            yield _Iterate(X, last=False)
    if not problem.well_conditioned and len(unfinished):
        for X in _on_C(problem, X):  # noqa: B020
            yield _Iterate(X, last=False)
    yield _Iterate(X, last=True)


def _by_small_pivoting(problem: _LeastSquares, start: np.ndarray) -> np.ndarray:
    """A column that the small method cannot solve stays at its start."""
    note("small pivoting")
    solve, region, Xt = for_size(solve_small, problem.G.size), problem.region, start.T.copy()
    is_solved = [
        solve(problem.G, -b, region.lower, region.upper, x, np.empty(2)) <= ACCURATE
        for b, x in zip(problem.B.T, Xt, strict=True)
    ]
    return np.where(is_solved, Xt.T, start)


def _on_gram(problem: _LeastSquares, X: np.ndarray, unfinished: np.ndarray) -> Iterator[np.ndarray]:
    """Each iteration moves every unfinished column on by one step of the exact QP solver."""
    columns = {j: gram.column_steps(problem.G, problem.B[:, j], X[:, j].copy(), problem.region) for j in unfinished}
    while columns:
        X = X.copy()
        for j, steps in list(columns.items()):
            if (x := next(steps, None)) is None:
                del columns[j]
            elif problem.well_conditioned or _fits_better(problem.C, problem.D[:, j], x, X[:, j]):
                X[:, j] = x
        yield X


def _fits_better(C: np.ndarray, d: np.ndarray, x: np.ndarray, other: np.ndarray) -> bool:
    """An ill-conditioned CᵀC can cause a step back, which a run that meets a limit must not end on."""
    return bool(np.linalg.norm(C @ x - d) <= np.linalg.norm(C @ other - d))


def _on_C(problem: _LeastSquares, X: np.ndarray) -> Iterator[np.ndarray]:
    """Lawson and Hanson's method, for one column after another. A tall C is first replaced by its triangle R."""
    note("Lawson-Hanson")
    C, D, region, unfinished = problem.C, problem.D, problem.region, np.arange(X.shape[1])
    if len(C) > 2 * C.shape[1]:  # R has the same solution and fewer rows, but mixes the entries of d.
        Q, R = np.linalg.qr(C)
        for X in _lawson_hanson(R, Q.T @ D, region, X, unfinished):  # noqa: B020
            yield X
        unfinished = np.flatnonzero(_residuals_against_C(C, D, X, region, shared=0) > ACCURATE)
    if len(unfinished):
        yield from _lawson_hanson(C, D[:, unfinished], region, X, unfinished)


def _lawson_hanson(
    C: np.ndarray, D: np.ndarray, region: Region, X: np.ndarray, columns: np.ndarray
) -> Iterator[np.ndarray]:
    exact_row = -1 if region.total is None else len(C)
    if region.total is not None:
        C, D = np.vstack([C, np.ones(C.shape[1])]), np.vstack([D, np.full(D.shape[1], region.total)])
    Ct, Dt, Xt, space = padded(C.T), padded(D.T), X.T[columns].copy(), lawson_hanson.workspace(*C.shape)
    # Scoring all the columns after each iteration must cost less than the iteration does.
    work, solved = max(WORK_PER_ITERATION, 4.0 * len(X) * X.size), False
    while not solved:
        solved = lawson_hanson.solve_columns(Ct, Dt, region.lower, region.upper, exact_row, Xt, space, work)
        X = X.copy()
        X[:, columns] = Xt.T
        yield X
