"""The baselines against separate statements of their rules, and every solver's declarations."""

import itertools
from dataclasses import fields

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.decomposition import non_negative_factorization

from replication import InputError, nmf
from replication.core.solvers import traits
from replication.experiments import citations
from replication.nmf.solvers import SOLVERS

rng = np.random.default_rng(0)
V = (rng.random((20, 3)) @ rng.random((3, 30)) + rng.random((20, 30))) * (rng.random((20, 30)) < 0.8)
W0, H0 = rng.random((20, 3)), rng.random((3, 30))
FULL_BATCH = ["accelerated-mu", "plain-hals", "anls", "ao-admm", "projected-gradient", "ipalm"]
every_solver = pytest.mark.parametrize("solver", list(SOLVERS))


def run(solver, epochs=4, V=V):
    return nmf.factorize(V, 3, solver, (W0, H0), max_epochs=epochs, tol=0)


def assert_factors(result, W, H, tolerance=1e-9):
    np.testing.assert_allclose(result.W, W, atol=tolerance)
    np.testing.assert_allclose(result.H, H, atol=tolerance)


def least_squares(W, V):
    return np.transpose([optimize.nnls(W, column)[0] for column in V.T])


@every_solver
def test_it_passes_our_checks(solver):
    nmf.check_solver(solver)


@every_solver
def test_sparse_data_gives_the_dense_answer(solver):
    dense = run(solver)
    assert_factors(run(solver, V=sparse.csr_array(V)), dense.W, dense.H)


@every_solver
def test_its_citation_is_in_the_bibliography(solver):
    assert traits(SOLVERS.resolve(solver)).citation in citations.bibliography()


@every_solver
def test_the_corners_of_its_search_ranges_are_valid_on_small_data(solver):
    default = SOLVERS.resolve(solver)
    ranges = traits(default).search_ranges
    assert ranges or {each.name for each in fields(default)} <= {"mixed_precision"}
    ends = [(each["low"], each["high"]) if isinstance(each, dict) else (each[0], each[-1]) for each in ranges.values()]
    for values in itertools.product(*ends):
        settings = dict(zip(ranges, values, strict=True))
        if settings.get("theta_min", 0) > settings.get("theta_max", 1):  # The tuner skips such a corner too.
            continue
        result = run(SOLVERS[solver](**settings), 2)
        is_long_step = settings.get("theta_min", 1) < 0.5  # A small weight lengthens the step, which may then rise.
        assert result.history.objective[-1] < (np.inf if is_long_step else result.history.objective[0])


@pytest.mark.parametrize("solver", FULL_BATCH)
def test_it_reaches_a_kkt_point(solver):
    result = nmf.factorize(V, 3, solver, (W0, H0), max_epochs=5000, tol=1e-6)
    W, H, residual = result.W, result.H, result.W @ result.H - V
    assert result.converged
    assert max(np.abs(np.minimum(W, residual @ H.T)).max(), np.abs(np.minimum(H, W.T @ residual)).max()) < 1e-4


@pytest.mark.parametrize(
    ("solver", "parent"),
    [
        ("accelerated-mu:alpha=0", "mu"),
        ("accelerated-mu:epsilon=1", "mu"),
        ("accelerated-svrmu:epsilon=0,h_repeats=3", "svrmu:h_repeats=3"),
    ],
)
def test_without_its_acceleration_it_is_its_parent(solver, parent):
    expected = run(parent)
    assert_factors(run(solver), expected.W, expected.H)


@pytest.mark.parametrize(("solver", "parent"), [("accelerated-mu", "mu"), ("accelerated-svrmu", "svrmu")])
def test_acceleration_gains_in_each_epoch(solver, parent):
    assert run(solver, 10).relative_error < run(parent, 10).relative_error


def test_plain_hals_is_the_coordinate_descent_of_scikit_learn():
    Ht, Wt, _ = non_negative_factorization(V.T, H0.T.copy(), W0.T.copy(), 3, init="custom", tol=0, max_iter=4)
    assert_factors(run("plain-hals"), Wt.T, Ht.T)


@pytest.mark.parametrize(
    "solver", ["anls", "ao-admm:max_steps=2000,epsilon=0", "projected-gradient:max_steps=1000,beta=0.5"]
)
def test_a_finished_half_step_is_the_least_squares_solution(solver):
    result = run(solver, 1)
    tolerance = 0.05 if "gradient" in solver else 1e-9  # Lin's first half-steps stop at 0.001 of their gradient.
    assert_factors(result, least_squares(result.H.T, V.T).T, least_squares(W0, V), tolerance)


def test_ipalm_follows_its_equations():
    W = W_old = W0
    H = H_old = H0
    for inertia in (0, 1 / 4, 2 / 5, 0.45):
        Y = H + inertia * (H - H_old)
        H_old, H = H, np.maximum(Y - W.T @ (W @ Y - V) / np.linalg.norm(W, 2) ** 2, 0)
        Y = W + inertia * (W - W_old)
        W_old, W = W, np.maximum(Y - (Y @ H - V) @ H.T / np.linalg.norm(H, 2) ** 2, 0)
    assert_factors(run("ipalm:max_inertia=0.45"), W, H)


def test_online_follows_its_equations():
    W, A, B = W0 / np.linalg.norm(W0, axis=0), 0, 0
    for t in range(1, 5):
        H = least_squares(W, V)
        A, B = (1 - 1 / t) ** 2 * A + H @ H.T, (1 - 1 / t) ** 2 * B + V @ H.T
        for k in range(3):
            u = np.maximum(W[:, k] + (B[:, k] - W @ A[:, k]) / A[k, k], 0)
            W[:, k] = u / max(1, np.linalg.norm(u))
    assert_factors(run("online:batch_size=1000,forgetting=2"), W, H)


def test_small_online_batches_come_near_the_full_batch_answer():
    assert run("online:batch_size=7", 100).relative_error < 1.01 * run("hals", 200).relative_error


@pytest.mark.parametrize(
    "solver",
    [
        "accelerated-mu:alpha=-1",
        "ao-admm:max_steps=0",
        "projected-gradient:beta=1",
        "ipalm:max_inertia=2",
        "online:batch_size=0",
        "accelerated-svrmu:epsilon=2",
    ],
)
def test_bad_settings(solver):
    with pytest.raises(InputError, match=solver.split(":")[1].split("=")[0]):
        run(solver)
