"""How far the fits from different starts agree on their components, and on their clusters.

The consensus of the clusters is that of Brunet, Tamayo, Golub and Mesirov (2004).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.core.warnings import collected, listing_warnings, warn
from replication.core.wording import listed
from replication.nmf import matched_components
from replication.nmf.api import factorize
from replication.nmf.repeated_runs import repeated
from replication.nmf.result import NO_CLUSTER, Labels, Rescaling, Result

MOST_DISAGREEMENT = 0.2
AS_GOOD = 0.001  # A run whose objective is within this share of the best one could as well have been the best.
MOST_LEAVES = 2000  # A tree needs the distance of every pair of its leaves, so more columns than this are sampled.
OF_THE_RUNS_ALONE = ("solver", "init", "max_epochs", "tol", "callback", "starts", "fixed_W")
MEDIAN_TOL = 1e-6


@dataclass(frozen=True, repr=False)
class Agreement:
    """What several assignments of N columns to `rank` clusters have in common."""

    rank: int
    assignments: np.ndarray
    """(runs, N): the `clusters()` of each run."""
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

    @cached_property
    def matrix(self) -> np.ndarray:
        """(N, N): the share of the runs in which two columns fall into one cluster. It is made on first use."""
        N = len(self.labels)
        remedy = "Use labels and order, or reports.consensus_map, which do not need it."
        checks.fits_in_memory(f"The consensus matrix of {N:,} columns", 8 * N**2, remedy)
        return shares_of_agreement(self.assignments, self.assignments)


@dataclass(frozen=True, repr=False)
class Consensus(Agreement):
    """The components and the clusters on which fits from several starts agree.

    `consensus` returns it. All clusters and components are numbered as the components of `best` are.

    Attributes
    ----------
    W : ndarray of shape (M, K)
        The median components.
    H : ndarray of shape (K, N)
        The coefficients that are fitted to `W`.
    median : Result
        The result that holds `W` and `H`. Each median is taken over the runs in which that component comes back.
    best : Result
        The run with the lowest objective.
    objectives : ndarray of shape (runs,)
        The objective of each run.
    recurrence : ndarray of shape (K,)
        The share of the runs in which each component comes back. It does so if its cosine with its median is at least
        0.95, and it is less than half as far from that median as the nearest other median is.
    stability : ndarray of shape (K,)
        The mean cosine between a column of `best.W` and the column matched to it in each other run. 1 means the same.
    labels : ndarray of int, of shape (N,)
        Each column's cluster, when the average-linkage tree of 1 − `matrix` is cut into `rank` branches. It is −1 for
        a column that uses no component in any run.
    order : ndarray of int, of shape (N,)
        The columns in the order of that tree's leaves.
    cophenetic : float
        The correlation of 1 − `matrix` with the distances in the tree. It is 1 if all runs agree.
    matrix : ndarray of shape (N, N)
        The share of the runs in which two columns fall into one cluster. It is computed on first use.
    assignments : ndarray of int, of shape (runs, N)
        The clusters of each run.
    rank : int
        K, the number of components and of clusters.
    column_labels : tuple of str or None
        The labels of V's columns, if it had any.
    warnings : tuple of str
        Sentences that say when not to trust the consensus.

    Examples
    --------
    >>> from replication import nmf
    >>> found = nmf.consensus([[9, 8, 1, 1], [1, 1, 5, 4]], 2, runs=3).normalized()
    >>> found.labels.tolist()
    [0, 0, 1, 1]
    >>> found.matrix[0].tolist()
    [1.0, 1.0, 0.0, 0.0]
    """

    stability: np.ndarray
    recurrence: np.ndarray
    best: Result
    median: Result
    objectives: np.ndarray
    warnings: tuple[str, ...] = ()

    @property
    def W(self) -> np.ndarray:
        """(M, K): the median components."""
        return self.median.W

    @property
    def H(self) -> np.ndarray:
        """(K, N): the coefficients that are fitted to `W`."""
        return self.median.H

    def normalized(self) -> "Consensus":
        """The same with `best` and `median` normalised, and with everything in the new order of `best`."""
        best = self.best.normalized()
        if self.best.rescaling or not best.rescaling:
            return self
        order = best.rescaling.order
        return replace(
            self,
            best=best,
            median=_normalized_in_order(self.median, order),
            labels=np.where(self.labels == NO_CLUSTER, NO_CLUSTER, np.argsort(order)[self.labels]),
            stability=self.stability[order],
            recurrence=self.recurrence[order],
        )


@listing_warnings
def consensus(
    V: object, rank: int, runs: int = 30, *, rng: int | np.random.Generator | None = 0, **options: Any
) -> Consensus:
    """Factorise V from several random starts, and find the components and the clusters on which they agree.

    The components are matched one to one across the runs. The outliers in each matched set are dropped, and H is fitted
    to the medians of the rest. In each run a column goes to its strongest component, as `Result.clusters` defines it.

    Parameters
    ----------
    V : array_like of shape (M, N)
        The nonnegative data, as in `factorize`.
    rank : int
        K, the number of components and of clusters.
    runs : int, default 30
        The number of starts, at least 2.
    rng : int or numpy.random.Generator, default 0
        Seeds the starts.
    **options
        Further arguments of `factorize`. An `init` other than "random" is refused, since the runs would start alike
        and be bound to agree.

    Returns
    -------
    Consensus
        `W` and `H` are the medians and their coefficients, and `recurrence` says how often each component came back.
        `labels` are the clusters. Beyond 2000 columns, they and `cophenetic` come from the tree of a sample of 2000,
        and each other column joins the sampled one with which it agrees most often.

    Examples
    --------
    >>> from replication import datasets, nmf
    >>> found = nmf.consensus(datasets.planted(12, 20, 3, sparsity=0.7).matrix, 3, runs=3)
    >>> found.W.shape, found.H.shape, found.labels.shape
    ((12, 3), (3, 20), (20,))
    """
    fits = repeated(V, rank, runs, checks.generator(rng), options)
    best = fits.best
    if best.H.shape[1] < 2:
        raise InputError("V has one column, and a consensus compares pairs of columns. Give it more.")
    found = agreement(fits.assignments, rank, best.clusters(), best.column_labels)
    medians = matched_components.medians(fits.components, best.W)
    is_as_good = fits.objectives <= best.objective + AS_GOOD * abs(best.objective)
    warn(*best.warnings, *_doubts(found.labels, best.clusters(), fits.assignments[is_as_good], rank))
    return Consensus(
        **vars(found),
        stability=matched_components.stability(fits.components, best.W),
        recurrence=medians.recurrence,
        best=best,
        median=_fitted_to(medians.W, V, best, options),
        objectives=fits.objectives,
    )


def agreement(
    assignments: np.ndarray, rank: int, reference: np.ndarray | None = None, column_labels: Labels = None
) -> Agreement:
    """Compare the rows of `assignments`. Clusters are numbered to match `reference`, or else the first row."""
    from scipy.cluster import hierarchy  # These are slow to import, and few programs need them.
    from scipy.spatial import distance

    placed = (assignments != NO_CLUSTER).any(axis=0)
    leaves, leaf_of = _leaves(assignments, placed)
    distances = distance.pdist(assignments.T[leaves], "hamming")  # This is the share of runs that separate a pair.
    tree = hierarchy.linkage(distances, "average")
    # If all distances are equal, their correlation is undefined, but the tree reproduces them exactly.
    cophenetic = float(hierarchy.cophenet(tree, distances)[0]) if np.ptp(distances) else 1.0

    # The columns that no run has placed form a branch of their own, which is not one of the clusters.
    branches = hierarchy.fcluster(tree, rank + int(not placed.all()), "maxclust")[leaf_of]
    labels = np.full(len(placed), NO_CLUSTER)
    labels[placed] = _renumbered(branches[placed], (assignments[0] if reference is None else reference)[placed], rank)
    order = np.argsort(np.argsort(hierarchy.leaves_list(tree))[leaf_of], kind="stable")
    return Agreement(rank, assignments, labels, order, cophenetic, column_labels)


def shares_of_agreement(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each column of some assignments and each of others, the share of the runs that put the two together."""
    from scipy.spatial import distance

    shares = distance.cdist(np.ascontiguousarray(some.T, float), np.ascontiguousarray(others.T, float), "hamming")
    return np.subtract(1, shares, out=shares)


