"""Semi-NMF, in which V and W have either sign."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from replication import InputError, nmf

rng = np.random.default_rng(0)
V = rng.standard_normal((12, 3)) @ rng.random((3, 30)) ** 3 + 0.05 * rng.standard_normal((12, 30))
W0, H0 = rng.standard_normal((12, 3)), rng.random((3, 30)) + 0.1


def parts(X):
    return np.maximum(X, 0), np.maximum(-X, 0)


def sha(W, H):
    (above, below), b = parts(W.T @ W), -W.T @ V
    a, c = above @ H, below @ H
    return H * (-b + np.sqrt(b**2 + 4 * a * c)) / (2 * a)


def published(W, H):
    """The rule of Ding, Li and Jordan."""
    (above, below), (along, against) = parts(W.T @ W), parts(W.T @ V)
    return H * np.sqrt((along + below @ H) / (against + above @ H))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_mu_takes_shas_step_and_then_least_squares(form):
    result, H = nmf.factorize(form(V), 3, "mu", (W0, H0), max_epochs=1, signed_W=True), sha(W0, H0)
    assert_allclose(result.H, H, atol=1e-12)
    assert_allclose(result.W, V @ np.linalg.pinv(H))


def test_shas_step_gains_more_than_the_published_one():
    """Both minimise a bound on the objective, and Sha's is the tighter, since it keeps the linear term as it is."""
    H = nmf.factorize(V, 3, "mu", (W0, H0), max_epochs=1, signed_W=True).H
    ours, theirs, start = (np.linalg.norm(V - W0 @ each) for each in (H, published(W0, H0), H0))
    assert ours < theirs < start


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mask": rng.random(V.shape) < 0.9, "l2": (0.1, 0.1)},
        {"weights": rng.random(V.shape), "terms": ["graph:weight=0.01"], "l2": (0.1, 0)},
        {"fixed_W": W0[:, :1], "l2": (0.1, 0.1), "l1": (0, 0.01)},
    ],
)
def test_both_solvers_descend_and_auto_converges(options):
    slow = nmf.factorize(V, 3, "mu", max_epochs=50, signed_W=True, **options)
    fast = nmf.factorize(V, 3, init=slow, max_epochs=3000, signed_W=True, **options)
    assert (np.diff(fast.history.objective) <= 1e-10).all()  # This history includes that of `slow`.
    assert fast.converged and fast.W.min() < 0 <= fast.H.min()


def test_a_result_with_signs_can_be_normalised_and_clustered():
    result = nmf.factorize(V, 3, signed_W=True)
    normal = result.normalized()
    assert_allclose(normal.W @ normal.H, result.W @ result.H, atol=1e-12)
    assert np.linalg.norm(V - normal.W @ normal.transform(V)) <= 1.000001 * np.linalg.norm(V - result.W @ result.H)
    assert_allclose(abs(normal.W).sum(axis=0), 1)
    assert (normal.clusters() == np.where(normal.H.any(axis=0), normal.H.argmax(axis=0), -1)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "kl"}, "a loss other than 'frobenius'"),
        ({"l1": (1, 0)}, "l1 on W"),
        ({"terms": ["min-volume"]}, "the term min-volume"),
        ({"solver": "hals"}, "HALS cannot take signed_W"),
    ],
)
def test_refusals_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        nmf.factorize(V, 3, signed_W=True, **options)
