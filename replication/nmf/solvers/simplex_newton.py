"""Newton steps that keep the sums of H's columns: the solver behind "auto" for `sum_to_one` under the other losses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from replication.core.errors import InputError
from replication.matrices.matrix import ENTRIES_OF_WH_AT_ONCE, Axis, Matrix, spans
from replication.matrices.stores import Handle, LocalStore
from replication.nmf.divergence import BetaDivergence
from replication.nmf.half_steps import HalfStep
from replication.nmf.objective import FLOAT64, FactorName
from replication.nmf.problem import Problem
from replication.nmf.solvers.majorization import Majorization, MultiplicativeStep

MOST_SECOND_DERIVATIVES = 2**24
# These shares of Newton's step are tried. A whole step could make WH zero, where the loss may be infinite.
LENGTHS = (0.999, 0.3, 0.05)


@dataclass(frozen=True)
class SimplexNewton(Majorization):
    """`Majorization`, with a Newton step after each multiplicative one, in each column of H and each row of W.

    The step goes to the exact minimiser of a quadratic model within the constraints. It is shortened until the
    objective of its own column or row falls, and dropped if that does not happen.
    """

    def check(self, problem: Problem) -> None:
        if problem.beta == 2 or not problem.sum_to_one or not isinstance(problem.matrix.store, LocalStore):
            raise InputError(
                "SimplexNewton is for sum_to_one under a loss other than squared error, with V on this machine. "
                "Use solver='auto'."
            )

    def _half_steps(
        self, problem: Problem, weight: float, Wts: Sequence[np.ndarray], Hs: Sequence[Handle]
    ) -> tuple[Sequence[np.ndarray], Sequence[Handle]]:
        (Wt, Wt_ahead), (H, H_ahead) = Wts, cast(Sequence[np.ndarray], Hs)
        if len(Wt) * (len(Wt) + 1) // 2 * sum(problem.shape) > MOST_SECOND_DERIVATIVES:
            return super()._half_steps(problem, weight, Wts, Hs)
        H, H_ahead = _half_step(problem, "H", weight, Wt_ahead, H_ahead, H)
        if problem.fixed_columns == len(Wt):  # With one factor to find, Newton's method needs no extrapolation.
            return Wts, (H, H)
        return _half_step(problem, "W", weight, Wt_ahead, H_ahead, Wt), (H, H_ahead)


def _half_step(
    problem: Problem, name: FactorName, weight: float, Wt: np.ndarray, H: np.ndarray, previous: np.ndarray
) -> list[np.ndarray]:
    """The new Wᵀ or H, and its extrapolation away from `previous`."""
    loss, V = cast(BetaDivergence, problem.loss), cast(LocalStore, problem.matrix.store).matrix
    multiplicative, penalty = MultiplicativeStep.in_factor(problem, name), problem.penalty.on(name)

    def pair(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        problem.reads.columns += problem.shape[1]
        return (X, H.astype(FLOAT64)) if name == "W" else (Wt.astype(FLOAT64), X)

    def objectives(X: np.ndarray) -> np.ndarray:
        return loss.of_each_line(V, *pair(X), axis) + (X * (penalty.l1 + penalty.l2 / 2 * X)).sum(axis=0)

    axis: Axis = 0 if name == "W" else 1
    X = (Wt, H)[axis].astype(FLOAT64)
    X = multiplicative.stepped(loss.gradient(V, *pair(X), name), X)
    gradient, G = loss.gradient(V, *pair(X), name), _Hessians.of(loss, V, *pair(X), axis)
    minimise = HalfStep(None, penalty, multiplicative.fixed, multiplicative.sum_to_one)
    step = minimise(G, G @ X - gradient.positive + gradient.negative, X) - X

    to_beat = objectives(X) + 1e-14 * (X * gradient.positive).sum(axis=0)  # The second term allows for rounding.
    new, waiting = X, np.isfinite(step).all(axis=0)
    for length in LENGTHS:
        if waiting.any():
            trial = np.where(waiting, X + length * step, X)
            lower = waiting & (objectives(trial) <= to_beat)
            new, waiting = np.where(lower, trial, new), waiting & ~lower
    return multiplicative.moved_on(weight, new, previous)


@dataclass(frozen=True)
class _Hessians:
    """A `ColumnwiseGram` of second derivatives. `packed` has a row for each pair of components."""

    packed: np.ndarray
    pair_of: np.ndarray  # Entry (k, l) of every matrix is in this row of `packed`.

    @classmethod
    def of(cls, loss: BetaDivergence, V: Matrix, Wt: np.ndarray, H: np.ndarray, axis: Axis) -> "_Hessians":
        other, (first, second) = (H, Wt)[axis], np.triu_indices(len(H))
        products, packed = other[first] * other[second], np.zeros((len(first), V.shape[axis]))
        for patch in V.patches(zeros=loss.beta != 1):
            patch.add_product(packed, products, loss.bend(patch.values, patch.model(Wt, H)), axis)
        pair_of = np.empty((len(H), len(H)), int)
        pair_of[first, second] = pair_of[second, first] = range(len(first))
        return cls(packed, pair_of)

    def __matmul__(self, X: np.ndarray) -> np.ndarray:
        return np.array([(self.packed[row] * X).sum(axis=0) for row in self.pair_of])

    def diagonal(self) -> np.ndarray:
        return self.packed[self.pair_of.diagonal()]

    def stacks(self) -> Iterator[tuple[slice, np.ndarray]]:
        for columns in spans(self.packed.shape[1], ENTRIES_OF_WH_AT_ONCE // self.pair_of.size):
            yield columns, self.packed[:, columns].T[:, self.pair_of]
