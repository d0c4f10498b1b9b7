"""The proofs that a QP is unbounded or infeasible. Solvers only propose them, and they are checked here."""

import numpy as np

from replication.core.driver import Halt
from replication.core.status import Status
from replication.nqp.forms import gradient_and_coupling
from replication.nqp.problem import EPS, Problem

FLAT = 1e-14  # A curvature under this, relative to the diagonal, is rounding.
NEGLIGIBLE = 1e-11  # This share of the terms of a sum may be the rounding of the method that proposed them.
DEEPER = 100  # A ray must lower the objective by the square of this, times what any one variable can.
FARTHER = 1e9  # Or it must rule out every minimiser up to this many times the size that the costs suggest.
NOTICEABLE = 1e-13  # A slope above this share of the gradient's terms is real, even if it is too small to prove a ray.
LOST_IN_ROUNDING = (
    "A is so nearly singular that rounding hides the objective, and x may not be optimal. "
    "If A is CᵀC and b is −Cᵀd, use nnls(C, d). Otherwise set bounds, or add a small multiple of the identity to A."
)


def is_endless_ray(problem: Problem, d: np.ndarray) -> bool:
    """Whether the objective falls for ever along d: no bound blocks it, Ad = 0, Bd = 0 and bᵀd < 0.

    In floating point Ad and Bd are only nearly zero. What is left of them can itself explain a slope, since
    bᵀd ≥ −xᵀAd − λᵀBd at a minimiser x. So the slope must be far larger than that.
    """
    blocked = np.where(d > 0, problem.upper < np.inf, (d < 0) & (problem.lower > -np.inf))
    if blocked.any() or not d.any() or not np.isfinite(d).all():
        return False
    root = problem.root
    d = d / np.abs(root * d).max()
    Ad, coupling = gradient_and_coupling(problem.A, np.zeros(len(d)), d)
    gaps = problem.B @ d / np.abs(problem.B / root).max(axis=1, initial=0)
    curvature = max(d @ Ad, 0.0) + gaps @ gaps
    if curvature > FLAT * np.sum((root * d) ** 2) + 4 * EPS * np.abs(d) @ coupling:
        return False
    touched = (d != 0) | (Ad != 0) | problem.B[gaps != 0].any(axis=0)
    largest_cost = np.abs(problem.b / root)[touched].max()
    by_curvature = DEEPER * np.sqrt(curvature + EPS * np.abs(d) @ coupling)
    by_residual = FARTHER * (np.abs(Ad / root).sum() + np.abs(gaps).sum())
    explained = largest_cost * min(by_curvature, by_residual) + NEGLIGIBLE * np.abs(problem.b) @ np.abs(d)
    return bool(-problem.b @ d > explained)


def halt_on_ray(problem: Problem, x: np.ndarray, d: np.ndarray) -> None:
    """End a run that has found a flat direction d from x with no bound in its way, unless its slope is rounding."""
    if is_endless_ray(problem, d):
        raise Halt(Status.unbounded)
    gradient, coupling = gradient_and_coupling(problem.A, problem.b, x)
    shift = problem.kkt(problem.evaluate(x)).multipliers @ problem.B
    rounding = NOTICEABLE * np.abs(problem.root * d).max() * ((coupling + np.abs(problem.b)) / problem.root).max()
    if -(gradient + shift) @ d > rounding:
        raise Halt(Status.stalled, LOST_IN_ROUNDING, is_final=True)


def proves_infeasible(problem: Problem, y: np.ndarray) -> bool:
    """Farkas's lemma: no x meets Bx = c if yᵀBx stays below yᵀc for every x within the bounds."""
    weights = y @ problem.B
    involved = np.abs(weights) > NEGLIGIBLE * (np.abs(y) @ np.abs(problem.B))
    with np.errstate(over="ignore", invalid="ignore"):
        largest = (weights * np.where(weights > 0, problem.upper, problem.lower))[involved]
        return bool(y @ problem.c - largest.sum() > 1e-14 * (np.abs(y) @ np.abs(problem.c) + np.abs(largest).sum()))
