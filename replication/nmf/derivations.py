"""`check_term`: whether a term's parts are its gradient, and whether its plain update descends."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.core.warnings import warn
from replication.nmf.inputs import as_problem
from replication.nmf.objective import FactorName
from replication.nmf.problem import Problem
from replication.nmf.solvers.mu import MU
from replication.nmf.term import Term, involves
from replication.nmf.term_sums import Terms
from replication.nmf.terms import as_term, describe

# These are (M, N, K), from the smallest up. The first ones are too small to say much about a gradient.
TINY_SHAPES = ((1, 1, 1), (1, 2, 1), (2, 2, 1), (2, 2, 2), (2, 3, 2))
SHAPES = ((3, 4, 2), (4, 4, 3), (5, 8, 3), (8, 8, 3), (12, 20, 4), (20, 20, 4))
STARTS, EPOCHS = 12, 15  # On each shape, the plain update runs from this many starts for this many epochs.
ENTRIES = 24  # So many entries of each factor are differentiated.
# The finite differences take these shares of an entry as their step, and either may confirm the gradient. The long step
# suffers less from rounding, and the short one is less likely to cross a point where the value is not smooth.
STEPS = (1e-4, 1e-6)
TOLERANCE = 1e-5
RISE = 1e-8  # A rise by less than this share of the objective's size may be rounding.


@dataclass(frozen=True)
class TermCheck:
    """What `check_term` found out about the plain multiplicative update of a term.

    Attributes
    ----------
    message : str
        The finding in words. Printing the object prints this.
    rose : bool
        Whether the plain update ever raised the objective.
    V, W, H : ndarray or None
        If it did, the smallest example that was found: one epoch of "mu" on V from W and H raises the objective.

    Examples
    --------
    >>> from replication import nmf
    >>> found = nmf.check_term("symmetric", [[2, 1], [1, 2]], rank=1)
    >>> found.rose, found.V
    (False, None)
    """

    message: str
    rose: bool = False
    V: Any = field(default=None, repr=False)
    W: np.ndarray | None = field(default=None, repr=False)
    H: np.ndarray | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return self.message


def check_term(
    term: str | Term, V: object = None, rank: int | None = None, *, loss: str | float | Term | None = "frobenius"
) -> TermCheck:
    """Check the derivation of a term: its gradient, the signs of its parts, and whether its plain update descends.

    The gradient Q − P is compared with finite differences of the value. The plain multiplicative update is then run on
    about a hundred small problems, or from three starts on the V that is given.

    Parameters
    ----------
    term : Term or str
        The term, or the name of one of ours.
    V : array_like of shape (M, N), optional
        The matrix to check on, for a term that fits only one shape. By default there are many small random ones.
    rank : int, optional
        K, for a term that fits only one. With V it is 3 by default, and otherwise it ranges from 1 to 4.
    loss : str, float, Term or None, default "frobenius"
        The loss to which the term is added for the update. With None, or if `term.is_loss`, the term is the loss.

    Returns
    -------
    TermCheck
        `rose` says whether the plain update ever raised the objective, and `message` says so in words. If it did, there
        is a warning, and `V`, `W` and `H` are the smallest example that was found. That it never rose is evidence, and
        not a proof.

    Raises
    ------
    AssertionError
        If Q − P is not the gradient, or a part is negative or has the wrong shape.

    Examples
    --------
    The gradient of ½‖H‖² is H, so this term has its parts the wrong way round:

    >>> from replication import nmf
    >>> class Ridge(nmf.Term):
    ...     def value(self, V, W, H):
    ...         return (H**2).sum() / 2
    ...
    ...     def parts_in_H(self, V, W, H):
    ...         return H, 0 * H
    >>> nmf.check_term(Ridge(), [[1, 2], [3, 4]], rank=1)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
        ...
    AssertionError: ... The sign is wrong: return (P, Q), where P is the part that is subtracted.
    """
    checked, rng = as_term(term), np.random.default_rng(0)
    stated = {"loss": checked} if loss is None or checked.is_loss else {"loss": loss, "terms": [checked]}
    rank = None if rank is None else checks.integer("rank", rank, 1)
    trials = list(_trials(stated, V, rank, rng))
    for trial in trials:
        if V is not None or trial.problem.shape[0] >= SHAPES[0][0]:
            _check_gradient(trial, rng)

    for trial in trials:
        if found := _first_rise(trial, describe(checked)):
            warn(found.message)
            return found
    return TermCheck(
        f"The parts of {describe(checked)} are nonnegative, and Q − P is its gradient. The plain update never rose in "
        f"{len(trials)} runs of {EPOCHS} epochs."
    )


@dataclass(frozen=True)
class _Trial:
    """A problem with a start, which is in the problem's units. `terms` holds the one term that is checked."""

    problem: Problem
    terms: Terms
    W: np.ndarray
    H: np.ndarray

    @classmethod
    def drawn(cls, problem: Problem, K: int, rng: np.random.Generator) -> "_Trial":
        (M, N), size = problem.shape, np.sqrt(problem.matrix.typical_entry / K)
        W, H = (size * 10 ** rng.uniform(-1, 1) * rng.uniform(0.05, 1, shape) for shape in ((M, K), (K, N)))
        return cls(problem, problem.terms or problem.loss.term, W, H)  # type: ignore[attr-defined]


