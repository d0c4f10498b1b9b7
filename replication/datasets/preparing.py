"""What a protocol does to a data set before any solver sees it: normalising it, and drawing some of its classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from replication.core.errors import InputError
from replication.datasets.dataset import Dataset

NORMALISATIONS = {
    "l1": "columns of unit sum",
    "l2": "columns of unit length",
    "tfidf": "tf-idf weights",
    "ncut": "normalised-cut weights",
}


def normalised(data: Dataset, methods: Sequence[str]) -> Dataset:
    """The data after each of these normalisations in turn. A column of zeros stays as it is."""
    if not methods:
        return data
    if data.observed() is not None:
        raise InputError(f"{data.name} has missing entries, so it cannot be normalised. Leave `normalize` out.")
    V = data.matrix if data.matrix.dtype.kind == "f" else data.matrix.astype(float)
    V = sparse.csr_array(V) if sparse.issparse(V) else V
    for method in methods:
        V = _tf_idf(V) if method == "tfidf" else _scaled(V, _inverse(_column_sizes(V, method)))
    return replace(data, matrix=V, true_W=None if "tfidf" in methods else data.true_W, true_H=None)


def _column_sizes(V: Any, method: str) -> np.ndarray:
    if method == "l1":
        return abs(V).sum(axis=0)
    if method == "l2":
        return np.sqrt((V * V).sum(axis=0))
    return np.sqrt(np.maximum(V.T @ V.sum(axis=1), 0))  # This is the root of each column's sum in VᵀV.


def _inverse(sizes: np.ndarray) -> np.ndarray:
    return np.divide(1, sizes, out=np.ones_like(sizes), where=sizes > 0)


def _scaled(V: Any, factors: np.ndarray) -> Any:
    return sparse.csr_array(V * factors) if sparse.issparse(V) else V * factors


def _tf_idf(V: Any) -> Any:
    """(1 + log tf)·log(N/df), where tf is a count, and df is the number of the N columns that have its row's term."""
    counts = sparse.csr_array(V, copy=True)
    counts.eliminate_zeros()
    if (counts.data < 1).any():
        raise InputError(
            '"tfidf" needs counts, and some entries are below 1. Put it first, and give it the raw counts.'
        )
    documents = np.diff(counts.indptr)
    counts.data = (1 + np.log(counts.data)) * np.log(V.shape[1] / np.repeat(documents, documents)).astype(V.dtype)
    return counts if sparse.issparse(V) else counts.toarray()


def with_some_classes(data: Dataset, count: int, seed: int) -> Dataset:
    """The columns of so many classes, which the seed draws."""
    classes = np.asarray(data.classes)
    drawn = np.random.default_rng([seed, count]).choice(np.unique(classes), count, replace=False)
    kept = np.flatnonzero(np.isin(classes, drawn))
    V = sparse.csr_array(data.matrix) if sparse.issparse(data.matrix) else data.matrix
    labels = data.column_labels and tuple(data.column_labels[column] for column in kept)
    return replace(data, matrix=V[:, kept], column_labels=labels, classes=classes[kept], true_H=None)
