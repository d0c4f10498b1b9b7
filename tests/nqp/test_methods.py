"""A solution says which methods ran, and the weighing can take each of them out."""

from functools import partial

import numpy as np
import pytest

from benchmarks import weighing
from benchmarks.counting import counted
from replication import nqp


@pytest.mark.parametrize(
    ("problem", "method"),
    [
        ("random 30", "small pivoting"),
        ("singular", "active set"),
        ("assignment", "block pivoting, active set"),
        ("nnls unmixing", "batched pivoting"),
        ("nnls polynomial", "Lawson-Hanson"),
        ("string 20,000", "projected gradient, conjugate gradients, multigrid, interior point"),
        ("beam as an operator", "projected gradient, conjugate gradients, dense last resort, coordinate descent"),
    ],
)
def test_the_methods_are_named_in_their_order(problem, method):
    assert weighing.PROBLEMS[problem](np.random.default_rng(0))().method.startswith(method)


def test_another_solver_is_named_by_its_class_and_an_optimal_start_needs_none():
    assert nqp.solve([[2]], [-1], "mu", x0=[3]).method == "MU"
    assert nqp.solve([[2]], [-1], x0=[0.5]).method == ""


@pytest.mark.parametrize(("method", "problem"), [("block pivoting", "portfolio"), ("active set", "singular")])
def test_taking_a_method_out_costs_steps_or_the_answer(method, problem):
    call = weighing.PROBLEMS[problem](np.random.default_rng(0))
    whole, whole_work = counted(call)
    lesser, work = counted(partial(weighing.run_without, weighing.REMOVALS[method].replacements, call))
    assert whole.converged and (not lesser.converged or work.single_steps > whole_work.single_steps + 100)


def test_whatever_the_weighing_replaces_exists():
    for removal in weighing.REMOVALS.values():
        assert all(hasattr(owner, name) for owner, name, _ in removal.replacements)
        assert set(removal.only) <= set(weighing.PROBLEMS)
