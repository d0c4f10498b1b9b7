"""From the caller's weights to the mask that they imply, and to a `DataMatrix` that has them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.core.errors import InputError
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.matrix import Entries
from replication.matrices.patches import with_values
from replication.matrices.sparse_masks import ObservedAtList
from replication.matrices.stores import LocalStore
from replication.matrices.weighted import DenselyWeighted, Weighted, WeightedAtList


def checked_weights(given: Any, V: Any, shape: tuple[int, ...], observed: Entries | None) -> Entries:
    """A float64 copy, which is zero where V was not observed. It is a CSR array if it or the mask is sparse."""
    for axis in ("index", "columns"):
        checks.same_labels("weights", given, axis, "V", V, axis)
    weights = given if sparse.issparse(given) else checks.array("weights", given, 2)
    if weights.shape != shape:
        raise InputError(f"weights has shape {weights.shape} and V has {shape}. Give each entry of V a weight.")
    checks.working_dtype("weights", weights.dtype)
    if sparse.issparse(weights) or sparse.issparse(observed):
        weights = _listed(weights, observed)
        values = weights.data
    else:
        weights = values = np.ascontiguousarray(np.where(True if observed is None else observed, weights, 0), float)
    if unsound := np.count_nonzero(~((values >= 0) & (values < np.inf))):
        raise InputError(
            f"weights has {checks.entries(int(unsound), 'negative or non-finite')}. Each must be a number >= 0, such "
            "as 1/uncertainty². To leave an entry of V out, give it the weight 0."
        )
    if not values.any():
        raise InputError("weights is zero at every observed entry of V. Give the entries to fit a weight above 0.")
    return weights


def _listed(weights: Any, observed: Any) -> sparse.sparray:
    weights = sparse.csr_array(weights.astype(np.float64)) if sparse.issparse(weights) else weights
    positions = (observed if sparse.issparse(observed) else weights).tocoo().coords
    values: np.ndarray = np.asarray(weights[positions], np.float64).ravel() if len(positions[0]) else np.zeros(0)
    if isinstance(observed, np.ndarray):
        values = np.where(observed[positions], values, 0)
    kept = values != 0
    return sparse.csr_array((values[kept], (positions[0][kept], positions[1][kept])), weights.shape)


def with_weights(matrix: DataMatrix, weights: Entries) -> DataMatrix:
    """`matrix` must have the mask `weights > 0`. The weights are scaled so that V keeps about its norm."""
    V: Any = matrix.entries
    if isinstance(weights, np.ndarray):
        V = entries = V if isinstance(V, np.ndarray) else checks.frozen(V.toarray())
        values = weights
    else:
        assert isinstance(matrix.masked, ObservedAtList)
        entries, values = V.data, weights.data
    if ((values == 0) | (values == 1)).all() and entries.min() >= 0:
        return matrix

    exponent = math.frexp(values.max())[1]
    squares = float((np.ldexp(values, -exponent) * np.square(entries, dtype=np.float64)).sum())
    shift = round(math.log2(squares / matrix.norm**2)) if squares else 0
    values = np.ldexp(values, -exponent - shift)
    weighted: Weighted
    if isinstance(weights, np.ndarray):
        weighted = DenselyWeighted(V, values)
    else:
        weighted = WeightedAtList(V, with_values(weights, checks.frozen(values)))
    norm = math.sqrt(math.ldexp(squares, -shift))
    return replace(matrix, store=LocalStore(weighted), norm=norm, weight_exponent=exponent + shift, unweighted=matrix)
