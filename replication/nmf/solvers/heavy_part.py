"""The few rows or columns of a sparse matrix that hold much of its weight, as the common words of a corpus do."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from replication.kernels.sparse_products import LINE_COST
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.in_memory import InMemory
from replication.matrices.stores import LocalStore

COST_SHARE = 0.2  # The part's lines make up this share of what all the lines cost in an epoch.
LEAST_WEIGHT = 0.4  # They must hold this share of ‖V‖².
# The ten heaviest lines must hold this share of ‖V‖². Where tf-idf has evened the weights out, the part misleads.
LEAST_IN_TEN_LINES = 0.05
MOST_IN_SINGLE_LINES = 0.4  # If K lines hold more of ‖V‖², a fit of the part tends to end in a worse minimum.
LINES_PER_COMPONENT = 10  # With fewer lines, a component would fit a few of them and nothing else.


@dataclass(frozen=True)
class HeavyPart:
    """Some lines along the longer side of V. To fit them is to fit V with the rest of one factor held at zero."""

    matrix: DataMatrix
    kept: np.ndarray
    is_of_rows: bool

    def restricted(self, Wt: np.ndarray, H: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (Wt.take(self.kept, 1), H) if self.is_of_rows else (Wt, H.take(self.kept, 1))

    def padded(self, Wt: np.ndarray, H: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        whole = np.zeros((len(H), max(shape)), H.dtype)
        whole[:, self.kept] = Wt if self.is_of_rows else H
        return (whole, H) if self.is_of_rows else (Wt, whole)


def heavy_part(matrix: DataMatrix, rank: int) -> HeavyPart | None:
    """The lines of an in-memory V with the most weight for their cost. None if its weight is too even or uneven."""
    V = matrix.entries if isinstance(matrix.entries, sparse.sparray) else sparse.csr_array(matrix.entries)
    is_of_rows, lines = V.shape[0] >= V.shape[1], max(V.shape)
    squares = type(V)((np.square(V.data, dtype=float), V.indices, V.indptr), V.shape)
    weights = (squares if is_of_rows else squares.T) @ np.ones(min(V.shape))
    heaviest_first = np.sort(weights)[::-1] / matrix.norm**2
    if heaviest_first[:10].sum() < LEAST_IN_TEN_LINES or heaviest_first[:rank].sum() > MOST_IN_SINGLE_LINES:
        return None
    counts = np.diff(V.indptr) if is_of_rows == (V.format == "csr") else np.bincount(V.indices, minlength=lines)
    costs = counts + 2 * LINE_COST
    order = np.argsort(-weights / costs, kind="stable")
    kept = np.sort(order[: np.searchsorted(np.cumsum(costs[order]), COST_SHARE * costs.sum())])
    weight = weights[kept].sum()
    if len(kept) < LINES_PER_COMPONENT * rank or weight < LEAST_WEIGHT * matrix.norm**2:
        return None
    part = V[kept] if is_of_rows else V[:, kept]
    store, nonzero = LocalStore(InMemory(part)), int(np.count_nonzero(part.data))
    return HeavyPart(replace(matrix, store=store, norm=math.sqrt(weight), nonzero=nonzero), kept, is_of_rows)
