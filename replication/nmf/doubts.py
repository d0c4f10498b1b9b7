"""Reasons not to trust a factorisation, each as a sentence with its cause and its remedy."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from replication.core.wording import counted, listed
from replication.nmf.fitting import Fitted
from replication.nmf.objective import Fit
from replication.nmf.problem import Problem

WILD = 2  # A fitted value is wild if it is this many times the largest observed one.
USELESS_ERROR = 0.9
MOST_NAMED = 5
DOUBLINGS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)  # W is scaled by 2 to these powers, and H by the inverse.


def about(problem: Problem, fitted: Fitted) -> Iterator[str]:
    if problem.penalty and problem.matrix.nonzero and abs(fitted.relative_error - 1) < 1e-9:
        yield "The penalties outweigh all that a fit could gain, so WH is zero. Lower l1 or l2."
    yield from about_the_scale(problem, len(fitted.H))
    if problem.terms:
        yield from _about_the_scale_under_terms(problem, fitted)
    if problem.matrix.observed < math.prod(problem.shape):
        yield from _about_the_gaps(problem, fitted)
    if problem.fixed_columns and problem.sum_to_one and fitted.relative_error > USELESS_ERROR:
        yield _about_the_unit(problem, fitted)


def about_the_scale(problem: Problem, rank: int) -> Iterator[str]:
    on_W, on_H = problem.penalty.on_W, problem.penalty.on_H
    if not (problem.sum_to_one or problem.terms) and problem.fixed_columns < rank and bool(on_W) != bool(on_H):
        penalised, other = "WH" if on_W else "HW"
        yield (
            f"The objective has no minimum: only {penalised} is penalised, so it can shrink while {other} grows, and "
            f"the result depends on when the run stops. Penalise {other} too, or set sum_to_one."
        )


def _about_the_scale_under_terms(problem: Problem, fitted: Fitted) -> Iterator[str]:
    """A warning if the terms and penalties keep falling as one factor grows and the other shrinks, which keeps WH."""
    if problem.sum_to_one:
        return
    Wt, H = problem.units.scaled("W", fitted.W.astype(float)).T, problem.units.scaled("H", fitted.H.astype(float))
    is_free = (np.arange(len(H)) >= problem.fixed_columns)[:, None]

    @np.errstate(all="ignore")
    def cost(scale: float) -> float:
        scales = np.where(is_free, scale, 1.0)
        return problem.penalized(Fit(Wt * scales, H / scales, 0.0, exact=True)).objective

    first = cost(1.0)
    rounding = 1e-9 * abs(first)
    for shrinking, growing, step in (("H", "W", 2.0), ("W", "H", 0.5)):
        costs = (cost(step**doublings) for doublings in DOUBLINGS)
        keeps_falling = all(later <= earlier + rounding for earlier, later in pairwise(costs))
        if keeps_falling and cost(step ** DOUBLINGS[-1]) < first - rounding:
            yield (
                f"The objective has no minimum: with {listed(problem.terms.names)} it keeps falling as {shrinking} "
                f"shrinks and {growing} grows, so the result depends on when the run stops. Set sum_to_one, or "
                "penalise both factors with l2."
            )


def _about_the_gaps(problem: Problem, fitted: Fitted) -> Iterator[str]:
    for noun, factor, lines in zip(("row", "column"), "WH", problem.matrix.unobserved_lines, strict=True):
        if len(lines) and not problem.terms:  # A term such as a graph may say what belongs there.
            yield (
                f"{counted(len(lines), noun)} of V {'has' if len(lines) == 1 else 'have'} no observed entry (the first "
                f"is {lines[0]}, counting from 0), so {factor} is zero there. Leave out what was never observed."
            )
    # The largest entry of WH is sought in the row and in the column in which each component peaks.
    W, H = fitted.W.astype(float), fitted.H.astype(float)
    with np.errstate(over="ignore"):
        largest = max((W[W.argmax(axis=0)] @ H).max(), (W @ H[:, H.argmax(axis=1)]).max())
    observed = _in_data_units(problem, problem.matrix.largest)
    if largest > WILD * observed > 0 and fitted.relative_error < USELESS_ERROR:
        yield (
            f"WH reaches {largest:.4g} in the gaps, where the largest observed entry is {observed:.4g}. The model "
            "overfits what was observed, so do not trust what it fills in. Add a penalty l2 on both factors, which "
            "nmf.impute chooses for you, or lower the rank."
        )


def _about_the_unit(problem: Problem, fitted: Fitted) -> str:
    fixed = fitted.W[:, : problem.fixed_columns].astype(float)
    ours, theirs = np.hypot.reduce(fixed.ravel()) / np.sqrt(fixed.size), problem.matrix.typical_entry
    return (
        f"The relative error is {fitted.relative_error:.3g}, which is "
        f"{'worse' if fitted.relative_error > 1 else 'hardly better'} than WH = 0. The entries of fixed_W are about "
        f"{ours:.3g} and those of V about {_in_data_units(problem, theirs):.3g}, and under sum_to_one H cannot make up "
        "for that. Give both in one unit, or leave sum_to_one out."
    )


def about_unexplained_rows(problem: Problem, W: np.ndarray, labels: tuple[str, ...] | None) -> Iterator[str]:
    """A warning if new columns have entries in rows where W is all zero, which no H can fit."""
    if (is_empty := ~W.any(axis=1)).any():
        sums = problem.matrix.store.times_Vt(np.ones((1, problem.shape[1]), problem.matrix.dtype))[0]
        if len(rows := np.flatnonzero(is_empty & (sums > 0))):
            names = [repr(labels[row]) if labels else f"row {row}" for row in rows[:MOST_NAMED]]
            yield (
                f"W cannot explain {counted(len(rows), 'row')} of the new data, which the fit left all zero: "
                f"{listed([*names, 'others'] if len(rows) > MOST_NAMED else names)}. H ignores them. Fit again on data "
                "that has them."
            )


def _in_data_units(problem: Problem, entry: float) -> float:
    return float(np.ldexp(entry, problem.matrix.exponent))
