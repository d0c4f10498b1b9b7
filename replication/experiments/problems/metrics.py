"""The measures of an answer, beyond its loss. Each is a plain function of arrays."""

import numpy as np
from scipy import optimize, sparse, special

NEGLIGIBLE = 1e-6  # An entry counts as zero if it is at most this share of the largest in its component.


def _contingency(classes: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The share of the samples in each class and cluster."""
    rows, columns = (np.unique(each, return_inverse=True)[1] for each in (classes, found))
    return sparse.coo_array((np.ones(len(rows)), (rows, columns))).toarray() / len(rows)


def accuracy(classes: np.ndarray, found: np.ndarray) -> float:
    """The share of samples that are rightly placed, under the best one-to-one matching of clusters to classes."""
    shares = _contingency(classes, found)
    return float(shares[optimize.linear_sum_assignment(shares, maximize=True)].sum())


def normalized_mutual_information(classes: np.ndarray, found: np.ndarray) -> float:
    """The mutual information of classes and clusters, over the arithmetic mean of their entropies."""
    shares = _contingency(classes, found)
    if shares.shape == (1, 1):
        return 1.0
    entropies = special.entr(shares.sum(axis=0)).sum() + special.entr(shares.sum(axis=1)).sum()
    return max(float((entropies - special.entr(shares).sum()) / (entropies / 2)), 0.0)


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
