"""Runs on patches of faces, of which there can be any number. A task cuts its own, since a million take 512 MB."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from replication import nmf, nqp
from replication.core.solvers import Solver
from replication.datasets import Dataset
from replication.datasets.faces import patches
from replication.nmf.fitting import Progress
from replication.papers.shi2021.tasks import StochasticSolver

SIDE, RANK = 8, 10
SCORED_COLUMNS = 2000  # The best H is found for so many of the patches.


@lru_cache(maxsize=1)
def patches_of(faces: Dataset, columns: int) -> Dataset:
    return patches(faces, SIDE, columns)


def within_budgets(
    data: Dataset, columns: int, solver: Solver, passes: int, seed: int, allowed_seconds: float = 0.0
) -> dict[str, object]:
    """The error of the last epoch that ends within the passes, and that of the last one within the seconds."""
    spent = [0.0]

    def has_spent_both(now: Progress) -> bool:
        spent.append(now.passes)
        return now.relative_error > 1 or (now.passes >= passes and now.seconds >= allowed_seconds)

    V = patches_of(data, columns).matrix
    result = nmf.factorize(V, RANK, solver, max_epochs=10_000, tol=0, rng=seed, callback=has_spent_both)
    errors, seconds = result.history.relative_error, result.history.seconds
    by_passes = errors[np.searchsorted(spent, passes, "right") - 1]
    has_failed = spent[-1] < passes and (result.status == "diverged" or errors[-1] > 1)
    return {
        "error": np.nan if has_failed else by_passes,
        "seconds_error": errors[np.searchsorted(seconds, allowed_seconds, "right") - 1],
    }


@dataclass(frozen=True)
class FixedLengths:
    """A control: after each step of the solver, every column of W is brought back to the length that it began with."""

    solver: StochasticSolver

    def iterates(
        self, problem: nmf.Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator
    ) -> Iterator[object]:
        steps = -(-H.shape[1] // self.solver.batch_size)
        every_step = self.solver.iterates(problem, W, H, rng, every_step=True)
        return islice(_at_lengths(np.linalg.norm(W, axis=0), every_step), steps - 1, None, steps)


def _at_lengths(lengths: np.ndarray, iterates: Iterator[tuple[np.ndarray, np.ndarray]]) -> Iterator[object]:
    for W, H in iterates:
        W *= lengths / np.linalg.norm(W, axis=0)  # The solver goes on from this very array.
        yield W, H


def drift(data: Dataset, columns: int, solver: Solver, epochs: int, seed: int) -> dict[str, object]:
    """The error after each epoch at the stored H, and at the best H for that epoch's W.

    `drift` is the largest factor by which one epoch changed the length of a column of W.
    """
    V = patches_of(data, columns).matrix
    part, lengths, at_best_H = V[:, :SCORED_COLUMNS], [], []

    def watch(now: Progress) -> None:
        lengths.append(np.linalg.norm(now.W, axis=0))
        at_best_H.append(np.linalg.norm(nqp.nnls(now.W, part).residual_norm) / np.linalg.norm(part))

    result = nmf.factorize(V, RANK, solver, max_epochs=epochs, tol=0, rng=seed, callback=watch)
    errors, changes = result.history.relative_error, np.diff(np.log(lengths or [[1]]), axis=0)
    return {
        "status": str(result.status),
        "error": errors,
        "at_best_H": np.r_[errors[0], at_best_H],
        "drift": np.exp(np.abs(changes).max()) if changes.size else np.nan,
    }
