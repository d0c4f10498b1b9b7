"""V in small parts, for the work that needs WH entry by entry. WH never exists as a whole."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from replication.kernels.sampled_product import sampled_product
from replication.matrices.matrix import Entries, Patch, spans

TILE_ENTRIES, TILE_WIDTH = 2**15, 256  # The few arrays of a tile's size stay in the cache.


@dataclass(frozen=True)
class Tile(Patch):
    """A dense rectangle of V. Under a mask, `values` is the vector of its observed entries."""

    observed: np.ndarray | None

    def model(self, Wt: np.ndarray, H: np.ndarray) -> np.ndarray:
        Y = Wt[:, self.rows].T @ H[:, self.columns]
        return Y if self.observed is None else Y[self.observed]

    def holding(self, values: np.ndarray) -> Entries:
        if self.observed is None:
            return values
        tile = np.zeros(self.observed.shape)
        tile[self.observed] = values
        return tile


@dataclass(frozen=True)
class StoredEntries(Patch):
    """The stored entries of a sparse rectangle of V."""

    pattern: sparse.sparray

    def model(self, Wt: np.ndarray, H: np.ndarray) -> np.ndarray:
        return sampled_product(Wt[:, self.rows], H[:, self.columns], self.pattern)

    def holding(self, values: np.ndarray) -> Entries:
        return with_values(self.pattern, values)


def with_values(pattern: sparse.sparray, values: np.ndarray) -> sparse.sparray:
    """A CSR or CSC array with other values at the same positions."""
    return type(pattern)((values, pattern.indices, pattern.indptr), shape=pattern.shape)


def patches_of(
    V: Entries, zeros: bool, mask: np.ndarray | None = None, weights: np.ndarray | None = None
) -> Iterator[Patch]:
    """See `Matrix.patches`. V must be zero wherever `mask` is false."""
    if not (zeros or isinstance(V, np.ndarray)):
        yield StoredEntries(slice(0, V.shape[0]), slice(0, V.shape[1]), V.data.astype(np.float64, copy=False), V)
        return
    width = min(V.shape[1], max(TILE_WIDTH, TILE_ENTRIES // V.shape[0]))
    for rows, columns, tile in _tiles(V, TILE_ENTRIES // width, width):
        observed = None if mask is None else mask[rows, columns]
        of_tile = None if weights is None else _at(observed, weights[rows, columns])
        yield Tile(rows, columns, _at(observed, tile), observed, weights=of_tile)


def _at(observed: np.ndarray | None, tile: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(tile if observed is None else tile[observed], np.float64)


def _tiles(V: Entries, height: int, width: int) -> Iterator[tuple[slice, slice, np.ndarray]]:
    V = V if isinstance(V, np.ndarray) else V.tocsr()
    for rows in spans(V.shape[0], height):
        strip = V[rows] if isinstance(V, np.ndarray) else V[rows].tocsc()
        for columns in spans(V.shape[1], width):
            tile = strip[:, columns]
            yield rows, columns, tile if isinstance(tile, np.ndarray) else tile.toarray(order="C")
