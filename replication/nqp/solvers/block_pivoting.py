"""Block principal pivoting (Júdice and Pires): solve on a guessed free set, then swap every wrong variable at once.

It is written twice, since the two uses need opposite layouts. `pivot` serves one large problem, and updates one
Cholesky factor as variables come and go. `pivot_columns` serves many small problems with one matrix, and factorises
afresh with a problem in each SIMD lane. On 10,000 problems of 30 unknowns, a loop over `pivot` takes about forty
times as long.
"""

import numpy as np

from replication.core.checks import frozen
from replication.kernels.batch import solve_on_free
from replication.kernels.cholesky import Factor
from replication.kernels.coordinate_descent import coordinate_descent
from replication.kernels.optimality import gradient_and_coupling
from replication.nqp.methods import note
from replication.nqp.problem import Problem
from replication.nqp.region import Region

SWEEPS = 10
MOST_ROUNDS = 12


def guess(problem: Problem, x: np.ndarray) -> np.ndarray:
    """Sweep x in place by coordinate descent, which finds most of the free variables. Returns the gradient."""
    note("coordinate descent")
    return coordinate_descent(problem.A, problem.b, problem.lower, problem.upper, x, SWEEPS)


def free_the_interior(problem: Problem, factor: Factor, x: np.ndarray, free: np.ndarray | None = None) -> bool:
    """Put `free` in the factor, by default the variables between their bounds. False if their block is singular."""
    room = np.minimum(x - problem.lower, problem.upper - x)
    return factor.set_members(room > 0 if free is None else free, priority=problem.root * room)


def pivot(problem: Problem, factor: Factor, x: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Pivot from x for as long as the wrong variables become fewer. Returns the best feasible point that it met."""
    note("block pivoting")
    A, b, lower, upper = problem.A, problem.b, problem.lower, problem.upper
    best, least = x, x @ (gradient + b)  # twice the objective
    free, fewest = (x > lower) & (x < upper), len(x) + 1
    while free_the_interior(problem, factor, x, free):
        trial = x.copy()
        trial[factor.members] -= factor.solve(gradient)
        slope = gradient_and_coupling(A, b, trial)[0]
        x = np.clip(trial, lower, upper)
        gradient = gradient_and_coupling(A, frozen(slope), x - trial)[0]  # reads only the rows that were clipped
        if (value := x @ (gradient + b)) <= least:
            best, least = x, value
        wants_to_move = np.where(slope < 0, x < upper, (slope > 0) & (x > lower))
        wrong = (trial != x) | (~free & wants_to_move)
        if not 0 < (count := np.count_nonzero(wrong)) < fewest:
            break
        free, fewest = free ^ wrong, count
    return best


def pivot_columns(G: np.ndarray, B: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Minimise ½xᵀGx − bᵀx over x ≥ 0 for each column b of B, from the guess `free`. G must be definite.

    Returns X, and the indices of the few columns on which pivoting did not end. Those are left at zero.
    """
    X = trial = solve_on_free(G, B, free)
    unfinished = np.arange(B.shape[1])
    for rounds in range(1, MOST_ROUNDS + 1):
        wrong = (trial < 0) | (~free & (G @ trial < B))
        again = np.flatnonzero(wrong.any(axis=0))
        unfinished = unfinished[again]
        if not len(again) or rounds == MOST_ROUNDS:
            break
        B, free = B.take(again, axis=1), (free ^ wrong).take(again, axis=1)
        X[:, unfinished] = trial = solve_on_free(G, B, free)
    X[:, unfinished] = 0
    return X, unfinished


def pivot_columns_within(G: np.ndarray, B: np.ndarray, region: Region) -> tuple[np.ndarray, np.ndarray]:
    """As `pivot_columns`, within any bounds and perhaps with a total. It starts with every variable free."""
    lower, upper = region.lower[:, None], region.upper[:, None]
    X, unfinished = np.empty(B.shape), np.arange(B.shape[1])
    free, clipped = np.repeat(lower < upper, B.shape[1], axis=1), region.start[:, None]
    for _ in range(2 * MOST_ROUNDS):
        held = np.where(free, 0.0, clipped)
        trial = held + solve_on_free(G, B - G @ held if held.any() else B, free)
        multipliers: np.ndarray | float = 0.0
        if region.total is not None:  # The solution is affine in the multiplier, so one more solve finds that.
            response = solve_on_free(G, np.ones(B.shape), free)
            with np.errstate(invalid="ignore", divide="ignore"):  # A column without free variables stays unfinished.
                multipliers = (trial.sum(axis=0) - region.total) / response.sum(axis=0)
                trial -= multipliers * response
        slope, clipped = G @ trial - B + multipliers, np.clip(trial, lower, upper)
        wrong = (trial != clipped) | (~free & np.where(slope < 0, trial < upper, (slope > 0) & (trial > lower)))
        X[:, unfinished] = clipped
        again = np.flatnonzero(wrong.any(axis=0))
        unfinished = unfinished[again]
        if not len(again):
            break
        B, free, clipped = (each.take(again, axis=1) for each in (B, free ^ wrong, clipped))
    X[:, unfinished] = region.start[:, None]
    return X, unfinished
