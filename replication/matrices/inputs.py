"""From whatever the caller holds to a checked `DataMatrix`."""

import sys
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.core.errors import InputError
from replication.matrices.blocked import Block, Blocked, dtype_of, shape_of, side_by_side
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.entries import check_not_empty, converted
from replication.matrices.mapped import Mapped, blocks_of_file
from replication.matrices.missing import observed_entries, without_missing
from replication.matrices.on_dask import distribute, is_dask
from replication.matrices.stores import LocalStore
from replication.matrices.summary import summarise_entries
from replication.matrices.weighing import checked_weights, with_weights


def as_data_matrix(V: object, mask: object = None) -> DataMatrix:
    """Check an array, a DataFrame, a sparse matrix, a mapped file, a Dask array or a list of column blocks."""
    blocks = _as_list_of_blocks(V)
    if blocks:
        if mask is not None:
            raise InputError("mask needs V as one array in memory. Load V, or leave the mask out.")
        if _dask_client_exists() or any(is_dask(block) for block in blocks):
            return distribute(blocks)
        return _from_blocks(blocks)
    if isinstance(V, np.memmap) and mask is None:
        return _from_file(V)
    return _from_array(V, mask)


def as_matrix_in_memory(V: object, mask: object, weights: object, needed_by: str, signed: bool) -> DataMatrix:
    """As `as_data_matrix`, for the options that need V as one array. If it is `signed`, V may be negative."""
    if _as_list_of_blocks(V):
        raise InputError(
            f"V is in blocks or on a cluster, but it must be one array in memory for {needed_by}. Load V, or leave "
            "that out."
        )
    if weights is None:
        return _from_array(V, mask, signed)
    shape, observed = observed_entries(V, mask)
    if np.ma.is_masked(V):
        weights = checked_weights(weights, V, shape, ~np.ma.getmaskarray(V))
    checked = checked_weights(weights, V, shape, observed)
    return with_weights(_from_array(V, checked if sparse.issparse(checked) else checked > 0, signed), checked)


def _from_array(V: object, mask: object, signed: bool = False) -> DataMatrix:
    entries, as_matrix = without_missing(V, mask)
    check_not_empty(entries.shape)
    dtype = checks.working_dtype("V", entries.dtype)
    entries = converted(entries, dtype, 0)
    M, N = entries.shape
    summary = summarise_entries([Block(slice(0, M), slice(0, N), abs(entries) if signed else entries)]).checked()
    entries = converted(entries, dtype, summary.scaling_exponent)
    return DataMatrix.described_by(summary, LocalStore(as_matrix(entries)), dtype)


def _from_file(V: np.memmap) -> DataMatrix:
    entries = checks.array("V", V, 2)
    check_not_empty(entries.shape)
    dtype = checks.working_dtype("V", entries.dtype)
    summary = summarise_entries(blocks_of_file(entries)).checked()
    return DataMatrix.described_by(summary, LocalStore(Mapped(entries, dtype, summary.scaling_exponent)), dtype)


def _from_blocks(arrays: Sequence[object]) -> DataMatrix:
    blocks = side_by_side(arrays)
    check_not_empty(shape_of(blocks))
    dtype = dtype_of(blocks)
    summary = summarise_entries(blocks).checked()
    return DataMatrix.described_by(summary, LocalStore(Blocked(blocks, dtype, summary.scaling_exponent)), dtype)


def _as_list_of_blocks(V: object) -> list[object]:
    """The blocks of V, or an empty list if V is one array. A nested list of numbers is one array."""
    if is_dask(V):
        return [V]
    if isinstance(V, list | tuple) and all(is_dask(each) or getattr(each, "ndim", None) == 2 for each in V):
        return list(V)
    return []


def _dask_client_exists() -> bool:
    try:
        return "distributed" in sys.modules and sys.modules["distributed"].default_client() is not None
    except ValueError:
        return False
