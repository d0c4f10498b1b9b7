"""Newton steps in blocks of four components, with extrapolation: the tuned solver for every loss but squared error."""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from replication.core.errors import InputError
from replication.kernels.block_newton import Scores, Step, half_step
from replication.kernels.slices import Operand
from replication.matrices.sliced import Sliced, can_be_sliced, entries_to_slice, weights_to_slice
from replication.nmf.objective import FLOAT32, FLOAT64, Fit
from replication.nmf.problem import Problem
from replication.nmf.solvers.majorization import Majorization
from replication.nmf.surplus import with_twins_parted

SMALL_PRODUCT = 1e5  # float32 saves no time in a product of fewer multiplications.
FLOAT32_DECADES = 24  # float32 is used only if the powers of V that the steps need lie within 10^±24.
MULTIPLICATIVE_EPOCHS = 2
FAILURES = {FLOAT32: 4, FLOAT64: 10}  # After so many epochs in a row without a gain, a precision is given up.


@dataclass(frozen=True)
class BlockNewton:
    """An epoch steps in each row of W and then in each column of H, in random blocks of four components.

    The first two epochs are multiplicative, which finds the scale. The later ones minimise a quadratic model in each
    block, and extrapolate as Ang and Gillis do. An epoch may fail to descend, so the solver yields its best pair.
    With `mixed_precision` it works in float32 for as long as float32 can tell a gain from rounding.
    """

    mixed_precision: bool = True

    citation: ClassVar[str] = "hsieh2011"
    monotone: ClassVar[bool] = True
    accepts_loss: ClassVar[bool] = True
    accepts_mask: ClassVar[bool] = True
    accepts_weights: ClassVar[bool] = True
    accepts_penalty: ClassVar[bool] = True
    accepts_fixed_W: ClassVar[bool] = True

    def check(self, problem: Problem) -> None:
        if not can_be_sliced(problem.matrix, needs_zeros=problem.beta != 1):
            raise InputError(
                "BlockNewton needs V in memory. It takes a large sparse V only under loss='kl', or with a sparse mask. "
                "Use solver='auto'."
            )

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Fit]:
        V = entries_to_slice(problem.matrix, needs_zeros=problem.beta != 1)
        weights = weights_to_slice(problem.matrix)
        H = with_twins_parted(W, H, problem.fixed_columns, problem.sum_to_one, rng)
        best, pace = problem.scored(W, H), _Pace()
        if self.mixed_precision and _suits_float32(problem, V if isinstance(V, np.ndarray) else V.data, len(H)):
            best = yield from _Descent(problem, Sliced(V, FLOAT32, weights), pace, rng).run(best)
            problem.refine(best)
        best = yield from _Descent(problem, Sliced(V, FLOAT64, weights), pace, rng).run(best)
        # By now even short Newton steps fail, as they do if the curvature overflows. Multiplicative steps need none.
        yield from Majorization().iterates(replace(problem, start=best), best.Wt.T, np.asarray(best.H), rng)


def _suits_float32(problem: Problem, values: np.ndarray, rank: int) -> bool:
    if values.size * rank < SMALL_PRODUCT or not problem.matrix.nonzero or problem.fixed_columns:
        return False  # float32 would round fixed columns.
    if problem.matrix.is_modest and problem.matrix.stored < problem.matrix.observed:
        return False  # On a small sparse V, compiling the float32 kernels too would cost more than it saves.
    if problem.beta < 0.5 and problem.matrix.nonzero < problem.matrix.observed:
        return False  # At a zero of V, a y too small for float32 would still count in the loss.
    smallest = values.min() or values[values > 0].min()
    decades = max(-math.log10(smallest), math.log10(problem.matrix.norm))
    return decades * max(abs(problem.beta), abs(problem.beta - 2), 2) < FLOAT32_DECADES


@dataclass
class _Pace:
    """The momentum and the step length of the next epoch, adapted to whether the earlier ones lowered the objective."""

    epochs: int = 0
    failures: int = 0  # These are the epochs since the last gain.
    momentum: float = 0.4
    most_momentum: float = 0.5  # Both factors are extrapolated, so more than ½ is unstable under exact steps.
    length: float = 1.0

    def succeeded(self) -> None:
        if not (self.multiplicative or self.failures):
            self.momentum = min(self.most_momentum, 1.1 * self.momentum)
            self.most_momentum = min(1.0, 1.01 * self.most_momentum)
        self.epochs, self.failures, self.length = self.epochs + 1, 0, min(1.0, 1.1 * self.length)

    def failed(self) -> None:
        """The first failure lowers the momentum, the second suspends it, and each further one halves the step."""
        self.epochs, self.failures = self.epochs + 1, self.failures + 1
        if self.failures == 1:
            self.momentum, self.most_momentum = max(self.momentum / 1.5, 0.1), self.momentum
        elif self.failures > 2:
            self.length /= 2

    @property
    def multiplicative(self) -> bool:
        return self.epochs < MULTIPLICATIVE_EPOCHS

    @property
    def extrapolation(self) -> float:
        return 0.0 if self.multiplicative or self.failures > 1 else self.momentum


