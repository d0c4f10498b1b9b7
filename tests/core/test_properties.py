from itertools import repeat

import numpy as np
import pytest

from replication import nmf, nqp


@pytest.mark.parametrize("solver", ["auto", "mu", "pgd", "eg"])
def test_our_qp_solvers_pass(solver):
    assert nqp.check_solver(solver) is None


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (lambda V, W, H: (W - 10 * W.max(), H), "negative entries in W"),
        (lambda V, W, H: (1.01 * W, H), "claims to be monotone"),
        (lambda V, W, H: (W * (1 - 1e-13 * np.random.default_rng().random()), H), "not repeatable"),
        (lambda V, W, H: V.fill(0), "writes to its input"),
        (lambda V, W, H: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_each_fault_is_named(step, fault):
    class Faulty:
        monotone = True

        def iterates(self, problem, W, H, rng):
            yield step(problem.V, W, H)

    with pytest.raises(AssertionError, match=fault):
        nmf.check_solver(Faulty)


def test_gradient_descent_fails():
    with pytest.raises(AssertionError, match="negative"):
        nqp.check_solver("gd")


@pytest.mark.parametrize(
    ("iterates", "fault"),
    [
        (lambda W, H: iter(()), "yields no iterate"),
        (lambda W, H: repeat((W, H)), "never leaves its start"),
        (lambda W, H: repeat((2 * W, H / 2)), "never leaves its start"),
    ],
)
def test_an_idle_solver_fails(iterates, fault):
    class Idle:
        def iterates(self, problem, W, H, rng):
            return iterates(W, H)

    with pytest.raises(AssertionError, match=f"(?s)fails 11 of 11.*{fault}"):
        nmf.check_solver(Idle)


def test_sparse_input_is_tried():
    class DenseOnly:
        def iterates(self, problem, W, H, rng):
            while True:
                H = np.maximum(H + (np.einsum("ik,ij->kj", W, problem.V) - W.T @ W @ H) / np.sum(W**2), 0)
                yield W, H

    with pytest.raises(AssertionError, match=r"fails 2 of 11:\s+a SciPy sparse array"):
        nmf.check_solver(DenseOnly)
