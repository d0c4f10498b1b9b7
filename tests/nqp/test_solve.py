import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replication import InputError, nqp

FEASIBLE = ["auto", "pgd", "eg", "mu"]


@st.composite
def problems(draw, largest=25, singular=True):
    """Bounded problems over sizes, ranks, scales and conditioning, some with zeros and with upper bounds."""
    rng, n = np.random.default_rng(draw(st.integers(0, 2**31))), draw(st.integers(1, largest))
    rows = draw(st.integers(1, 2 * n)) if singular else 2 * n
    G = rng.standard_normal((rows, n)) * np.logspace(0, -draw(st.sampled_from([0, 1, 3])), rows)[:, None]
    if singular and draw(st.booleans()):
        G = np.round(G * (rng.random(G.shape) < 0.5))
    G *= 10.0 ** (draw(st.sampled_from([0, 1])) * rng.uniform(-1, 1, n))
    b = -G.T @ rng.standard_normal(rows) + rng.random(n) * (rng.random(n) < 0.3)
    upper = draw(st.sampled_from([np.inf, 1.0, np.where(rng.random(n) < 0.5, np.inf, rng.random(n))]))
    scale = 10.0 ** draw(st.sampled_from([0, -100, -6, 6, 100]))
    return scale * G.T @ G, scale * b, np.broadcast_to(upper, n), rng


def assert_kkt(A, b, upper, x, shift=0.0):
    g, allowance = A @ x + b + shift, 1e-9 * (np.abs(A) @ x + np.abs(b) + np.abs(shift)).max()
    assert (x >= 0).all() and (x <= upper).all()
    assert (g[x < upper] >= -allowance).all() and (g[x > 0] <= allowance).all()


def assert_never_rises(objective):
    assert (np.diff(objective) <= 1e-11 * np.abs(objective).max()).all()


@given(problems(largest=90))
def test_the_exact_solver_meets_kkt(problem):
    A, b, upper, _ = problem
    s = nqp.solve(A, b, upper=upper, tol=0)
    assert_kkt(A, b, upper, s.x)
    assert_never_rises(s.history.objective)
    assert nqp.solve(A, b, upper=upper, tol=1e-7).converged


@given(problems(largest=50))
def test_the_exact_solver_meets_kkt_on_an_equality(problem):
    A, b, upper, rng = problem
    row = rng.integers(-1, 3, len(b)).astype(float)
    target = row @ np.minimum(rng.random(len(b)), upper)
    s = nqp.solve(A, b, upper=upper, equality=(row, target), tol=0)
    assert s.feasible and row @ s.x == pytest.approx(target, abs=1e-9 * (1 + s.x.sum()))
    assert s.kkt_residual < 1e-7
    assert_kkt(A, b, upper, s.x, s.multiplier * row)


@given(problems(), st.sampled_from(["mu", "mu-nonneg", "pgd", "eg"]))
def test_iterates_stay_feasible_and_descend(problem, solver):
    A, b, upper, _ = problem
    if solver == "mu-nonneg":
        A, b = A * (A / (np.abs(A).max() or 1)), -np.abs(b) * (A.diagonal() > 0)
    seen = []
    s = nqp.solve(A, b, solver, upper=upper, max_iter=40, tol=0, callback=lambda p: seen.append(p.x))
    assert seen and all((x >= 0).all() and (x <= upper).all() for x in seen)
    if solver != "eg":
        assert_never_rises(s.history.objective)


@given(problems(largest=12))
def test_the_multiplicative_update_keeps_an_equality_and_descends(problem):
    A, b, upper, rng = problem
    row = rng.choice([-1.0, 1, 2], len(b))
    target, seen = row @ np.minimum(rng.random(len(b)), upper / 2), []
    s = nqp.solve(A, b, "mu", upper=upper, equality=(row, target), max_iter=20, tol=0, callback=seen.append)
    assert len(seen) == 20 and all(abs(row @ p.x - target) <= 1e-9 * (1 + p.x.sum()) for p in seen)
    assert_never_rises(s.history.objective)


@pytest.mark.parametrize("solver", FEASIBLE)
def test_all_reach_the_optimum_in_a_box(solver):
    s = nqp.solve([[2, -1, 0], [-1, 2, 0], [0, 0, 1]], [-3, 0, 1], solver, upper=1)
    assert s.converged
    np.testing.assert_allclose(s.x, [1, 0.5, 0], atol=1e-8)


def test_an_ill_conditioned_deconvolution():
    rng, t = np.random.default_rng(0), np.arange(400)
    C = np.exp(-((t[:, None] - t) ** 2) / 18)
    A, b = C @ C + 1e-6 * np.eye(400), -C @ (C @ (rng.random(400) < 0.05) + 0.01 * rng.standard_normal(400))
    s = nqp.solve(A, b)
    assert s.converged
    assert_kkt(A, b, np.inf, s.x)


