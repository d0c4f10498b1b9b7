"""Hierarchical alternating least squares with extrapolation: the tuned solver for squared error."""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import ClassVar, cast

import numpy as np

from replication.core.checks import frozen
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.masked import MaskedGram
from replication.matrices.matrix import Gram
from replication.matrices.stores import Handle
from replication.nmf.half_steps import HalfStep
from replication.nmf.objective import FLOAT32, Fit
from replication.nmf.problem import Problem
from replication.nmf.solvers.heavy_part import heavy_part
from replication.nmf.solvers.majorization import Majorization
from replication.nmf.squared_error import GramFit, SquaredError

FLOAT32_NOISE = 3e-8  # A score from float32 products may be off by this share of ½‖V‖².
SMALL_PRODUCT = 2e5  # float32 saves no time in a product of fewer multiplications.
LAST_REVIVAL = 30  # Under a penalty a dead component may be optimal, so none is revived after this epoch.
GENTLE_EPOCHS = 15
LONGEST_DETOUR = 15  # Under a penalty or constraints, so many epochs without a gain lead back to the best pair.
FEWEST_SWEEPS, MOST_SWEEPS = 3, 12
SPARSE_DENSITY, SPARSE_SWEEPS = 0.02, 2
HEAD_START_EPOCHS = 20
HEAD_START_GAIN = 2e-4  # The head start ends when an epoch gains less than this share of ½‖V‖².
LOSS = SquaredError()


@dataclass(frozen=True)
class HALS:
    """Exact coordinate descent on each factor in turn, with Ang and Gillis's extrapolation.

    It yields the best feasible pair so far, so its history never rises. Where the columns of H sum to one, or all of W
    is fixed, each step in H is exact.

    Parameters
    ----------
    mixed_precision : bool, default False
        With False it computes in the data's precision. With True, which is what ``"auto"`` sets, float64 data is
        treated in float32 for as long as float32 can tell a gain from rounding. On very sparse data the first epoch
        then also begins with a fit of the few rows or columns that hold much of V.

    Examples
    --------
    >>> import numpy as np
    >>> from replication import nmf
    >>> V = np.outer([1, 2, 3], [4, 5, 6, 7])
    >>> nmf.factorize(V, 1, nmf.HALS()).relative_error < 1e-6
    True
    """

    mixed_precision: bool = False

    citation: ClassVar[str] = "ang2019"
    monotone: ClassVar[bool] = True
    accepts_mask: ClassVar[bool] = True
    accepts_weights: ClassVar[bool] = True
    accepts_penalty: ClassVar[bool] = True
    accepts_fixed_W: ClassVar[bool] = True
    accepts_sum_to_one: ClassVar[bool] = True

    def iterates(self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator) -> Iterator[Fit]:
        start = cast(GramFit, problem.scored(W, H))
        if problem.fixed_columns == len(H):
            yield from _solve_for_H(problem, start)
        fits = self._fits(problem, start, rng)
        for fit in islice(fits, LAST_REVIVAL if any(problem.l1) else 0):
            if _has_lost_a_component(problem, fit):
                fit, fits = min((fit, fits), self._gently(problem, W, H, rng), key=lambda each: each[0].objective)
                yield fit
                break
            yield fit
        yield from fits

    def _gently(
        self, problem: Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator
    ) -> tuple[Fit, Iterator[Fit]]:
        """Start again with multiplicative steps, and return a fit with the stream of those after it.

        Before the factors have found their scale, an exact step under an L1 penalty can set a whole component to zero,
        and that is a local minimum. A multiplicative step only shrinks it.
        """
        *_, warmed = islice(Majorization().iterates(problem, W, H, rng), GENTLE_EPOCHS)
        fits = self._fits(problem, cast(GramFit, warmed), rng)
        *_, fit = islice(fits, GENTLE_EPOCHS)
        return fit, fits

    def _fits(self, problem: Problem, start: GramFit, rng: np.random.Generator) -> Iterator[Fit]:
        matrix, K = problem.matrix, len(start.Wt)
        (Wt,), (stored_H,) = problem.balanced(start, [_scaled_to_fit(problem, start)], [start.H])
        state = _State(Wt, stored_H, best=start)
        # float32 would round the fixed columns and the sums, so that its pairs would not be feasible.
        constrained = problem.fixed_columns or problem.sum_to_one
        may_mix = self.mixed_precision and matrix.entries is not None and not constrained
        may_mix = may_mix and matrix.stored * K > SMALL_PRODUCT
        mixes = may_mix and matrix.has_tuned_products
        if may_mix and problem.is_plain and not problem.masked and _is_very_sparse(matrix):
            state = _head_start(problem, state, rng)
        if matrix.dtype == FLOAT32 or mixes:
            state = yield from _descend(problem, FLOAT32, state, rng, exact_scores=False)
        yield from _descend(problem, matrix.dtype, state, rng, exact_scores=True)


