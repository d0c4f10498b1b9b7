"""From the caller's arguments to a checked `Problem`."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.core.wording import listed
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.inputs import as_data_matrix, as_matrix_in_memory
from replication.nmf.divergence import BetaDivergence, beta_of, name_of
from replication.nmf.objective import Constraints, ElasticNet, Loss, Penalty
from replication.nmf.problem import Problem
from replication.nmf.squared_error import SquaredError
from replication.nmf.term import Term, involves
from replication.nmf.term_sums import TermLoss, Terms
from replication.nmf.terms import as_term, as_terms, describe, names_a_term
from replication.nmf.units import Units, silent_lines, times_power_of_two

MAX_RANK = 10_000
UNEVEN_DOUBLINGS = 8  # Fixed columns are rescaled if they differ from √(a typical entry of V) by over 2 to this power.
Weights = tuple[float, float]


def as_problem(
    V: object,
    rank: int,
    mask: object = None,
    *,
    loss: object = "frobenius",
    l1: object = (0, 0),
    l2: object = (0, 0),
    fixed_W: object = None,
    sum_to_one: object = False,
    terms: object = (),
    weights: object = None,
    signed_W: object = False,
) -> Problem:
    checks.integer("rank", rank, 1, MAX_RANK)
    added, loss_term = as_terms(terms), as_term(loss) if names_a_term(loss) else None
    beta, penalties = math.nan if loss_term else beta_of(loss), (as_weights("l1", l1), as_weights("l2", l2))
    sums_to_one, is_signed = _switch("sum_to_one", sum_to_one), _switch("signed_W", signed_W)
    if is_signed:
        _check_goes_with_signed_W(beta, added, penalties[0])
    all_terms = [loss_term, *added] if loss_term else added
    matrix = _matrix(V, mask, weights, all_terms, is_signed, beta).at_rank(rank)
    if loss_term and (weights is not None or matrix.masked):
        raise InputError(
            f"loss={describe(loss_term)!r} is a term, which sees neither a mask nor weights. Leave them out, or use a "
            "β-divergence such as loss='kl'."
        )
    M, N = matrix.shape
    working_bytes = 64 * rank * (M + N + rank)  # A run holds about eight arrays of the factors' size.
    checks.fits_in_memory(f"Rank {rank} on a {M}×{N} matrix", working_bytes, "Lower the rank.")

    fixed = _checked_columns(fixed_W, V, M, rank, is_signed)
    units = _units(matrix, fixed, sums_to_one)
    units = replace(units, objective=0.0 if loss_term else beta * matrix.exponent + matrix.weight_exponent)
    if beta == 0 and not (added or matrix.unweighted):
        matrix, units = _without_silence(matrix, units, raises_rows=fixed is None, raises_columns=not sums_to_one)
    fixed_Wt = None if fixed is None else checks.frozen(np.ldexp(fixed.T, -units.W).astype(matrix.dtype, order="C"))
    if fixed_Wt is not None and len(fixed_Wt) == rank and beta < 1:
        _check_rows_are_covered(matrix, fixed_Wt, beta)
    misfit: Loss
    if loss_term:
        misfit = TermLoss.of(loss_term, matrix, units, rank)
    else:
        misfit = SquaredError() if beta == 2 else BetaDivergence.of(matrix, beta)
    return Problem(
        matrix,
        misfit,
        _penalty(matrix, units, *penalties),
        Constraints(fixed_Wt, sums_to_one, is_signed),
        units,
        terms=Terms.of(added, matrix, units),
    )


def _switch(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is {value!r}. Give True or False.")
    return bool(value)


def _matrix(V: object, mask: object, weights: object, terms: Sequence[Term], signed_W: bool, beta: float) -> DataMatrix:
    options = [f"the term {describe(term)}" for term in terms]
    options += [name for name, is_given in (("weights", weights is not None), ("signed_W", signed_W)) if is_given]
    if not options:
        return as_data_matrix(V, mask)
    return as_matrix_in_memory(V, mask, weights, listed(options), signed_W or (weights is not None and beta == 2))


def _check_goes_with_signed_W(beta: float, terms: Sequence[Term], l1: Weights) -> None:
    conflicts = [f"the term {describe(term)}" for term in terms if involves(term, "W")]
    if beta != 2:
        conflicts.append("a loss other than 'frobenius'")
    if l1[0]:
        conflicts.append("l1 on W")
    if conflicts:
        raise InputError(f"signed_W cannot be combined with {listed(conflicts)}, for which W must be >= 0. Drop one.")


def as_weights(name: str, value: object) -> Weights:
    """The weights of a penalty on W and on H."""
    pair = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"{name} is {value!r}. Give a pair of weights, (on W, on H), such as {name}=(0, 0.1).")
    return checks.number(f"{name} on W", pair[0], 0), checks.number(f"{name} on H", pair[1], 0)


def _checked_columns(fixed_W: object, V: object, M: int, rank: int, is_signed: bool) -> np.ndarray | None:
    if fixed_W is None:
        return None
    checks.same_labels("fixed_W", fixed_W, "index", "V", V, "index")
    given = checks.finite("fixed_W", fixed_W, 1, 2)
    given = given if is_signed else checks.nonnegative("fixed_W", given)
    fixed = given[:, None] if given.ndim == 1 else given
    if len(fixed) != M:
        raise InputError(f"fixed_W has shape {given.shape}, and V has {M} rows. Give it {M} rows, or transpose it.")
    if fixed.shape[1] > rank:
        raise InputError(
            f"fixed_W has {fixed.shape[1]} columns, and the rank is {rank}. The rank counts the fixed columns too, "
            f"so raise it to at least {fixed.shape[1]}."
        )
    return fixed if fixed.size else None


def _units(matrix: DataMatrix, fixed: np.ndarray | None, sum_to_one: bool) -> Units:
    """How the factors share the matrix's scaling: evenly, unless a constraint decides the size of one of them."""
    if sum_to_one:
        return Units(matrix.exponent, 0)
    of_W = matrix.exponent // 2
    if fixed is not None and fixed.any():
        excess = math.frexp(abs(fixed).max())[1] - of_W - math.frexp(matrix.typical_entry)[1] // 2
        of_W += excess if abs(excess) > UNEVEN_DOUBLINGS else 0
    return Units(of_W, matrix.exponent - of_W)