def _leaves(assignments: np.ndarray, placed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns of which the tree is built, and for every column the position of the most alike among them."""
    N = len(placed)
    if N <= MOST_LEAVES:
        return np.arange(N), np.arange(N)
    # The sample is always the same one. It holds a placed column and an unplaced one, if there are such.
    sample = np.random.default_rng(0).choice(N, MOST_LEAVES - 2, replace=False)
    leaves = np.union1d(sample, [placed.argmin(), placed.argmax()])
    patterns, pattern_of = np.unique(assignments, axis=1, return_inverse=True)
    nearest = []
    for block in np.array_split(patterns, -(-patterns.shape[1] // MOST_LEAVES), axis=1):
        shares = shares_of_agreement(block, assignments[:, leaves])
        shares[(block != NO_CLUSTER).any(axis=0)[:, None] != placed[leaves]] = -1
        nearest.append(shares.argmax(axis=1))
    return leaves, np.concatenate(nearest)[pattern_of.ravel()]


@collected()  # The best run has given the warnings about this problem already.
def _fitted_to(W: np.ndarray, V: object, best: Result, options: dict[str, Any]) -> Result:
    """The result of the runs' own problem with all of W fixed."""
    W[:, : best.fixed_columns] = best.W[:, : best.fixed_columns]
    problem = {name: value for name, value in options.items() if name not in OF_THE_RUNS_ALONE}
    fitted = factorize(V, W.shape[1], fixed_W=W, tol=MEDIAN_TOL, **problem)
    return replace(fitted, fixed_columns=best.fixed_columns, fixed_names=best.fixed_names, warnings=best.warnings)


def _normalized_in_order(result: Result, order: np.ndarray) -> Result:
    normalized = result.normalized()
    assert normalized.rescaling is not None
    moved = np.argsort(normalized.rescaling.order)[order]
    rescaling = Rescaling(order, normalized.rescaling.scales[moved])
    return replace(normalized, W=normalized.W[:, moved], H=normalized.H[moved], rescaling=rescaling)


def _doubts(labels: np.ndarray, of_best: np.ndarray, of_equals: np.ndarray, rank: int) -> Iterator[str]:
    """A warning if the best runs contradict the consensus clusters.

    A high cophenetic coefficient says only that a tree describes the runs well. Cutting that tree may still give
    clusters that no run found. So they are compared with those of the best run. Among runs with nearly equal objectives
    it is chance which is the best, so the warning is also given if over a tenth of those disagree.
    """
    placed = (labels != NO_CLUSTER) & (of_equals != NO_CLUSTER)
    shares = [
        np.sum(_renumbered(run[kept], labels[kept], rank) != labels[kept]) / len(labels) if kept.any() else 0.0
        for run, kept in zip(of_equals, placed, strict=True)
    ]
    disagreement = max(float(np.mean(labels != of_best)), float(np.quantile(shares, 0.9, method="lower")))
    if disagreement > MOST_DISAGREEMENT:
        sizes = np.bincount(labels[labels != NO_CLUSTER], minlength=rank)
        yield (
            f"The consensus clusters have the sizes {listed(map(str, sizes))}, and a best run disagrees with them on "
            f"{disagreement:.0%} of the columns. So the data has no {rank} clear clusters, whatever the cophenetic "
            "coefficient. Try another rank, or read H as mixtures."
        )


def _renumbered(branches: np.ndarray, reference: np.ndarray, rank: int) -> np.ndarray:
    """The branches under the numbers from 0 to rank − 1 that agree with the reference most often."""
    names, branches = np.unique(branches, return_inverse=True)
    overlap = (branches == np.arange(len(names))[:, None]).astype(float) @ (reference[:, None] == np.arange(rank))
    return matched_components.partners(overlap)[branches]
