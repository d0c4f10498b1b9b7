"""Weights on the entries of V, under every loss and in every form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from replication import InputError, nmf
from replication.nmf.divergence import divergence

rng = np.random.default_rng(0)
V = rng.random((18, 3)) @ rng.random((3, 25)) + 0.1 * rng.random((18, 25))
W0, H0 = rng.random((18, 3)) + 0.1, rng.random((3, 25)) + 0.1
FULL = 1e3 * rng.random(V.shape) ** 2
GAPPED = FULL * (rng.random(V.shape) < 0.8)
FORMS = {"full": (FULL, FULL), "gapped": (GAPPED, GAPPED), "sparse": (sparse.coo_array(GAPPED), GAPPED)}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("beta", "gamma"), [(2, 1), (1, 1), (0, 1 / 2), (1.5, 1)])
def test_mu_is_the_weighted_rule(beta, gamma, form):
    given, w = FORMS[form]
    result = nmf.factorize(np.where(w > 0, V, np.nan), 3, "mu", (W0, H0), max_epochs=3, loss=beta, weights=given)
    W, H = W0, H0
    for _ in range(3):
        H = H * (W.T @ (w * V * (W @ H) ** (beta - 2)) / (W.T @ (w * (W @ H) ** (beta - 1)))) ** gamma
        W = W * ((w * V * (W @ H) ** (beta - 2)) @ H.T / ((w * (W @ H) ** (beta - 1)) @ H.T)) ** gamma
    assert_allclose(result.W @ result.H, W @ H, rtol=1e-9)
    assert result.objective == pytest.approx((w * divergence(V, W @ H, beta)).sum())
    assert result.relative_error**2 == pytest.approx((w * (V - W @ H) ** 2).sum() / (w * V**2).sum())


@pytest.mark.parametrize("form", ["full", "sparse"])
@pytest.mark.parametrize(("beta", "tuned"), [(2, "HALS"), (1, "BlockNewton"), (0, "BlockNewton")])
def test_the_tuned_solvers_reach_a_stationary_point(beta, tuned, form):
    given, w = FORMS[form]
    result = nmf.factorize(V, 3, max_epochs=3000, tol=1e-6, loss=beta, weights=given, l2=(2, 2))
    W, H = result.W, result.H
    assert result.converged and result.solver.startswith(tuned)
    penalty = (W**2).sum() + (H**2).sum()
    assert result.objective == pytest.approx((w * divergence(V, W @ H, beta)).sum() + penalty)
    slopes = w * (W @ H) ** (beta - 2) * (W @ H - V)
    for X, gradient in ((W, slopes @ H.T + 2 * W), (H, W.T @ slopes + 2 * H)):
        assert abs(np.minimum(1e3 * X, gradient)).max() < 0.05


@pytest.mark.parametrize("form", FORMS)
def test_negative_readings_move_to_the_denominator(form):
    (given, w), signed = FORMS[form], V - 0.4
    result = nmf.factorize(signed, 3, "mu", (W0, H0), max_epochs=1, weights=given)
    above, below = np.maximum(w * signed, 0), np.maximum(-w * signed, 0)
    H = H0 * (W0.T @ above) / (W0.T @ (w * (W0 @ H0) + below))
    W = W0 * (above @ H.T) / ((w * (W0 @ H) + below) @ H.T)
    assert_allclose(result.W @ result.H, W @ H, rtol=1e-9, atol=1e-14)
    fitted = nmf.factorize(signed, 3, weights=given, max_epochs=2000)
    assert fitted.converged and min(fitted.W.min(), fitted.H.min()) >= 0


def test_a_mask_is_the_case_of_zeros_and_ones():
    masked = nmf.factorize(V, 3, mask=GAPPED > 0, max_epochs=5)
    assert_array_equal(nmf.factorize(V, 3, weights=GAPPED > 0, max_epochs=5).H, masked.H)
    assert nmf.factorize(V, 3, weights=4.0 * (GAPPED > 0), max_epochs=5).objective == pytest.approx(
        4 * masked.objective
    )


@pytest.mark.parametrize("weights", [FULL, sparse.csr_array(FULL)])
@pytest.mark.parametrize(
    ("data", "mask"),
    [
        (V, GAPPED > 0),
        (V, sparse.csr_array(GAPPED)),
        (sparse.csc_array(V), GAPPED > 0),
        (np.ma.masked_array(V, GAPPED == 0), None),
    ],
)
def test_weights_and_a_mask_multiply(data, mask, weights):
    both, expected = nmf.factorize(data, 3, "mu", mask=mask, weights=weights, max_epochs=3), GAPPED
    assert_allclose(both.H, nmf.factorize(V, 3, "mu", weights=expected, max_epochs=3).H)


@pytest.mark.parametrize("scale", [2.0**-200, 2.0**200])
def test_the_unit_of_the_weights_plays_no_part(scale):
    single = V.astype(np.float32)
    ordinary, extreme = (nmf.factorize(single, 3, weights=each * FULL, max_epochs=5) for each in (1, scale))
    assert_array_equal(extreme.H, ordinary.H)
    assert extreme.objective / scale == pytest.approx(ordinary.objective)


def test_the_loss_is_as_expected_only_if_the_uncertainties_are_right(tmp_path):
    noise = np.random.default_rng(1)
    uncertainty = 0.02 * 10 ** noise.uniform(-1, 0, (40, 60))
    readings = noise.random((40, 3)) @ noise.random((3, 60)) + uncertainty * noise.standard_normal((40, 60))
    right, understated = (nmf.factorize(readings, 3, weights=1 / each**2) for each in (uncertainty, uncertainty / 2))
    assert right.loss_over_expected == pytest.approx(1, abs=0.1)
    assert understated.loss_over_expected == pytest.approx(4, abs=0.4)
    right.save(tmp_path / "result.npz")
    assert nmf.Result.load(tmp_path / "result.npz").loss_over_expected == right.loss_over_expected


def test_new_columns_need_weights_too():
    result = nmf.factorize(V, 3, weights=FULL, tol=1e-6, max_epochs=1000)
    assert_allclose(result.transform(V, weights=sparse.csr_array(FULL)), result.H, atol=1e-4)
    assert_allclose(result.transform(V[:, 0], weights=FULL[:, 0]), result.H[:, 0], atol=1e-4)
    with pytest.raises(InputError, match="fitted with weights"):
        result.transform(V)


def test_a_history_is_continued_only_under_the_same_weights():
    first = nmf.factorize(V, 3, weights=FULL, max_epochs=2)
    lengths = [len(nmf.factorize(V, 3, init=first, weights=w, max_epochs=2).history.objective) for w in (FULL, GAPPED)]
    assert lengths == [5, 3]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (V, {"weights": FULL.T}, "weights has shape"),
        (V, {"weights": -FULL}, "negative or non-finite"),
        (V, {"weights": sparse.csr_array(np.inf * FULL)}, "negative or non-finite"),
        (V, {"weights": sparse.csr_array(V.shape)}, "zero at every observed entry"),
        (V - 1, {"weights": FULL, "loss": "kl"}, "negative"),
        (V, {"weights": FULL, "solver": "anls"}, "ANLS cannot take weights"),
        ([V, V], {"weights": FULL}, "on a cluster.*weights"),
    ],
)
def test_refusals_name_their_cause(data, options, message):
    with pytest.raises(InputError, match=message):
        nmf.factorize(data, 3, **options)
