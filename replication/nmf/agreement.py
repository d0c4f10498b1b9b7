"""How far the fits from different starts agree: the consensus of Brunet, Tamayo, Golub and Mesirov (2004)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.core.progress import track
from replication.core.status import Status
from replication.core.warnings import collected, listing_warnings, warn
from replication.core.wording import listed
from replication.nmf.api import factorize
from replication.nmf.result import NO_CLUSTER, Labels, Result

MOST_DISAGREEMENT = 0.2
BYTES_FOR_A_PAIR = 32  # The matrix, and the copies of its upper half that the tree needs.


@dataclass(frozen=True, repr=False)
class Agreement:
    """What several assignments of N columns to `rank` clusters have in common."""

    rank: int
    matrix: np.ndarray
    """(N, N): the share of the runs in which two columns fall into one cluster."""
    labels: np.ndarray
    """(N,): each column's cluster, when the average-linkage tree of 1 − `matrix` is cut into `rank` branches."""
    order: np.ndarray
    """(N,): the columns in the order of that tree's leaves."""
    cophenetic: float
    """The correlation of 1 − `matrix` with the distances in the tree. It is 1 if all runs agree."""
    column_labels: Labels

    def __repr__(self) -> str:
        sizes = np.bincount(self.labels[self.labels != NO_CLUSTER], minlength=self.rank).tolist()
        return f"{type(self).__name__}(rank={self.rank}, cophenetic={self.cophenetic:.4f}, cluster sizes {sizes})"


@dataclass(frozen=True, repr=False)
class Consensus(Agreement):
    """The agreement of several fits. Clusters and `stability` are numbered as the components of `best` are."""

    stability: np.ndarray
    """(K,): the mean cosine between a column of `best.W` and its partner in each other run. 1 is the same column."""
    best: Result
    """The run with the lowest objective."""
    objectives: np.ndarray
    """(runs,): the objective of each run."""
    assignments: np.ndarray
    """(runs, N): the `clusters()` of each run."""
    warnings: tuple[str, ...] = ()

    def normalized(self) -> "Consensus":
        """The same with `best` normalised, and with the clusters and `stability` in its new order."""
        best = self.best.normalized()
        if self.best.rescaling or not best.rescaling:
            return self
        order = best.rescaling.order
        labels = np.where(self.labels == NO_CLUSTER, NO_CLUSTER, np.argsort(order)[self.labels])
        return replace(self, best=best, labels=labels, stability=self.stability[order])


@listing_warnings
def consensus(
    V: object, rank: int, runs: int = 30, *, rng: int | np.random.Generator | None = 0, **options: Any
) -> Consensus:
    """Factorise V from several random starts, and measure how far their clusters and components agree.

    In each run a column goes to its strongest component, as `Result.clusters` defines it.

    Parameters
    ----------
    V, rank, rng, **options
        As in `factorize`. A start that hardly depends on `rng` is refused, since the runs would be bound to agree.
    runs : int
        The number of starts, at least 2.
    """
    checks.integer("runs", runs, 2, 100_000)
    if not isinstance(init := options.get("init"), str | None) or init not in (None, "random"):
        raise InputError("With this init every run would start alike, and so agree. Leave init out.")
    generator, best = checks.generator(rng), None
    objectives, assignments, components = list[float](), [], []
    for _ in track(range(runs), runs, f"Consensus at rank {rank}"):
        with collected():  # Only the best run's warnings are passed on.
            result = factorize(V, rank, rng=generator, **options)  # Each call draws new streams from the generator.
        if result.status is Status.diverged:
            raise InputError(f"Run {len(objectives) + 1} diverged, so there is no consensus. {result.message}")
        _check_columns(result.H.shape[1])
        best = result if best is None or result.is_better_than(best) else best
        objectives.append(result.objective)
        assignments.append(result.clusters())
        components.append(result.W)
    assert best is not None
    found = agreement(np.array(assignments), rank, best.clusters(), best.column_labels)
    stability = np.mean([_cosines_with_partners(best.W, W) for W in components if W is not best.W], axis=0)
    warn(*best.warnings, *_doubts(found.labels, best.clusters(), rank))
    return Consensus(
        **vars(found),
        stability=stability,
        best=best,
        objectives=np.array(objectives),
        assignments=np.array(assignments),
    )


