"""A memory-mapped file, of which only one block is read at a time."""

import numpy as np

from replication.matrices.blocked import Block, Blocked
from replication.matrices.matrix import Entries, spans, stored_by_rows

ENTRIES_AT_ONCE = 2**22
LINES_AT_ONCE = 256  # With fewer rows or columns in a block, the products would be too thin for BLAS.


class Mapped(Blocked):
    def __init__(self, V: np.ndarray, dtype: np.dtype, exponent: int) -> None:
        super().__init__(blocks_of_file(V), dtype, exponent)
        self.file = V

    def columns(self, index: np.ndarray) -> Entries:
        """V[:, index]."""
        return self.converted(self.file[:, index])


def blocks_of_file(V: np.ndarray) -> list[Block]:
    """Views of a mapped file, in the order in which it is stored."""
    if not stored_by_rows(V):
        return [Block(columns, rows, entries.T) for rows, columns, entries in _blocks_by_rows(V.T)]
    return _blocks_by_rows(V)


def _blocks_by_rows(V: np.ndarray) -> list[Block]:
    M, N = V.shape
    width = min(N, ENTRIES_AT_ONCE // LINES_AT_ONCE)
    return [
        Block(rows, columns, V[rows, columns])
        for rows in spans(M, ENTRIES_AT_ONCE // width)
        for columns in spans(N, width)
    ]
