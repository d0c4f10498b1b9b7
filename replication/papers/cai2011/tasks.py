"""Runs of graph-regularised NMF on drawn classes, for the claims that the tables do not test."""

import numpy as np

from replication import nmf
from replication.datasets import Dataset, preparing
from replication.experiments.problems.metrics import kmeans_clusters, normalized_mutual_information
from replication.nmf.fitting import Progress


def prepared(data: Dataset) -> Dataset:
    """Columns of unit length, after tf-idf if they are documents."""
    return preparing.normalised(data, ["l2"] if data.image_shape else ["tfidf", "l2"])


def fit(data: Dataset, classes: int, weight: float, epochs: tuple[int, ...], init: str, seed: int) -> dict[str, object]:
    """The NMI, the objective and the relative error after each of these numbers of iterations of one run."""
    drawn, scores = preparing.with_some_classes(prepared(data), classes, seed), []

    def score(now: Progress) -> None:
        if now.iteration in epochs:
            clusters = kmeans_clusters(now.W, now.H, classes, seed)
            nmi = normalized_mutual_information(np.asarray(drawn.classes), clusters, over_larger=True)
            scores.append((nmi, now.objective, now.relative_error))

    graph = f"graph:weight={weight},neighbours=5"
    nmf.factorize(
        drawn.matrix, classes, "mu", init, max_epochs=max(epochs), tol=0, rng=seed, callback=score, terms=[graph]
    )
    return dict(zip(("nmi", "objective", "error"), np.transpose(scores), strict=True))
