"""The bounds, equalities and sparse files of a QP in a study file."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from replication import InputError, nqp
from replication.experiments.problems.budgets import follow
from replication.experiments.problems.interface import Budget

HEAD = 'problem = "qp"\nbudget.epochs = 50\nsolver.auto.use = "auto"\n'
A = sparse.diags_array([-1.0, 3, -1], offsets=[-1, 0, 1], shape=(4, 4), format="csr")
b, LOWER = np.array([4.0, -1, 2, -3]), [-np.inf, 0, -0.5, -1]


@pytest.fixture
def files(V):
    sparse.save_npz("A.npz", A)
    np.save("b.npy", b)
    np.savez("bounds.npz", lower=LOWER, upper=np.ones(4))
    Path("B.csv").write_text("1,1,1,1\n0,1,0,-1\n")
    return HEAD + '[data.q]\nA = "A.npz"\nb = "b.npy"\n'


def test_a_study_solves_the_problem_that_its_files_state(files, results_of):
    entry = 'lower = "bounds.npz:lower"\nupper = 1\nB = "B.csv"\nc = [0, -0.5]\n[solver.mu]\nuse = "mu"'
    runs = results_of('metrics = ["kkt_residual"]\n' + files + entry).runs
    expected = nqp.solve(A, b, lower=LOWER, upper=1, equality=([[1, 1, 1, 1], [0, 1, 0, -1]], [0, -0.5]))
    solved, refused = runs[runs.solver == "auto"], runs[runs.solver == "mu"]
    assert solved.objective.tolist() == pytest.approx([expected.objective] * 2) and solved.kkt_residual.max() < 1e-12
    assert refused.message.str.contains("cannot keep several equalities").all()


def test_a_sparse_file_stays_sparse_and_each_start_is_feasible(files, read):
    problem = read(files + "lower = [-inf, 0, -0.5, -1e21]\nupper = 0.1\nB = 1\nc = -1").problems[0].problem
    first, second = (problem.instance(seed) for seed in (0, 1))
    assert sparse.issparse(first.A) and not np.allclose(first.x0, second.x0)
    assert first.x0.sum() == pytest.approx(-1) and first.checked.feasible(first.x0)


def test_leaving_the_equalities_gains_nothing(read):
    class Leaving:
        accepts_equality = True

        def iterates(self, problem, x):
            yield nqp.solve(problem.A, problem.b).x

    problem = read(HEAD + 'data.q = { source = "qp-svm", size = 9, B = 1, c = 1 }').problems[0].problem
    trace = follow(problem, Leaving, 0, Budget("epochs", 1))
    assert trace.status == "infeasible" and trace.objective >= problem.instance(0).optimum.objective - 1e-12


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("B = 1", "both B and c"),
        ("lower = true", "Give a number, a list"),
        ("lower = [0, 1]", "one number or 4"),
        ('upper = "B.csv"', "one row or one column"),
        ('upper = "absent.csv"', "at `data.q.upper`.*neither a file"),
        ("B = 1\nc = 5\nupper = 1", "at `data.q`.*infeasible"),
    ],
)
def test_a_mistake_in_the_constraints(files, read, entry, message):
    with pytest.raises(InputError, match=message):
        read(files + entry)