@dataclass(frozen=True)
class _State:
    """What one phase hands on to the next."""

    Wt: np.ndarray
    H: Handle
    best: Fit
    momentum: float = 0.5
    is_padded: bool = False  # Whether the lines that the head start left out are still zero.


def _head_start(problem: Problem, state: _State, rng: np.random.Generator) -> _State:
    """Fit the heavy part of V first. Its epochs are cheap, and they decide most of what the components will be."""
    part = heavy_part(problem.matrix, len(state.Wt))
    if part is None:
        return state
    Wt, H = part.restricted(state.Wt, np.asarray(state.H))
    smaller, best, magnitude = Problem(part.matrix), Fit(Wt, H, math.inf, exact=True), LOSS.magnitude(problem.matrix)
    for fit in islice(_descend(smaller, FLOAT32, _State(Wt, H, best), rng, exact_scores=False), HEAD_START_EPOCHS):
        gain, best = best.objective - fit.objective, fit
        if 0 < gain < HEAD_START_GAIN * magnitude:
            break
    passes = smaller.reads.columns / smaller.shape[1] * part.matrix.nonzero / problem.matrix.nonzero
    problem.reads.columns += round((1 + passes) * problem.shape[1])  # One pass has found the part.
    if best.objective + magnitude - LOSS.magnitude(part.matrix) >= state.best.objective:
        return state  # The caller's start is better already.
    return _State(*part.padded(best.Wt, np.asarray(best.H), problem.shape), state.best, is_padded=True)


def _descend(
    problem: Problem, dtype: np.dtype, state: _State, rng: np.random.Generator, exact_scores: bool
) -> Generator[Fit, None, _State]:
    """Iterate in the given precision. Without `exact_scores`, return as soon as rounding hides the gains."""
    problem = problem.with_tuned_products(dtype)
    matrix, best = problem.matrix, state.best
    (M, N), K = matrix.shape, len(state.Wt)
    sweeps_of_H = None if problem.sum_to_one else _count_sweeps(matrix, N, K)
    in_H = HalfStep(sweeps_of_H, problem.penalty.on_H, sum_to_one=problem.sum_to_one)
    in_W = HalfStep(_count_sweeps(matrix, M, K), problem.penalty.on_W, problem.fixed_columns)

    # A name that ends in "ahead" is a factor that has been moved on by the momentum, Ang and Gillis's β, times its
    # last change.
    Wt = Wt_ahead = state.Wt.astype(dtype)
    H = H_ahead = _in_precision(state.H, dtype)
    momentum = last_good_momentum = state.momentum
    ceiling, last_objective = 1.0, math.inf
    epoch = last_gain = 0
    while True:
        epoch += 1
        # The first step only fills in the lines that the head start left out, so it is not extrapolated.
        move = 0.0 if state.is_padded and epoch == 1 else momentum
        (H,), ahead = problem.update_H(partial(in_H.extrapolated, move, 0.0), Wt_ahead, H_ahead, H)
        Wt, Wt_ahead = in_W.extrapolated(move, -np.inf, ahead.products.HHt, ahead.products.HVt, Wt_ahead, Wt)
        fit = problem.penalized(LOSS.score_from_products(matrix, frozen(Wt), ahead))
        if exact_scores:
            problem.refine(fit)
        elif fit.exact or not abs(fit.objective - best.objective) > FLOAT32_NOISE * LOSS.magnitude(matrix):
            problem.refine(best)
            return _State(Wt, H, best, momentum)

        if fit.objective <= last_objective:
            H_ahead, last_good_momentum = ahead.values, momentum
            momentum, ceiling = min(ceiling, 1.01 * momentum), min(1.0, 1.005 * ceiling)
        else:  # The extrapolation went too far, so it is dropped.
            Wt_ahead, H_ahead = Wt, H
            momentum, ceiling = momentum / 1.5, last_good_momentum
        last_objective = fit.objective
        (Wt, Wt_ahead), (H, H_ahead) = problem.balanced(fit, [Wt, Wt_ahead], [H, H_ahead])
        if not problem.penalty or epoch <= LAST_REVIVAL:
            Wt_ahead = revived(problem, Wt_ahead, ahead.products.HHt, rng)
        if fit.objective < best.objective:
            best, last_gain = fit, epoch
        elif epoch - last_gain == LONGEST_DETOUR and not problem.is_plain:
            Wt = Wt_ahead = best.Wt.astype(dtype)
            H = H_ahead = _in_precision(best.H, dtype)
            last_objective = best.objective
        yield best


