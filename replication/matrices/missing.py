"""From the caller's V and mask to V's entries with zeros where they are missing, and the kind of `Matrix` for them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.core.errors import InputError
from replication.matrices.entries import as_entries
from replication.matrices.in_memory import InMemory
from replication.matrices.masked import DenselyMasked
from replication.matrices.matrix import Entries
from replication.matrices.patches import with_values
from replication.matrices.sparse_masks import ObservedAtList

Prepared = tuple[Entries, Callable[[Entries], InMemory]]
NOTHING_OBSERVED = "mask leaves no entry of V. Make it True where V was observed."


def without_missing(V: Any, mask: Any) -> Prepared:
    """An entry is missing if `mask` says so, or if V is a masked array and hides it."""
    hidden = np.ma.getmaskarray(V) if np.ma.is_masked(V) else None
    entries = as_entries(V.data if np.ma.isMaskedArray(V) else V)
    if sparse.issparse(mask):
        return _observed_at(entries, _positions(mask, entries), hidden)
    observed = None if mask is None else _checked_mask(mask, V, entries)
    if hidden is not None:
        observed = ~hidden if observed is None else observed & ~hidden
    return (entries, InMemory) if observed is None or observed.all() else _densely_masked(entries, observed)


def observed_entries(V: Any, mask: Any) -> tuple[tuple[int, ...], Entries | None]:
    """V's shape, and its checked mask, which is None if it has none. A sparse mask stays sparse."""
    entries = as_entries(V.data if np.ma.isMaskedArray(V) else V)
    if mask is None:
        return entries.shape, None
    return entries.shape, _positions(mask, entries) if sparse.issparse(mask) else _checked_mask(mask, V, entries)


def _densely_masked(entries: Entries, observed: np.ndarray) -> Prepared:
    if not observed.any():
        raise InputError(NOTHING_OBSERVED)
    if isinstance(entries, np.ndarray):
        entries = np.where(observed, entries, 0)
    else:
        entries = entries.copy()
        entries.data[~observed[entries.tocoo().coords]] = 0
        entries.eliminate_zeros()
    return entries, partial(DenselyMasked, mask=checks.frozen(observed))


def _observed_at(entries: Entries, listed: sparse.sparray, hidden: np.ndarray | None) -> Prepared:
    if hidden is not None:
        listed.data[hidden[listed.tocoo().coords]] = 0
        listed.eliminate_zeros()
    if not listed.nnz:
        raise InputError(NOTHING_OBSERVED)
    values = np.asarray(entries[listed.tocoo().coords]).ravel()
    V = with_values(listed, values.astype(checks.working_dtype("V", values.dtype)))
    return V, partial(ObservedAtList, listed=listed)


def _positions(mask: Any, entries: Entries) -> sparse.sparray:
    """A new CSR array of ones at the stored positions of a sparse matrix, whatever values it stores there."""
    _check_shape(mask, entries)
    stored = mask.tocoo()
    listed = sparse.csr_array((np.ones(len(stored.data)), stored.coords), shape=mask.shape)
    listed.data[:] = 1
    return listed


def _checked_mask(given: Any, V: Any, entries: Entries) -> np.ndarray:
    for axis in ("index", "columns"):
        checks.same_labels("mask", given, axis, "V", V, axis)
    mask = checks.array("mask", given, 2)
    _check_shape(mask, entries)
    if mask.dtype != bool and not ((mask == 0) | (mask == 1)).all():
        raise InputError("mask holds values other than True and False. Make it True where V was observed.")
    return mask.astype(bool, copy=False)


def _check_shape(mask: Entries, entries: Entries) -> None:
    if mask.shape != entries.shape:
        raise InputError(f"mask has shape {mask.shape} and V has {entries.shape}. They must be the same.")
