"""The sparse, symmetric graph of the columns of a matrix."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.core.errors import InputError, require

SEARCH_MEGABYTES = 16  # The search holds no more distances than this at a time.


def neighbour_graph(V: Any, neighbours: int) -> sparse.sparray:
    """Aᵢⱼ is 1 if column i is among the nearest of column j, or j among those of i. No column is its own neighbour."""
    N = V.shape[1]
    if neighbours >= N:
        raise InputError(f"graph joins each column to {neighbours} others, but V has only {N}. Lower its neighbours.")
    nearest = _nearest(V.T, neighbours + 1)
    # A column finds itself, unless it has so many copies that they fill the list. Then the last one is dropped.
    is_other = nearest != np.arange(N)[:, None]
    is_other[is_other.all(axis=1), -1] = False
    A = sparse.csr_array((np.ones(N * neighbours), (np.repeat(np.arange(N), neighbours), nearest[is_other])), (N, N))
    return A.maximum(A.T)


def _nearest(points: Any, count: int) -> np.ndarray:
    """The indices of the rows that are nearest to each row, by Euclidean distance."""
    if not (sparse.issparse(points) or find_spec("sklearn")):
        from scipy.spatial import KDTree  # This is far slower in many dimensions, but it needs no extra.

        return KDTree(points).query(points, count)[1]
    require("sklearn", "sklearn")
    from sklearn import config_context
    from sklearn.neighbors import NearestNeighbors

    # On sparse points scikit-learn's compiled search is slower than its sparse products in chunks.
    with config_context(working_memory=SEARCH_MEGABYTES, enable_cython_pairwise_dist=not sparse.issparse(points)):
        return NearestNeighbors(n_neighbors=count).fit(points).kneighbors(points, return_distance=False)


def checked_adjacency(given: Any, N: int) -> sparse.sparray:
    """A user's own graph, as a CSR array."""
    A = sparse.csr_array(given if sparse.issparse(given) else checks.array("graph's adjacency", given, 2), dtype=float)
    if A.shape != (N, N):
        raise InputError(f"graph's adjacency has shape {A.shape}, and V has {N} columns. Give it the shape {(N, N)}.")
    if not ((A.data >= 0) & (A.data < np.inf)).all():
        raise InputError("graph's adjacency has negative or non-finite entries. Give each edge a weight >= 0.")
    if abs(A - A.T).max() > 1e-6 * A.max():
        raise InputError("graph's adjacency is not symmetric. Give the larger of it and its transpose, or their mean.")
    return (A + A.T) / 2
