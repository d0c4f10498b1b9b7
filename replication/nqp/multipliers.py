"""The multipliers of several equalities, found from a point alone."""

import numpy as np
from scipy import linalg

from replication.nqp.roots import rising_root

MOST_STEPS = 100
RANK_TOLERANCE = 1e-14


def fit_multipliers(
    B: np.ndarray, gradient: np.ndarray, if_positive: np.ndarray, if_negative: np.ndarray, guess: np.ndarray
) -> np.ndarray:
    """The λ that minimises Σ (wᵢsᵢ)² for the slopes s = gradient + Bᵀλ, where the weight wᵢ depends on the sign of sᵢ.

    A variable that rests on a bound has no weight on the side that pushes it there. Such variables settle λ wherever
    the others are too few to do so. The sum is convex and piecewise quadratic, so Newton's method ends at its minimum.
    """
    multipliers, settled = guess, 0
    for _ in range(MOST_STEPS):
        slope = gradient + multipliers @ B
        weights = np.where(slope > 0, if_positive, if_negative)
        step = cancelling(B, slope, weights)
        if not step.any():
            break
        change = step @ B
        after = slope + change
        # Slopes that change their sign matter only if they change the sum by more than its rounding.
        if np.linalg.norm((np.where(after > 0, if_positive, if_negative) - weights) * after) <= 1e-14:
            multipliers, settled = multipliers + step, settled + 1
        else:
            multipliers = multipliers + _best_length(slope, change, if_positive, if_negative) * step
            settled += bool(np.linalg.norm(weights * change) <= 1e-12)
        if settled == 2:  # The second step removes the rounding of the first.
            break
    return multipliers


def cancelling(B: np.ndarray, slope: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The λ that minimises ‖weights ⊙ (slope + Bᵀλ)‖. It is zero if the numbers overflow."""
    used = np.flatnonzero(weights)
    columns, target = B[:, used] * weights[used], -(weights * slope)[used]
    sizes = np.abs(columns).max(axis=1, initial=0)
    if not sizes.any() or not np.isfinite(sizes.sum() + target.sum()):
        return np.zeros(len(B))
    sizes[sizes == 0] = 1
    return linalg.lstsq(columns.T / sizes, target, RANK_TOLERANCE, check_finite=False, lapack_driver="gelsy")[0] / sizes


def _best_length(slope: np.ndarray, change: np.ndarray, if_positive: np.ndarray, if_negative: np.ndarray) -> float:
    """The t in [0, 1] that minimises the sum at slope + t·change. Its derivative is linear between changes of sign."""

    def derivative(length: float) -> float:
        after = slope + length * change
        weights = np.where(after > 0, if_positive, if_negative)
        return float((weights * after) @ (weights * change))

    crossing = np.sign(slope) * np.sign(slope + change) < 0
    return rising_root(derivative, np.append(-slope[crossing] / change[crossing], 1.0))
