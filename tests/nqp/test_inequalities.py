"""Inequalities Gx ≤ h, against the KKT conditions and a linear program; and warm starts."""

import re
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import optimize, sparse
from scipy.sparse.linalg import aslinearoperator

from benchmarks import applied_qp
from benchmarks.counting import counted
from replication import InputError, nqp
from replication.datasets import qp_problems

INF = np.inf
seeds = st.integers(0, 2**31)


def draw(seed):
    """A feasible problem that is bounded below. Many are degenerate, and many have rows that repeat or oppose."""
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 25)
    C = rng.standard_normal((rng.choice([0, rng.integers(1, n + 1), 2 * n]), n))
    B, G = rng.standard_normal((rng.integers(3), n)), rng.standard_normal((rng.choice([1, 2, 5, 2 * n]), n))
    G = [G, np.round(G), 1.0 * (G > 0.8), np.vstack([G, G[:1], -G[-1:]])][rng.integers(4)]
    lower = rng.choice([0, -1, -INF], n)
    upper = np.maximum(lower, -1) + rng.choice([1, 2, INF], n)
    x = np.clip(np.round(rng.standard_normal(n), rng.choice([0, 9])), lower, upper)
    push = rng.standard_normal(n)
    b = push * np.isfinite(np.where(push > 0, lower, upper)) - C.T @ C @ rng.standard_normal(n) - rng.random(len(G)) @ G
    h = G @ x + rng.choice([0, 0.5, 3], len(G))
    return SimpleNamespace(A=C.T @ C, b=b, lower=lower, upper=upper, B=B, c=B @ x, G=G, h=h, rng=rng)


def solve(p, **options):
    given = {"lower": p.lower, "upper": p.upper, "equality": (p.B, p.c), "inequality": (p.G, p.h)}
    return nqp.solve(p.A, p.b, **given | options)


def assert_optimal(p, x, of_B, of_G):
    slope, room = p.A @ x + p.b + of_B @ p.B + of_G @ p.G, p.h - p.G @ x
    allowance = 1e-8 * (1 + np.abs(p.b).max())
    np.testing.assert_allclose(p.B @ x, p.c, atol=1e-8)
    assert (room > -1e-8).all() and (of_G >= 0).all() and not of_G[room > 1e-3].any()
    assert (x >= p.lower - 1e-12).all() and (x <= p.upper + 1e-12).all()
    assert (slope[x < p.upper - 1e-9] > -allowance).all() and (slope[x > p.lower + 1e-9] < allowance).all()


@given(seeds, st.booleans(), st.booleans())
@example(443, True, True)  # The only feasible x is zero.
@example(735, True, True)  # The start is a degenerate vertex but for rounding.
def test_the_answer_and_its_multipliers_meet_kkt_in_any_units(seed, rescaled, started):
    p = draw(seed)
    units, rows = (10.0 ** (rescaled * p.rng.uniform(-5, 5, len(each))) for each in (p.b, p.h))
    s = nqp.solve(
        p.A * np.outer(units, units),
        p.b * units,
        x0=np.clip(p.rng.standard_normal(len(units)), p.lower, p.upper) / units if started else None,
        lower=p.lower / units,
        upper=p.upper / units,
        equality=(p.B * units, p.c),
        inequality=(p.G * units * rows[:, None], p.h * rows),
    )
    assert s.converged and s.feasible
    assert_optimal(p, s.x * units, s.multiplier, s.inequality_multiplier * rows)


@given(seeds)
def test_feasibility_and_boundedness_are_judged_as_by_a_linear_program(seed):
    p = draw(seed)
    p.h, p.b = (each + 2 * p.rng.integers(2) * p.rng.standard_normal(len(each)) for each in (p.h, p.b))

    def is_infeasible(of_B, of_G):
        rows = p.G[of_G], p.h[of_G], p.B[of_B], p.c[of_B]
        return optimize.linprog(0 * p.b, *rows, bounds=np.c_[p.lower, p.upper]).status == 2

    if is_infeasible(slice(None), slice(None)):
        with pytest.raises(InputError, match="infeasible") as refusal:
            solve(p)
        named = re.search(r"(?:rows? (.*) of B and )?rows? (.*) of G|inequality (\d+)", str(refusal.value))
        of_B, of_G = (list(map(int, re.findall(r"\d+", each or ""))) for each in (named[1], named[2] or named[3]))
        assert is_infeasible(of_B, of_G)
        assert not any(is_infeasible(of_B, [each for each in of_G if each != row]) for row in of_G)
        return
    flat, directions = np.vstack([p.A, p.B]), np.c_[-1 * np.isinf(p.lower), np.isinf(p.upper)]
    falls = optimize.linprog(p.b, p.G, 0 * p.h, flat, np.zeros(len(flat)), bounds=directions).fun < -1e-7
    assert solve(p).status == ("unbounded" if falls else "converged")


