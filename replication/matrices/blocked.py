"""A matrix that is read one block at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.matrices.entries import as_entries, converted
from replication.matrices.in_memory import squared_residual
from replication.matrices.matrix import Entries, Matrix, Patch
from replication.matrices.patches import patches_of


class Block(NamedTuple):
    rows: slice
    columns: slice
    entries: Entries


class Blocked(Matrix):
    """The blocks divided by 2**exponent. One that needs converting is converted at each visit, to save memory."""

    def __init__(self, blocks: Sequence[Block], dtype: np.dtype, exponent: int) -> None:
        self.blocks, self.dtype, self.exponent = blocks, dtype, exponent
        self.shape = shape_of(blocks)

    def times_V(self, Wt: np.ndarray) -> np.ndarray:
        product = np.zeros((len(Wt), self.shape[1]), np.result_type(Wt, self.dtype))
        for rows, columns, entries in self.blocks:
            product[:, columns] += Wt[:, rows] @ self.converted(entries)
        return product

    def times_Vt(self, H: np.ndarray) -> np.ndarray:
        product = np.zeros((len(H), self.shape[0]), np.result_type(H, self.dtype))
        for rows, columns, entries in self.blocks:
            product[:, rows] += H[:, columns] @ self.converted(entries).T
        return product

    def squared_residual(self, Wt: np.ndarray, H: np.ndarray) -> float:
        return sum(
            squared_residual(self.converted(entries), Wt[:, rows], H[:, columns])
            for rows, columns, entries in self.blocks
        )

    def patches(self, zeros: bool) -> Iterator[Patch]:
        for rows, columns, entries in self.blocks:
            for patch in patches_of(self.converted(entries), zeros):
                yield replace(patch, rows=_within(rows, patch.rows), columns=_within(columns, patch.columns))

    def converted(self, entries: Entries) -> Entries:
        if entries.dtype == self.dtype and not self.exponent:
            return entries  # BLAS takes a strided view as it is.
        return converted(entries, self.dtype, self.exponent)


def _within(outer: slice, inner: slice) -> slice:
    return slice(outer.start + inner.start, outer.start + inner.stop)


def side_by_side(arrays: Iterable[object]) -> list[Block]:
    """Check arrays that hold consecutive columns of V, and note where each lies. Empty ones are left out."""
    checked = [as_entries(array) for array in arrays]
    check_equal_rows([entries.shape[0] for entries in checked])
    blocks, first = [], 0
    for entries in [each for each in checked if each.shape[1]] or checked[:1]:
        rows, columns = entries.shape
        blocks.append(Block(slice(0, rows), slice(first, first + columns), entries))
        first += columns
    return blocks


def check_equal_rows(counts: Sequence[int]) -> None:
    if len(set(counts)) > 1:
        raise InputError(f"The blocks of V have {sorted(set(counts))} rows. Column blocks must all have the same.")


def shape_of(blocks: Sequence[Block]) -> tuple[int, int]:
    return blocks[-1].rows.stop, blocks[-1].columns.stop


def dtype_of(blocks: Sequence[Block]) -> np.dtype:
    """float32 if every block is float32, and otherwise float64."""
    return np.result_type(*(checks.working_dtype("V", block.entries.dtype) for block in blocks))
