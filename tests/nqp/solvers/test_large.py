"""The method of "auto" for a large sparse A or an operator, against the dense exact solver and planted solutions."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from replication import InputError, nqp
from replication.datasets import qp_problems
from replication.nqp.inputs import as_problem
from replication.nqp.solvers.large.rays import RaySearch
from replication.nqp.solvers.large.rounds import Rounds

N = 640


@pytest.fixture(autouse=True)
def without_the_last_resort(monkeypatch):
    monkeypatch.setattr("replication.nqp.solvers.large.rounds.LARGEST_DENSE", 0)


def differences(n, order):
    weights = np.diff(np.eye(order + 1), order, axis=0)[0]
    return sparse.diags_array(list(weights), offsets=range(order + 1), shape=(n - order, n), format="csr")


def gram(kind, rng):
    """A semidefinite matrix, as CᵀC."""
    if kind in ("string", "beam"):
        C = differences(N + 4, 1 if kind == "string" else 2)[:, 2:-2]
    elif kind == "free string":
        C = differences(N, 1)
    elif kind == "graph":
        ends = rng.integers(N, size=(2, 3 * N))
        C = sparse.diags_array(rng.uniform(0.1, 3, 3 * N)) @ (
            sparse.eye_array(N, format="csr")[ends[0]] - sparse.eye_array(N, format="csr")[ends[1]]
        )
    else:
        rows = {"random": 2 * N, "singular": N // 2}[kind]
        C = sparse.random_array((rows, N), density=0.005, rng=rng, data_sampler=rng.standard_normal)
    return sparse.csr_array(C.T @ C)


def planted(A, rng, equalities=0):
    """A problem with every kind of bound, and one of its solutions. Some multipliers of its bounds are zero."""
    n = A.shape[0]
    x, side = np.sin(np.arange(n) / 40) + 0.1 * rng.random(n), rng.choice([-1, 0, 1], n // 20).repeat(20)
    lower = np.where(side < 0, x, rng.choice([-np.inf, -1e21, -3], n))
    upper = np.where(side > 0, x, rng.choice([np.inf, 1e21, 3], n))
    lower[::97] = upper[::97] = x[::97]
    b = -side * rng.choice([0, 0.1, 1], n) - A @ x
    if not equalities:
        return b, {"lower": lower, "upper": upper}, x
    B = np.vstack([np.ones(n), rng.standard_normal((equalities - 1, n))]) * 10.0 ** rng.integers(-3, 4, (equalities, 1))
    b -= (rng.standard_normal(equalities) / np.abs(B).max(axis=1)) @ B
    return b, {"lower": lower, "upper": upper, "equality": (B, B @ x)}, x


@pytest.mark.parametrize("equalities", [0, 1, 12])
@pytest.mark.parametrize("kind", ["random", "singular", "graph", "string", "free string", "beam"])
def test_a_planted_optimum_is_reached(kind, equalities):
    rng = np.random.default_rng(0)
    A = gram(kind, rng)
    b, constraints, x = planted(A, rng, equalities)
    s = nqp.solve(A, b, max_iter=100, **constraints)
    assert s.converged and s.feasible
    assert s.objective == pytest.approx(x @ (A @ x / 2 + b), rel=1e-7)
    assert equalities or (np.diff(s.history.objective) <= 1e-12 * abs(s.objective)).all()


@pytest.mark.parametrize("form", [sparse.csr_array, aslinearoperator])
@pytest.mark.parametrize("family", qp_problems.SPARSE_FAMILIES)
def test_the_grids_match_the_dense_solver(family, form):
    A, b, constraints = qp_problems.program(family, 900, np.random.default_rng(1))
    s, dense = nqp.solve(form(A), b, **constraints), nqp.solve(A.toarray(), b, **constraints)
    assert s.converged and dense.converged
    np.testing.assert_allclose(s.x, dense.x, atol=1e-6)


@pytest.mark.parametrize(("family", "most"), [("obstacle", 500), ("torsion", 400), ("deblurring", 700)])
def test_the_products_that_a_grid_needs_stay_few(family, most):
    A, b, constraints = qp_problems.program(family, 120**2, np.random.default_rng(2))
    problem = as_problem(A, b, **constraints).problem
    rounds = Rounds(problem)
    assert any(problem.optimality(problem.evaluate(x)) < 1e-9 for x in rounds.iterates(problem.nearest_zero.copy()))
    assert rounds.products < most


@pytest.mark.parametrize("order", [1, 2])
def test_a_boundary_that_must_move_far_along_a_line_is_found(order):
    n = 20_000 if order == 1 else 2000
    C, t = differences(n + 2 * order, order)[:, order:-order], np.linspace(-1, 1, n)
    s = nqp.solve(C.T @ C, np.full(n, (2 / n) ** (2 * order)), lower=0.5 - 4 * t**2, max_iter=60)
    assert s.converged


def test_the_units_of_the_variables_change_nothing():
    rng = np.random.default_rng(3)
    A, b, _ = qp_problems.program("deblurring", 900, rng)
    units = 10.0 ** rng.uniform(-12, 12, len(b))
    scaled = nqp.solve(sparse.diags_array(units) @ A @ sparse.diags_array(units), units * b)
    assert scaled.converged
    np.testing.assert_allclose(scaled.x * units, nqp.solve(A, b).x, atol=1e-6)


@pytest.mark.parametrize("large", [-1e15, 1e15])
def test_a_huge_cost_of_another_variable_hides_nothing(large):
    A, b, _ = qp_problems.program("deblurring", 900, np.random.default_rng(4))
    s = nqp.solve(sparse.block_diag([[[0.7]], A]), np.r_[large, b])
    assert s.converged
    np.testing.assert_allclose(s.x[1:], nqp.solve(A, b).x, atol=1e-6)


@pytest.mark.parametrize("form", [sparse.csr_array, aslinearoperator])
@pytest.mark.parametrize("kind", ["free string", "graph", "singular"])
def test_an_endless_fall_is_reported(kind, form):
    rng = np.random.default_rng(5)
    assert nqp.solve(form(gram(kind, rng)), rng.standard_normal(N) - 0.5, max_iter=40).status == "unbounded"


def test_a_ray_that_no_single_move_reveals_is_found_by_the_search():
    rng = np.random.default_rng(0)
    C = rng.standard_normal((N // 4, N))
    problem = as_problem(aslinearoperator(C.T @ C), rng.standard_normal(N) - 0.5).problem
    assert not RaySearch(problem).finds_ray(0, np.ones(N)) and RaySearch(problem).finds_ray(5000)
    bounded = as_problem(aslinearoperator(C.T @ C), C.T @ rng.standard_normal(N // 4)).problem
    assert not RaySearch(bounded).finds_ray(5000)


def test_a_slow_operator_of_moderate_size_goes_to_the_dense_solver(monkeypatch):
    monkeypatch.undo()
    C, t = differences(N + 4, 2)[:, 2:-2], np.linspace(-1, 1, N)
    assert nqp.solve(aslinearoperator(C.T @ C), np.full(N, (2 / N) ** 4), lower=0.5 - 4 * t**2, max_iter=200).converged


def test_negative_curvature_that_the_probe_missed_is_refused_when_it_is_met():
    line = differences(2001, 1)[:, 1:-1]
    A = line.T @ line - 1e-4 * sparse.eye_array(1999)
    with pytest.raises(InputError, match="not positive semidefinite"):
        nqp.solve(aslinearoperator(A), -np.ones(1999))


@pytest.mark.parametrize("equalities", [0, 3])
def test_a_limit_gives_a_feasible_point_and_no_tolerance_ends_by_itself(equalities):
    rng = np.random.default_rng(6)
    A = gram("random", rng)
    b, constraints, _ = planted(A, rng, equalities)
    early, last = nqp.solve(A, b, max_iter=1, **constraints), nqp.solve(A, b, tol=0, **constraints)
    assert early.status == "max_iterations" and early.feasible
    assert last.kkt_residual < 1e-11 and len(last.history.objective) < 100


def test_the_memory_stays_within_ten_times_that_of_a():
    A, b, constraints = qp_problems.program("obstacle", 150**2, np.random.default_rng(7))
    nqp.solve(A, b, max_iter=2, **constraints)  # Compilation takes memory too.
    tracemalloc.start()
    try:
        assert nqp.solve(A, b, **constraints).converged
        assert tracemalloc.get_traced_memory()[1] < 10 * (A.data.nbytes + A.indices.nbytes + A.indptr.nbytes)
    finally:
        tracemalloc.stop()


def test_rounds_that_end_short_of_the_optimum_are_finished_by_the_dense_solver(monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(Rounds, "_model", lambda self, x: None)
    A, b, _ = qp_problems.program("deblurring", 900, np.random.default_rng(8))
    assert nqp.solve(A, b).converged
