"""The work that the default solvers need to reach a fixed error. A regression shows here without a clock.

Each limit is about a tenth above the present count, which allows for another processor's rounding. Lower a limit when
a solver improves.
"""

import numpy as np
import pytest

from benchmarks.suite import nmf as nmf_cases
from benchmarks.suite import nqp as qp_cases
from replication import nmf, nqp
from replication.nqp.solvers.large.rounds import Rounds

SEEDS = range(4)
# For each problem of the benchmark suite, the epochs and the passes over V to its target, summed over the seeds.
NMF_WORK = {
    "orl": (65, 130),
    "sparse": (22, 44),
    "mask": (68, 136),
    "sparse mask": (63, 126),
    "kl": (81, 162),
    "is": (81, 162),
    "beta=1.5": (79, 158),
    "sparse kl": (32, 64),
    "many columns": (5, 24),
}
QP_PRODUCTS = {"obstacle": 130, "deblurring": 560}


@pytest.mark.parametrize("name", nmf_cases.Default.problems)
def test_the_epochs_and_products_of_nmf(name):
    make, options, target = nmf_cases.Default.problems[name]
    V, measure, ends = make(), "objective" if "loss" in options else "relative_error", []

    def on_target(progress):
        if reached := getattr(progress, measure) <= target:
            ends.append((progress.iteration, progress.passes))
        return reached

    for seed in SEEDS:
        nmf.factorize(V, nmf_cases.RANK, tol=0, rng=seed, callback=on_target, **options)
    assert len(ends) == len(SEEDS)
    assert (np.sum(ends, axis=0) <= NMF_WORK[name]).all()


@pytest.mark.parametrize("name", qp_cases.SPARSE)
def test_the_products_of_a_sparse_qp(name, monkeypatch):
    (A, b, bounds), times_A, products = qp_cases.SPARSE[name](), Rounds.times_A, []
    monkeypatch.setattr(Rounds, "times_A", lambda *arguments: products.append(1) or times_A(*arguments))
    assert nqp.solve(A, b, **bounds).converged
    assert 0 < len(products) <= QP_PRODUCTS[name]
