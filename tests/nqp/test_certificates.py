"""`unbounded`, "infeasible" and `converged` are claims, and none is made without its proof."""

import numpy as np
import pytest
from scipy import ndimage, optimize, sparse
from scipy.sparse.linalg import LinearOperator

from replication import InputError, datasets, nqp
from replication.nqp.solvers.exact import Exact


def bounded_and_singular(seed, n, equalities=1):
    """z is a minimiser, although A is singular and every variable is free."""
    rng = np.random.default_rng(seed)
    C = rng.integers(-9, 10, (n, n)) * (rng.random((n, n)) < 2 / n)
    A, z = 1.0 * C.T @ C, rng.integers(-5, 6, n)
    B = np.vstack([np.ones(n), rng.integers(0, 2, (equalities - 1, n))])
    return A, -A @ z, (B, B @ z), -z @ A @ z / 2


@pytest.mark.parametrize("equalities", [1, 3])
def test_a_bounded_problem_with_flat_directions_converges(equalities):
    for seed in range(200 if equalities == 1 else 60):
        A, b, equality, optimum = bounded_and_singular(seed, 60, equalities)
        s = nqp.solve(A, b, lower=None, equality=equality)
        assert s.converged and s.objective == pytest.approx(optimum, rel=1e-9), seed


@pytest.mark.parametrize("seed", range(4))
def test_a_large_sparse_one_does_too(seed):
    A, b, equality, optimum = bounded_and_singular(seed, 510)
    s = nqp.solve(sparse.csr_array(A), b, lower=None, equality=equality)
    assert s.converged and s.objective == pytest.approx(optimum, rel=1e-9)


@pytest.mark.parametrize("smallest", [1e-7, 1e-8])
def test_least_squares_is_never_unbounded(smallest):
    rng = np.random.default_rng(0)
    for _ in range(100):
        U, _, Vt = np.linalg.svd(rng.standard_normal((3, 8)), full_matrices=False)
        C, d = U * [1, 1, smallest] @ Vt, rng.standard_normal(3)
        assert nqp.solve(C.T @ C, -C.T @ d).status != "unbounded"


@pytest.mark.parametrize("n", [25, 32, 45])
def test_a_badly_conditioned_chain_of_equalities_is_not_called_infeasible(n):
    B, c = np.c_[np.eye(n) - 2 * np.eye(n, k=-1), -np.eye(n)], 10 * np.eye(n)[0]
    limit = np.r_[np.full(n, np.inf), np.ones(n)]
    feasible = np.r_[10 * 2.0 ** np.arange(n), np.zeros(n)]
    best = np.r_[8 * 2.0 ** np.arange(n) + 1, -np.ones(n)]
    for x0 in (None, feasible):
        s = nqp.solve(np.eye(2 * n), np.zeros(2 * n), x0=x0, lower=-limit, upper=limit, equality=(B, c))
        assert s.status == "stalled" or (s.converged and s.objective == pytest.approx(best @ best / 2, rel=1e-6))


def test_an_infeasible_set_is_refused_with_the_rows_that_conflict():
    rng = np.random.default_rng(0)
    B = rng.random((12, 40))
    c = B @ rng.random(40)
    B[3], B[7], c[3], c[7] = np.arange(40) < 20, np.arange(40) < 10, 2, 5
    with pytest.raises(InputError, match=r"infeasible.*rows 3 and 7 of B"):
        nqp.solve(np.eye(40), np.zeros(40), equality=(B, c))


@pytest.mark.parametrize("far", [1e12, 1e16, 1e21])
@pytest.mark.parametrize("n", [6, 15])
def test_a_fall_without_limit_runs_out_to_a_far_bound(far, n):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        G, b = rng.standard_normal((3, n)), rng.standard_normal(n)
        with pytest.warns(UserWarning, match="far bound"):
            s = nqp.solve(G.T @ G, b, lower=-far, upper=far)
        limit = optimize.linprog(b, A_eq=G, b_eq=np.zeros(3), bounds=(-1, 1))
        assert s.converged and np.abs(s.x).max() == far
        assert s.x / far == pytest.approx(limit.x, abs=1e-6) and s.objective / far == pytest.approx(limit.fun, rel=1e-6)


@pytest.mark.parametrize("width", [0.05, 0.1, 0.3])
def test_a_sum_that_is_missed_is_not_converged(width):
    points, centres = np.linspace(0, 1, 20), np.linspace(0, 1, 60)
    C = np.exp(-(((points[:, None] - centres) / width) ** 2) / 2)
    for seed in range(10):
        s = nqp.nnls(C, np.random.default_rng(seed).random(20), lower=None, sum_to_one=True)
        assert not s.converged or s.x.sum() == pytest.approx(1, abs=1e-6)


def test_a_blur_as_an_operator_gets_a_true_status():
    rng, side = np.random.default_rng(0), 200
    face = ndimage.zoom(datasets.load("orl").matrix[:, 0].reshape(64, 64), side / 64, order=1)

    def blur(x):
        return ndimage.gaussian_filter(x.reshape(side, side), 2, mode="constant").ravel()

    d = blur(face) + 0.01 * face.mean() * rng.standard_normal(side**2)
    s = nqp.nnls(LinearOperator((side**2, side**2), blur, blur, dtype=float), d, max_iter=12)
    assert s.converged == (s.kkt_residual <= 1e-9) and s.residual_norm < np.linalg.norm(blur(face) - d)


@pytest.mark.parametrize("solver", ["mu", "pgd"])
def test_a_solver_at_its_limit_is_not_followed_by_an_exact_solve(solver, monkeypatch):
    monkeypatch.setattr(Exact, "iterates", None)
    G = np.random.default_rng(0).standard_normal((20, 40))
    assert nqp.solve(G.T @ G, -G.T @ np.ones(20), solver, max_iter=5).status == "max_iterations"


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("triangle", [np.triu, np.tril])
def test_the_advice_for_a_triangle_restores_the_matrix(form, triangle):
    whole = np.array([[4.0, 1, 0], [1, 3, 2], [0, 2, 5]])
    A = form(triangle(whole))
    with pytest.raises(InputError, match="triangle") as refusal:
        nqp.solve(A, -np.ones(3))
    advice = str(refusal.value).partition("pass ")[2].removesuffix(".")
    assert (sparse.csr_array(eval(advice, {"A": A, "np": np, "sparse": sparse})).toarray() == whole).all()
