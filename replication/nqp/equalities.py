"""The check of the equalities Bx = c: which of them are independent, and whether any x within the bounds meets them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from replication.core import checks
from replication.core.errors import InputError
from replication.nqp.feasibility import examined
from replication.nqp.problem import FEASIBLE, Problem
from replication.nqp.starts import onto_equality

DEPENDENT = 1e-12  # A row of unit length is redundant if no more than this is left of it beside the others.


@dataclass(frozen=True)
class Equalities:
    """Bx = c as the caller stated it. `single` is true for one equality whose c was a number, and for none."""

    B: np.ndarray
    c: np.ndarray
    single: bool


def as_equalities(equality: tuple[ArrayLike, ArrayLike] | None, n: int) -> Equalities:
    if equality is None:
        return Equalities(np.zeros((0, n)), np.zeros(0), single=True)
    B, given = checks.finite("B", equality[0], 1, 2), checks.array("c", equality[1], 0, 1, 2)
    c = checks.finite("c", given.ravel(), 1)
    if B.shape == (n,) or (B.shape == (n, 1) and len(c) == 1):
        B = B.reshape(1, n)
    if B.ndim != 2 or B.shape[1] != n:
        raise InputError(
            f"B has shape {B.shape}, and A is {n}×{n}. Give a vector of length {n}, or rows of that length."
        )
    if len(c) != len(B):
        raise InputError(f"B has {len(B)} row(s) and c has shape {given.shape}. Give c one number for each row of B.")
    return Equalities(B, c, single=given.ndim == 0)


class Constrained(NamedTuple):
    problem: Problem
    """The problem under the independent equalities."""
    kept: np.ndarray
    """Their numbers among the stated rows."""
    start: np.ndarray | None = None
    """The point to start from, if the usual projection does not reach the equalities."""


def constrained(problem: Problem, stated: Equalities) -> Constrained:
    """Add the equalities to a problem. It is refused if there is a proof that no x meets them all."""
    B = stated.B
    if not len(B):
        return Constrained(problem, np.zeros(0, np.intp))
    for row in range(len(B)):
        _check_range(problem, stated, row)
    rows = np.flatnonzero(B.any(axis=1))  # The other rows say that 0 = 0.
    whole = _under(problem, stated, rows)
    if len(B) == 1 or not len(rows):
        return Constrained(whole, rows)
    kept = rows[_independent(whole)]
    problem = _under(problem, stated, kept)
    with np.errstate(all="ignore"):
        x = onto_equality(problem, problem.nearest_zero)
        if whole.feasible(x):
            return Constrained(problem, kept)
        closest, conflict = examined(whole, x)
    if conflict:
        raise _infeasible(whole, x, rows, conflict, kept)
    return Constrained(whole, rows, closest)  # A row that seemed to follow from the others may not.


def _under(problem: Problem, stated: Equalities, rows: np.ndarray) -> Problem:
    if not len(rows):
        return problem
    B = stated.B if len(rows) == len(stated.B) else checks.frozen(stated.B[rows])
    return replace(problem, B=B, c=checks.frozen(stated.c[rows]))


def _check_range(problem: Problem, stated: Equalities, row: int) -> None:
    """Refuse an equality that cannot be met even alone."""
    involved = stated.B[row] != 0
    target, weights = stated.c[row], stated.B[row, involved]
    with np.errstate(over="ignore", invalid="ignore"):
        ends = weights * problem.lower[involved], weights * problem.upper[involved]
        least, most = np.minimum(*ends), np.maximum(*ends)
        low, high = least.sum(), most.sum()
        if not (target < low - 1e-14 * np.abs(least).sum() or target > high + 1e-14 * np.abs(most).sum()):
            return
    which, index = ("the equality", "") if stated.single else (f"equality {row} (counting from 0)", f"[{row}]")
    raise InputError(
        f"No x within the bounds meets {which}, so the problem is infeasible: B{index} @ x ranges from {low:g} to "
        f"{high:g}, and c{index} is {target:.15g}. Change c or the bounds."
    )


def _independent(problem: Problem) -> np.ndarray:
    """The rows that are no combination of earlier ones, on the variables that can move."""
    rows = _balanced(problem.B[:, problem.lower < problem.upper] / problem.root[problem.lower < problem.upper])
    if rows.shape[1] > len(rows):  # The triangle's columns have the same lengths and angles as the rows.
        rows = linalg.qr(rows.T, mode="raw", overwrite_a=True)[1].T
    basis, kept = np.zeros((0, rows.shape[1])), list[int]()
    for number, row in enumerate(rows):
        weights = linalg.lstsq(basis.T, row)[0] if kept else np.zeros(0)
        rounding = np.linalg.norm(row) + np.abs(weights) @ np.linalg.norm(basis, axis=1)
        if np.linalg.norm(row - weights @ basis) > DEPENDENT * rounding:
            basis = np.vstack([basis, row])
            kept.append(number)
    return np.array(kept, np.intp)


def _balanced(rows: np.ndarray) -> np.ndarray:
    """Scale the rows, the columns and again the rows to a largest entry of 1, in place. That changes no rank."""
    for axis in (1, 0, 1):
        sizes = np.abs(rows).max(axis=axis, initial=0, keepdims=True)
        rows /= np.where(sizes > 0, sizes, 1)
    return rows


def _infeasible(
    whole: Problem, x: np.ndarray, numbers: np.ndarray, conflict: list[int], kept: np.ndarray
) -> InputError:
    """`numbers` are those of the rows of `whole`, and `kept` those of the independent ones."""
    missed = np.flatnonzero(whole.equality_gaps(x) > FEASIBLE)
    if np.isin(numbers[missed], kept).any():
        *first, last = map(str, numbers[conflict])
        return InputError(
            "No x within the bounds meets all the equalities at once, so the problem is infeasible: rows "
            f"{', '.join(first)} and {last} of B (counting from 0) conflict. Change c, or widen the bounds."
        )
    row, value, target = numbers[missed[0]], whole.B[missed[0]] @ x, whole.c[missed[0]]
    return InputError(
        f"The equalities contradict each other, so the problem is infeasible. Row {row} of B (counting from 0) follows "
        f"from the earlier rows and any fixed variables. Under those, B[{row}] @ x is {value:.12g}, but c[{row}] is "
        f"{target:.12g}. Change c, or leave that row out."
    )