def _without_silence(
    matrix: DataMatrix, units: Units, raises_rows: bool, raises_columns: bool
) -> tuple[DataMatrix, Units]:
    """Scale up the rows and columns of V that are nearly zero, where the Itakura–Saito derivatives would overflow."""
    V = matrix.entries
    if not isinstance(V, np.ndarray):
        return matrix, units
    columns = silent_lines(V, 0) if raises_columns else None
    V = V if columns is None else np.ldexp(V, columns)
    rows = silent_lines(V, 1) if raises_rows else None
    V = V if rows is None else np.ldexp(V, rows)
    if V is matrix.entries:
        return matrix, units
    return matrix.with_entries(checks.frozen(V)), replace(units, raised_rows=rows, raised_columns=columns)


def _penalty(matrix: DataMatrix, units: Units, l1: Weights, l2: Weights) -> Penalty:
    """The penalty in the problem's units."""

    def scaled(name: str, weight: float, exponent: int) -> float:
        value = float(times_power_of_two(weight, exponent - units.objective))
        if value > float(np.finfo(matrix.dtype).max) ** 0.8:
            raise InputError(
                f"The weight {weight:g} of {name} is so large beside V that the loss would vanish in its rounding. "
                "Lower it, or give V in larger numbers."
            )
        return value

    on_W, on_H = (
        ElasticNet(scaled("l1", linear, exponent), scaled("l2", quadratic, 2 * exponent))
        for linear, quadratic, exponent in zip(l1, l2, (units.W, units.H), strict=True)
    )
    return Penalty(on_W, on_H)


def _check_rows_are_covered(matrix: DataMatrix, Wt: np.ndarray, beta: float) -> None:
    """Where all of W is fixed and a row of it is zero, no H can give that row a finite loss."""
    empty = ~Wt.any(axis=0)
    if empty.any():
        (rows,) = np.nonzero(empty & (matrix.store.times_Vt(np.ones((1, matrix.shape[1]), matrix.dtype))[0] > 0))
        if len(rows):
            raise InputError(
                f"Row {rows[0]} (counting from 0) is zero in the fixed W but not in V, so loss={name_of(beta)!r} is "
                "infinite for every H. Drop or mask such rows, or add a small positive number to the fixed W."
            )
