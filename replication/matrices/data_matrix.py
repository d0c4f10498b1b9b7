"""A checked data matrix: its store, and what is known about its entries."""

import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from replication.core.errors import InputError
from replication.matrices.in_memory import InMemory
from replication.matrices.mapped import Mapped
from replication.matrices.masked import DenselyMasked, Masked
from replication.matrices.matrix import Entries, Matrix
from replication.matrices.stores import BlockStore, LocalStore
from replication.matrices.summary import Summary
from replication.matrices.tuned import TunedDense, TunedSparse

MODEST_PRODUCT = 2.5e6  # NumPy makes a product of this many multiplications in about a fifth of a millisecond.
SPARSE_ENTRY_COST = 2


@dataclass(frozen=True)
class DataMatrix:
    """Finite data. If its size was extreme, the store holds it divided by 2**exponent.

    If its entries have weights, the store holds those divided by 2**weight_exponent, and `norm` is weighted by them.
    """

    store: BlockStore
    dtype: np.dtype
    norm: float  # This is the Frobenius norm of what the store holds.
    nonzero: int
    exponent: int
    weight_exponent: int = 0
    unweighted: "DataMatrix | None" = None  # If there are weights, this has only their mask.
    is_modest: bool = False  # Our kernels would save less time than it takes to compile them.

    @classmethod
    def described_by(cls, summary: Summary, store: BlockStore, dtype: np.dtype) -> "DataMatrix":
        exponent = summary.scaling_exponent
        return cls(store, dtype, summary.norm_over(exponent), summary.nonzero, exponent)

    @property
    def shape(self) -> tuple[int, int]:
        return self.store.shape

    @property
    def whole(self) -> Matrix:
        """V as one part, for the work that cannot be shared among a cluster's workers."""
        if not isinstance(self.store, LocalStore):
            raise InputError("This solver needs V on one machine. Load it, or use solver='auto', 'hals' or 'mu'.")
        return self.store.matrix

    @property
    def masked(self) -> Masked | None:
        """V with its mask, or None if it has none."""
        if isinstance(self.store, LocalStore) and isinstance(self.store.matrix, Masked):
            return self.store.matrix
        return None

    @property
    def observed(self) -> int:
        """The number of entries that count in the loss."""
        return self.masked.observed if self.masked else math.prod(self.shape)

    @property
    def unobserved_lines(self) -> tuple[np.ndarray, np.ndarray]:
        """The indices of the rows, and of the columns, that a mask hides altogether."""
        assert self.masked
        rows, columns = (
            np.flatnonzero(np.diff(lines.starts) == (length if lines.missing else 0))
            for lines, length in zip(self.masked.lines, self.shape[::-1], strict=True)
        )
        return rows, columns

    @property
    def stored(self) -> int:
        """The number of entries that a product reads."""
        return self.nonzero if self.entries is None else self.entries.size

    @property
    def typical_entry(self) -> float:
        """The root mean square of the entries, or 1 if all are zero."""
        return self.norm / math.sqrt(math.prod(self.shape)) or 1.0

    @property
    def largest(self) -> float:
        """The largest entry of a matrix in memory."""
        assert self.entries is not None
        return float(self.entries.max())

    @property
    def floor(self) -> float:
        """The size under which an entry of a factor is negligible: rounding, at the root of a typical entry of V."""
        return float(np.finfo(self.dtype).eps) * math.sqrt(self.typical_entry)

    @property
    def entries(self) -> Entries | None:
        """V as one array, or None if it is in a file, in blocks or on a cluster."""
        if isinstance(self.store, LocalStore) and isinstance(self.store.matrix, InMemory):
            return self.store.matrix.V
        return None

    @property
    def has_tuned_products(self) -> bool:
        return self.entries is not None and not self.is_modest

    def at_rank(self, rank: int) -> "DataMatrix":
        """The same matrix, marked as modest if its products at this rank are too small to be worth compiling for.

        Whether the kernels are compiled already plays no part, so that a run always gives the same result.
        """
        work = self.stored * rank * (1 if isinstance(self.entries, np.ndarray) else SPARSE_ENTRY_COST)
        return replace(self, is_modest=work <= MODEST_PRODUCT and not self.masked)

    def with_tuned_products(self, dtype: np.dtype) -> "DataMatrix":
        """The same matrix with the fastest products for factors of this precision."""
        if (V := self.entries) is None or self.is_modest:
            return self
        V = self.masked.unmasked.V if self.masked else V
        tuned = (TunedDense if isinstance(V, np.ndarray) else TunedSparse)(V, dtype)
        return replace(self, store=LocalStore(self.masked.multiplied_by(tuned) if self.masked else tuned))

    @property
    def can_be_transposed(self) -> bool:
        return isinstance(self.store, LocalStore) and isinstance(self.store.matrix, InMemory | Mapped)

    def transposed(self) -> "DataMatrix":
        """Vᵀ, without a copy, for an unmasked array or file."""
        V = self.whole
        other = Mapped(V.file.T, V.dtype, V.exponent) if isinstance(V, Mapped) else InMemory(cast(InMemory, V).V.T)
        return replace(self, store=LocalStore(other))

    def with_entries(self, V: np.ndarray) -> "DataMatrix":
        """The same facts and mask, for a dense V that differs from this one only negligibly."""
        return replace(self, store=LocalStore(DenselyMasked(V, self.masked.mask) if self.masked else InMemory(V)))

    def columns(self, index: np.ndarray) -> Entries:
        """V[:, index]."""
        if isinstance(self.store, LocalStore) and isinstance(self.store.matrix, InMemory | Mapped):
            return self.store.matrix.columns(index)
        raise InputError("A solver that samples columns needs V as one array or file. For blocks use 'auto' or 'mu'.")
