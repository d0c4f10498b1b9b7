"""Rounds of projected gradient steps and of conjugate gradients, after Moré and Toraldo's GPCG.

The gradient steps free and fix many variables at once, and conjugate gradients then minimise over the free ones. They
are preconditioned by the diagonal, or by multigrid if A is like a Laplacian. If that has cost as much as a direct
method would, and A has a band that fits in memory, an interior-point method takes one turn. The last resort, for a few
thousand variables, is the dense exact solver. So an unlucky first choice costs a factor of about two.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from replication.core.driver import Halt
from replication.core.status import Status
from replication.kernels.box_steps import weighted_square
from replication.nqp.methods import note
from replication.nqp.problem import EPS, Problem, as_dense_problem
from replication.nqp.solvers.exact import Exact
from replication.nqp.solvers.large import interior_point, moves, multigrid, rays
from replication.nqp.solvers.large.band import Band
from replication.nqp.solvers.large.equalities import Equalities
from replication.nqp.solvers.large.moves import Linear, Model
from replication.nqp.starts import onto_equality

USUAL_STEPS, MOST_STEPS, MOST_WITH_MULTIGRID = 16, 512, 24  # These count the gradient steps in a round.
SETTLED_STEPS = 2  # They are fewer still once the free variables no longer change.
# A round makes at most this many iterations of conjugate gradients at first, so that the driver can check its limits
# soon. The number doubles whenever it is reached.
FIRST_ITERATIONS = 100
PATIENCE = 1000  # After this many products, it costs little more to look for a band, or for an endless ray.
SEARCH_SHARE = 4  # The search for that ray gets one product for so many of the solver's.
FACTORS = 20  # The interior-point method usually needs this many factorisations.
LARGEST_DENSE = 6000  # The dense solver is the last resort for up to this many variables,
UNFINISHED = 1e-10  # if the KKT residual is still above this.
NEAR_ROUNDING = 100 * EPS
MOST_FAILURES = 12


class Rounds:
    """The state of one solve."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.D, self.products = problem, problem.root**2, 0
        self.entries: sparse.csr_array | None = problem.A if isinstance(problem.A, sparse.sparray) else None
        self.like_laplacian = self.entries is not None and multigrid.suits(self.entries, self.D)
        self.equalities = Equalities(problem.B, problem.c, self.D, self.times_A)
        self.has_factorised = False
        # This is the work of a product, of the vector operations around it and of Python, in entries of A.
        self.work_of_product = (0 if self.entries is None else self.entries.nnz) + 15 * len(self.D) + 30_000
        self.failures, self.least_norm = 0, np.inf

    def iterates(self, x: np.ndarray) -> Iterator[np.ndarray]:
        """Yield x after each round. It keeps the bounds, but meets the equalities only in the limit."""
        if len(self.problem.c):
            self.equalities.cancel((self.times_A(x) + self.problem.b) / self.D)
        steps, step, iterations = USUAL_STEPS, 1.0, FIRST_ITERATIONS
        search = rays.RaySearch(self.problem)
        while (model := self._model(x)) is not None:
            note("projected gradient")
            move, step = moves.gradient_steps(model, steps, step)
            attempts = steps // USUAL_STEPS
            move, made, useful, _ = moves.face_steps(model, move, self._preconditioner, iterations, attempts)
            if search.finds_ray((self.products - PATIENCE) // SEARCH_SHARE, move.s, x):
                raise Halt(Status.unbounded)
            x = self._moved(x, model, move.s)
            del model, move  # This frees their memory while the driver scores x.
            yield x
            iterations *= 2 if made == iterations else 1
            steps = self._next_steps(steps, useful)
            if self._time_to_factorise():
                self.has_factorised = True
                for x in self._interior_point(x):  # noqa: B020
                    yield x
            elif self._time_to_go_dense():
                break
        # The rounds can also end short of the optimum, where a boundary still creeps through variables near zero.
        if len(x) <= LARGEST_DENSE and self.problem.optimality(self.problem.evaluate(x)) > UNFINISHED:
            note("dense last resort")
            yield from Exact().iterates(dense := as_dense_problem(self.problem), onto_equality(dense, x))

    def times_A(self, v: np.ndarray) -> np.ndarray:
        self.products += 1
        return self.problem.times_A(v)

    def _next_steps(self, steps: int, were_enough: bool) -> int:
        """Fewer gradient steps if these found the right free variables, and otherwise more."""
        if were_enough:
            return max(steps // 2, USUAL_STEPS) if steps > USUAL_STEPS else SETTLED_STEPS
        return min(max(2 * steps, USUAL_STEPS), MOST_WITH_MULTIGRID if self.like_laplacian else MOST_STEPS)

    def _times_hessian(self, v: np.ndarray) -> np.ndarray:
        return self.times_A(v) + self.equalities.times_hessian(v) if len(self.problem.c) else self.times_A(v)

    def _model(self, x: np.ndarray) -> Model | None:
        """The Lagrangian as seen from x, or None if only rounding is left of its gradient."""
        problem, equalities, gap = self.problem, self.equalities, self.equalities.gap(x)
        gradient, low, high = self.times_A(x) + problem.b, problem.lower - x, problem.upper - x
        model = Model(self._times_hessian, self.D, gradient + equalities.gradient(gap), low, high)
        if equalities.update(gap, model.norm_of_gradient()):
            model = Model(self._times_hessian, self.D, gradient + equalities.gradient(gap), low, high)

        # Near the end, an entry of the gradient that is within the rounding error of its own terms is set to zero. It
        # would otherwise hide those of much smaller variables. That threshold doubles after a round without progress.
        terms, free = np.abs(problem.b) + self.D * np.abs(x), model.free(0.0, model.g)
        if model.norm_of_gradient() > NEAR_ROUNDING * np.sqrt(weighted_square(free * terms / self.D, self.D)):
            return model
        model.g[np.abs(model.g) <= EPS * 2**self.failures * terms] = 0
        norm = model.norm_of_gradient() + np.sqrt(equalities.squared_length(gap))
        self.failures += norm > self.least_norm / 2
        self.least_norm = min(self.least_norm, norm)
        return model if norm and self.failures <= MOST_FAILURES else None

    def _moved(self, x: np.ndarray, model: Model, s: np.ndarray) -> np.ndarray:
        """x + s, and exactly on each bound that s reaches."""
        lower, upper = self.problem.lower, self.problem.upper
        return np.where(s <= model.low, lower, np.where(s >= model.high, upper, np.clip(x + s, lower, upper)))

    def _preconditioner(self, free: np.ndarray) -> Linear:
        note("conjugate gradients")
        if self.like_laplacian:
            note("multigrid")
            return multigrid.Multigrid(self.entries, self.times_A, self.D, free)
        return moves.by_diagonal(self.D, free)

    @cached_property
    def _band(self) -> Band:
        return Band(self.entries, self.D)

    def _time_to_factorise(self) -> bool:
        if self.has_factorised or self.entries is None or self.products < PATIENCE:
            return False
        return self._band.fits and self.products * self.work_of_product > FACTORS * self._band.cost

    def _time_to_go_dense(self) -> bool:
        n, work = len(self.D), self.products * self.work_of_product
        return n <= LARGEST_DENSE and self.products > 2 * PATIENCE and work > n**3 / 4

    def _interior_point(self, x: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the best guess so far after every few iterations."""
        note("interior point")
        problem, best = self.problem, x
        model = Model(self.times_A, self.D, self.times_A(x) + problem.b, problem.lower - x, problem.upper - x)
        least = self._merit(model, x, np.zeros(len(x)), self.equalities.multipliers)
        guesses = interior_point.guesses(model, self._band, self.equalities, problem.B @ x - problem.c)
        for iteration, (s, multipliers) in enumerate(guesses, 1):
            if (merit := self._merit(model, x, s, multipliers)) <= least:
                best, least, self.equalities.multipliers = self._moved(x, model, s), merit, multipliers
            if iteration % 4 == 0:  # The driver would take a longer run of equal iterates for a stall.
                yield best
        yield best

    def _merit(self, model: Model, x: np.ndarray, s: np.ndarray, multipliers: np.ndarray) -> float:
        """The change in the objective; or under equalities, which may be broken, the distance from a KKT point."""
        problem, As = self.problem, self.times_A(s)
        if not len(problem.c):
            return float(s @ (model.g + As / 2))
        step = np.clip(s - (model.g + As + multipliers @ problem.B) / self.D, model.low, model.high) - s
        return weighted_square(step, self.D) + self.equalities.squared_length(problem.B @ (x + s) - problem.c)
