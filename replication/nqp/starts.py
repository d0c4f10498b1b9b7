"""A start that meets the bounds and the equalities."""

import numpy as np

from replication.nqp.problem import EPS, Problem
from replication.nqp.projection import project


def default_start(problem: Problem, at_zero: bool) -> np.ndarray:
    """The point nearest to zero within the bounds, or else the nearest that keeps some distance from them."""
    if at_zero:
        return problem.nearest_zero.copy()
    margin = np.minimum(problem.typical_x, problem.upper / 2 - problem.lower / 2)
    inside = np.maximum(np.minimum(0.0, problem.upper - margin), problem.lower + margin)
    return np.minimum(inside, problem.upper)


def onto_equality(problem: Problem, x: np.ndarray, only_free: bool = False) -> np.ndarray:
    """x, moved within its bounds onto the equalities, or as near to them as it can get.

    With `only_free`, each variable that rests on a bound stays there.
    """
    if problem.off_equality(x) <= 1e-14:
        return x
    lower, upper = problem.lower, problem.upper
    if only_free:
        resting = (x == lower) | (x == upper)
        lower, upper = np.where(resting, x, lower), np.where(resting, x, upper)
    if problem.equality_row is not None:
        return _onto_one(problem, problem.equality_row, x, lower, upper)
    given = problem.B, problem.c, lower, upper
    x = project(x, *given, problem.root)
    if only_free or problem.off_equality(x) <= 1e-12:
        return x
    # The equalities may need a variable that has little weight in them, so now give all the same weight.
    weights = np.abs(problem.B) / problem.root
    weights = (weights / weights.max(axis=1, keepdims=True)).max(axis=0)
    return project(x, *given, problem.root * np.where(weights > 0, weights, 1))


def _onto_one(
    problem: Problem, equality_row: np.ndarray, x: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    """No entry comes to rest on a bound unless the equality demands it, so a multiplicative update can go on."""
    gap = problem.equality_target - equality_row @ x
    room = problem.room(x)
    if abs(gap) < 1e-6 * (
        reach := np.abs(equality_row) @ room
    ):  # the gap is rounding, so entries at a bound stay there
        return x + np.sign(equality_row) * room * (gap / reach)
    pull = np.sign(gap) * equality_row  # positive for the variables that close the gap by rising
    corner = np.where(pull > 0, upper, np.where(pull < 0, lower, x))  # of the box: it closes the gap furthest
    with np.errstate(over="ignore"):
        unlimited = (pull * corner > 0) & (pull * (corner - x) * EPS > abs(gap))
    if unlimited.any():
        return np.clip(x + unlimited * np.sign(pull) * abs(gap) / np.abs(pull[unlimited]).sum(), lower, upper)
    # Move toward that corner. Each share is found by itself, since one minus the other would lose all its digits when
    # x is far from the equality.
    span = pull @ (corner - x)
    if span <= abs(gap) * (1 - 1e-14):
        return corner
    share_of_x, share_of_corner = (
        max(np.sign(gap) * (equality_row @ corner - problem.equality_target), 0) / span,
        abs(gap) / span,
    )
    return np.clip(np.where(pull == 0, x, share_of_x * x + share_of_corner * corner), lower, upper)