@dataclass(frozen=True)
class _Descent:
    """The epochs in one precision. The factors have K rows, and their columns are in the order of the slices."""

    problem: Problem
    V: Sliced
    pace: _Pace
    rng: np.random.Generator

    def run(self, best: Fit) -> Generator[Fit, None, Fit]:
        """Yield the best pair after each epoch. Return it when this precision can gain no more."""
        problem, pace, rows, columns = self.problem, self.pace, self.V.rows, self.V.columns
        pace.failures = 0
        # A name that ends in "ahead" is an extrapolated factor: X + momentum · (X − the previous X).
        Wt = Wt_ahead = rows.in_lanes(best.Wt)
        H = H_ahead = columns.in_lanes(np.asarray(best.H))
        while pace.failures < FAILURES[self.V.dtype]:
            (Wt, Wt_ahead), (H, H_ahead), fit = self._epoch(Wt, Wt_ahead, H, H_ahead)
            gain, noise = best.objective - fit.objective, self._noise(fit)
            if self.V.dtype == FLOAT32 and not noise < abs(gain) < math.inf:
                break
            if gain >= -noise and math.isfinite(gain):
                # A rise within the rounding error is accepted. Some rows of V are too small to show in the loss, and
                # they must converge too.
                fit.objective = min(fit.objective, best.objective)
                best = fit
                pace.succeeded()
                (Wt, Wt_ahead), of_H = problem.balanced(fit, [Wt, Wt_ahead], [H, H_ahead])
                H, H_ahead = map(np.asarray, of_H)
            else:
                pace.failed()
                if pace.failures > 1 or not math.isfinite(gain):
                    Wt, H = rows.in_lanes(best.Wt), columns.in_lanes(np.asarray(best.H))
                Wt_ahead, H_ahead = Wt, H
            yield best
        return best

    def _epoch(
        self, Wt: np.ndarray, Wt_ahead: np.ndarray, H: np.ndarray, H_ahead: np.ndarray
    ) -> tuple[tuple[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray], Fit]:
        """One epoch. Returns each factor with its extrapolation, and the fit of the extrapolated W with the new H."""
        problem, pace, rows, columns = self.problem, self.pace, self.V.rows, self.V.columns
        matrix, components = problem.matrix, self.rng.permutation(len(H))
        zeros, sums_Q = 1 - matrix.nonzero / matrix.observed, problem.beta != 1 or problem.masked
        in_W, in_H = (
            Step(problem.beta, l1, l2, zeros, sums_Q, pace.multiplicative, pace.length, pace.extrapolation)
            for l1, l2 in zip(problem.l1, problem.l2, strict=True)
        )
        if problem.fixed_columns < len(H):
            free, of_H = components[components >= problem.fixed_columns], columns.as_operand(H_ahead)
            Wt, Wt_ahead, _ = half_step(rows, of_H, Wt_ahead, Wt, free, in_W, scored=False)
            self._revive(Wt_ahead, of_H)
            problem.reads.columns += problem.shape[1]
        of_W = rows.as_operand(Wt_ahead)
        H, H_ahead, scores = half_step(columns, of_W, H_ahead, H, components, in_H, scored=True)
        problem.reads.columns += problem.shape[1]
        return (Wt, Wt_ahead), (H, H_ahead), self._fit(of_W, columns.as_operand(H), scores)

    def _revive(self, Wt: np.ndarray, of_H: Operand) -> None:
        """Give a new direction to each free component whose row of H is zero. Under a penalty, zero may be optimal."""
        problem = self.problem
        if not (of_H.peaks.all() or problem.penalty):
            for k in np.flatnonzero(of_H.peaks[problem.fixed_columns :] == 0) + problem.fixed_columns:
                drawn = math.sqrt(problem.matrix.typical_entry) * self.rng.random((1, problem.shape[0])) ** 4
                Wt[k] = self.V.rows.in_lanes(drawn)

    def _fit(self, of_W: Operand, of_H: Operand, scores: Scores) -> Fit:
        problem, Wt, H, loss, error = self.problem, of_W.factor, of_H.factor, scores.loss, scores.squared_error
        if self.V.stored < problem.matrix.observed:  # A zero that is not stored has the loss y and the error y².
            loss += max(float(of_W.totals @ of_H.totals) - scores.model, 0.0)
            error += max(float(np.vdot(Wt @ Wt.T, H @ H.T)) - scores.squared_model, 0.0)
        fit = problem.penalized(Fit(Wt, H, max(loss, 0.0), False, squared_error=error))
        if self.V.dtype == FLOAT64:
            fit.exact = self._noise(fit) < 1e-11 * fit.objective
            problem.refine(fit)
        return fit

    def _noise(self, fit: Fit) -> float:
        """A bound on the rounding in a score. The kernel's formula for a general β cancels near β = 0 and β = 1."""
        beta, size = self.problem.beta, 2 * self.problem.loss.magnitude(self.problem.matrix)
        cancellation = 1.0 if fit.exact or beta in (0, 1) else max(1.0, 1 / abs(beta * (beta - 1)))
        return float(np.finfo(self.V.dtype).eps) * (16 * fit.objective + cancellation * size)
