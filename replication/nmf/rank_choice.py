"""`choose_rank`: the smallest rank that predicts held-out entries as well as the best one, but for noise."""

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
from replication.nmf import doubts
from replication.nmf.cross_validation import FOLDS, CrossValidation, FoldScore
from replication.nmf.inputs import MAX_RANK

if TYPE_CHECKING:
    import pandas as pd

CONFIDENCE = 0.95
EXACT = 1e-8  # Losses below this share of their ordinary size differ only by where the solver stopped.


@dataclass(frozen=True)
class RankChoice:
    """The chosen `rank`, a `message` that says why, and a `table` with a row for each rank.

    The table's columns are `rank`; `held_out_loss`, summed over all entries; `held_out_error` and `fit_error`, which
    are relative errors; `excess`, by how much the held-out loss exceeds the best rank's in an average fold, as a share
    of the mean of the two; and `noise`, the largest excess that chance would explain.
    """

    rank: int
    message: str
    table: "pd.DataFrame" = field(repr=False)
    warnings: tuple[str, ...] = ()


@listing_warnings
def choose_rank(
    V: object, ranks: Iterable[int], *, rng: int | np.random.Generator | None = 0, progress: bool = True, **options: Any
) -> RankChoice:
    """The smallest of these ranks whose loss on held-out entries is within the noise of the best one's.

    Each rank is fitted five times, without a fifth of the columns. Each fifth of their rows is then predicted from
    the other rows, so every entry is predicted once, and never from itself. A rank is within the noise of the best
    unless a one-sided t-test, paired over the five fits, finds it worse at the 5% level.

    Parameters
    ----------
    V : (M, N) nonnegative
        As in `factorize`, but not on a cluster or in blocks. The zeros of a sparse V are data like any other.
    ranks : whole numbers
    rng : int or Generator
        Seeds the folds and the starts.
    progress : bool
        Whether to report each rank, and the time left, on standard error.
    **options
        As in `factorize`, such as `loss`, `mask` or `starts`. `tol` is 1e-3 unless it is given.
    """
    if not isinstance(ranks, Iterable) or not (ranks := [checks.integer("a rank", K, 1, MAX_RANK) for K in ranks]):
        raise InputError("ranks must list the ranks to try, as range(1, 11) or [5, 10, 20] do.")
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
