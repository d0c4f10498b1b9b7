"""How far a pair of factors is from a KKT point.

The move of an entry is the distance by which the best feasible step in that entry alone would move WH. The measure is
the larger of two ratios:

1. the norm of all moves, over the norm of the residual;
2. for each row of W, each column of H and each component, the norm of its moves over that of the two terms whose
   difference is its gradient. A much larger part of V cannot hide a small one from this ratio.

The step follows the gradient of the Lagrangian, and fixed columns have none. Under any loss, distances are weighted by
the loss's curvature, so that a move is the root of twice what its step gains, and the residual that of twice the loss.
A term states no curvature, so that is estimated from its parts. The second ratio does not depend on the estimate.
A heavy term such as a graph can make every step in a single entry costly, and yet let a whole row of H grow at no cost.
So with terms the first ratio also counts the moves that rescale one component in one factor.

Both ratios can be zero at a saddle where a component is unused or repeated. Such a point is not taken for optimal.
"""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from replication.matrices.matrix import Matrix
from replication.nmf.objective import FLOAT32, FLOAT64, Constraints, Derivatives, FactorName, Fit, Loss, Penalty
from replication.nmf.problem import Problem
from replication.nmf.surplus import twins

# A residual under these shares of ‖V‖ counts as rounding.
NEGLIGIBLE = {FLOAT32: 1e-2, FLOAT64: 1e-8}
# The other losses are differences of terms of V's size, so they cannot resolve a residual under this share.
UNRESOLVED = 1e-3
# The second ratio is divided by this, because the worst of thousands of rows lags behind their mean.
WORST_PART_SLACK = 10


def optimality(problem: Problem, fit: Fit) -> float:
    if fit.objective == 0 and not problem.has_terms:  # A term may be negative.
        return 0.0
    Wt = fit.Wt.astype(FLOAT64)
    with np.errstate(all="ignore"):  # An overflow makes the measure NaN, which passes no test.
        names: list[FactorName] = ["W", "H"] if problem.terms else []
        of_terms = {name: problem.terms.derivatives(Wt, cast(np.ndarray, fit.H), name) for name in names}
        measure = _Measure(problem.loss, problem.penalty, problem.constraints, _floors(problem), of_terms)
        _, sums = problem.matrix.store.run(measure.on_columns, [fit.H], Wt)
        if _wastes_a_component(problem, fit, sums.derivatives_in_W):
            return 1.0
        of_W, of_H = measure.moves(sums.derivatives_in_W, "W", Wt), sums.moves_of_H
        size = residual_size(problem, fit) or math.sqrt(2 * abs(fit.objective)) or 1.0
        overall = math.sqrt(of_W.total + of_H.total) / size
        return max(overall, of_W.worst_ratio() / WORST_PART_SLACK, of_H.worst_ratio() / WORST_PART_SLACK)


def _wastes_a_component(problem: Problem, fit: Fit, in_W: Derivatives) -> bool:
    """Whether a free component is zero, or repeats another, although it could fit a part of the residual at no cost."""
    used = np.asarray(in_W.positive.any(axis=1) | in_W.curvature.any(axis=1))  # Both are zero where a row of H is.
    if not problem.sum_to_one:  # Under sum_to_one a zero column of W is of use, since it can shrink a column of WH.
        used &= fit.Wt.any(axis=1)
    if problem.penalty or problem.has_terms or _residual(fit) <= _rounding(problem):
        return False
    return not used[problem.fixed_columns :].all() or bool(twins(fit.Wt, problem.fixed_columns, problem.sum_to_one))


def residual_size(problem: Problem, fit: Fit) -> float:
    """The norm of the residual, with an allowance for rounding."""
    return _residual(fit) + _rounding(problem)


def _residual(fit: Fit) -> float:
    return math.sqrt(2 * abs(fit.objective - fit.penalty))


def _rounding(problem: Problem) -> float:
    share = max(NEGLIGIBLE[problem.matrix.dtype], 0 if problem.beta == 2 else UNRESOLVED)
    return share * math.sqrt(2 * problem.loss.magnitude(problem.matrix))


def _floors(problem: Problem) -> dict[FactorName, float]:
    """The size under which an entry of each factor is negligible.

    For β ≤ 0 a small entry of V counts as much as a large one, so no size is negligible, except in an H with unit sums.
    """
    if problem.beta <= 0:
        return {"W": 0.0, "H": problem.floor_of("H") if problem.sum_to_one else 0.0}
    return {"W": problem.floor_of("W"), "H": problem.floor_of("H")}


