"""The two ways to move within the bounds: projected gradient steps, and conjugate gradients on the free variables."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from replication.kernels.box_steps import advance_on_face, extrapolated_step, measure_step, weighted_square
from replication.nqp.convexity import not_convex

Linear = Callable[[np.ndarray], np.ndarray]

FLAT = 1e-15  # A curvature under this, relative to the diagonal, is only rounding error.
CONCAVE = -1e-7  # A curvature under this is truly negative, and proves that A is not convex.
REDUCTION = 1e-2  # Conjugate gradients stop once the gradient has fallen to this share of its first size.
OUTSIDE = 0.1  # Conjugate gradients stop once clipping their step could cost this share of what it has gained.


class Move(NamedTuple):
    s: np.ndarray
    As: np.ndarray


@dataclass(frozen=True)
class Model:
    """The QP as seen from one point: minimise gᵀs + ½sᵀAs over low ≤ s ≤ high.

    Rounding errors are then relative to the move s, and shrink with it. D is the diagonal of A.
    """

    times_A: Linear
    D: np.ndarray
    g: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def norm_of_gradient(self) -> float:
        """The length of the part of g that the variables can follow."""
        return math.sqrt(weighted_square(self.free(0.0, self.g) * self.g / self.D, self.D))

    def free(self, s: np.ndarray | float, gradient: np.ndarray) -> np.ndarray:
        """False for each variable that its gradient holds against a bound."""
        return ((s > self.low) | (gradient < 0)) & ((s < self.high) | (gradient > 0))


def gradient_steps(model: Model, count: int, step: float) -> tuple[Move, float]:
    """Accelerated projected gradient (Beck and Teboulle), restarted whenever it rises (O'Donoghue and Candès).

    The length of the steps follows the curvature that they meet, and is returned for the next call.
    """
    now = before = (np.zeros(len(model.g)),) * 2
    since_restart = 0
    for _ in range(count):
        momentum = max(since_restart - 1, 0) / (since_restart + 2)
        s = extrapolated_step(model.g, model.D, model.low, model.high, now, before, momentum, step)
        new = s, model.times_A(s)
        change, curvature, length = measure_step(model.g, model.D, new, now, before, momentum)
        if not length > 0:
            break
        if step * curvature > length:
            step = 0.8 * length / curvature
        elif step * curvature < length / 2:
            step = min(1.1 * step, 1e6)
        if change <= 0:
            now, before, since_restart = new, now, since_restart + 1
        else:
            since_restart = 0
    return Move(*now), step


def by_diagonal(D: np.ndarray, free: np.ndarray) -> Linear:
    """The simplest preconditioner. It divides by the diagonal, and gives zero for the variables that are not free."""
    # The array's own `__mul__` would not do: NumPy takes a large array with no other owner for a temporary, and
    # multiplies it in place.
    return partial(np.multiply, free / D)


class FaceStep(NamedTuple):
    move: Move
    iterations: int
    useful: bool
    """Whether the step kept half its gain within the bounds, and cut the free variables' gradient tenfold."""
    blocked: bool = False


def face_steps(
    model: Model, start: Move, preconditioner: Callable[[np.ndarray], Linear], most: int, attempts: int
) -> FaceStep:
    """While bounds block the step, try again without the variables that have met them."""
    last = _face_step(model, start, model.free(start.s, model.g + start.As), preconditioner, most)
    for _ in range(attempts - 1):
        if last.blocked:
            last = _face_step(
                model, last.move, (last.move.s > model.low) & (last.move.s < model.high), preconditioner, most
            )
    return last


def _face_step(
    model: Model, start: Move, free: np.ndarray, preconditioner: Callable[[np.ndarray], Linear], most: int
) -> FaceStep:
    """Minimise over the free variables as if they had no bounds, and search along the projection of that step.

    The iteration is that of flexible conjugate gradients, since a multigrid cycle is not quite linear. It stops early
    once it is clear that other variables should be free (Dostál), or that these leave their bounds (Moré and Toraldo).
    """
    s, gradient = start.s.copy(), model.g + start.As
    precondition, first_norm = preconditioner(free), weighted_square(gradient * free / model.D, model.D)
    if not first_norm > 0:
        return FaceStep(start, 0, True)
    p, decrease, iterations, on_face, outside = -precondition(gradient), 0.0, 0, first_norm, 0.0
    while iterations < most:
        iterations += 1
        Ap, size = model.times_A(p), weighted_square(p, model.D)
        curvature, slope = float(p @ Ap), float(p @ gradient)
        if curvature < CONCAVE * size:
            raise not_convex()
        if not FLAT * size > 0:
            break
        length = -slope / max(curvature, FLAT * size)
        on_face, off_face, outside = advance_on_face(s, gradient, length, p, Ap, free, model.D, model.low, model.high)
        decrease -= length * slope / 2
        if curvature <= FLAT * size or outside > OUTSIDE * decrease or off_face > on_face:
            break
        if on_face <= REDUCTION**2 * first_norm:
            break
        z = precondition(gradient)
        p *= z @ Ap / curvature
        p -= z
    move, achieved = _projected_search(model, start, s - start.s)
    return FaceStep(
        move, iterations, achieved > decrease / 2 and on_face < first_norm / 100, outside > OUTSIDE * decrease
    )


def _projected_search(model: Model, start: Move, direction: np.ndarray) -> tuple[Move, float]:
    """The first of ever shorter projected steps that lowers the objective, and by how much it does."""
    gradient, length = model.g + start.As, 1.0
    while length > 1e-20:
        s = np.clip(start.s + length * direction, model.low, model.high)
        moved = s - start.s
        A_moved = model.times_A(moved)
        slope, curvature = float(moved @ gradient), float(moved @ A_moved)
        if slope + curvature / 2 <= 0:
            return Move(s, start.As + A_moved), -slope - curvature / 2
        length *= 0.25 if length > 0.01 else 0.01
    return start, 0.0
