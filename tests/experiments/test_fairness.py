"""Nothing in a comparison counts for or against a solver but its own work."""

import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from replication import datasets, experiments, nmf, nqp, peers
from replication.core.solvers import traits
from replication.core.warnings import collected
from replication.datasets import qp_problems
from replication.experiments.analysis import statistics
from replication.kernels import compiling

FORKING = """
import os, time

class Forking:
    def iterates(self, problem, W, H, rng):
        if not os.fork():
            time.sleep(120)
        time.sleep(120)
        yield W, H
"""


def test_a_subclass_with_its_own_method_is_not_cited_as_its_parent():
    class Own(nmf.MU):
        def iterates(self, problem, W, H, rng):
            yield W, H

    class Estimating(nmf.SMU):
        def estimate(self, batch):
            return batch.sums()

    class Cited(Own):
        citation = "mine"

    class Renamed(nmf.MU):
        pass

    assert [traits(each()).citation for each in (Own, Estimating, Cited, Renamed)] == [None, None, "mine", "lee2001"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_the_time_limit_ends_a_solvers_children_too(tmp_path):
    (tmp_path / "mine.py").write_text(FORKING)
    (tmp_path / "study.toml").write_text(
        'seeds = 1\ntime_limit = 1\ndata.V = { source = "planted", rank = 2 }\nsolver.mine.use = "mine.py:Forking"'
    )
    began = time.monotonic()
    assert experiments.run(tmp_path, tmp_path / "out").runs.status.tolist() == ["timed_out"]
    assert time.monotonic() - began < 110


def test_a_run_that_is_scored_at_its_start_is_idle(tmp_path):
    (tmp_path / "study.toml").write_text(
        'problem = "qp"\nseeds = 1\nbudget.seconds = 1e-9\ndata.q.source = "qp-random"\nsolver.mu.use = "mu"'
    )
    assert experiments.run(tmp_path, tmp_path / "out").runs.status.tolist() == ["idle"]


@pytest.mark.parametrize(
    ("peer", "family", "of_A", "of_b", "gap"),
    [("osqp", "svm", 1e-4, 1, 1e-4), ("piqp", "svm", 1e-6, 1, 1e-8), ("daqp", "deconvolution", 1, 1e-8, 1e-6)],
)
def test_a_peer_does_as_well_in_any_unit(peer, family, of_A, of_b, gap):
    pytest.importorskip(peer)
    A, b, constraints = qp_problems.program(family, 200, np.random.default_rng(0))
    ours, theirs = (nqp.solve(of_A * A, of_b * b, each, **constraints) for each in ("auto", peers.QP_PEERS[peer]()))
    assert theirs.objective == pytest.approx(ours.objective, rel=gap, abs=0) and not theirs.warnings


@pytest.mark.parametrize("peer", ["osqp", "daqp"])
def test_a_peers_own_failure_is_reported(peer):
    pytest.importorskip(peer)
    with collected():
        solution = nqp.solve([[1, 0], [0, 0]], [-1, -1], peers.QP_PEERS[peer](), tol=0)
    assert f"{peer.upper()} reports" in solution.warnings[0]


def test_mini_batches_do_not_depend_on_the_order_of_the_columns():
    pytest.importorskip("sklearn")
    data = datasets.planted(30, 600, 6, sparsity=0.8)
    solver = peers.NMF_PEERS["sklearn-minibatch"](iterations=3, batch_size=20, forget_factor=0.01)
    mixed, in_classes = (
        np.mean([nmf.factorize(V, 6, solver, max_epochs=1, rng=seed).relative_error for seed in range(8)])
        for V in (data.matrix, data.matrix[:, np.argsort(data.true_H.argmax(axis=0))])
    )
    assert in_classes == pytest.approx(mixed, rel=0.15)


def test_threads_are_limited_where_no_blas_can_be_seen(monkeypatch):
    monkeypatch.setattr(compiling._blas(), "lib_controllers", [])
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert compiling.threads() == 3
    with compiling.limited_threads(2):
        assert compiling.threads() == 2


def test_kernels_compile_without_the_private_names_of_numba():
    program = (
        "import numba, numba.core.caching as caching; numba.njit(lambda: 1)(); del caching.FunctionCache\n"
        "import numpy as np; from replication.kernels.sums import tally; print(tally(np.ones(3))[1])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True, cwd=Path(__file__).parent) == "3\n"


def test_friedmans_test_agrees_with_counting_the_permutations():
    ranks = np.array([[1, 2, 3], [1, 3, 2], [1, 2, 3], [2, 1, 3]])
    spreads = [np.square(np.sum(each, 0)).sum() for each in itertools.product(*map(itertools.permutations, ranks))]
    exact = np.mean(np.array(spreads) >= np.square(ranks.sum(0)).sum())
    assert statistics.friedman(pd.DataFrame(ranks)) == pytest.approx(exact, abs=0.01)
