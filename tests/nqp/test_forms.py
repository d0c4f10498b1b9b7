"""A sparse A and a LinearOperator: their checks, their residuals, and which solvers are given them."""

import tracemalloc
from copy import deepcopy

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from replication import InputError, nqp
from replication.nqp.forms import diagonal_of
from replication.nqp.inputs import as_problem


def laplacian(side):
    line = sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.csr_array(sparse.kronsum(line, line))


def shuffled(A):
    order = np.random.default_rng(0).permutation(A.shape[0])
    return A[order][:, order]


def checked(A):
    return as_problem(A, np.ones(A.shape[0])).problem


@pytest.mark.parametrize("solver", ["mu", "mu-nonneg", "pgd", "eg", "gd"])
def test_sparse_equals_dense(solver):
    A, b = laplacian(6) @ laplacian(6), -1 - np.random.default_rng(0).random(36)
    A = abs(A) if solver == "mu-nonneg" else A
    dense, kept = (nqp.solve(each, b, solver, lower=-0.1, upper=2, max_iter=30) for each in (A.toarray(), A))
    np.testing.assert_allclose(kept.x, dense.x, rtol=1e-10)
    assert kept.kkt_residual == pytest.approx(dense.kkt_residual, rel=1e-8)


@pytest.mark.parametrize("form", [sparse.csr_array, aslinearoperator])
def test_projected_gradient_solves_a_larger_problem_with_its_default_step(form):
    A, b = laplacian(24) + sparse.eye_array(576), np.random.default_rng(0).standard_normal(576)
    s = nqp.solve(form(A), b, "pgd", lower=-0.2, upper=0.3)
    assert s.converged
    np.testing.assert_allclose(s.x, nqp.solve(A.toarray(), b, lower=-0.2, upper=0.3).x, atol=1e-8)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "lil", "bsr", "matrix", "integer", "duplicates"])
def test_any_sparse_layout_is_taken_and_left_as_it_was(layout):
    A = laplacian(3)
    backward = sparse.csr_array((np.repeat(A.data / 2, 2)[::-1], np.repeat(A.indices, 2)[::-1], 2 * A.indptr))
    others = {"matrix": sparse.csr_matrix(A), "integer": A.astype(np.int8), "duplicates": backward[::-1]}
    given = others[layout] if layout in others else A.asformat(layout)
    before, kept = deepcopy(given), checked(given).A
    assert kept.format == "csr" and kept.dtype == float and kept.has_canonical_format and not kept.data.flags.writeable
    np.testing.assert_array_equal(kept.toarray(), A.toarray())
    assert given.data.flags.writeable and given.data.tolist() == before.data.tolist()


