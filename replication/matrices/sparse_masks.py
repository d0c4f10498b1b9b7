"""A mask that lists the observed positions. Time and memory follow that list."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from replication.core import checks
from replication.kernels.masked_grams import Lines
from replication.matrices.masked import Masked, as_lines
from replication.matrices.matrix import Axis, Entries, Patch
from replication.matrices.patches import patches_of


class ObservedAtList(Masked):
    """`listed` is a CSR array of ones or weights, and V one that stores exactly those entries, zeros included."""

    def __init__(self, V: Entries, listed: sparse.sparray) -> None:
        super().__init__(V)
        self.listed = listed
        self.by_columns = listed.T, listed.tocsc()  # For each `Axis`, a CSC array with a column for each result.

    @cached_property
    def mask(self) -> np.ndarray:
        remedy = "This solver reads `problem.mask`. Use solver='auto' or 'mu', which keep a mask sparse."
        checks.fits_in_memory("The mask as a dense array", math.prod(self.shape), remedy)
        return checks.frozen(self.listed.astype(bool).toarray())

    @property
    def observed(self) -> int:
        return int(self.listed.nnz)

    def patches(self, zeros: bool) -> Iterator[Patch]:
        return patches_of(self.V, zeros=False)

    def observed_sums(self, factor: np.ndarray, axis: Axis) -> np.ndarray:
        return factor @ self.by_columns[axis]

    @cached_property
    def lines(self) -> tuple[Lines, Lines]:
        rows, columns = (as_lines(each.indices, each.indptr, missing=False) for each in self.by_columns)
        return rows, columns

    def squared_residual(self, Wt: np.ndarray, H: np.ndarray) -> float:
        (patch,) = self.patches(zeros=True)
        return float(((patch.values - patch.model(Wt, H)) ** 2).sum())
