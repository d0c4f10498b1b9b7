"""The components of several runs, matched one to one, and the median of each.

The column of a run's W that is matched to a component is called its partner in that run. The component *comes back* in
the run if that partner is close to the median of all its partners: within a cosine of 0.95, and less than half as far
from it as the nearest other median is. The second condition matters where all components look alike, as seasonal cycles
do. The other partners are outliers, and are left out of the final median.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LEAST_COSINE = 0.95
MATCHING_ROUNDS = 3  # The first round matches to one run, which may itself be an outlier, and the rest to the medians.


class Medians(NamedTuple):
    W: np.ndarray
    recurrence: np.ndarray
    """(K,): the share of the runs in which each component comes back."""


def medians(runs: Sequence[np.ndarray], reference: np.ndarray) -> Medians:
    """The median components of these W, in the order of the reference's columns and at their usual length."""
    centres, components = _unit_columns(reference), np.arange(reference.shape[1])
    for _ in range(MATCHING_ROUNDS):
        matched = [W[:, partners(centres.T @ _unit_columns(W))] for W in runs]
        directions = np.array([_unit_columns(W) for W in matched])
        centres = _unit_columns(np.median(directions, axis=0))
    comes_back = _comes_back(directions, centres)

    kept = comes_back | ~comes_back.any(axis=0)  # If no partner is close, none is an outlier either.
    lengths = np.array([np.hypot.reduce(W, axis=0, dtype=float, initial=0) for W in matched])
    W = np.transpose([np.median(directions[kept[:, k], :, k], axis=0) for k in components])
    # A row that the runs give to different components has medians of zero, and no H could then explain it.
    lost = ~W.any(axis=1)
    W[lost] = directions[:, lost].mean(axis=0)
    W = _unit_columns(W) * [np.median(lengths[kept[:, k], k]) for k in components]
    return Medians(W.astype(reference.dtype, order="C"), comes_back.mean(axis=0))


def stability(runs: Sequence[np.ndarray], reference: np.ndarray) -> np.ndarray:
    """For each column of the reference, the mean cosine with its partners in the other runs. A zero column has 0."""
    found = []
    for W in runs:
        if W is not reference:
            cosines = _unit_columns(reference).T @ _unit_columns(W)
            found.append(np.minimum(cosines[np.arange(len(cosines)), partners(cosines)], 1))
    return np.mean(found, axis=0)


def partners(likeness: np.ndarray) -> np.ndarray:
    """The column for each row in the one-to-one matching with the largest sum."""
    from scipy.optimize import linear_sum_assignment  # This is slow to import, and few programs need it.

    return linear_sum_assignment(likeness, maximize=True)[1]


def _comes_back(directions: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(runs, K): whether each run's partner is close to its median."""
    cosines = np.einsum("rik,ik->rk", directions, centres)
    between_centres = centres.T @ centres
    np.fill_diagonal(between_centres, -1)
    to_own, to_nearest = (np.arccos(np.clip(each, -1, 1)) for each in (cosines, between_centres.max(axis=0)))
    return (cosines >= LEAST_COSINE) & (to_own < to_nearest / 2)


def _unit_columns(W: np.ndarray) -> np.ndarray:
    W = W.astype(float) / np.where(W.any(axis=0), np.abs(W).max(axis=0), 1)  # After this no square can overflow.
    return W / np.maximum(np.linalg.norm(W, axis=0), 1)
