"""`factorize`: check the input, fit from each start, and report the best fit."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from replication.core import checks
from replication.core.driver import Limits
from replication.core.errors import InputError
from replication.core.status import Status
from replication.core.warnings import listing_warnings, warn
from replication.nmf import doubts
from replication.nmf.fitting import Fitted, Progress, fit
from replication.nmf.inputs import Weights, as_problem, as_weights
from replication.nmf.problem import NMFSolver, Problem
from replication.nmf.result import Labels, Result, Stated
from replication.nmf.solvers import SOLVERS
from replication.nmf.starts import check_starts
from replication.nmf.term import Term
from replication.nmf.terms import as_term, as_terms, names_a_term


@listing_warnings
@checks.refusing_if_memory_runs_out("Lower the rank, or give V as a sparse or memory-mapped matrix.")
def factorize(
    V: object,
    rank: int,
    solver: str | NMFSolver | type[NMFSolver] = "auto",
    init: object = None,
    mask: object = None,
    max_epochs: int = 200,
    max_seconds: float | None = None,
    tol: float = 1e-4,
    rng: int | np.random.Generator | None = 0,
    callback: Callable[[Progress], object] | None = None,
    *,
    loss: str | float | Term = "frobenius",
    l1: Weights = (0, 0),
    l2: Weights = (0, 0),
    fixed_W: object = None,
    sum_to_one: bool = False,
    starts: int = 1,
    terms: Sequence[str | Term] = (),
    weights: object = None,
    signed_W: bool = False,
) -> Result:
    """Factorise a nonnegative matrix V as WH, with samples as columns.

    It minimises the loss Σ d(Vᵢⱼ, (WH)ᵢⱼ), plus any penalties and terms, over W, H ≥ 0, and finds a local minimum.

    Parameters
    ----------
    V : array_like of shape (M, N)
        The nonnegative data: an array, a DataFrame, a masked array, a SciPy sparse matrix, a memory-mapped array, a
        `dask.array`, or a list of column blocks. float32 gives float32 factors, and every other type float64. It is
        never changed.
    rank : int
        K, the number of components, from 1 to 10,000. A component that the data does not need comes back as zero or at
        an ordinary size, and never as rounding noise.
    solver : str or object, default "auto"
        "auto", "hals", "mu", "smu", "svrmu", "sagmu" or "svpagmu" (a reconstruction); one of the baselines
        "accelerated-mu", "plain-hals", "anls", "ao-admm", "projected-gradient", "ipalm", "online" and
        "accelerated-svrmu"; or an object with `iterates`. Settings may follow a name: "smu:batch_size=200,decay=0.9".
    init : tuple of ndarray, Result or str, optional
        The start: factors (W0, H0) of shapes (M, K) and (K, N), a result to continue, or the name of a method. The
        names are "random" (the default), "nndsvd", "nndsvda", "nndsvdar", "spa" and "unit". The last is Cai's random
        start, which is not scaled to V and gives W columns of unit length. `fixed_W` replaces the first columns of any
        start, and `sum_to_one` rescales its columns of H.

        A result supplies only its factors, so state its problem again. Its history is kept if the objective is the
        same.
    mask : array_like of bool or sparse matrix, of shape (M, N), optional
        True where an entry was observed. The others are left out of the loss. In a sparse matrix every stored position
        counts as observed, even one that stores a zero. V must then be one array, not in blocks or on a cluster.
    max_epochs : int, default 200
        The limit on epochs. An epoch updates all of W and H.
    max_seconds : float, optional
        The limit on the solver's own time, which is checked between epochs. By default there is none.
    tol : float, default 1e-4
        The run has converged when the best feasible steps in single entries would move WH by less than `tol` times
        the residual, and no row, column or component by more than 10 `tol` times its own size. 0 runs to the limit.
    rng : int or numpy.random.Generator, default 0
        Seeds the start and the sampling.
    callback : callable, optional
        It is called after each epoch with the progress, which has `iteration`, `seconds`, `passes`, `objective`,
        `relative_error`, `W` and `H`. It stops the run by returning True. Its time is not counted.
    loss : str, float or Term, default "frobenius"
        The β of the β-divergence d, or its name: "frobenius" is 2, with d = ½(v − y)²; "kl" is 1, with
        d = v log(v/y) − v + y; and "is" is 0, with d = v/y − log(v/y) − 1. For β ≤ 0, each observed entry of V must be
        positive. Or a term that takes the place of the divergence: "l21", "nonsmooth:theta=0.5", or your own `Term`.
    l1, l2 : tuple of float, default (0, 0)
        The weights of the penalties, as pairs (on W, on H). Each factor X adds l1·ΣX + ½·l2·‖X‖² to the objective.
        Penalise both factors, or fix their scale with a constraint: otherwise the penalised one shrinks and the other
        grows without end.
    fixed_W : array_like of shape (M, k), optional
        The first k ≤ K columns of W, which are never changed.
    sum_to_one : bool, default False
        Whether each column of H must sum to 1.
    starts : int, default 1
        Run from this many random starts, and return the result with the lowest objective. Each run has the whole of
        both limits. The first start is the one that `rng` gives when there is only one.
    terms : list of str or Term, default ()
        What is added to the loss: "graph", "orthogonal", "symmetric", "min-volume", or your own `Term`. Settings may
        follow a name: "graph:weight=100,neighbours=5". V must then be one array in memory.
    weights : array_like or sparse matrix, of shape (M, N), optional
        A weight wᵢⱼ ≥ 0 for each entry. The loss becomes Σ wᵢⱼ d(Vᵢⱼ, (WH)ᵢⱼ), and an entry of weight 0 is left out.
        For readings with known uncertainties give 1/uncertainty². Under squared error V may then be negative.
    signed_W : bool, default False
        Semi-NMF: V and W may have either sign, and only H is nonnegative. It needs squared error.

    Returns
    -------
    Result
        `W` of shape (M, K) and `H` of shape (K, N), with their `objective`, `relative_error`, `status` and `history`.

    Raises
    ------
    InputError
        If an argument cannot be used, if the solver does not take the problem, or if the work would not fit in memory.

    Warns
    -----
    ResultWarning
        For each sentence in the result's `warnings`.

    Warnings
    --------
    Do not read clusters from ``H.argmax(axis=0)``, since each column of W has an arbitrary scale, and its row of H the
    inverse one. Use `Result.clusters` or `Result.normalized`. Even then, starts that agree on the error can disagree
    on the clusters, so look at their `consensus` before you report any.

    Notes
    -----
    "auto" takes every combination of options that can be posed. "hals" takes all under squared error but `terms` and
    `signed_W`, and "mu" all but `sum_to_one`. Any solver refuses by name what it does not take.

    On a sparse V without a sparse mask, a β other than 1 and 2 visits every zero too, so its time grows with M·N.

    Examples
    --------
    >>> from replication import nmf
    >>> result = nmf.factorize([[1, 2, 4], [2, 4, 8]], rank=1)
    >>> result.W.shape, result.H.shape
    ((2, 1), (1, 3))
    >>> (result.W @ result.H).round(2)
    array([[1., 2., 4.],
           [2., 4., 8.]])

    This fits counts under the Kullback–Leibler divergence, with 20 epochs of Lee and Seung's update:

    >>> counts = [[3, 0, 1], [0, 4, 1], [2, 2, 5]]
    >>> result = nmf.factorize(counts, 2, "mu", loss="kl", max_epochs=20, tol=0)
    >>> print(result.status, len(result.history.objective))
    max_iterations 21
    """
    check_starts(init, starts)
    method, generator = SOLVERS.resolve(solver), checks.generator(rng)
    limits = Limits.checked("max_epochs", max_epochs, max_seconds, tol)
    added, loss = as_terms(terms), as_term(loss) if names_a_term(loss) else loss
    problem = as_problem(
        V,
        rank,
        mask,
        loss=loss,
        l1=l1,
        l2=l2,
        fixed_W=fixed_W,
        sum_to_one=sum_to_one,
        terms=added,
        weights=weights,
        signed_W=signed_W,
    )
    labels = _labels(V, "index"), _labels(V, "columns")
    _check_labels_of_start(init, V, labels)
    earlier = init.as_fitted() if isinstance(init, Result) else None
    start = (earlier.W, earlier.H) if earlier else init

    best = _best_of(lambda: fit(problem, rank, method, start, limits, generator, callback), starts)
    if max_epochs:
        warn(*doubts.about(problem, best))
    result = Result(
        best.status,
        best.message,
        best.W,
        best.H,
        best.relative_error,
        best.history,
        best.solver,
        objective=best.objective,
        row_labels=labels[0],
        column_labels=labels[1],
        loss=problem.loss_name,
        l1=as_weights("l1", l1),
        l2=as_weights("l2", l2),
        fixed_columns=problem.fixed_columns,
        fixed_names=_names_of_columns(fixed_W),
        sum_to_one=problem.sum_to_one,
        terms=problem.terms.names,
        signed_W=problem.signed_W,
        weighted=weights is not None,
        loss_over_expected=None if weights is None else _loss_over_expected(problem, best),
        stated=Stated(loss, added) if problem.has_terms else None,
    )
    return result.continuing(earlier) if earlier else result


def _best_of(one_fit: Callable[[], Fitted], starts: int) -> Fitted:
    """The lowest objective of so many fits. Interrupting one of them ends them all."""
    best = latest = one_fit()
    for _ in range(starts - 1):
        if latest.status is Status.interrupted:
            break
        latest = one_fit()
        best = min(best, latest, key=lambda each: (each.objective, each.relative_error))
    return best


def _loss_over_expected(problem: Problem, fitted: Fitted) -> float | None:
    """With weights of 1/variance, twice the loss is expected to be the count of readings less that of unknowns."""
    (M, N), K = problem.shape, len(fitted.H)
    unknowns = M * (K - problem.fixed_columns) + N * (K - problem.sum_to_one)
    freedom = problem.matrix.observed - unknowns
    return 2 * fitted.loss / freedom if freedom > 0 else None


def _names_of_columns(fixed_W: Any) -> Labels:
    """The names of the columns of a DataFrame, or that of a Series, unless pandas has only numbered them."""
    names = list(getattr(fixed_W, "columns", [getattr(fixed_W, "name", None)]))
    return None if names in ([None], list(range(len(names)))) else tuple(map(str, names))


def _labels(V: Any, axis: str) -> Labels:
    return tuple(map(str, getattr(V, axis))) if hasattr(V, "iloc") else None


def _check_labels_of_start(init: object, V: object, labels: tuple[Labels, Labels]) -> None:
    if isinstance(init, tuple | list) and len(init) == 2:
        checks.same_labels("W0", init[0], "index", "V", V, "index")
        checks.same_labels("H0", init[1], "columns", "V", V, "columns")
    if isinstance(init, Result):
        for ours, theirs in zip(labels, (init.row_labels, init.column_labels), strict=True):
            if ours and theirs and ours != theirs:
                raise InputError("V's labels differ from those of the result to continue. Give the same matrix.")
