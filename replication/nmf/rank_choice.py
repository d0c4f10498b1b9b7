"""`choose_rank`: by how well each rank predicts held-out entries, or by how surely its components come back."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from replication.core import checks
from replication.core.errors import InputError
from replication.core.progress import track
from replication.core.warnings import listing_warnings, warn
from replication.nmf import doubts, matched_components
from replication.nmf.cross_validation import FOLDS, CrossValidation, FoldScore
from replication.nmf.inputs import MAX_RANK
from replication.nmf.repeated_runs import repeated

if TYPE_CHECKING:
    import pandas as pd

CRITERIA = ("prediction", "stability")
RUNS = 10
CONFIDENCE = 0.95
EXACT = 1e-8  # Losses below this share of their ordinary size differ only by where the solver stopped.


@dataclass(frozen=True)
class RankChoice:
    """A chosen number of components, with the evidence for it.

    `choose_rank` returns it, and `reports.rank_choice` draws it.

    Attributes
    ----------
    rank : int
        The chosen rank.
    message : str
        Why it was chosen.
    table : pandas.DataFrame
        A row for each rank that was tried.

        By prediction, its columns are `rank`; `held_out_loss`, summed over all entries; `held_out_error` and
        `fit_error`, which are relative errors; `excess`, by how much the held-out loss exceeds the best rank's in an
        average fold, as a share of the mean of the two; and `noise`, the largest excess that chance would explain.

        By stability, they are `rank`; `recurrence` and `stability`, each the least over the components of a
        `Consensus`; and the best run's `fit_error`, with its `objective` if that is not just the squared error.
    warnings : tuple of str
        Sentences that say when not to trust the choice.

    Examples
    --------
    >>> from replication import nmf
    >>> choice = nmf.choose_rank([[9, 8, 1, 1], [1, 1, 5, 4]], [1], by="stability", runs=2, progress=False)
    >>> choice.rank, list(choice.table)
    (1, ['rank', 'recurrence', 'stability', 'fit_error'])
    """

    rank: int
    message: str
    table: "pd.DataFrame" = field(repr=False)
    warnings: tuple[str, ...] = ()


@listing_warnings
def choose_rank(
    V: object,
    ranks: Iterable[int],
    *,
    by: str = "prediction",
    runs: int | None = None,
    rng: int | np.random.Generator | None = 0,
    progress: bool = True,
    **options: Any,
) -> RankChoice:
    """Choose the number of components, by prediction of held-out entries or by stability.

    Parameters
    ----------
    V : array_like of shape (M, N)
        The nonnegative data, as in `factorize`. For prediction it needs five or more rows and columns, and cannot be on
        a cluster or in blocks. The zeros of a sparse V count as data.
    ranks : iterable of int
        The ranks to try.
    by : {"prediction", "stability"}, default "prediction"
        "prediction" takes the smallest rank that predicts held-out entries as well as the best one, but for noise.
        "stability" takes the largest rank at which every component comes back in every run, as in `consensus`.
    runs : int, optional
        For stability, the number of random starts at each rank. It is 10 unless it is given.
    rng : int or numpy.random.Generator, default 0
        Seeds the folds and the starts.
    progress : bool, default True
        Whether to report each rank, and the time left, on standard error.
    **options
        Further arguments of `factorize`, such as `loss`, `mask` or `starts`. For prediction, `tol` is 1e-3 unless it is
        given, and terms are refused.

    Returns
    -------
    RankChoice
        The `rank`, a `message` that says why, and a `table`, which `reports.rank_choice` draws.

    Notes
    -----
    For prediction, the columns of V are dealt at random into five folds, and so are its rows. One fold of each cuts V
    into four blocks::

                     other columns    held-out columns
                    +---------------+------------------+
        other rows  |       A       |        B         |
                    +---------------+------------------+
        held-out    |       C       |        D         |
                    +---------------+------------------+

    W is fitted to A and C. The H of the held-out columns is fitted to B, with the upper rows of that W. The lower rows
    of W times this H then predict D, which neither fit has seen.

    Each of the 25 blocks takes its turn as D, so every entry is predicted once, from five fits of W for each rank. A
    rank is as good as the best unless a one-sided t-test, paired over those five fits, finds it worse at the 5% level.

    Examples
    --------
    >>> from replication import datasets, nmf
    >>> V = datasets.planted(20, 25, 2, noise=0.1, sparsity=0.5).matrix
    >>> nmf.choose_rank(V, [1, 2, 3], progress=False).rank
    2
    """
    if not isinstance(ranks, Iterable) or not (ranks := [checks.integer("a rank", K, 1, MAX_RANK) for K in ranks]):
        raise InputError("ranks must list the ranks to try, as range(1, 11) or [5, 10, 20] do.")
    if checks.choice("by", by, CRITERIA) == "stability":
        return _by_stability(V, sorted(set(ranks)), RUNS if runs is None else runs, rng, progress, options)
    if runs is not None:
        raise InputError("runs counts the starts of a choice by stability. Choose by stability, or leave runs out.")
    validation = CrossValidation.of(V, max(ranks), rng, **options)
    scores: dict[int, list[FoldScore]] = {rank: [] for rank in sorted(ranks)}
    warn(*doubts.about_the_scale(validation.problem, max(ranks)))
    fits = list(product(scores, range(FOLDS)))
    for rank, fold in track(fits, len(fits), "Choosing the rank") if progress else fits:
        scores[rank].append(validation.score(rank, fold))
        if progress and fold == FOLDS - 1:
            loss = sum(each.held_out_loss for each in scores[rank]) * validation.magnitude
            print(f"Rank {rank}: held-out loss {loss:.6g}", file=sys.stderr, flush=True)
    return choice_from({rank: np.array(each) for rank, each in scores.items()}, validation.magnitude)


def _by_stability(
    V: object, ranks: list[int], runs: int, rng: object, progress: bool, options: dict[str, Any]
) -> RankChoice:
    import pandas as pd

    generator, rows, doubts_by_rank = checks.generator(rng), [], {}
    for rank in ranks:
        fits = repeated(V, rank, runs, generator, options, progress)
        best, doubts_by_rank[rank] = fits.best, fits.best.warnings
        recurrence = matched_components.medians(fits.components, best.W).recurrence.min()
        stability = matched_components.stability(fits.components, best.W).min()
        row = {"rank": rank, "recurrence": recurrence, "stability": stability, "fit_error": best.relative_error}
        rows.append(row | ({"objective": best.objective} if best.alters_loss else {}))
        if progress:
            print(f"Rank {rank}: the rarest component comes back in {recurrence:.0%} of the runs", file=sys.stderr)
    table = pd.DataFrame(rows)
    chosen = table.recurrence[::-1].idxmax()  # Of equal ones, this is the largest rank.
    rank, recurrence = ranks[chosen], table.recurrence[chosen]
    warn(*doubts_by_rank[rank])
    message = f"K = {rank} is the largest rank at which every component comes back in all {runs} runs."
    if recurrence < 1:
        message = (
            f"K = {rank} comes nearest to being stable: each component is in {recurrence:.0%} of the runs or more."
        )
        warn(
            f"At none of these ranks does every component come back in all {runs} runs, so the choice is weak. Try "
            "lower ranks, raise max_epochs, or choose by prediction."
        )
    elif rank == ranks[-1]:
        message += " That is the largest rank tried, so a larger one may be stable too."
    return RankChoice(rank, message, table)


def choice_from(scores: Mapping[int, np.ndarray], magnitude: float) -> RankChoice:
    """Choose, given an array for each rank with a `FoldScore` in each row."""
    import pandas as pd  # This is slow to import, and a solver does not need it.

    ranks = sorted(scores)
    losses, held_out_errors, fit_errors = np.transpose([scores[rank] for rank in ranks], (2, 0, 1))
    floored = np.maximum(losses, EXACT / FOLDS)
    best = int(floored.sum(axis=1).argmin())
    # Pairing removes the differences between the folds. An excess is at most 2, so one poor fit cannot hide the rest.
    excesses = 2 * (floored - floored[best]) / (floored + floored[best])
    noise = special.stdtrit(FOLDS - 1, CONFIDENCE) * excesses.std(axis=1, ddof=1) / np.sqrt(FOLDS)
    chosen = int(np.argmax(excesses.mean(axis=1) <= noise))
    with np.errstate(over="ignore", invalid="ignore"):
        columns = {"rank": ranks, "held_out_loss": losses.sum(axis=1) * magnitude}
    columns |= {"held_out_error": held_out_errors.mean(axis=1), "fit_error": fit_errors.mean(axis=1)}
    table = pd.DataFrame(columns | {"excess": excesses.mean(axis=1), "noise": noise})

    message = f"The held-out loss is least at K = {ranks[best]}"
    message += f", and K = {ranks[chosen]} is within its noise." if chosen < best else "."
    if chosen == len(ranks) - 1:
        message += " That is the largest rank tried, so a larger one may be better."
    return RankChoice(ranks[chosen], message, table)
