"""A matrix with what is known about it."""

import hashlib
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from replication.core import checks


@dataclass(frozen=True, eq=False)
class Dataset:
    """A matrix with one sample to a column.

    `notes` says how a file was read. Where they are known, `classes` holds the class of each column, and `true_W` and
    `true_H` are the factors behind the data. `terms` says how the data may be used, and `citations` holds the BibTeX
    keys of the works to cite for it.
    """

    name: str
    matrix: Any = field(repr=False)
    row_labels: tuple[str, ...] | None = field(default=None, repr=False)
    column_labels: tuple[str, ...] | None = field(default=None, repr=False)
    credit: str = "the user's own data"
    synthetic: bool = False
    image_shape: tuple[int, int] | None = None  # A column lists the pixels of such an image row by row.
    notes: tuple[str, ...] = ()
    classes: np.ndarray | None = field(default=None, repr=False)
    true_W: np.ndarray | None = field(default=None, repr=False)
    true_H: np.ndarray | None = field(default=None, repr=False)
    terms: str | None = None
    citations: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()  # These are the names in the option `drop` that were found.

    @property
    def real(self) -> bool:
        """Whether it is known to be real. A user's own file is neither real nor synthetic, since we cannot know."""
        return not self.synthetic and self.terms is not None

    @property
    def title(self) -> str:
        M, N = self.matrix.shape
        kind = "SYNTHETIC, " if self.synthetic else "real, " if self.real else ""
        return f"{self.name} ({kind}{M}×{N})"

    def summary(self, source: str, *remarks: str) -> str:
        """A sentence that says how the data was read."""
        M, N = self.matrix.shape
        size = f"{M} {'row' if M == 1 else 'rows'} × {N} {'column' if N == 1 else 'columns'}"
        return "; ".join([f"Read {source}: {size}", *remarks, *self.notes]) + "."

    @cached_property
    def sha256(self) -> str:
        """A hash of the matrix's shape, type and entries."""
        digest = hashlib.sha256(f"{self.matrix.shape} {self.matrix.dtype}".encode())
        if sparse.issparse(self.matrix):
            rows = sparse.csr_array(self.matrix)
            parts = (rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data)
        else:
            parts = self.matrix
        for part in parts:
            digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()

    def observed(self) -> np.ndarray | None:
        """A mask that is True where the matrix is not NaN, or None if it has no NaN."""
        V = self.matrix
        if sparse.issparse(V):
            entries = sparse.coo_array(V)
            missing = np.isnan(entries.data)
            if not missing.any():
                return None
            checks.fits_in_memory(f"The mask of {self.name}", math.prod(V.shape), "Replace its NaN entries.")
            mask = np.ones(V.shape, bool)
            mask[entries.row[missing], entries.col[missing]] = False
            return mask
        # The minimum is NaN if any entry is, and finding it copies nothing of a memory-mapped matrix.
        return ~np.isnan(V) if np.isnan(V.min(initial=0)) else None


def transposed(data: Dataset) -> Dataset:
    """The data with its rows as the samples. Vᵀ = HᵀWᵀ, and the classes of the former columns no longer apply."""
    return replace(
        data,
        matrix=data.matrix.T,
        row_labels=data.column_labels,
        column_labels=data.row_labels,
        image_shape=None,
        notes=(*data.notes, "transposed"),
        classes=None,
        true_W=None if data.true_H is None else data.true_H.T,
        true_H=None if data.true_W is None else data.true_W.T,
    )
