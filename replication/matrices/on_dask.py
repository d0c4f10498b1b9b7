"""V on Dask workers. Each worker holds one shard: a run of column blocks, and their part of every (K, N) array.

Nothing on a worker is changed in place, so Dask can rebuild a lost shard and repeat its steps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np

from replication.core import cluster
from replication.core.errors import InputError, require
from replication.matrices.blocked import Block, Blocked, check_equal_rows, dtype_of, shape_of, side_by_side
from replication.matrices.data_matrix import DataMatrix
from replication.matrices.entries import check_not_empty
from replication.matrices.stores import BlockStore, Handle, Step, Sum
from replication.matrices.summary import Summary, summarise_entries

if TYPE_CHECKING:
    from distributed import Client, Future

Answer = TypeVar("Answer")
StepResult = tuple[Sequence[np.ndarray], object]


class _Shard(NamedTuple):
    blocks: "Future"
    worker: str


class _ShardedArray(NamedTuple):
    """A handle: the result of one step on each shard, and a position among the arrays that the step kept."""

    results: list["Future"]
    position: int


class _StepOnShard:
    """A step with its arguments. Dask passes such an object on without searching it for tasks."""

    def __init__(
        self, step: Step[object], store: "DaskStore", positions: Sequence[int], shared: Sequence[object]
    ) -> None:
        self.step, self.positions, self.shared = step, positions, shared
        self.dtype, self.exponent = store.dtype, store.exponent

    def apply(self, blocks: list[Block], *earlier: StepResult) -> StepResult:
        stored = map(_kept_array, earlier, self.positions)
        return self.step(Blocked(blocks, self.dtype, self.exponent), *stored, *self.shared)


@dataclass
class DaskStore(BlockStore):
    client: "Client"
    shards: list[_Shard]
    edges: list[int]  # Shard i holds the columns from edges[i] up to edges[i + 1].
    shape: tuple[int, int]
    dtype: np.dtype
    exponent: int

    def run(self, step: Step[Sum], stored: Sequence[Handle], *shared: object) -> tuple[Sequence[Handle], Sum]:
        arrays = cast(Sequence[_ShardedArray], stored)
        work = _StepOnShard(step, self, [array.position for array in arrays], shared)
        results = []
        for i, shard in enumerate(self.shards):
            earlier = [array.results[i] for array in arrays]
            results.append(
                cluster.submit(self.client, _StepOnShard.apply, work, shard.blocks, *earlier, near=shard.worker)
            )
        counts, values = zip(*_apply_and_fetch(self.client, _count_and_value, results), strict=True)
        return [_ShardedArray(results, position) for position in range(counts[0])], reduce(add, values)

    def put(self, H: np.ndarray) -> Handle:
        parts = np.split(H, self.edges[1:-1], axis=1)
        results = [
            cluster.submit(self.client, _keep, part.copy(), near=shard.worker)
            for part, shard in zip(parts, self.shards, strict=True)
        ]
        return _ShardedArray(results, 0)

    def get(self, handle: Handle) -> np.ndarray:
        results, position = cast(_ShardedArray, handle)
        return np.hstack(_apply_and_fetch(self.client, _kept_array, results, position))


def is_dask(value: object) -> bool:
    return type(value).__module__.partition(".")[0] in ("dask", "distributed")


def distribute(V: object) -> DataMatrix:
    """Share the column blocks of V among the workers of the current client, and check them there."""
    distributed = require("distributed", "dask")
    try:
        client = distributed.default_client()
    except ValueError as error:
        raise InputError("A Dask matrix needs a client. Start one first: dask.distributed.Client().") from error

    def send(array: object, worker: str) -> "Future":
        if isinstance(array, distributed.Future):
            return array
        if is_dask(array):
            return client.compute(array, workers=[worker], allow_other_workers=True)
        return cluster.submit(client, cluster.same, array, near=worker)

    arrays = _column_blocks(V)
    workers = list(cluster.workers(client))[: len(arrays)]
    shards = []
    for group, worker in zip(np.array_split(range(len(arrays)), len(workers)), workers, strict=True):
        sent = [send(arrays[j], worker) for j in group]
        shards.append(_Shard(cluster.submit(client, _make_shard, *sent, near=worker), worker))

    futures = [shard.blocks for shard in shards]
    shapes, dtypes = zip(*_apply_and_fetch(client, _shape_and_dtype, futures), strict=True)
    check_equal_rows([rows for rows, _ in shapes])
    edges = np.cumsum([0, *(columns for _, columns in shapes)]).tolist()
    shape, dtype = (shapes[0][0], edges[-1]), np.result_type(*dtypes)
    check_not_empty(shape)
    summaries = [cluster.submit(client, summarise_entries, future, edges[i]) for i, future in enumerate(futures)]
    summary = sum(cluster.gather(client, summaries), Summary()).checked()
    store = DaskStore(client, shards, edges, shape, dtype, summary.scaling_exponent)
    return DataMatrix.described_by(summary, store, dtype)


def _column_blocks(V: Any) -> list[object]:
    """Arrays, futures and delayed values, one for each block of columns."""
    if isinstance(V, list | tuple):
        return [block for each in V for block in _column_blocks(each)]
    if not is_dask(V) or not hasattr(type(V), "to_delayed"):
        return [V]
    if not hasattr(type(V), "rechunk") or V.ndim != 2 or np.isnan(V.shape).any():
        raise InputError("V must be a two-dimensional dask.array of known shape. Call compute_chunk_sizes() on it.")
    return list(V.rechunk({0: -1}).to_delayed().ravel())


def _apply_and_fetch(
    client: "Client", function: Callable[..., Answer], futures: Sequence["Future"], *arguments: object
) -> list[Answer]:
    return cluster.gather(client, [cluster.submit(client, function, future, *arguments) for future in futures])


# The functions below run on the workers.


def _make_shard(*arrays: object) -> list[Block]:
    # Dask can measure the arrays in a plain list. It then sees that the shard is large, and moves the work to it.
    return side_by_side(arrays)


def _shape_and_dtype(blocks: list[Block]) -> tuple[tuple[int, int], np.dtype]:
    return shape_of(blocks), dtype_of(blocks)


def _keep(H: np.ndarray) -> StepResult:
    return [H], 0


def _kept_array(result: StepResult, position: int) -> np.ndarray:
    return result[0][position]


def _count_and_value(result: StepResult) -> tuple[int, object]:
    return len(result[0]), result[1]
