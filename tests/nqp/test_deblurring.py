"""The ridge of `nnls` in each form of C, and the multiplicative updates on an operator."""

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from benchmarks import applied_qp
from replication import InputError, nqp


@pytest.mark.parametrize("shape", [(30, 8), (5, 20)])
@pytest.mark.parametrize("l2", [1e-9, 0.3, 1e6])
def test_a_dense_ridge_has_the_optimum_of_scipy_on_the_stacked_rows(shape, l2):
    rng, n = np.random.default_rng(0), shape[1]
    C, D = rng.standard_normal(shape) * (np.arange(n) > 0), rng.standard_normal((shape[0], 9))
    stacked = np.vstack([C, np.sqrt(l2) * np.eye(n)])
    theirs = np.array([optimize.nnls(stacked, np.r_[d, np.zeros(n)])[0] for d in D.T]).T
    s = nqp.nnls(C, D, l2=l2)
    assert s.converged
    np.testing.assert_allclose(s.x, theirs, atol=1e-7 * theirs.max())
    np.testing.assert_allclose(s.residual_norm, np.linalg.norm(C @ s.x - D, axis=0), atol=1e-12)


@pytest.mark.parametrize("constraints", [{}, {"lower": -0.1, "upper": 0.3}, {"sum_to_one": True}])
@pytest.mark.parametrize("form", [sparse.csr_array, aslinearoperator])
@pytest.mark.parametrize("shape", [(1700, 600), (4000, 300)])
def test_a_large_ridge_has_the_optimum_of_its_qp(shape, form, constraints):
    rng, n = np.random.default_rng(1), shape[1]
    C, d = sparse.random_array(shape, density=0.004, rng=rng, format="csr"), rng.standard_normal(shape[0])
    s = nqp.nnls(form(C), d, l2=0.5, **constraints)
    same = {"equality": (np.ones(n), 1)} if "sum_to_one" in constraints else constraints
    assert s.converged and s.residual_norm == pytest.approx(np.linalg.norm(C @ s.x - d))
    np.testing.assert_allclose(s.x, nqp.solve((C.T @ C).toarray() + 0.5 * np.eye(n), -C.T @ d, **same).x, atol=1e-7)


@pytest.mark.parametrize("l2", [-1, np.nan, np.inf, "0.1", [1, 2]])
def test_a_bad_ridge_is_refused(l2):
    with pytest.raises(InputError, match="l2"):
        nqp.nnls(np.eye(2), [1, 1], l2=l2)


def circular(kernel):
    """A symmetric convolution, by FFT as an operator and by its entries."""
    n, spectrum = len(kernel), np.fft.rfft(kernel).real
    operator = LinearOperator((n, n), lambda x: np.fft.irfft(spectrum * np.fft.rfft(x), n), dtype=float)
    return operator, np.array([np.roll(kernel, i) for i in range(n)])


@pytest.mark.parametrize(("solver", "noise"), [("mu:nonnegative=True", 0.01), ("mu-nonneg", 0)])
def test_an_operator_that_is_declared_nonnegative_gives_the_iterates_of_its_entries(solver, noise):
    rng = np.random.default_rng(2)
    operator, A = circular(np.r_[6.0, 4, 1, np.zeros(195), 1, 4])
    b = noise * rng.standard_normal(200) - A @ (rng.random(200) < 0.05)
    start = np.ones(200)
    s, dense = (nqp.solve(each, b, solver, start, max_iter=200, tol=0) for each in (operator, A))
    np.testing.assert_allclose(s.x, dense.x, atol=1e-9)
    assert s.history.objective[-1] < s.history.objective[1]


def test_an_operator_must_be_declared_and_the_declaration_is_probed():
    operator, A = circular(np.r_[6.0, -0.1, np.zeros(197), -0.1])
    with pytest.raises(InputError, match="mu:nonnegative=True"):
        nqp.solve(operator, -np.ones(200), "mu")
    for each in (operator, A):
        with pytest.raises(InputError, match="has a negative entry"):
            nqp.solve(each, -np.ones(200), nqp.MU(nonnegative=True))
    with pytest.raises(InputError, match="A >= 0"):
        nqp.solve(operator, -np.ones(200), "mu-nonneg")
    with pytest.raises(InputError, match="True or False"):
        nqp.MU(nonnegative="no")


@pytest.mark.parametrize(("picture", "most"), [(applied_qp.face, 280), (applied_qp.discs, 480)])
def test_the_products_of_a_deblurring_stay_few(picture, most):
    blur, n = applied_qp.Blur(), applied_qp.SIDE**2
    s = nqp.nnls(LinearOperator((n, n), blur, blur, dtype=float), applied_qp.blurred(picture), l2=0.01)
    assert s.converged and blur.products <= most
