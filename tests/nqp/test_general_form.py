"""Any bounds and several equalities, against the KKT conditions and against independent solvers."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

from replication import InputError, nqp
from replication.peers import PIQP

INF = np.inf
seeds = st.integers(0, 2**31)


def draw(seed, kinds=("definite", "singular", "linear", "small integers")):
    """A feasible problem that is bounded below. Many are degenerate, and many have redundant equalities."""
    rng = np.random.default_rng(seed)
    n, kind = rng.integers(2, 30), rng.choice(kinds)
    G = rng.standard_normal(({"definite": 2 * n, "linear": 0}.get(kind, rng.integers(1, n + 1)), n))
    if kind == "small integers":
        G = np.round(G * (rng.random(G.shape) < 0.3))
    B = rng.standard_normal((rng.choice([0, 1, 2, 3, rng.integers(2, n + 3)]), n))
    B = [B, np.round(B), 1.0 * (B > 0.8)][rng.integers(3)]
    if len(B) and rng.random() < 0.4:
        B = rng.permutation(np.vstack([B, rng.integers(-2, 3, (2, len(B))) @ B]))
    lower = rng.choice([0, -1, 0.5, -INF], n)
    upper = np.maximum(lower, -1) + rng.choice([0, 1, 2, INF], n, p=[0.05, 0.3, 0.3, 0.35])
    push = rng.standard_normal(n) * (rng.random(n) < 0.7)
    b = push * np.isfinite(np.where(push > 0, lower, upper)) - G.T @ G @ rng.standard_normal(n)
    c = B @ np.clip(np.round(rng.standard_normal(n), rng.choice([0, 9])), lower, upper)
    return SimpleNamespace(
        A=G.T @ G, b=b - rng.standard_normal(len(B)) @ B, lower=lower, upper=upper, B=B, c=c, rng=rng
    )


def solve(p, **options):
    return nqp.solve(p.A, p.b, **{"lower": p.lower, "upper": p.upper, "equality": (p.B, p.c)} | options)


def assert_optimal(p, x, multipliers):
    slope, allowance = p.A @ x + p.b + multipliers @ p.B, 1e-8 * (1 + np.abs(p.b).max())
    np.testing.assert_allclose(p.B @ x, p.c, atol=1e-9)
    assert (x >= p.lower - 1e-12).all() and (x <= p.upper + 1e-12).all()
    assert (slope[x < p.upper - 1e-9] > -allowance).all() and (slope[x > p.lower + 1e-9] < allowance).all()


@settings(max_examples=120)
@given(seeds, st.booleans(), st.booleans())
def test_the_answer_and_its_multipliers_meet_kkt_in_any_units(seed, rescaled, far):
    p = draw(seed)
    units, rows = (10.0 ** (rescaled * p.rng.uniform(-6, 6, len(each))) for each in (p.b, p.c))
    lower, upper = (np.clip(each / units, -1e21, 1e21) if far else each / units for each in (p.lower, p.upper))
    equality = p.B * units * rows[:, None], p.c * rows
    s = nqp.solve(p.A * np.outer(units, units), p.b * units, lower=lower, upper=upper, equality=equality)
    assert s.converged and s.feasible
    assert_optimal(p, s.x * units, s.multiplier * rows)
    assert (np.diff(s.history.objective) <= 1e-9 * (1 + np.abs(s.history.objective).max())).all()


@given(seeds)
def test_feasibility_and_boundedness_are_judged_as_by_a_linear_program(seed):
    p = draw(seed)
    p.c, p.b = (each + p.rng.integers(2) * p.rng.standard_normal(len(each)) for each in (p.c, p.b))
    if optimize.linprog(0 * p.b, A_eq=p.B, b_eq=p.c, bounds=np.c_[p.lower, p.upper]).status == 2:
        with pytest.raises(InputError, match="infeasible"):
            solve(p)
        return
    flat, directions = np.vstack([p.A, p.B]), np.c_[-1 * np.isinf(p.lower), np.isinf(p.upper)]
    falls = optimize.linprog(p.b, A_eq=flat, b_eq=np.zeros(len(flat)), bounds=directions).fun < -1e-7
    assert solve(p).status == ("unbounded" if falls else "converged")


@given(seeds)
def test_a_linear_objective_has_the_optimum_of_highs(seed):
    p = draw(seed, ["linear"])
    theirs = optimize.linprog(p.b, A_eq=p.B, b_eq=p.c, bounds=np.c_[p.lower, p.upper])
    assert solve(p).objective == pytest.approx(theirs.fun, abs=1e-7)


@given(seeds)
def test_a_definite_problem_has_the_solution_of_daqp(seed):
    daqp, p = pytest.importorskip("daqp"), draw(seed, ["definite"])
    p.B = p.rng.standard_normal((len(p.b) // 3, len(p.b)))
    p.upper = p.upper + 0.5
    p.c = p.B @ np.clip(p.rng.standard_normal(len(p.b)), p.lower, p.upper)
    upper, lower = (np.r_[np.clip(each, -1e30, 1e30), p.c] for each in (p.upper, p.lower))
    kinds = np.repeat(np.array([0, 5], np.intc), [len(p.b), len(p.c)])
    theirs = daqp.solve(p.A, p.b, p.B, upper, lower, kinds, primal_tol=1e-12)[0]
    np.testing.assert_allclose(solve(p).x, theirs, atol=1e-8)


@given(seeds)
def test_a_point_that_is_not_optimal_has_not_converged(seed):
    p = draw(seed)
    best = solve(p)
    other = nqp.solve(np.eye(len(p.b)), p.b, lower=p.lower, upper=p.upper, equality=(p.B, p.c)).x
    for share in (1, 1e-3):
        s = solve(p, x0=np.clip(best.x + share * (other - best.x), p.lower, p.upper), max_iter=0)
        assert not s.converged or s.objective <= best.objective + 1e-8 * (1 + abs(best.objective))


@given(seeds, st.sampled_from([(1e100, 1), (1e-100, 1), (1, 1e30), (1, 1e-30)]))
def test_the_scale_of_the_objective_or_of_x_changes_nothing(seed, scales):
    p, (cost, size) = draw(seed, ["linear", "singular"]), scales
    bounds = {"lower": size * p.lower, "upper": size * p.upper}
    s = nqp.solve(cost * p.A, cost * size * p.b, equality=(p.B, size * p.c), **bounds)
    assert s.converged
    assert_optimal(p, s.x / size, s.multiplier / (cost * size))


def test_a_large_equality_hides_no_contradiction_among_unrelated_ones():
    with pytest.raises(InputError, match="contradict"):
        nqp.solve(np.eye(4), np.zeros(4), equality=([[1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]], [1e12, 1e-3, 1.001e-3]))


def test_an_assignment_problem_ends_despite_its_degeneracy():
    costs, ones, eye = np.random.default_rng(0).integers(0, 9, (12, 12)), np.ones(12), np.eye(12)
    sums = sparse.csr_array(np.vstack([np.kron(eye, ones), np.kron(ones, eye)]))
    s = nqp.solve(np.zeros((144, 144)), costs.ravel(), equality=(sums, np.ones(24)))
    assert s.converged and s.objective == pytest.approx(costs[optimize.linear_sum_assignment(costs)].sum())


def test_a_portfolio_takes_one_solve_and_its_multiplier_is_the_slope_of_the_frontier():
    rng = np.random.default_rng(0)
    F, returns = rng.standard_normal((200, 5)), rng.normal(0.05, 0.03, 200)
    covariance, B = 1e-4 * (F @ F.T + np.diag(rng.uniform(1, 3, 200))), [np.ones(200), returns]
    below, s, above = (
        nqp.solve(covariance, np.zeros(200), upper=0.1, equality=(B, [1, 0.08 + step])) for step in (-1e-7, 0, 1e-7)
    )
    assert s.converged and (above.objective - below.objective) / 2e-7 == pytest.approx(-s.multiplier[1], rel=1e-4)
    top = nqp.solve(covariance, np.zeros(200), equality=(B, [1, returns.max()]))
    assert top.converged and top.x[returns.argmax()] == pytest.approx(1)
    with pytest.raises(InputError, match="all the equalities at once"):
        nqp.solve(covariance, np.zeros(200), equality=(B, [1, returns.max() * (1 + 1e-6)]))


def test_the_multiplier_has_the_shape_of_c_and_is_zero_for_a_redundant_row():
    def multiplier(equality):
        return nqp.solve(np.eye(2), [-1, -1.5], equality=equality).multiplier

    assert multiplier(None) == 0 and isinstance(multiplier(([1, 1], 1)), float)
    assert multiplier(([[1, 1]], [1])).tolist() == pytest.approx([0.75])
    assert multiplier(([[0, 0], [1, 1], [2, 2]], [0, 1, 2])).tolist() == pytest.approx([0, 0.75, 0])


@pytest.mark.parametrize("solver", ["auto", "mu", "pgd", "eg"])
@pytest.mark.parametrize("far", [1e6, 1e21, np.finfo(float).max])
def test_a_far_bound_costs_no_accuracy(solver, far):
    A = [[2, -1, 0], [-1, 2, 0], [0, 0, 1]]
    s = nqp.solve(A, [1, 0.25, 1], solver, lower=[-far, -1, 0], upper=far, tol=1e-12)
    assert s.converged
    np.testing.assert_allclose(s.x, [-0.75, -0.5, 0], atol=1e-11)


@pytest.mark.parametrize("solver", ["mu", "mu-nonneg", "eg", "pgd"])
def test_a_lower_bound_gives_the_iterates_of_the_shifted_problem(solver):
    rng = np.random.default_rng(0)
    G, lower, start = rng.uniform(-0.3, 1, (20, 6)), rng.uniform(-1, 0.2, 6), rng.random(6)
    A, b, solver = G.T @ G, -20 - rng.random(6), f"{solver}:step=0.01" if solver in ("eg", "pgd") else solver
    plain = nqp.solve(A, b + A @ lower, solver, start, 2.2 - lower, max_iter=20, tol=0)
    s = nqp.solve(A, b, solver, start + lower, 2.2, max_iter=20, tol=0, lower=lower)
    np.testing.assert_allclose(s.x, plain.x + lower, atol=1e-12)


@given(seeds)
def test_the_multiplicative_update_keeps_any_finite_bounds_and_an_equality_and_descends(seed):
    p, seen = draw(seed), []
    p.lower, row = np.maximum(p.lower, p.rng.choice([-2, -1e21])), p.rng.choice([-1.0, 1, 2], len(p.b))
    p.b, p.upper = p.A @ p.rng.standard_normal(len(p.b)), np.minimum(p.upper, 3)
    target = row @ (np.maximum(p.lower, -1) + p.upper) / 2
    s = solve(p, solver="mu", equality=(row, target), max_iter=8, tol=0, callback=lambda now: seen.append(now.x))
    assert seen and all((x >= p.lower).all() and (x <= p.upper).all() for x in seen)
    np.testing.assert_allclose(np.array(seen) @ row, target, atol=1e-9)
    assert (np.diff(s.history.objective) <= 1e-9 * (1 + np.abs(s.history.objective).max())).all()


@pytest.mark.parametrize("solver", ["auto", "pgd", "gd"])
def test_no_bounds_at_all(solver):
    s = nqp.solve([[2, 1], [1, 2]], [1, -1], solver, lower=None)
    assert s.converged and s.x == pytest.approx([-1, 1])
    assert nqp.solve([[1, 0], [0, 0]], [1, 1], solver, lower=-INF, max_iter=50).status == "unbounded"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lower": [0, 2], "upper": 1}, "at index 1 .* upper is 1, and must be at least 2"),
        ({"lower": INF}, "lower is inf"),
        ({"lower": -INF, "upper": -INF}, "upper is -inf"),
        ({"lower": [0, np.nan]}, "lower is nan at index 1"),
        ({"lower": [0, 0, 0]}, "one number or 2"),
        ({"lower": 1, "x0": [1, 0.5]}, "x0 is under lower at index 1"),
        ({"equality": (np.ones((2, 3)), [1, 1])}, "length 2"),
        ({"equality": (np.eye(2), 1)}, "one number for each row"),
        ({"equality": (np.eye(2), [1, np.nan])}, "c has 1 non-finite"),
        ({"equality": (np.eye(2), [1, -1])}, r"equality 1 .* ranges from 0 to inf"),
        ({"equality": ([[1, 1], [0, 0]], [1, 1])}, r"equality 1 .* ranges from 0 to 0"),
        ({"equality": ([[1, 1], [2, 2]], [1, 3])}, r"contradict.*Row 1.*is 2, but c\[1\] is 3"),
        ({"equality": ([[1, 1], [1, -1]], [1, 2])}, "all the equalities at once"),
        ({"equality": ([[1, 1], [1, 2]], [3, 5]), "lower": [0, 1], "upper": [9, 1]}, "fixed variables"),
        ({"equality": (np.eye(2), [1, 1]), "solver": "mu"}, "MU cannot keep several equalities"),
        ({"lower": [0, -INF], "solver": "mu"}, "must therefore be finite"),
        ({"lower": [0, -INF], "solver": "eg"}, "must therefore be finite"),
        ({"lower": 2, "solver": "mu-nonneg"}, r"b \+ A @ lower <= 0"),
        ({"b": pd.Series(1, [*"ab"]), "lower": pd.Series(0, [*"ba"])}, "another order"),
        ({"b": pd.Series(1, [*"ab"]), "equality": (pd.DataFrame(np.eye(2), columns=[*"ba"]), [1, 1])}, "another order"),
        ({"equality": (pd.DataFrame(np.eye(2), [*"pq"]), pd.Series(1, [*"qp"]))}, "another order"),
    ],
)
def test_bad_constraints(arguments, message):
    with pytest.raises(InputError, match=message):
        nqp.solve(**{"A": np.eye(2), "b": [-1, -1]} | arguments)


# The first three optima are published. All are compared with those of PIQP.
@pytest.mark.parametrize(
    ("name", "published"),
    [("TORSION1", "-0.45608771"), ("JNLBRNG1", "-0.18030"), ("OBSTCLAE", "1.74827003")]
    + [(name, None) for name in ("BIGGSB1", "BQPGABIM", "CHENHARK", "OSLBQP", "PENTDI")],
)
@pytest.mark.parametrize("form", ["sparse", "dense"])
def test_cutest(data_file, name, published, form):
    with np.load(data_file(f"cutest/{name}.npz")) as file:
        b, lower, upper, constant = (file[each] for each in ("b", "lower", "upper", "constant"))
        A = sparse.csr_array((file["data"], file["indices"], file["indptr"]), shape=(len(b), len(b)))
    s = nqp.solve(A if form == "sparse" else A.toarray(), b, lower=lower, upper=upper)
    assert s.converged and s.feasible
    assert_optimal(SimpleNamespace(A=A, b=b, lower=lower, upper=upper, B=np.zeros((0, len(b))), c=[]), s.x, np.zeros(0))
    if published:
        assert f"{s.objective + constant:.{len(published.partition('.')[2])}f}" == published
    pytest.importorskip("piqp")
    theirs = nqp.solve(A, b, PIQP(iterations=60), lower=lower, upper=upper)
    assert not theirs.warnings and s.objective == pytest.approx(theirs.objective, rel=1e-8)