@pytest.mark.parametrize("form", [sparse.csr_array, aslinearoperator])
@pytest.mark.parametrize(("family", "rows"), [("deblurring", 1), ("deblurring", 48), ("obstacle", 10)])
def test_a_large_form_matches_the_dense_solver(family, rows, form, monkeypatch):
    monkeypatch.setattr("replication.nqp.solvers.large.rounds.LARGEST_DENSE", 0)
    monkeypatch.setattr("replication.nqp.solvers.auto.LARGEST_FULL", 0)
    rng = np.random.default_rng(0)
    A, b, bounds = qp_problems.program(family, 625, rng)
    x, G = nqp.solve(A, b, **bounds).x, rng.standard_normal((rows, 625))
    rows = {"equality": (np.ones(625), x.sum() + 5), "inequality": (G, G @ x - (-1) ** np.arange(rows))}
    s, dense = (nqp.solve(each, b, **bounds, **rows) for each in (form(A), A.toarray()))
    assert s.converged and s.feasible and "conjugate gradients" in s.method and dense.inequality_multiplier.any()
    np.testing.assert_allclose(s.x, dense.x, atol=1e-6)
    np.testing.assert_allclose(s.inequality_multiplier, dense.inequality_multiplier, atol=1e-7)


@pytest.mark.parametrize("far", [10, 1e21])
def test_the_multiplier_is_the_gain_from_raising_h_and_the_callback_sees_x_alone(far):
    def solved(limit, **options):
        return nqp.solve(np.eye(2), [-1, -2], inequality=([[1, 1], [1, -1]], [limit, far]), **options)

    seen = []
    s = solved(2, callback=lambda now: seen.append(now.x))
    assert s.x == pytest.approx([0.5, 1.5]) and seen[-1].tolist() == s.x.tolist() and s.multiplier == 0
    assert s.inequality_multiplier.tolist() == [pytest.approx((solved(1.9).objective - solved(2.1).objective) / 0.2), 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"inequality": np.eye(2)}, r"pair \(G, h\)"),
        ({"inequality": (np.ones((2, 3)), [1, 1])}, "G has shape .* length 2"),
        ({"inequality": (np.eye(2), 1)}, "h one number for each row of G"),
        ({"inequality": (np.eye(2), [1, np.nan])}, "h has 1 non-finite"),
        ({"inequality": (np.eye(2), [1, -3])}, r"inequality 1 .* at least 0, and h\[1\] is -3"),
        ({"inequality": ([0, 0], -1)}, "inequality 0"),
        ({"inequality": ([[1, 0], [1, 1], [0, 1], [-1, -1]], [5, 1, 5, -2])}, "rows 1 and 3 of G"),
        ({"inequality": ([[1, -1], [1, 1]], [5, 1]), "equality": ([1, 1], 2)}, "row 0 of B and row 1 of G"),
        ({"inequality": ([1, 1], 9), "equality": ([[1, 1], [2, 2]], [1, 3])}, "contradict"),
        ({"inequality": ([1, 1], 1), "solver": "mu"}, "MU cannot keep inequalities"),
        ({"b": pd.Series(1, [*"ab"]), "inequality": (pd.DataFrame(np.eye(2), columns=[*"ba"]), [1, 1])}, "order"),
        ({"inequality": (pd.DataFrame(np.eye(2), [*"pq"]), pd.Series(1, [*"qp"]))}, "another order"),
    ],
)
def test_bad_inequalities(arguments, message):
    with pytest.raises(InputError, match=message):
        nqp.solve(**{"A": np.eye(2), "b": [-1, -1]} | arguments)


def test_a_warm_frontier_needs_few_factors_and_small_ones():
    market = applied_qp.market(np.random.default_rng(1), sectors=10)
    (warm, warm_work), (cold, cold_work) = (
        counted(partial(applied_qp.our_frontier, market, warm)) for warm in (True, False)
    )
    np.testing.assert_allclose(warm, cold, atol=1e-10)
    assert warm_work.factors <= 4 * len(warm) and warm_work.single_steps <= 4 * len(warm)
    assert warm_work.rows < cold_work.rows / 3


@pytest.mark.parametrize("rows", [1, 2])
def test_a_warm_start_keeps_its_active_set_while_it_is_moved_onto_new_equalities(rows):
    rng = np.random.default_rng(0)
    C, b, B = rng.standard_normal((80, 40)), rng.standard_normal(40), rng.uniform(0.5, 1.5, (rows, 40))
    before = nqp.solve(C.T @ C, 100 * b, equality=(B, np.ones(rows))).x
    start = nqp.solve(C.T @ C, 100 * b, x0=before, equality=(B, np.full(rows, 1.001)), max_iter=0)
    assert start.feasible and (before == 0).any() and ((start.x == 0) == (before == 0)).all()


def test_a_far_start_hides_no_contradiction():
    with pytest.raises(InputError, match="contradict"):
        nqp.solve(np.eye(2), [0, 0], x0=[1e15, 1e15], equality=([[1, -1], [2, -2]], [1, 3]))