def test_the_checks_and_the_multiplicative_update_need_memory_in_proportion_to_a():
    A = laplacian(200)
    nqp.solve(laplacian(3), np.ones(9), "mu", lower=-1, max_iter=2)  # This loads the kernels.
    tracemalloc.start()
    nqp.solve(A, np.ones(40_000), "mu", lower=-1, max_iter=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * (A.data.nbytes + A.indices.nbytes + A.indptr.nbytes)


def random_gram(n):
    """It is singular, not diagonally dominant, and has no narrow band in any order."""
    C = sparse.random_array((n // 2, n), density=4 / n, rng=0, data_sampler=np.random.default_rng(0).standard_normal)
    return sparse.csr_array(C.T @ C)


UNITS = sparse.diags_array(10.0 ** np.random.default_rng(0).uniform(-8, 8, 900))
CONVEX = {
    "dominant": laplacian(30),
    "in other units": UNITS @ laplacian(30) @ UNITS,
    "banded": laplacian(30) @ laplacian(30),
    "banded in another order": shuffled(laplacian(30) @ laplacian(30)),
    "only probed": random_gram(6000),
    "single precision": random_gram(600).astype(np.float32),
    "zero": sparse.csr_array((900, 900)),
}


@pytest.mark.parametrize("name", CONVEX)
@pytest.mark.parametrize("form", [sparse.csr_array, aslinearoperator])
def test_a_convex_matrix_is_accepted(name, form):
    problem = checked(form(CONVEX[name]))
    assert not isinstance(problem.A, np.ndarray) and (problem.curved == (CONVEX[name].diagonal() > 0)).all()


def shifted(A, shift):
    return A - shift * sparse.diags_array(A.diagonal())


@pytest.mark.parametrize(
    "A",
    [
        sparse.diags_array([1.0, -1e-30]),
        sparse.csr_array([[0.0, 1e-9], [1e-9, 1]]),
        sparse.block_diag([laplacian(200), [[1, 1.001], [1.001, 1]]]),
        shifted(laplacian(30), 1.0001 * (1 - np.cos(np.pi / 31))),  # The factor finds even so slight a fault.
        shuffled(shifted(laplacian(30), 1.0001 * (1 - np.cos(np.pi / 31)))),
        sparse.block_diag([laplacian(200), 1.502 * np.eye(3) - 0.502]),
        shifted(laplacian(200), 0.01),
        aslinearoperator(shifted(laplacian(40), 0.02)),
        aslinearoperator(sparse.diags_array(np.r_[np.ones(999), -1])),
    ],
)
def test_negative_curvature_is_refused(A):
    with pytest.raises(InputError, match="not convex"):
        checked(A)


@pytest.mark.parametrize(
    ("A", "message"),
    [
        (sparse.csr_array([[2.0, 1], [0, 2]]), r"not symmetric: A\[0, 1\] is 1 and A\[1, 0\] is 0"),
        (sparse.csr_array([[2.0, 0], [1, 2]]), "not symmetric"),
        (sparse.csr_array([[2.0, 1], [1.001, 2]]), "not symmetric"),
        (sparse.csr_array([[2.0, 0], [np.inf, 2]]), "inf at row 1, column 0"),
        (sparse.eye_array(2, dtype=complex), "not real numbers"),
        (sparse.csr_array((2, 3)), "must be square"),
        (aslinearoperator(sparse.triu(laplacian(30))), "not symmetric"),
        (aslinearoperator(np.nan * laplacian(3)), "non-finite"),
        (aslinearoperator(np.ones((2, 3))), "must be square"),
    ],
)
def test_a_bad_matrix_is_refused(A, message):
    with pytest.raises(InputError, match=message):
        checked(A)


def test_asymmetry_by_rounding_is_removed():
    A = laplacian(5)
    kept = checked(A + 1e-13 * sparse.triu(A @ A, 1)).A
    assert not (kept - kept.T).count_nonzero()


def test_the_sizes_of_an_operators_rows_follow_their_units():
    assert np.ptp(diagonal_of(aslinearoperator(laplacian(30)))) == 0
    units = sparse.diags_array(10.0 ** np.random.default_rng(0).uniform(-3, 3, 900))
    A = units @ laplacian(30) @ units
    assert np.abs(np.log10(diagonal_of(aslinearoperator(A)) / A.diagonal())).max() < 1.5


def test_an_operator_may_reuse_its_buffer_and_overwrite_its_argument():
    A, buffer, b = laplacian(24) + sparse.eye_array(576), np.empty(576), np.random.default_rng(0).standard_normal(576)

    def product(x):
        buffer[:] = A @ x
        x[:] = 0
        return buffer

    s = nqp.solve(LinearOperator(A.shape, product, dtype=float), b, "pgd")
    np.testing.assert_allclose(s.x, nqp.solve(A.toarray(), b).x, atol=1e-8)


@pytest.mark.parametrize("rows", [1, 3])
def test_the_multipliers_of_a_large_problem_are_found_from_its_solution(rows):
    rng, A = np.random.default_rng(0), laplacian(110)
    x, B = np.maximum(rng.standard_normal(12_100), -0.5), rng.standard_normal((rows, 12_100))
    multipliers = rng.standard_normal(rows)
    b = (x == -0.5) * rng.random(12_100) - A @ x - multipliers @ B
    for each in (A, aslinearoperator(A)):
        s = nqp.solve(each, b, x0=x, lower=-0.5, equality=(B, B @ x), max_iter=0)
        assert s.converged and s.multiplier == pytest.approx(multipliers, rel=1e-9)
        assert not nqp.solve(each, b + 1e-6 * x, x0=x, lower=-0.5, equality=(B, B @ x), max_iter=0).converged


class Released:
    accepts_equality = True

    def iterates(self, problem, x):
        self.problem = problem
        yield x


class Derived(Released, nqp.MU):
    """It replaces the method of a solver that accepts more forms than it does."""

    __setattr__ = object.__setattr__


@pytest.mark.parametrize("kind", [Released, Derived])
def test_a_users_solver_is_given_no_form_that_it_has_not_asked_for(kind):
    solver, A, b = kind(), laplacian(2), -np.ones(4)
    nqp.solve(A, b, solver, lower=np.zeros(4), equality=([[1, 2, 3, 4], [2, 4, 6, 8]], [1, 2]))
    assert type(solver.problem.A) is np.ndarray and solver.problem.equality_row.tolist() == [1, 2, 3, 4]
    for arguments, message in (
        ({"A": aslinearoperator(A)}, "needs the entries"),
        ({"lower": -1}, "lower bound other than 0"),
        ({"equality": (np.eye(2, 4), [1, 1])}, "several equalities"),
    ):
        with pytest.raises(InputError, match=f"{kind.__name__} .*{message}"):
            nqp.solve(**{"A": A, "b": b, "solver": solver} | arguments)


def test_a_users_solver_is_given_and_checked_on_the_forms_that_it_asks_for():
    class Asking(Released):
        accepts_sparse = accepts_lower = accepts_several_equalities = True

    nqp.solve(laplacian(2), -np.ones(4), solver := Asking(), lower=-1, equality=(np.eye(2, 4), [1, 2]))
    problem = solver.problem
    assert sparse.issparse(problem.A) and (problem.lower == -1).all() and problem.c.tolist() == [1, 2]

    class Careless(nqp.ProjectedGradient):
        accepts_lower = accepts_several_equalities = True

        def iterates(self, problem, x):
            while True:
                x = np.clip(x - (problem.A @ x + problem.b) / np.trace(problem.A), 0, problem.upper)
                yield x

    with pytest.raises(AssertionError, match=r"(?s)fails 2 of 9.*under `problem.lower`.*misses the equalities"):
        nqp.check_solver(Careless())
