"""A run is judged by its last iterate within the budget, from a start that all solvers share."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

from replication import nmf, nqp
from replication.core import driver
from replication.datasets import Dataset
from replication.experiments.problems.budgets import follow
from replication.experiments.problems.factorisation import Factorisation
from replication.experiments.problems.interface import Budget
from replication.experiments.problems.quadratic import QuadraticProgram


@pytest.fixture
def problem(V):
    return Factorisation(Dataset("V", V), 3)


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only when a test's solver moves it."""
    now = [0.0]
    monkeypatch.setattr(driver, "perf_counter", lambda: now[0])
    return now


@dataclass
class Ticking:
    """MU, at one second for each epoch. A restarted one yields only its last iterate."""

    clock: list
    restarted: bool = False
    iterations: int = 10**9

    def iterates(self, problem, W, H, rng):
        for _ in range(self.iterations):
            self.clock[0] += 1
            H *= (W.T @ problem.V) / (W.T @ W @ H)
            W *= (problem.V @ H.T) / (W @ H @ H.T)
            if not self.restarted:
                yield W, H
        yield W, H


@pytest.mark.parametrize("solver", [nmf.MU, nmf.SMU, nmf.SVRMU, partial(nmf.HALS, mixed_precision=True)])
def test_passes_end_at_the_last_iterate_within_them(problem, V, solver):
    trace = follow(problem, solver, 4, Budget("passes", 9.5))
    epochs, passes = trace.curve[-1, :2]
    assert passes <= 9.5 < follow(problem, solver, 4, Budget("epochs", epochs + 1)).curve[-1, 1]
    expected = nmf.factorize(V, 3, solver(), max_epochs=int(epochs), tol=0, rng=4)
    np.testing.assert_array_equal(trace.answer["W"], expected.W)
    assert trace.error == pytest.approx(np.linalg.norm(V - expected.W @ expected.H) / np.linalg.norm(V), rel=1e-9)


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize(("budget", "epochs"), [(("seconds", 20.6), 20), (("passes", 15), 7), (("epochs", 9), 9)])
def test_stepped_and_restarted_solvers_give_the_same_kind_of_curve(problem, clock, restarted, budget, epochs):
    trace = follow(problem, partial(Ticking, clock, restarted), 0, Budget(*budget))
    whole = follow(problem, partial(Ticking, clock), 0, Budget("epochs", epochs)).curve
    assert trace.curve[-1, 0] == epochs and len(trace.curve) > 3
    np.testing.assert_allclose(trace.curve, whole[trace.curve[:, 0].astype(int)])


@pytest.mark.parametrize("restarted", [False, True])
def test_a_first_iteration_over_the_budget_gains_nothing(problem, clock, restarted):
    trace = follow(problem, partial(Ticking, clock, restarted), 0, Budget("seconds", 0.5))
    assert len(trace.curve) == 1 and trace.status == "idle" and "more than the budget" in trace.message
    np.testing.assert_array_equal(trace.answer["H"], problem.start(0)["H"])


class Silent:
    def iterates(self, problem, *start):
        yield from ()


class Stuck:
    def iterates(self, problem, *start):
        while True:
            yield start[0] if len(start) == 1 else start[:2]


class Rescaling:
    def iterates(self, problem, W, H, rng):
        while True:
            yield 2 * W, H / 2


@pytest.mark.parametrize("budget", [Budget("epochs", 5), Budget("passes", 5), Budget("seconds", 100)])
def test_a_solver_that_does_nothing_has_failed(problem, budget):
    assert {follow(problem, solver, 0, budget).status for solver in (Silent, Stuck, Rescaling)} == {"idle"}
    if budget.unit != "passes":
        assert {follow(QuadraticProgram(5, "svm"), solver, 0, budget).status for solver in (Silent, Stuck)} == {"idle"}


def test_staying_at_an_optimal_start_is_no_failure(V):
    assert follow(Factorisation(Dataset("V", V), 1, "nndsvd"), nmf.MU, 0, Budget("epochs", 5)).status != "idle"


def test_a_qp_is_scored_by_its_gap_and_must_be_feasible():
    A, b = Dataset("A", np.array([[2.0, 1], [1, 2]])), Dataset("b", np.array([[-1.0], [1]]))
    problem = QuadraticProgram(2, A=A, b=b)
    trace = follow(problem, partial(nqp.ProjectedGradient, step=0.01), 0, Budget("epochs", 2))
    assert trace.error == pytest.approx((trace.objective + 0.25) / 0.25) and trace.error > 0.01
    assert follow(problem, nqp.GradientDescent, 0, Budget("epochs", 50)).status == "infeasible"
    upper = ("upper", Dataset("upper", np.array([[0.25]])))
    bounded = follow(QuadraticProgram(2, A=A, b=b, constraints=(upper,)), nqp.Exact, 0, Budget("epochs", 50))
    assert bounded.answer["x"] == pytest.approx([0.25, 0])


@dataclass
class Yielding:
    points: list
    library: str | None = None

    def iterates(self, problem, x):
        yield from np.array(self.points)


@pytest.mark.parametrize(
    ("last", "library", "feasible"), [(-1e-30, None, True), (-1e-4, None, False), (-1e-4, "theirs", True)]
)
def test_leaving_the_bounds_gains_nothing_and_is_forgiven_only_in_rounding_and_peers(last, library, feasible):
    A, b = Dataset("A", np.array([[2.0, 1], [1, 2]])), Dataset("b", np.array([[-1.0], [1]]))
    solver = partial(Yielding, [[1, -1], [0.4, last]], library)  # The first point is the unconstrained minimum.
    trace = follow(QuadraticProgram(2, A=A, b=b), solver, 0, Budget("epochs", 2))
    assert (trace.status != "infeasible") == feasible and list(trace.answer["x"]) == [0.4, 0]
    assert trace.curve[1:, 3] == pytest.approx([1, 0.04])