@pytest.mark.parametrize("solver", [*FEASIBLE, "mu-nonneg", "gd"])
def test_a_singular_matrix(solver):
    s = nqp.solve([[1, 1], [1, 1]], [-2, -2], solver)
    assert s.converged and s.objective == pytest.approx(-2)


@pytest.mark.parametrize("solver", [*FEASIBLE, "gd"])
@pytest.mark.parametrize(("A", "b"), [([[1, -1], [-1, 1]], [-1, -1]), ([[1, 0], [0, 0]], [-1, -1]), ([[0]], [-1])])
def test_unbounded(solver, A, b):
    assert nqp.solve(A, b, solver, max_iter=200).status == "unbounded"


@pytest.mark.parametrize("solver", FEASIBLE)
def test_a_zero_row_goes_to_its_bound(solver):
    s = nqp.solve(np.diag([1.0, 0, 0]), [-1, 1, -1], solver, upper=2)
    np.testing.assert_allclose(s.x, [1, 0, 2], atol=1e-7)


@pytest.mark.parametrize("solver", [*FEASIBLE, "gd"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"A": [[2, -3], [-3, 2]]}, "not convex"),
        ({"A": [[0, 1], [1, 0]]}, "not convex"),
        ({"A": [[2, 1], [0.5, 2]]}, r"not symmetric.*\(A \+ A.T\) / 2"),
        ({"A": [[1, np.nan], [np.nan, 1]]}, "row 0, column 1"),
        ({"A": np.ones((2, 3))}, "nnls"),
        ({"b": [1, 2, 3]}, "length 2"),
        ({"x0": [1, -1]}, "negative"),
        ({"x0": [2, 2], "upper": 1}, "exceeds upper"),
        ({"upper": -1}, "at least 0"),
        ({"equality": ([1, 1], -1)}, "No x within the bounds"),
        ({"max_iter": 1.5}, "whole number"),
        ({"A": pd.DataFrame(np.eye(2), [*"ab"], [*"ab"]), "b": pd.Series([1, 2], [*"ba"])}, "another order"),
    ],
)
def test_bad_input(solver, arguments, message):
    with pytest.raises(InputError, match=message):
        nqp.solve(**{"A": np.eye(2), "b": [-1, -1], "solver": solver} | arguments)


def test_solvers_refuse_what_they_cannot_do():
    with pytest.raises(InputError, match="A >= 0 and b <= 0"):
        nqp.solve([[2, -1], [-1, 2]], [-1, -1], "mu-nonneg")
    with pytest.raises(InputError, match="ProjectedGradient cannot keep an equality"):
        nqp.solve(np.eye(2), [-1, -1], "pgd", equality=([1, 1], 1))


@pytest.mark.parametrize("n", [200, 1100])
def test_a_slightly_indefinite_matrix_is_refused(n):
    Q = np.linalg.qr(np.random.default_rng(0).standard_normal((n, n)))[0]
    with pytest.raises(InputError, match="not convex"):
        nqp.solve(Q * np.r_[-1e-4, np.ones(n - 1)] @ Q.T, np.ones(n))


@pytest.mark.parametrize("solver", FEASIBLE)
def test_layout_makes_no_difference(solver):
    rng = np.random.default_rng(0)
    G = rng.standard_normal((9, 6))
    A, b = G.T @ G, rng.standard_normal(6)
    strided = np.repeat(b, 2)[::2]
    strided.flags.writeable = False
    expected = nqp.solve(A, b, solver, max_iter=30).x
    np.testing.assert_array_equal(nqp.solve(np.asfortranarray(A), strided, solver, max_iter=30).x, expected)


def test_a_problem_beyond_the_memory_is_refused_with_a_remedy_that_applies():
    huge = np.broadcast_to(1.0, (10**6, 10**6))
    with pytest.raises(InputError, match="fewer variables"):
        nqp.solve(huge, huge[0])
    with pytest.raises(InputError, match="fewer variables"):
        nqp.nnls(huge[:1], [1])


def test_memory_that_runs_out_during_a_solve_gives_the_same_remedy():
    class Greedy:
        def iterates(self, problem, x):
            raise MemoryError

    with pytest.raises(InputError, match=r"memory ran out.*fewer variables"):
        nqp.solve(np.eye(2), [-1, -2], Greedy)


@pytest.mark.parametrize("lowest", [0.1, 1e-5, 0, -1e-7])
def test_the_check_in_single_precision_decides_no_close_case_of_medium_size(lowest):
    Q = np.linalg.qr(np.random.default_rng(0).standard_normal((300, 300)))[0]
    A = Q * np.r_[lowest, np.linspace(0.5, 2, 299)] @ Q.T
    if lowest < 0:
        with pytest.raises(InputError, match="not convex"):
            nqp.solve(A, -np.ones(300), upper=1)
    else:
        assert nqp.solve(A, -np.ones(300), upper=1).converged
