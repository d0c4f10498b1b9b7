"""The point nearest to a given one that meets a few equalities Bx = c and the bounds."""

import numpy as np
from scipy import linalg

from replication.nqp.roots import rising_root

DAMPINGS = (1e-8, 1e-11, 1e-14, 1e-14)
MOST_STEPS = 200


def project(
    x: np.ndarray, B: np.ndarray, c: np.ndarray, lower: np.ndarray, upper: np.ndarray, units: np.ndarray
) -> np.ndarray:
    """A point within the bounds that meets Bx = c and is near x, where a move of xᵢ counts `units`ᵢ times.

    If there is none, the result is about as close to meeting the equalities as the bounds allow.
    """
    rows = B / units
    sizes = np.abs(rows).max(axis=1)
    rows /= sizes[:, None]
    # An orthonormal basis of the rows states the same equalities, and is as well conditioned as can be.
    basis, triangle = linalg.qr(rows.T, mode="economic", overwrite_a=True, check_finite=False)
    movable = np.flatnonzero(lower < upper)
    basis, lower, upper, units, x = basis[movable], lower[movable], upper[movable], units[movable], x.copy()
    for damping in DAMPINGS:
        gap = c - B @ x
        if (np.abs(gap) <= 1e-15 * (np.abs(B) @ np.abs(x))).all():
            break
        target = linalg.solve_triangular(triangle, gap / sizes, trans="T", check_finite=False)
        with np.errstate(over="ignore"):
            down, up = (lower - x[movable]) * units, (upper - x[movable]) * units
        move = _shortest_move(basis, target, down, up, damping)
        moved = np.clip(x[movable] + move / units, lower, upper)
        x[movable] = np.where(move <= down, lower, np.where(move >= up, upper, moved))
    return x


def _shortest_move(Q: np.ndarray, target: np.ndarray, down: np.ndarray, up: np.ndarray, damping: float) -> np.ndarray:
    """The d within [down, up] that minimises ‖Qᵀd − target‖² + damping·‖d‖².

    It is d = clip(Qy), where y solves the few equations Qᵀ clip(Qy) + damping·y = target. They are piecewise linear,
    and Newton's method with an exact line search solves them. The damping gives them a solution in every case.
    """
    size = np.abs(target).max()
    if not 0 < size < np.inf:
        return np.zeros(len(Q))
    with np.errstate(over="ignore"):
        target, low, high = target / size, np.maximum(down / size, -1e100), np.minimum(up / size, 1e100)
    y, wanted = np.zeros(len(target)), np.zeros(len(Q))
    for _ in range(MOST_STEPS):
        free = (low <= wanted) & (wanted <= high) & (low < high)
        remainder = target - damping * y - np.clip(wanted, low, high) @ Q
        if np.abs(remainder).max() <= 1e-14 * max(1, np.abs(y).max()):
            break
        step: np.ndarray = np.linalg.solve((moving := Q[free]).T @ moving + damping * np.eye(len(y)), remainder)
        change = Q @ step
        length = _best_length(wanted, change, low, high, step @ (damping * y - target), damping * step @ step)
        if not length:
            break
        y, wanted = y + length * step, wanted + length * change
    return np.where(wanted <= low, down, np.where(wanted >= high, up, wanted * size))


def _best_length(
    wanted: np.ndarray, change: np.ndarray, low: np.ndarray, high: np.ndarray, constant: float, rate: float
) -> float:
    """The t in [0, 1] at which change · clip(wanted + t·change) + constant + t·rate is zero."""

    def derivative(length: float) -> float:
        return float(change @ np.clip(wanted + length * change, low, high) + constant + length * rate)

    if derivative(1.0) < -1e-12 * derivative(0.0):  # The whole step is right, as it is unless it passes a kink.
        return 1.0
    with np.errstate(all="ignore"):
        kinks = np.concatenate([(low - wanted) / change, (high - wanted) / change])
    return rising_root(derivative, np.append(kinks[(kinks > 0) & (kinks < 1)], 1.0))
