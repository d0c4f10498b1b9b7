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
    """A matrix with one sample in each column, and what is known about it.

    `load` and `planted` return it.

    Attributes
    ----------
    name : str
        The name of the data set or of its file.
    matrix : ndarray or sparse matrix, of shape (M, N)
        The data.
    row_labels, column_labels : tuple of str or None
        The labels of the rows and of the columns, if there are any.
    credit : str
        Whom to credit for the data.
    terms : str or None
        How a named data set may be used.
    citations : tuple of str
        The BibTeX keys of the works to cite for it.
    synthetic : bool
        Whether it is known to be synthetic.
    real : bool
        Whether it is known to be real. A user's own file is neither real nor synthetic.
    notes : tuple of str
        How a file was read, or how the data was made.
    image_shape : tuple of int or None
        If each column lists the pixels of an image row by row, the height and the width of that image.
    classes : ndarray of shape (N,) or None
        The class of each column, where that is known.
    true_W, true_H : ndarray or None
        The factors behind the data, of shapes (M, K) and (K, N), where they are known.
    dropped : tuple of str
        The names in the option `drop` that were found and left out.

    Examples
    --------
    >>> from replication import datasets
    >>> data = datasets.planted(rows=4, columns=6, rank=2)
    >>> data.title, data.true_W.shape, data.classes.shape
    ('planted (SYNTHETIC, 4×6)', (4, 2), (6,))
    """

    name: str
    matrix: Any = field(repr=False)
    row_labels: tuple[str, ...] | None = field(default=None, repr=False)
    column_labels: tuple[str, ...] | None = field(default=None, repr=False)
    credit: str = "the user's own data"
    synthetic: bool = False
    image_shape: tuple[int, int] | None = None
    notes: tuple[str, ...] = ()
    classes: np.ndarray | None = field(default=None, repr=False)
    true_W: np.ndarray | None = field(default=None, repr=False)
    true_H: np.ndarray | None = field(default=None, repr=False)
    terms: str | None = None
    citations: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()

    @property
    def real(self) -> bool:
        """Whether it is known to be real. A user's own file is neither real nor synthetic, since we cannot know."""
        return not self.synthetic and self.terms is not None

    @property
    def title(self) -> str:
        """The name with the size, and with whether the data is real or synthetic if that is known."""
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
        """Find the entries that are not NaN, for the `mask` of `nmf.factorize`.

        Returns
        -------
        ndarray of bool of shape (M, N), or None
            True where the matrix is not NaN. It is None if the matrix has no NaN.
        """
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
