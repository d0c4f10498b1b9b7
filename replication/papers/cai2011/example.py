"""The seeded example that goes with the authors' code. Every random number is drawn as MATLAB draws it."""

from typing import Any

import numpy as np
from scipy import sparse

from replication import nmf
from replication.datasets import Dataset
from replication.experiments.problems.metrics import normalized_mutual_information
from replication.nmf.terms.graph import Graph
from replication.papers.cai2011.tasks import prepared

MATLAB_SEED = 5489
STARTS, FIRST_EPOCHS, FURTHER_EPOCHS = 10, 30, 70
KMEANS_RUNS, KMEANS_ITERATIONS = 20, 100


def printed_nmi(data: Dataset, method: str) -> dict[str, float]:
    """What the example prints for "k-means", "NMF" or "GNMF"."""
    V, classes = prepared(data).matrix, np.asarray(data.classes)
    if data.image_shape:  # MATLAB lists the pixels column by column, and the rows of the start must follow suit.
        V = V.reshape(*data.image_shape, -1).transpose(1, 0, 2).reshape(V.shape)
    rank = len(np.unique(classes))
    if method != "k-means":
        V = _coefficients(V, rank, [Graph(weight=100, neighbours=5).prepared(V)] if method == "GNMF" else [])
    points = sparse.csr_array(V.T) if sparse.issparse(V) else V.T
    return {"ours": normalized_mutual_information(classes, kmeans(points, rank), over_larger=True)}


def _coefficients(V: Any, rank: int, terms: list[nmf.Term]) -> np.ndarray:
    stream, (M, N) = np.random.RandomState(MATLAB_SEED), V.shape

    def run(start: tuple[np.ndarray, np.ndarray], epochs: int) -> nmf.Result:
        return nmf.factorize(V, rank, "mu", start, max_epochs=epochs, tol=0, terms=terms)

    # MATLAB fills W and then Hᵀ by columns.
    starts = (_unit_lengths(stream.random_sample((rank, M)).T, stream.random_sample((rank, N))) for _ in range(STARTS))
    best = min((run(start, FIRST_EPOCHS) for start in starts), key=lambda result: result.objective)
    last = run((best.W, best.H), FURTHER_EPOCHS)
    return _unit_lengths(last.W, last.H)[1]


def _unit_lengths(W: np.ndarray, H: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.linalg.norm(W, axis=0)
    return W / lengths, H * lengths[:, None]


def kmeans(points: Any, count: int) -> np.ndarray:
    """The run with the lowest sum of distances, and not of their squares."""
    stream = np.random.RandomState(MATLAB_SEED)
    runs = (_lloyd(points, _first_centres(stream, points.shape[0], count)) for _ in range(KMEANS_RUNS))
    return min(runs, key=lambda run: run[1])[0]


def _first_centres(stream: np.random.RandomState, N: int, count: int) -> np.ndarray:
    marked: set[int] = set()
    while len(marked) < count:
        marked.update((N * stream.random_sample(count - len(marked))).astype(int).tolist())
    return np.array(sorted(marked))[np.argsort(stream.random_sample(count))]


def _lloyd(points: Any, first: np.ndarray) -> tuple[np.ndarray, float]:
    """The clusters, and the sum of the points' distances from their centres."""
    N, count, lengths = points.shape[0], len(first), (points * points).sum(axis=1)

    def squared_distances(members: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        shares = np.zeros((N, count))
        shares[members, clusters] = 1 / np.bincount(clusters)[clusters]
        centres = points.T @ shares
        return lengths[:, None] - 2 * (points @ centres) + (centres * centres).sum(axis=0)

    everyone, clusters = np.arange(N), np.full(N, -1)
    distances = squared_distances(first, np.arange(count))
    for _ in range(KMEANS_ITERATIONS):
        previous, clusters = clusters, distances.argmin(axis=1)
        empty = np.setdiff1d(np.arange(count), clusters)
        clusters[np.argsort(-distances.min(axis=1), kind="stable")[: len(empty)]] = empty
        if (clusters == previous).all():
            break
        distances = squared_distances(everyone, clusters)
    return clusters, float(np.sqrt(distances[everyone, clusters].clip(min=0)).sum())
