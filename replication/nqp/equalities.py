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
    """Bx = c as the caller stated it. `single` is true for one equality whose c was a number, and for none.

    The last `slacks` rows and columns stand for inequalities.
    """

    B: np.ndarray
    c: np.ndarray
    single: bool
    slacks: int = 0

    @property
    def count(self) -> int:
        """The number of rows that the caller gave as equalities."""
        return len(self.c) - self.slacks


def as_rows(pair: tuple[ArrayLike, ArrayLike] | None, n: int, left: str, right: str) -> Equalities:
    """The checked sides of some linear constraints. `left` and `right` are their names in a message."""
    if pair is None:
        return Equalities(np.zeros((0, n)), np.zeros(0), single=True)
    B, given = checks.finite(left, pair[0], 1, 2), checks.array(right, pair[1], 0, 1, 2)
    c = checks.finite(right, given.ravel(), 1)
    if B.shape == (n,) or (B.shape == (n, 1) and len(c) == 1):
        B = B.reshape(1, n)
    if B.ndim != 2 or B.shape[1] != n:
        raise InputError(
            f"{left} has shape {B.shape}, and A is {n}×{n}. Give a vector of length {n}, or rows of that length."
        )
    if len(c) != len(B):
        raise InputError(
            f"{left} has {len(B)} row(s) and {right} has shape {given.shape}. Give {right} one number for each row of "
            f"{left}."
        )
    return Equalities(B, c, single=given.ndim == 0)


class Constrained(NamedTuple):
    problem: Problem
    """The problem under the independent equalities."""
    kept: np.ndarray
    """Their numbers among the stated rows."""
    start: np.ndarray | None
    """The point to start from, if one was given or if the usual projection does not reach the equalities."""


def constrained(problem: Problem, stated: Equalities, x0: np.ndarray | None, is_warm: bool) -> Constrained:
    """Add the equalities to a problem. It is refused if there is a proof that no x meets them all.

    A start that `is_warm` keeps its variables on their bounds, provided that the others can meet the equalities.
    """
    B = stated.B
    if not len(B):
        return Constrained(problem, np.zeros(0, np.intp), x0)
    _check_ranges(problem, stated)
    rows = np.flatnonzero(B.any(axis=1))  # The other rows say that 0 = 0.
    whole, kept = _under(problem, stated, rows), rows
    if len(B) > 1 and (doubtful := len(rows) - stated.slacks):  # The row of an inequality has a variable of its own.
        kept = np.append(rows[_independent(whole, doubtful)], rows[doubtful:])
    problem = whole if len(kept) == len(rows) else _under(problem, stated, kept)
    with np.errstate(all="ignore"):
        # Rows that follow from others are judged near zero, since a far start could hide their contradiction.
        if is_warm and x0 is not None and problem is whole:
            for only_free in (True, False):
                if whole.feasible(x := onto_equality(problem, x0, only_free)):
                    return Constrained(problem, kept, x)
        if len(B) == 1 or not len(rows) or whole.feasible(x := onto_equality(problem, problem.nearest_zero)):
            return Constrained(problem, kept, x0)
        closest, conflict = examined(whole, x)
    if conflict:
        raise _infeasible(whole, stated, x, rows, conflict, kept)
    return Constrained(whole, rows, closest if x0 is None else x0)  # A row that seemed to follow from others may not.


def _under(problem: Problem, stated: Equalities, rows: np.ndarray) -> Problem:
    if not len(rows):
        return problem
    B = stated.B if len(rows) == len(stated.B) else checks.frozen(stated.B[rows])
    return replace(problem, B=B, c=checks.frozen(stated.c[rows]))


def _check_ranges(problem: Problem, stated: Equalities) -> None:
    """Refuse a row that cannot be met even alone."""
    B = stated.B
    with np.errstate(over="ignore", invalid="ignore"):
        least = B * np.where(B > 0, problem.lower, np.where(B < 0, problem.upper, 0.0))
        most = B * np.where(B > 0, problem.upper, np.where(B < 0, problem.lower, 0.0))
        too_low = stated.c < least.sum(axis=1) - 1e-14 * np.abs(least).sum(axis=1)
        too_high = stated.c > most.sum(axis=1) + 1e-14 * np.abs(most).sum(axis=1)
        if not (too_low | too_high).any():
            return
        row = int(np.argmax(too_low | too_high))
        target, low, high = stated.c[row], least[row].sum(), most[row].sum()
    if row >= stated.count:
        number, slack = row - stated.count, row - len(B)
        raise InputError(
            f"No x within the bounds meets inequality {number} (counting from 0), so the problem is infeasible: "
            f"G[{number}] @ x is at least {least[row, :slack].sum():.15g}, and h[{number}] is "
            f"{problem.upper[slack]:.15g}. Raise h, or widen the bounds."
        )
    which, index = ("the equality", "") if stated.single else (f"equality {row} (counting from 0)", f"[{row}]")
    raise InputError(
        f"No x within the bounds meets {which}, so the problem is infeasible: B{index} @ x ranges from {low:g} to "
        f"{high:g}, and c{index} is {target:.15g}. Change c or the bounds."
    )


def _independent(problem: Problem, count: int) -> np.ndarray:
    """Those of the first `count` rows that are no combination of earlier ones, on the variables that can move."""
    movable = problem.lower < problem.upper
    if count == 1:
        return np.flatnonzero(problem.B[:1, movable].any(axis=1))
    rows = _balanced(problem.B[:count, movable] / problem.root[movable])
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
    whole: Problem, stated: Equalities, x: np.ndarray, numbers: np.ndarray, conflict: list[int], kept: np.ndarray
) -> InputError:
    """`numbers` are those of the rows of `whole`, and `kept` those of the independent ones."""
    missed, rows = np.flatnonzero(whole.equality_gaps(x) > FEASIBLE), numbers[conflict]
    of_B, of_G = rows[rows < stated.count], rows[rows >= stated.count] - stated.count
    if len(of_G):
        named = f"{_listed(of_B)} of B and {_listed(of_G)} of G" if len(of_B) else f"{_listed(of_G)} of G"
        return InputError(
            f"No x within the bounds meets all the constraints at once, so the problem is infeasible: {named} "
            "(counting from 0) conflict. Raise h in one of those rows, or widen the bounds."
        )
    if np.isin(numbers[missed], kept).any():
        return InputError(
            f"No x within the bounds meets all the equalities at once, so the problem is infeasible: {_listed(of_B)} "
            "of B (counting from 0) conflict. Change c, or widen the bounds."
        )
    row, value, target = numbers[missed[0]], whole.B[missed[0]] @ x, whole.c[missed[0]]
    return InputError(
        f"The equalities contradict each other, so the problem is infeasible. Row {row} of B (counting from 0) follows "
        f"from the earlier rows and any fixed variables. Under those, B[{row}] @ x is {value:.12g}, but c[{row}] is "
        f"{target:.12g}. Change c, or leave that row out."
    )


def _listed(rows: np.ndarray) -> str:
    *first, last = map(str, rows)
    return f"rows {', '.join(first)} and {last}" if first else f"row {last}"
