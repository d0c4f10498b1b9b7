"""One matrix on real worker processes."""

import os
import signal

import dask.array as da
import numpy as np
import pytest
from scipy import sparse

from replication import InputError, nmf
from replication.core import cluster as plumbing
from replication.core.errors import ClusterError

rng = np.random.default_rng(0)
V = rng.random((40, 300)) * (rng.random((40, 300)) < 0.5)
FORMS = {
    "dask array": lambda V: da.from_array(V, (15, 70)),
    "dense blocks": lambda V: np.array_split(V, 5, axis=1),
    "sparse blocks": lambda V: [sparse.csc_array(block) for block in np.array_split(V, 3, axis=1)],
}


def assert_as_in_memory(result, solver, **options):
    expected = nmf.factorize(V, 4, solver, max_epochs=12, **options)
    np.testing.assert_allclose(result.W, expected.W, atol=1e-8)
    np.testing.assert_allclose(result.H, expected.H, atol=1e-8)
    np.testing.assert_allclose(result.history.objective, expected.history.objective, rtol=1e-10)


def killer(client):
    """A callback that kills one of this test's workers after the fourth epoch."""
    pid = min(client.run(os.getpid).values())
    return lambda progress: progress.iteration == 4 and os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("solver", "init"), [("mu", "random"), ("hals", "nndsvd")])
def test_the_factors_are_those_in_memory(client, form, solver, init):
    assert_as_in_memory(nmf.factorize(FORMS[form](V), 4, solver, init, max_epochs=12), solver, init=init)


@pytest.mark.parametrize("form", ["dask array", "dense blocks"])
def test_a_killed_worker_costs_only_time(client, form):
    before = set(client.nthreads())
    assert_as_in_memory(nmf.factorize(FORMS[form](V), 4, "hals", max_epochs=12, callback=killer(client)), "hals")
    assert not before <= set(client.nthreads())


def test_a_block_lost_for_good(client):
    homes = client.nthreads()
    blocks = [client.scatter(b, workers=[w]) for b, w in zip(np.split(V, 2, axis=1), sorted(homes), strict=True)]
    with pytest.raises(ClusterError, match="cannot be made again"):
        nmf.factorize(blocks, 4, "mu", callback=killer(client))


def test_blocks_never_move_between_workers(client):
    def received():
        return sum(client.run(lambda dask_worker: sum(e["total"] for e in dask_worker.transfer_incoming_log)).values())

    seen = []
    nmf.factorize(
        da.ones((50, 40_000), chunks=(50, 5000)),
        2,
        "mu",
        max_epochs=6,
        tol=0,
        callback=lambda _: seen.append(received()),
    )
    assert seen[-1] == seen[0]


def test_bad_input(client):
    bad = V.copy()
    bad[7, 250] = -1
    with pytest.raises(InputError, match="row 7, column 250"):
        nmf.factorize(FORMS["dask array"](bad), 4)
    with pytest.raises(InputError, match="rows"):
        nmf.factorize([V, V[1:]], 4)
    with pytest.raises(InputError, match="one array or file"):
        nmf.factorize(FORMS["dask array"](V), 4, "smu")


def test_no_client():
    with pytest.raises(InputError, match="needs a client"):
        nmf.factorize(da.ones((4, 4)), 1)


def test_no_worker(on_loopback, monkeypatch):
    from distributed import Client

    monkeypatch.setattr(plumbing, "NO_WORKER_SECONDS", 0.2)
    empty = Client(n_workers=0, **on_loopback)
    with empty, pytest.raises(ClusterError, match="no worker"):
        nmf.factorize(da.ones((4, 4)), 1)


def test_dask_counts_each_shard_once(client):
    blocks, seen = np.split(np.ones((100, 8000)), 4, axis=1), []

    def note_sizes(_):
        seen.append(client.nbytes(summary=False))

    nmf.factorize(blocks, 1, "mu", max_epochs=1, tol=0, callback=note_sizes)
    shards = [size for key, size in seen[0].items() if "make_shard" in str(key)]
    assert sum(shards) == pytest.approx(sum(block.nbytes for block in blocks), rel=0.01)


@pytest.mark.parametrize(
    ("solver", "options"),
    [
        ("mu", {"loss": "kl"}),
        (nmf.solvers.Majorization, {"loss": "kl", "l1": (0.1, 0.2), "init": "spa"}),
        ("hals", {"l2": (0.1, 0.2), "fixed_W": V[:, :4], "sum_to_one": True}),
    ],
)
def test_losses_penalties_and_constraints_run_on_the_workers(client, solver, options):
    assert_as_in_memory(
        nmf.factorize(FORMS["sparse blocks"](V), 4, solver, max_epochs=12, **options), solver, **options
    )
