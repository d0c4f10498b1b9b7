"""Our property checks, for anyone's NMF solver."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from replication.core import properties
from replication.core.errors import InputError
from replication.core.solvers import traits
from replication.core.status import Status
from replication.core.warnings import collected
from replication.matrices.matrix import Entries
from replication.nmf.acceptance import accepts, declared_losses, takes_loss
from replication.nmf.api import factorize
from replication.nmf.divergence import name_of
from replication.nmf.inputs import as_problem
from replication.nmf.problem import NMFSolver, Problem
from replication.nmf.solvers import SOLVERS
from replication.nmf.term import Term
from replication.nmf.terms import as_terms

Options = dict[str, Any]
Posed = tuple[Entries, int, Options]
LOSSES = ("frobenius", "kl", "is", 0.5, 1.5, 3.0)


@collected()  # The problems are odd on purpose.
def check_solver(
    solver: str | NMFSolver | type[NMFSolver],
    *,
    terms: Sequence[str | Term] = (),
    loss: str | float | Term | None = None,
) -> None:
    """Test an NMF solver on small problems of several shapes and scales, dense and sparse, with and without zeros.

    The factors must leave the start and stay finite and nonnegative, a second run must give the same factors, and V
    must be left unchanged. If `solver.monotone` is true, the objective must never rise.

    The solver is also run on each loss, penalty, term, constraint, mask and kind of weights that it declares that it
    accepts. It must then keep the constraints, and give other factors than it does without the option.

    Parameters
    ----------
    solver : str, object or class
        The solver, as `factorize` takes it.
    terms : list of str or Term, default ()
        For a solver that was written for one model, the terms of that model. Every problem then has them.
    loss : str, float or Term, optional
        The loss of every problem. By default each loss that the solver declares is tried.

    Raises
    ------
    AssertionError
        If a property fails. The message names each problem on which one does.

    Examples
    --------
    >>> from replication import nmf
    >>> class Idle:
    ...     def iterates(self, problem, W, H, rng):
    ...         yield W, H
    >>> nmf.check_solver(Idle())  # doctest: +ELLIPSIS
    Traceback (most recent call last):
        ...
    AssertionError: Idle fails 11 of 11:
      30×40 at rank 4: it never leaves its start: the objective is the same after every iteration
      ...
    >>> nmf.check_solver("plain-hals")
    """
    method, rng = SOLVERS.resolve(solver), np.random.default_rng(0)
    V = rng.random((30, 4)) @ rng.random((4, 40)) + 0.1 * rng.random((30, 40))
    half_zero = V * (rng.random(V.shape) < 0.5)
    cases = {
        "30×40 at rank 4": (V, 4),
        "a tall matrix": (V.reshape(120, 10), 3),
        "a square matrix": (V.T[:20] @ V[:, :20] / 30, 3),
        "rank 1": (V, 1),
        "a rank above the shape": (V[:3, :4], 5),
        "entries near 1e-6": (1e-6 * V, 4),
        "entries near 1e6": (1e6 * V, 4),
        "half the entries zero": (half_zero, 4),
        "a zero row and a zero column": (np.pad(V[:, 1:], (1, 0)), 4),
        "a SciPy sparse array, stored by rows": (sparse.csr_array(half_zero), 4),
        "a SciPy sparse array, stored by columns": (sparse.csc_array(half_zero), 4),
    }
    own_terms = as_terms(terms)
    model: Options = {"terms": own_terms} if own_terms else {}
    required: dict[str, Posed] = {}  # A solver that refuses these fails, so that one which refuses all cannot pass.
    optional: dict[str, Posed] = {}
    for each in _losses(method) if loss is None else [loss]:
        suffix, stated = "" if each == "frobenius" else f", with loss={each!r}", model | {"loss": each}
        required |= {name + suffix: (data, rank, stated) for name, (data, rank) in cases.items()}
        further = _further_options(V, rng) + ([] if own_terms else _terms_to_try(each))
        optional |= {name + suffix: (V, 4, stated | options) for name, options in further}
    posed, problems = required | optional, _those_that_can_be_posed(required | optional)
    taken = [name for name, problem in problems.items() if name in required or accepts(method, problem)]
    may_rise = traits(method).may_rise
    properties.check(
        method,
        {name: partial(_trial, method, *posed[name]) for name in taken},
        [name for name in taken if may_rise and may_rise(problems[name])],
    )


def _those_that_can_be_posed(posed: dict[str, Posed]) -> dict[str, Problem]:
    """Not every loss takes zeros, not every term fits every shape, and not all options go together."""
    problems, refusals = {}, []
    for name, (data, rank, options) in posed.items():
        try:
            problems[name] = as_problem(data, rank, **options)
        except InputError as refusal:
            refusals.append(refusal)
    if not problems:
        raise refusals[0]
    return problems


def _terms_to_try(loss: object) -> list[tuple[str, Options]]:
    tried: list[tuple[str, Options]] = [("a term in H", {"terms": ["orthogonal"]})]
    if loss == "frobenius":
        tried += [("a term in W", {"terms": ["min-volume"]}), ("a term as the loss", {"loss": "l21"})]
    return tried


def _losses(solver: NMFSolver) -> list[str | float]:
    """Those that the solver names, or a range of β if it takes all."""
    declared = declared_losses(solver)
    return list(LOSSES) if declared is None else [name_of(beta) for beta in declared]


def _further_options(V: np.ndarray, rng: np.random.Generator) -> list[tuple[str, Options]]:
    mask = rng.random(V.shape) < 0.8
    return [
        ("a mask", {"mask": mask}),
        ("a sparse mask", {"mask": sparse.csr_array(mask)}),
        ("weights", {"weights": mask * (1 + V)}),
        ("signed_W", {"signed_W": True}),
        ("l1 on W", {"l1": (0.1, 0)}),
        ("l1 on H", {"l1": (0, 0.1)}),
        ("l2 on W", {"l2": (0.1, 0)}),
        ("l2 on H", {"l2": (0, 0.1)}),
        ("two fixed columns", {"fixed_W": V[:, :2]}),
        ("all columns fixed", {"fixed_W": V[:, :4]}),
        ("sum_to_one", {"sum_to_one": True}),
        ("sum_to_one with fixed columns", {"sum_to_one": True, "fixed_W": V[:, :2]}),
    ]


def _trial(
    solver: NMFSolver, V: Entries, rank: int, options: Options
) -> tuple[np.ndarray, list[np.ndarray], str | None]:
    given, run = V.copy(), partial(factorize, rank=rank, solver=solver, max_epochs=20, tol=0)
    result = run(given, **options)
    fault = None
    if (given != V).sum():
        fault = "it writes to its input"
    elif result.status is Status.diverged:
        fault = result.message
    elif rank == 4 and V.min() > 0 and (ignored := _ignored(solver, V, rank, options)):
        fault = f"it ignores {ignored}: its iterates are the same without it"
    return result.history.objective, [result.W, result.H], fault


def _ignored(solver: NMFSolver, V: Entries, rank: int, options: Options) -> str | None:
    """The option of the objective that makes no difference to the first epochs, if there is one."""
    name = list(options)[-1]
    if name == "loss" and "terms" in options:
        name = "terms"
    other: Options
    if name in ("l1", "l2"):
        other = options | {name: (0, 0)}
    elif name == "terms":
        other = options | {name: ()}
    elif name == "weights":
        other = options | {name: 1.0 * (options[name] > 0)}
    elif name == "loss" and options[name] != "frobenius" and takes_loss(solver, 2):
        other = {}
    else:
        return None
    first = factorize(V, rank, solver, max_epochs=3, tol=0, **options)
    try:
        second = factorize(V, rank, solver, max_epochs=3, tol=0, **other)
    except Exception:  # A solver that cannot run without the option does not ignore it.
        return None
    # Only WH is compared, since `factorize` may rescale the components of a problem without a penalty.
    return name if np.allclose(first.W @ first.H, second.W @ second.H, rtol=1e-12, atol=0) else None
