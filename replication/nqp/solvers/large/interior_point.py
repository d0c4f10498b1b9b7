"""Mehrotra's interior-point method, which finds the free variables where the iterations are too slow to.

It takes a few dozen factorisations, however ill-conditioned A is and however far the free set must move.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from replication.nqp.solvers.large.band import Band
from replication.nqp.solvers.large.equalities import Equalities
from replication.nqp.solvers.large.moves import Model

MOST_ITERATIONS = 80
SMALLEST_GAP = 1e-26  # The method ends when the duality gap has fallen to this share of its first value.
TO_THE_BOUNDARY = 0.995
# These are the first and the least weight of the proximal term, as shares of the diagonal. A heavier one would outweigh
# the small eigenvalues of an ill-conditioned A, such as that of a long beam. Under equalities, a lighter one would
# leave no digits in their Schur complement.
PROXIMAL, PROXIMAL_UNDER_EQUALITIES = (1e-5, 0.0), (1e-2, 1e-10)
FAR = 1e14  # A bound is left out if it is this many times the size of a move away.


@dataclass
class _Bounds:
    """The finite bounds. Each asks that sign · (s[index] − bound) = slack > 0, and pushes with the force `dual`."""

    index: np.ndarray
    sign: np.ndarray
    bound: np.ndarray
    slack: np.ndarray
    dual: np.ndarray

    def summed(self, values: np.ndarray, n: int) -> np.ndarray:
        return np.bincount(self.index, values, n)

    def longest_step(self, slack_change: np.ndarray, dual_change: np.ndarray) -> float:
        return 1 / max(-(slack_change / self.slack).min(initial=0), -(dual_change / self.dual).min(initial=0), 1e-3)


def guesses(
    model: Model, band: Band, equalities: Equalities, gap: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """After each iteration, a move within the model's bounds, and multipliers for the equalities.

    The model's gradient and product are those of the objective alone. The move must change Bx by −`gap`.
    """
    n, B, movable = len(model.g), equalities.B, model.low < model.high
    s, bounds = _start(model, movable, equalities, gap)
    multipliers, first_gap = np.zeros(len(B)), bounds.slack @ bounds.dual
    first_weight, least_weight = PROXIMAL_UNDER_EQUALITIES if len(B) else PROXIMAL
    for _ in range(MOST_ITERATIONS):
        # The barrier would drive x ever further along a flat direction. A proximal term that fades stops this.
        products = bounds.slack @ bounds.dual
        proximal = max(first_weight * products / (first_gap or 1), least_weight) * model.D
        solve = band.inverse(movable, bounds.summed(bounds.dual / bounds.slack, n) + proximal)
        gradient, responses = model.g + model.times_A(s) + multipliers @ B, solve(B.T)
        schur = equalities.inverse_of(B @ responses)

        def direction(wanted: np.ndarray) -> tuple[np.ndarray, ...]:
            """Newton's step toward slack · dual = `wanted`: of s, the multipliers, the slacks and the duals."""
            step = solve(bounds.summed(bounds.sign * wanted / bounds.slack, n) - gradient)  # noqa: B023
            change = schur @ (gap + B @ (s + step))  # noqa: B023
            step -= responses @ change  # noqa: B023
            slack = bounds.sign * step[bounds.index]
            return step, change, slack, (wanted - bounds.dual * slack) / bounds.slack - bounds.dual

        *_, slack, dual = direction(np.zeros(len(bounds.index)))
        length = min(bounds.longest_step(slack, dual), 1)
        centring = ((bounds.slack + length * slack) @ (bounds.dual + length * dual) / (products or 1)) ** 3
        step, change, slack, dual = direction(centring * products / max(len(slack), 1) - length * slack * dual)
        length = min(TO_THE_BOUNDARY * bounds.longest_step(slack, dual), 1)
        s, multipliers = s + length * step, multipliers + length * change
        # A slack that falls faster than its dual belongs to a variable that ends on its bound (Tapia's indicator).
        ends_on_bound = slack / bounds.slack < np.minimum(dual / bounds.dual, -0.5)
        bounds.slack += length * slack
        bounds.dual += length * dual
        if not np.isfinite(s).all():
            return
        guess = np.clip(s, model.low, model.high)
        guess[bounds.index[ends_on_bound]] = bounds.bound[ends_on_bound]
        yield guess, multipliers
        if not bounds.slack @ bounds.dual > SMALLEST_GAP * first_gap:
            return


def _start(model: Model, movable: np.ndarray, equalities: Equalities, gap: np.ndarray) -> tuple[np.ndarray, _Bounds]:
    """A move that is well inside the bounds, at which all products of a slack and its dual are equal."""
    root = np.sqrt(model.D)
    pull = np.clip(-model.g / model.D, model.low, model.high)
    size = 100 * max(np.abs(root * pull).max(), np.sqrt(equalities.squared_length(gap))) or 1.0
    margin = np.minimum(size / root, (model.high - model.low) / 4)
    s = np.clip(0.0, model.low + margin, model.high - margin)
    below, above = (np.flatnonzero(movable & (root * np.abs(each) < FAR * size)) for each in (model.low, model.high))
    index, bound = np.concatenate([below, above]), np.concatenate([model.low[below], model.high[above]])
    sign = np.repeat([1.0, -1.0], [len(below), len(above)])
    slack = sign * (s[index] - bound)
    return s, _Bounds(index, sign, bound, slack, size**2 / slack)