def agreement(
    assignments: np.ndarray, rank: int, reference: np.ndarray | None = None, column_labels: Labels = None
) -> Agreement:
    """Compare the rows of `assignments`. Clusters are numbered to match `reference`, or else the first row."""
    from scipy.cluster import hierarchy  # These are slow to import, and few programs need them.
    from scipy.spatial import distance

    distances = distance.pdist(assignments.T, "hamming")  # This is the share of the runs that part two columns.
    tree = hierarchy.linkage(distances, "average")
    # A tree has equal distances exactly, although their correlation is undefined.
    cophenetic = float(hierarchy.cophenet(tree, distances)[0]) if np.ptp(distances) else 1.0

    # The columns that no run has placed form a branch of their own, which is not one of the clusters.
    placed = (assignments != NO_CLUSTER).any(axis=0)
    branches = hierarchy.fcluster(tree, rank + int(not placed.all()), "maxclust")
    labels = np.full(len(placed), NO_CLUSTER)
    labels[placed] = _renumbered(branches[placed], (assignments[0] if reference is None else reference)[placed], rank)
    matrix = distance.squareform(distances)
    np.subtract(1, matrix, out=matrix)
    return Agreement(rank, matrix, labels, hierarchy.leaves_list(tree), cophenetic, column_labels)


def _doubts(labels: np.ndarray, of_best: np.ndarray, rank: int) -> Iterator[str]:
    """A high cophenetic coefficient says that the runs have a tree in common, and not that its cut is any run's."""
    if (disagreement := np.mean(labels != of_best)) > MOST_DISAGREEMENT:
        sizes = np.bincount(labels[labels != NO_CLUSTER], minlength=rank)
        yield (
            f"The consensus clusters have the sizes {listed(map(str, sizes))}, and the best run disagrees with them on "
            f"{disagreement:.0%} of the columns. So the data has no {rank} clear clusters, whatever the cophenetic "
            "coefficient. Try another rank, or read H as mixtures."
        )


def _check_columns(count: int) -> None:
    if count < 2:
        raise InputError("V has one column, and a consensus compares pairs of columns. Give it more.")
    remedy = "Give a sample of the columns, or only keep the best of several starts with factorize(starts=…)."
    checks.fits_in_memory(f"The consensus of {count:,} columns", BYTES_FOR_A_PAIR * count**2, remedy)


def _renumbered(branches: np.ndarray, reference: np.ndarray, rank: int) -> np.ndarray:
    """The branches under the numbers from 0 to rank − 1 that agree with the reference most often."""
    names, branches = np.unique(branches, return_inverse=True)
    overlap = (branches == np.arange(len(names))[:, None]).astype(float) @ (reference[:, None] == np.arange(rank))
    return _partners(overlap)[branches]


def _cosines_with_partners(W: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each column of W, its cosine with its partner in the best one-to-one matching. A zero column has 0."""
    cosines = _unit_columns(W).T @ _unit_columns(other)
    return np.minimum(cosines[np.arange(len(cosines)), _partners(cosines)], 1)


def _unit_columns(W: np.ndarray) -> np.ndarray:
    W = W.astype(float) / np.where(W.any(axis=0), W.max(axis=0), 1)  # After this the squares cannot overflow.
    return W / np.maximum(np.linalg.norm(W, axis=0), 1)


def _partners(likeness: np.ndarray) -> np.ndarray:
    """The column for each row in the one-to-one matching with the largest sum."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(likeness, maximize=True)[1]
