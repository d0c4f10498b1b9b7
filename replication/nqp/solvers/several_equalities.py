"""The exact solver under several equalities: block pivoting for a guess, then an active-set method that descends.

Both keep a Cholesky factor L of M = A + QᵀQ on the free variables, where the rows of Q span those of B. The addition
changes no step that keeps Bx, and makes each block definite wherever the solution is unique. The active-set method
also keeps the free columns of B at full rank, as the simplex method keeps a basis, so that λ is unique at every step.

`kernels.active_set.descend` is the same method for one equality or none. It is compiled whole, because its steps are
too short for Python. Here a step is dominated by a triangular solve for all the rows of B, which LAPACK does best.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from replication.core.checks import frozen
from replication.kernels import active_set as steps
from replication.kernels.cholesky import Factor, backward, drop, extend, forward
from replication.kernels.optimality import gradient_and_coupling
from replication.nqp.certificates import halt_on_ray
from replication.nqp.methods import note
from replication.nqp.problem import Problem
from replication.nqp.solvers.active_set import ACCURATE
from replication.nqp.solvers.block_pivoting import free_the_interior
from replication.nqp.starts import onto_equality

MOST_PIVOTS = 30  # Block pivoting ends after this many rounds,
PATIENCE = 3  # or after this many in which the wrong variables did not become fewer.
MOST_REFINEMENTS = 5
STEPS_PER_ITERATE = 32
ROWS_AT_ONCE = 32  # M is formed this many rows at a time, so that the temporary arrays stay in the cache.
PINNED = 1e-10  # The equalities fix a variable if they leave it less than this share of its freedom.


def descend(problem: Problem, x: np.ndarray) -> Iterator[np.ndarray]:
    """Yield feasible points from a feasible x to the optimum."""
    method = _ActiveSet(problem)
    guess = onto_equality(problem, method.pivot(x))
    if problem.feasible(guess) and _twice_objective(problem, guess) <= _twice_objective(problem, x):
        x = guess
    yield x
    note("active set")
    method.choose_free(x)
    for _ in range(MOST_REFINEMENTS):
        yield from method.iterates(x)
        if problem.off_equality(x) > 1e-12:
            x[:] = onto_equality(problem, x)
        yield x
        if problem.optimality(problem.evaluate(x)) <= ACCURATE:
            return


def _twice_objective(problem: Problem, x: np.ndarray) -> float:
    """xᵀAx + 2bᵀx, from only those rows of A at which x is not zero."""
    return float(x @ (gradient_and_coupling(problem.A, problem.b, x)[0] + problem.b))


class _FreeColumns(NamedTuple):
    """The free columns of B. With their independent rows in this `order`, L⁻¹Bᵀ is `basis` times `triangle`ᵀ."""

    B: np.ndarray
    basis: np.ndarray
    triangle: np.ndarray
    order: np.ndarray


class _ActiveSet:
    """The factor on the free variables, and the multipliers of the scaled equalities."""

    def __init__(self, problem: Problem) -> None:
        movable = problem.lower < problem.upper
        sizes = np.ldexp(1.0, np.frexp(np.abs(problem.B * movable / problem.root).max(axis=1))[1])
        self.problem, self.B, self.c = problem, problem.B / sizes[:, None], problem.c / sizes
        self.columns = self.B * movable / problem.root
        Q = linalg.solve_triangular(np.linalg.qr(self.columns.T, mode="r"), self.columns, trans="T") * problem.root
        # A row of M is formed only when its variable is freed. From a warm start, most never are.
        self.Q, self.M, self.is_formed = Q, np.empty(problem.A.shape), np.zeros(len(movable), bool)
        self.factor = Factor(frozen(self.M))
        self.root, self.multipliers = np.sqrt(problem.diagonal + (Q * Q).sum(axis=0)), np.zeros(len(sizes))

    def form_rows(self, variables: np.ndarray) -> None:
        """Make sure that M has the rows of these variables."""
        new = variables[~self.is_formed[variables]]
        for first in range(0, len(new), ROWS_AT_ONCE):
            rows = new[first : first + ROWS_AT_ONCE]
            self.M[rows] = self.problem.A[rows] + self.Q[:, rows].T @ self.Q
        self.is_formed[new] = True

    def set_free(self, x: np.ndarray, free: np.ndarray) -> bool:
        """Put these variables in the factor, or as many as are independent. True if all are."""
        self.form_rows(np.flatnonzero(free))
        return free_the_interior(self.problem, self.factor, x, free)

    def free_columns(self) -> _FreeColumns:
        free, L = self.factor.members, self.factor.L
        B = self.B[:, free]
        U = linalg.solve_triangular(L[: len(free), : len(free)], B.T, lower=True, check_finite=False)
        basis, triangle, order = linalg.qr(U, mode="economic", pivoting=True, check_finite=False)
        rank = np.count_nonzero(np.abs(triangle.diagonal()) > 1e-14 * np.abs(triangle.diagonal()).max(initial=0))
        return _FreeColumns(B, basis[:, :rank], np.ascontiguousarray(triangle[:rank, :rank].T), order[:rank])

    def newton(self, x: np.ndarray, gradient: np.ndarray, columns: _FreeColumns) -> np.ndarray:
        """The step to the minimum over the free variables on Bx = c. Updates λ."""
        free, L = self.factor.members, self.factor.L
        B, basis, triangle, order = columns
        closing = (self.c - self.B @ x)[order]
        forward(triangle, closing)
        for _ in range(2):  # The second pass is free of the rounding of a λ that was far off.
            d = -(gradient[free] + self.multipliers @ B)
            forward(L, d)
            along = d @ basis - closing
            backward(triangle, change := along.copy())
            self.multipliers[order] += change
        d -= basis @ along
        backward(L, d)
        return d

    def pivot(self, x: np.ndarray) -> np.ndarray:
        """Solve on a guessed free set and swap every wrong variable at once. The result need not meet Bx = c.

        The first guess is the free set of x, so a start near the answer needs few rounds and a small factor.
        """
        note("block pivoting")
        A, b, lower, upper = self.problem.A, self.problem.b, self.problem.lower, self.problem.upper
        free, best, fewest, failures = (lower < x) & (x < upper), x, len(x) + 1, 0
        if np.count_nonzero(free) < len(self.B):  # So few could not meet the equalities.
            free = lower < upper
        for _ in range(MOST_PIVOTS):
            if not free.any() or not self.set_free(x, free):
                break
            trial, columns = x.copy(), self.free_columns()
            trial[self.factor.members] += self.newton(x, gradient_and_coupling(A, b, x)[0], columns)
            # That λ belongs to M, and differs from the λ of A if x was off the equalities. A second solve corrects it.
            slope = gradient_and_coupling(A, b, trial)[0]
            self.newton(trial, slope, columns)
            slope += self.multipliers @ self.B
            x = np.clip(trial, lower, upper)
            wrong = (trial != x) | (~free & np.where(slope < 0, x < upper, (slope > 0) & (x > lower)))
            if (count := np.count_nonzero(wrong)) < fewest:
                best, fewest, failures = x, count, 0
            if not count or (failures := failures + 1) > PATIENCE:
                break
            free = free ^ wrong
        return (onto_equality(self.problem, best, only_free=True) if fewest else best).copy()

    def choose_free(self, x: np.ndarray) -> None:
        """Free the variables between their bounds as far as they are independent, and more until B has full rank."""
        factor, lengths = self.factor, np.linalg.norm(self.columns, axis=0)
        self.set_free(x, (self.problem.lower < x) & (x < self.problem.upper))
        columns = self.columns / np.where(lengths > 0, lengths, 1)
        spanned = linalg.orth(columns[:, factor.members], PINNED)
        columns -= spanned @ (spanned.T @ columns)
        columns[:, factor.members] = 0
        if missing := len(columns) - spanned.shape[1]:
            total = min(factor.count + missing, len(x))
            factor.index[factor.count : total] = linalg.qr(columns, mode="r", pivoting=True)[1][: total - factor.count]
            self.form_rows(factor.index[:total])
            factor.count = extend(factor.A, factor.index[:total], np.ones(len(x)), 0.0, 1e-15, factor.L, factor.count)
        self.multipliers[:] = 0

    def iterates(self, x: np.ndarray) -> Iterator[np.ndarray]:
        """Move x in place to the optimum, freeing one variable at a time."""
        problem, factor, rng = self.problem, self.factor, np.random.default_rng(0)
        A, b, lower, upper = problem.A, problem.b, problem.lower, problem.upper
        barred, newest = np.zeros(len(x), bool), -1  # `barred` marks those tried in vain since the last progress
        best, best_gradient, idle, admitted = x.copy(), gradient_and_coupling(A, b, x)[0], 0, 0
        ray = np.zeros(len(x))
        while idle < 10 * (len(x) + len(self.B)):  # Only rounding can keep the method so long at one point.
            before = set(factor.members)
            for dropped, _ in enumerate(self.minimise_on_free(x), 1):
                if dropped % STEPS_PER_ITERATE == 0:
                    yield x
            gradient, coupling = gradient_and_coupling(A, b, x)
            shift_terms = np.abs(self.multipliers) @ np.abs(self.B)
            slope, own_terms = gradient + self.multipliers @ self.B, np.abs(b) + 4 * shift_terms
            rounding = steps.ROUNDING * np.abs(x - best) @ (own_terms + coupling)
            moved = np.abs((x - best) * self.root).max() > 1e-14 * np.abs(x * self.root).max()
            idle += 1
            if moved and (x - best) @ (slope + best_gradient + self.multipliers @ self.B) < -rounding:
                best, best_gradient, idle, barred[:] = x.copy(), gradient, 0, False
            elif newest >= 0 and before - set(factor.members) == {newest}:
                # The variable that was just freed went straight back to a bound, so its slope was only rounding error.
                barred[newest] = True
            excluded = barred.copy()
            excluded[factor.members] = True
            newest = steps.steepest_variable(x, lower, upper, slope, own_terms, coupling, self.root, excluded)
            if newest < 0:
                return
            if idle > len(self.B):  # At a degenerate point the steepest choice can cycle. A random choice breaks out.
                excluded |= rng.random(len(x)) < 0.5
                other = steps.steepest_variable(x, lower, upper, slope, own_terms, coupling, self.root, excluded)
                newest = newest if other < 0 else other
            self.form_rows(np.full(1, newest))
            given = factor.A, b, lower, upper, self.root, x, factor.L, factor.index, factor.count
            state, factor.count = steps.admit(*given, newest, slope[newest], ray)
            if state == steps.UNBOUNDED:
                halt_on_ray(problem, x, ray)
            barred[newest] = state != steps.WORKING
            admitted += 1
            if admitted >= STEPS_PER_ITERATE and not idle:  # The driver would take idle steps for a stall.
                admitted = 0
                yield x

    def minimise_on_free(self, x: np.ndarray) -> Iterator[None]:
        """Go to the minimum over the free variables. Fix each that meets a bound on the way, and yield after it."""
        problem, factor = self.problem, self.factor
        bounds = problem.lower, problem.upper
        while factor.count:
            columns = self.free_columns()
            d = self.newton(x, gradient_and_coupling(problem.A, problem.b, x)[0], columns)
            length, blocker = steps.first_bound(x, *bounds, factor.index, d, 1.0)
            # If the equalities alone fix the blocking variable, its move is only rounding error. It stays free, since
            # the free columns of B would otherwise lose their full rank.
            while blocker >= 0 and self.is_pinned(blocker, columns.basis):
                i = factor.index[blocker]
                x[i], d[blocker] = bounds[int(d[blocker] > 0)][i], 0
                length, blocker = steps.first_bound(x, *bounds, factor.index, d, 1.0)
            steps.move(x, *bounds, factor.index, d, length, blocker)
            if blocker < 0:
                return
            drop(factor.L, factor.index, factor.count, np.full(1, blocker))
            factor.count -= 1
            yield

    def is_pinned(self, position: int, basis: np.ndarray) -> bool:
        """Whether the equalities alone fix a free variable, which they do if its unit vector is in their row space."""
        unit = np.zeros(self.factor.count)
        unit[position] = 1
        forward(self.factor.L, unit)
        return bool(np.linalg.norm(unit - basis @ (unit @ basis)) <= PINNED * np.linalg.norm(unit))
