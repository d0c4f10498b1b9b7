"""The product of a vector with a sparse matrix whose entries lie along diagonals, as those of grids and bands do.

The rows are cut into slices of one SIMD vector. Within a slice, the entries on one diagonal meet neighbouring entries
of x, so they need one index in all and no gathering. Equal pieces are kept once. A stencil with constant
coefficients, such as a blur, has few different ones, and its product then reads the cache and not the memory.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from replication.core.checks import frozen
from replication.kernels.compiling import kernel
from replication.kernels.simd import VECTOR_BYTES, fill, lanes_of, load, store

LANES = VECTOR_BYTES // 8
REMEMBERED = 8192  # The search for equal pieces remembers this many at a time.
MOST_PADDING = 2.0  # Slices that hold more than this many numbers for each entry are no faster than the rows.


@kernel
def _cut(
    data: np.ndarray, indices: np.ndarray, rows: np.ndarray, width: int, values: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Fill in each piece of a diagonal: its values, which start as zeros, and the column that its first lane meets.

    Returns where each slice's pieces start, or nothing if they do not fit.
    """
    height, lanes, count = len(rows) - 1, lanes_of(values), 0
    starts, piece_at = np.zeros(-(-height // lanes) + 1, np.intp), np.full(width + lanes, -1, np.int32)
    for part in range(len(starts) - 1):
        for lane in range(min(lanes, height - part * lanes)):
            row = part * lanes + lane
            for p in range(np.uintp(rows[row]), np.uintp(rows[row + 1])):
                key = np.uintp(indices[p] - lane + lanes)
                if piece_at[key] < starts[part]:
                    if count == len(columns):
                        return starts[:0]
                    piece_at[key], columns[count] = count, indices[p] - lane
                    count += 1
                values[np.uintp(piece_at[key] * lanes + lane)] += data[p]
        starts[part + 1] = count
    return starts


@kernel
def _multiply(
    values: np.ndarray, places: np.ndarray, columns: np.ndarray, starts: np.ndarray, x: np.ndarray, out: np.ndarray
) -> None:
    lanes = lanes_of(values)
    overhanging = np.zeros(lanes)
    for part in range(len(starts) - 1):
        total = fill(load(overhanging, 0), 0.0)
        for piece in range(starts[part], starts[part + 1]):
            column = columns[piece]
            if 0 <= column <= len(x) - lanes:
                total += load(values, places[piece] * lanes) * load(x, column)
            else:  # The piece runs over an end of x, where its values are zeros.
                for lane in range(lanes):
                    overhanging[lane] = x[min(max(column + lane, 0), len(x) - 1)]
                total += load(values, places[piece] * lanes) * load(overhanging, 0)
        store(out, part * lanes, total)


def product_with(A: sparse.csr_array) -> Callable[[np.ndarray], np.ndarray]:
    """The function x ↦ Ax for float64, by slices of diagonals if A suits them and by its rows otherwise."""
    height, width = A.shape
    most = int(MOST_PADDING * A.nnz / LANES)
    values, columns = _aligned_zeros(most * LANES), np.empty(most, np.intp)
    starts = _cut(frozen(A.data), frozen(A.indices), frozen(A.indptr), width, values, columns)
    if not len(starts):
        return A.__matmul__
    places = np.empty(starts[-1], np.intp)
    _without_repeats(values[: len(places) * LANES].view(np.uint64).reshape(-1, LANES), places)

    def multiply(x: np.ndarray) -> np.ndarray:
        out = np.empty((len(starts) - 1) * LANES)
        _multiply(values, places, columns, starts, frozen(np.ascontiguousarray(x)), out)
        return out[:height]

    return multiply


@kernel
def _without_repeats(pieces: np.ndarray, places: np.ndarray) -> None:
    """Move the different pieces to the front, and note where each given one now is.

    The pieces are given as their bits. A small table remembers the last piece with each hash.
    """
    remembered, count = np.zeros(REMEMBERED, np.intp), 0
    for piece in range(len(pieces)):
        mixed = np.uint64(0)
        for lane in range(LANES):
            mixed = (mixed + pieces[piece, lane]) * np.uint64(0x9E3779B97F4A7C15)
        slot = (mixed >> np.uint64(40)) % np.uint64(REMEMBERED)
        is_new = remembered[slot] >= count
        for lane in range(LANES):
            is_new |= pieces[remembered[slot], lane] != pieces[piece, lane]
        if is_new:
            for lane in range(LANES):
                pieces[count, lane] = pieces[piece, lane]
            remembered[slot], count = count, count + 1
        places[piece] = remembered[slot]


def _aligned_zeros(count: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no load straddles two."""
    zeros = np.zeros(count + 8)
    return zeros[-zeros.ctypes.data % 64 // 8 :][:count]
