"""Consensus runs with the update and the stopping rule of the authors' program."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import ClassVar

import numpy as np

from replication import nmf
from replication.datasets import Dataset
from replication.nmf.fitting import Progress

CHECK_EVERY, MOST_ITERATIONS = 10, 2000
PATIENCE = 40  # A run ends once its clusters have stayed the same at more than this many checks in a row.


@dataclass(frozen=True)
class CheckedMU:
    """The multiplicative update, which yields only when the clusters are to be checked.

    Its iterates are those of the solver "mu". The KL rule is written out, as in the authors' program, for a dense V.
    """

    accepts_loss: ClassVar[bool] = True

    def iterates(
        self, problem: nmf.Problem, W: np.ndarray, H: np.ndarray, rng: np.random.Generator
    ) -> Iterator[object]:
        iterates = _kl_updates(problem, W, H) if problem.beta == 1 else nmf.MU().iterates(problem, W, H, rng)
        return islice(iterates, CHECK_EVERY - 1, None, CHECK_EVERY)


def _kl_updates(problem: nmf.Problem, W: np.ndarray, H: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """H ← H ⊙ Wᵀ(V ⊘ WH) ⊘ Wᵀ1, then W ← W ⊙ (V ⊘ WH)Hᵀ ⊘ 1Hᵀ. No entry falls below a tiny floor."""
    V, ratio = np.asarray(problem.V), np.empty(problem.shape)  # One array is reused, since new ones would cost more.
    W = np.asfortranarray(W)
    while True:
        np.divide(V, np.matmul(W, H, out=ratio), out=ratio)
        H *= W.T @ ratio / W.sum(axis=0)[:, None]
        np.maximum(H, problem.floor, out=H)
        np.divide(V, np.matmul(W, H, out=ratio), out=ratio)
        W *= ratio @ H.T / H.sum(axis=1)
        np.maximum(W, problem.floor, out=W)
        yield W, H


@dataclass
class UntilSettled:
    """A callback that ends each run when its clusters have settled. It keeps every run's last clusters and length.

    As in the authors' program, a sample goes to its largest entry of H, whatever the scale of W's columns.
    """

    patience: int
    assignments: list[np.ndarray] = field(default_factory=list)
    iterations: list[int] = field(default_factory=list)
    unchanged: int = 0

    def __call__(self, progress: Progress) -> bool:
        clusters = progress.H.argmax(axis=0)
        same = progress.iteration > 1 and np.array_equal(_together(clusters), _together(self.assignments[-1]))
        self.unchanged = self.unchanged + 1 if same else 0
        if progress.iteration > 1:
            del self.assignments[-1], self.iterations[-1]
        self.assignments.append(clusters)
        self.iterations.append(CHECK_EVERY * progress.iteration)
        return self.unchanged > self.patience


def _together(clusters: np.ndarray) -> np.ndarray:
    return clusters[:, None] == clusters


def clusterings(
    data: Dataset, rank: int, loss: str, runs: int, seed: int, patience: int = PATIENCE, most: int = MOST_ITERATIONS
) -> dict[str, object]:
    """The clusters of each run: `scaled` as `nmf.consensus` takes them, and `unscaled` as the authors do."""
    stop = UntilSettled(patience)
    found = nmf.consensus(
        data.matrix,
        rank,
        runs,
        rng=seed,
        solver=CheckedMU(),
        loss=loss,
        max_epochs=most // CHECK_EVERY,
        tol=0,
        callback=stop,
    )
    return {
        "scaled": found.assignments,
        "unscaled": np.array(stop.assignments),
        "iterations": np.array(stop.iterations),
    }
