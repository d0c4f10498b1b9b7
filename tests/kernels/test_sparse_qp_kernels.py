"""The kernels of the solver for large QPs, against plain statements of them."""

import numpy as np
import pytest
from scipy import sparse

from replication.core.checks import frozen
from replication.datasets import qp_problems
from replication.kernels import box_steps
from replication.kernels.aggregation import group_variables, sum_over_groups
from replication.kernels.diagonals import product_with


@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (33, 70), (200, 200), (301, 257)])
@pytest.mark.parametrize("along_diagonals", [True, False])
def test_a_product_by_slices_is_the_product(shape, along_diagonals):
    rng = np.random.default_rng(0)
    on_band = np.isin(np.subtract.outer(*map(np.arange, shape)), [-20, -1, 0, 3, 17]) | (not along_diagonals)
    dense = rng.standard_normal(shape) * on_band * (rng.random(shape) < (0.9 if along_diagonals else 0.05))
    A, x = sparse.csr_array(dense), rng.standard_normal(shape[1])
    multiply = product_with(A)
    np.testing.assert_allclose(multiply(x), dense @ x, atol=1e-13)
    assert shape[0] < 200 or (multiply == A.__matmul__) != along_diagonals


def test_groups_cover_the_free_variables_and_sum_the_matrix():
    A = qp_problems.program("torsion", 400, np.random.default_rng(0)).A
    arrays, free = (frozen(A.data), frozen(A.indices), frozen(A.indptr)), np.arange(400) % 20 < 15
    group, count = group_variables(*arrays, free)
    np.testing.assert_array_equal(group > 0, free)
    assert free.sum() / 9 < count < free.sum() / 3
    P = group[:, None] == np.arange(1, count + 1)
    coarse = sparse.csr_array(sum_over_groups(*arrays, group, count), shape=(count, count))
    np.testing.assert_array_equal(coarse.toarray(), P.T @ A.toarray() @ P)


def test_the_fused_steps():
    rng = np.random.default_rng(1)
    C, (g, before, p), (D, high) = rng.random((9, 9)), rng.standard_normal((3, 9)), rng.uniform(0.5, 1, (2, 9))
    A, low, s = C.T @ C / 9, -high, np.clip(rng.standard_normal(9), -high, high)
    y, pairs = s + 0.3 * (s - before), ((s, A @ s), (before, A @ before))
    new = box_steps.extrapolated_step(g, D, low, high, *pairs, 0.3, 0.2)
    np.testing.assert_allclose(new, np.clip(y - 0.2 * (g + A @ y) / D, low, high))
    expected = new @ (g + A @ new / 2) - s @ (g + A @ s / 2), (new - y) @ A @ (new - y), D @ (new - y) ** 2
    np.testing.assert_allclose(box_steps.measure_step(g, D, (new, A @ new), *pairs, 0.3), expected)

    free = np.abs(s) < high
    moved, slope = s + 2 * p * free, g + 2 * A @ (p * free)
    drawn = ~free & (slope * s > 0)
    expected = (slope**2 / D) @ free, (slope**2 / D) @ drawn, D @ (moved - np.clip(moved, low, high)) ** 2
    assert min(expected) > 0
    np.testing.assert_allclose(
        box_steps.advance_on_face(s, g, 2.0, p * free, A @ (p * free), free, D, low, high), expected
    )
    np.testing.assert_allclose([s, g], [moved, slope])


def test_a_stencil_whose_pieces_repeat_or_differ_in_the_last_digit():
    rng = np.random.default_rng(0)
    A = qp_problems.program("deblurring", 900, rng).A
    A.data[::1001] *= -1 - 2e-16
    x = rng.standard_normal(900)
    np.testing.assert_allclose(product_with(A)(x), A @ x, atol=1e-14)