def _trials(stated: dict[str, Any], V: object, rank: int | None, rng: np.random.Generator) -> Iterator[_Trial]:
    """Data and starts of many sizes, on each shape at which the term has a value."""
    if V is not None:
        K = rank or 3
        problem = as_problem(V, K, **stated)
        yield from (_Trial.drawn(problem, K, rng) for _ in range(3))
        return
    refusal, is_checkable = None, False
    for M, N, K in (*TINY_SHAPES, *SHAPES):
        for _ in range(STARTS):
            data = 10 ** rng.uniform(-2, 2) * rng.uniform(0.01, 1, (M, N))
            try:
                trial = _Trial.drawn(as_problem(data, rank or K, **stated), rank or K, rng)
                trial.terms.value(trial.W.T, trial.H)
                if (M, N, K) in TINY_SHAPES:
                    trial.problem.parts_in_H(trial.W, trial.H)
                    trial.problem.parts_in_W(trial.W, trial.H)
            except (ValueError, IndexError) as error:  # A term need not fit every shape.
                refusal = error
                break
            is_checkable |= (M, N, K) in SHAPES
            yield trial
    if not is_checkable:
        raise InputError(
            f"The term has no value on any small random matrix ({refusal}). If it fits only one shape, give V and rank."
        ) from refusal


def _check_gradient(trial: _Trial, rng: np.random.Generator) -> None:
    names: list[FactorName] = ["H", "W"]
    for name in names:
        try:
            gradient = trial.terms.gradient(trial.W.T, trial.H, name)
        except InputError as error:
            raise AssertionError(str(error)) from None
        P, Q = (part.T if name == "W" else part for part in (gradient.negative, gradient.positive))
        for flat in rng.permutation(P.size)[:ENTRIES]:
            row, column = divmod(int(flat), P.shape[1])
            stated, size = Q[row, column] - P[row, column], Q[row, column] + P[row, column]
            differences = []
            for step in STEPS:
                slope, rounding = _central_difference(trial, name, (row, column), step)
                if abs(slope - stated) <= TOLERANCE * size + rounding < np.inf:
                    break
                differences.append(slope)
            else:
                raise AssertionError(_mismatch(trial, name, (row, column), stated, differences[0]))


def _central_difference(trial: _Trial, name: FactorName, entry: tuple[int, int], step: float) -> tuple[float, float]:
    """The slope of the value in one entry, and a bound on its rounding."""
    values = []
    for sign in (1, -1):
        factors = {"W": trial.W.copy(), "H": trial.H.copy()}
        length = step * factors[name][entry]
        factors[name][entry] += sign * length
        values.append(trial.terms.value(factors["W"].T, factors["H"]))
    return (values[0] - values[1]) / (2 * length), 1e-14 * max(map(abs, values)) / length


def _mismatch(trial: _Trial, name: FactorName, entry: tuple[int, int], stated: float, slope: float) -> str:
    (term,), (label,), (M, N) = trial.terms, trial.terms.names, trial.problem.shape
    if not involves(term, name):
        return f"The value of {label} depends on {name}, but it has no parts_in_{name}. Give it that method."
    hint = "Check the derivation."
    if np.isclose(stated, -slope, rtol=1e-3, atol=0):
        hint = "The sign is wrong: return (P, Q), where P is the part that is subtracted."
    elif any(np.isclose(stated, factor * slope, rtol=1e-3, atol=0) for factor in (0.5, 2)):
        hint = "They differ by a factor of 2: check for a ½ in the value."
    return (
        f"In parts_in_{name} of {label}, Q − P is not the gradient. On a {M}×{N} matrix at rank {len(trial.H)}, it is "
        f"{stated:.6g} at {checks.place(entry)}, where finite differences of the value give {slope:.6g}. {hint}"
    )


@np.errstate(all="ignore")
def _first_rise(trial: _Trial, label: str) -> TermCheck | None:
    problem, W, H = trial.problem, trial.W, trial.H
    before, size = problem.objective(W, H), problem.loss.magnitude(problem.matrix)
    for new_W, yielded in islice(MU().iterates(problem, W, H, np.random.default_rng(0)), EPOCHS):
        new_H = np.asarray(yielded)
        after = problem.objective(new_W, new_H)
        if not after <= before + RISE * (abs(before) + size):
            (M, N), (first, second) = problem.shape, problem.in_data_units(np.array([before, after]))
            message = (
                f"The parts of {label} are right, but the plain update does not always descend. On a {M}×{N} matrix at "
                f"rank {len(H)}, one epoch took the objective from {first:.9g} to {second:.9g}. Do not claim that it "
                "descends. Use solver='auto', which never rises, or add one amount to both P and Q to shorten the step."
            )
            units = problem.units
            return TermCheck(message, True, trial.terms.V, units.restored("W", W), units.restored("H", H))
        W, H, before = new_W, new_H, after
    return None
