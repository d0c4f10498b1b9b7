"""Some columns of V, and the size of each, wherever V is kept."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from replication.matrices.blocked import Block, Blocked
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.in_memory import InMemory
from replication.matrices.matrix import Entries, Matrix


def columns_of(matrix: DataMatrix, index: np.ndarray) -> Entries:
    """V[:, index], in this process. The columns are read once each, in the order in which they are stored."""
    distinct, order = np.unique(index, return_inverse=True)
    marks = np.zeros((1, matrix.shape[1]), bool)
    marks[0, distinct] = True
    return _joined(matrix.store.run(_marked_columns, [matrix.store.put(marks)])[1], axis=1)[:, order]


def column_squares(V: Matrix) -> np.ndarray:
    """The sum of the squares in each column."""
    squares = np.zeros(V.shape[1])
    for _, columns, entries in _blocks(V):
        if isinstance(entries, np.ndarray):
            squares[columns] += np.einsum("ij,ij->j", entries, entries)
        else:
            squares[columns] += entries.power(2).sum(axis=0)
    return squares


def _marked_columns(V: Matrix, marks: np.ndarray) -> tuple[list[np.ndarray], list[Entries]]:
    stacks: dict[int, list[Entries]] = {}
    for _, columns, entries in _blocks(V, marks[0]):
        stacks.setdefault(columns.start, []).append(entries)
    return [], [_joined(stack, axis=0) for _, stack in sorted(stacks.items())]


def _blocks(V: Matrix, marks: np.ndarray | None = None) -> Iterator[Block]:
    """The blocks as floats, from the top down, or only their marked columns."""
    assert isinstance(V, InMemory | Blocked)
    blocks = V.blocks if isinstance(V, Blocked) else [Block(slice(0, V.shape[0]), slice(0, V.shape[1]), V.V)]
    for rows, columns, entries in blocks:
        entries = entries if marks is None else entries[:, np.flatnonzero(marks[columns])]
        yield Block(rows, columns, V.converted(entries) if isinstance(V, Blocked) else entries)


def _joined(parts: list[Entries], axis: int) -> Entries:
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts, axis)
    return sparse.csc_array((sparse.hstack if axis else sparse.vstack)(list(map(sparse.csc_array, parts))))