@dataclass(frozen=True)
class _Moves:
    """Sums of squared moves in some columns of a (K, n) factor. Those of disjoint columns add up."""

    total: float
    worst_column: float  # This is the largest ratio of squared moves to squared terms in any one column.
    component_moves: np.ndarray
    component_terms: np.ndarray

    def __add__(self, other: "_Moves") -> "_Moves":
        return _Moves(
            self.total + other.total,
            max(self.worst_column, other.worst_column),
            self.component_moves + other.component_moves,
            self.component_terms + other.component_terms,
        )

    def worst_ratio(self) -> float:
        return math.sqrt(max(self.worst_column, _largest_ratio(self.component_moves, self.component_terms)))


@dataclass(frozen=True)
class _Sums:
    derivatives_in_W: Derivatives
    moves_of_H: _Moves

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(self.derivatives_in_W + other.derivatives_in_W, self.moves_of_H + other.moves_of_H)


@dataclass(frozen=True)
class _Measure:
    """The problem without its matrix, so that it can be sent to the parts of V."""

    loss: Loss
    penalty: Penalty
    constraints: Constraints
    floors: dict[FactorName, float]
    of_terms: dict[FactorName, Derivatives]  # With terms V has only one part, so these cover all of a factor.

    def on_columns(self, V: Matrix, H: np.ndarray, Wt: np.ndarray) -> tuple[list[np.ndarray], _Sums]:
        H = H.astype(FLOAT64, copy=False)
        in_W, in_H = self.loss.derivatives(V, Wt, H)
        return [], _Sums(in_W, self.moves(in_H, "H", H))

    def moves(self, of_loss: Derivatives, name: FactorName, factor: np.ndarray) -> _Moves:
        derivatives = self.penalty.on(name).added_to(of_loss, factor)
        of_rescaling = 0.0
        if self.of_terms:
            of_rescaling = self._squared_rescaling(derivatives, name, factor)
            derivatives += self.of_terms[name]
        derivatives = self.constraints.with_multipliers(derivatives, name, factor)
        gradient, floor = derivatives.positive - derivatives.negative, self.floors[name]
        root_of_curvature = np.sqrt(derivatives.curvature)
        to_distance = 1 / np.where(root_of_curvature > 0, root_of_curvature, np.inf)
        if self.constraints.is_signed(name):  # No bound cuts a step short, and the penalty's slope has either sign.
            derivatives = Derivatives(abs(derivatives.positive), derivatives.negative, derivatives.curvature)
        elif self.loss.beta == 2 and not (self.penalty or self.of_terms or self.constraints.sum_to_one):
            gradient = np.minimum(derivatives.curvature * factor, gradient)
        else:
            # Here an entry can have a slope but no curvature. A step that ends at zero gains about gradient · entry.
            to_zero = gradient > derivatives.curvature * factor
            length = np.maximum(factor - 2 * floor, 0)
            to_distance = np.where(to_zero, np.sqrt(length) / np.sqrt(np.where(to_zero, gradient, 1)), to_distance)
        moves = np.abs(gradient)
        moves *= to_distance
        fixed = self.constraints.fixed_columns if name == "W" else 0
        moves[:fixed] = 0
        total = float(np.vdot(moves, moves)) + of_rescaling

        # A step of the floor's size is rounding. Without this, a zero row of V would never count as fitted.
        moves -= 2 * floor * root_of_curvature
        np.maximum(moves, 0, out=moves)
        moves **= 2
        terms = derivatives.positive + derivatives.negative
        terms *= to_distance
        terms **= 2
        terms[:fixed] = 0
        worst_column = _largest_ratio(moves.sum(axis=0), terms.sum(axis=0))
        return _Moves(total, worst_column, moves.sum(axis=1), terms.sum(axis=1))

    def _squared_rescaling(self, others: Derivatives, name: FactorName, factor: np.ndarray) -> float:
        """The squared moves that rescale each free row. A quadratic term's curvature along a row equals its slope."""
        if name == "H" and self.constraints.sum_to_one:
            return 0.0
        of_terms = (factor * (self.of_terms[name].positive - self.of_terms[name].negative)).sum(axis=1)
        slopes = of_terms + (factor * (others.positive - others.negative)).sum(axis=1)
        curvatures = abs(of_terms) + (factor**2 * others.curvature).sum(axis=1)
        squares = slopes**2 / np.where(curvatures > 0, curvatures, np.inf)
        return float(squares[self.constraints.fixed_columns if name == "W" else 0 :].sum())


def _largest_ratio(moves: np.ndarray, terms: np.ndarray) -> float:
    return float(np.max(moves / np.where(terms > 0, terms, np.inf)))