def _solve_for_H(problem: Problem, best: Fit) -> Iterator[Fit]:
    """With all of W fixed, one exact step is the answer. Further ones can only refine its rounding."""
    step = HalfStep(None, problem.penalty.on_H, sum_to_one=problem.sum_to_one)
    H = best.H
    while True:
        _, new = problem.update_H(lambda G, B, X: [step(G, B, X)], best.Wt, H)
        fit, H = problem.penalized(LOSS.score_from_products(problem.matrix, best.Wt, new)), new.values
        problem.refine(fit)
        problem.refine(best)
        best = fit if fit.objective <= best.objective else replace(best)
        yield best


def _has_lost_a_component(problem: Problem, fit: Fit) -> bool:
    return not fit.Wt[problem.fixed_columns :].any(axis=1).all()


def _in_precision(H: Handle, dtype: np.dtype) -> Handle:
    """On a cluster there is only one precision."""
    return H.astype(dtype, copy=False) if isinstance(H, np.ndarray) else H


def _is_very_sparse(matrix: DataMatrix) -> bool:
    return matrix.nonzero < SPARSE_DENSITY * matrix.observed


def _count_sweeps(matrix: DataMatrix, lines: int, K: int) -> int:
    """More sweeps where the product that they reuse costs more. The clock plays no part, so that runs repeat."""
    if _is_very_sparse(matrix):  # The components hardly overlap, so few sweeps settle them.
        return SPARSE_SWEEPS
    return min(max(round(2 * matrix.nonzero / lines / K), FEWEST_SWEEPS), MOST_SWEEPS)


def _scaled_to_fit(problem: Problem, start: GramFit) -> np.ndarray:
    """Wᵀ times the number that makes WH fit V best. Sweeps from too large a start would zero whole components."""
    loss = start.objective - start.penalty
    squared_norm_of_WH = 2 * (loss - LOSS.magnitude(problem.matrix) + start.overlap)
    if problem.fixed_columns or not (start.overlap > 0 and squared_norm_of_WH > 0):
        return start.Wt
    scale = start.overlap / squared_norm_of_WH
    return start.Wt * (min(scale, 1.0) if problem.penalty else scale)  # A penalised optimum is smaller than V.


def revived(problem: Problem, Wt: np.ndarray, HHt: Gram, rng: np.random.Generator) -> np.ndarray:
    """Give a new direction to each free component whose row of H has become zero. That leaves WH as it is."""
    dead = (HHt.whole if isinstance(HHt, MaskedGram) else HHt).diagonal() == 0
    dead[: problem.fixed_columns] = False
    if not dead.any():
        return Wt
    matrix, Wt = problem.matrix, Wt.copy()
    size = matrix.typical_entry if problem.sum_to_one else math.sqrt(matrix.norm / matrix.shape[0])
    Wt[dead] = size * rng.random(Wt[dead].shape) ** 4
    return Wt
