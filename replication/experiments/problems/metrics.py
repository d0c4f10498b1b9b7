"""The measures of an answer, beyond its loss. Each is a plain function of arrays."""

import warnings

import numpy as np
from scipy import optimize, sparse, special
from scipy.cluster.vq import kmeans2

KMEANS_RESTARTS, KMEANS_ITERATIONS = 10, 30
NEGLIGIBLE = 1e-6  # An entry counts as zero if it is at most this share of the largest in its component.


def _contingency(classes: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The share of the samples in each class and cluster."""
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in (classes, found))
    return sparse.coo_array((np.ones(len(rows)), (rows, columns))).toarray() / len(rows)


def accuracy(classes: np.ndarray, found: np.ndarray) -> float:
    """The share of samples that are rightly placed, under the best one-to-one matching of clusters to classes."""
    shares = _contingency(classes, found)
    return float(shares[optimize.linear_sum_assignment(shares, maximize=True)].sum())


def normalized_mutual_information(classes: np.ndarray, found: np.ndarray, over_larger: bool = False) -> float:
    """The mutual information of classes and clusters, over the arithmetic mean of their entropies or the larger."""
    shares = _contingency(classes, found)
    if shares.shape == (1, 1):
        return 1.0
    entropies = special.entr(shares.sum(axis=0)).sum(), special.entr(shares.sum(axis=1)).sum()
    mutual = sum(entropies) - special.entr(shares).sum()
    return max(float(mutual / (max(entropies) if over_larger else sum(entropies) / 2)), 0.0)


def kmeans_clusters(W: np.ndarray, H: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The best of several runs of k-means on the columns of H, once those of W have unit length."""
    points, rng = (H * np.linalg.norm(W, axis=0)[:, None]).T.astype(float), np.random.default_rng(seed)
    count = min(count, len(np.unique(points, axis=0)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")  # Such a run loses to the others.
        runs = [kmeans2(points, count, KMEANS_ITERATIONS, minit="++", rng=rng) for _ in range(KMEANS_RESTARTS)]
    return min(runs, key=lambda run: np.square(points - run[0][run[1]]).sum())[1]


def psnr(peak: float, mean_squared_error: float) -> float:
    """The peak signal-to-noise ratio, in decibels."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(10 * np.log10(np.float64(peak) ** 2 / mean_squared_error))


def spectral_angle(true_W: np.ndarray, W: np.ndarray) -> float:
    """The mean angle in degrees between true and found components, under their best one-to-one matching."""
    truth, found = (each / np.maximum(np.linalg.norm(each, axis=0), 1e-300) for each in (true_W, W.astype(float)))
    angles = np.degrees(np.arccos(np.clip(truth.T @ found, -1, 1)))
    return float(angles[optimize.linear_sum_assignment(angles)].mean())


def sparsity(*factors: np.ndarray) -> float:
    """The share of negligible entries in these arrays, each of which has a component in each row."""
    zeros = sum(np.count_nonzero(each <= NEGLIGIBLE * each.max(axis=1, keepdims=True)) for each in factors)
    return zeros / sum(each.size for each in factors)
