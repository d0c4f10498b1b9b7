from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.metrics import normalized_mutual_info_score

from replication.experiments.problems import factorisation_metrics, metrics


@pytest.mark.parametrize("seed", range(5))
def test_nmi_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    classes, found = rng.choice(list("abc"), 30), rng.integers(seed + 1, size=30)
    assert metrics.normalized_mutual_information(classes, found) == pytest.approx(
        normalized_mutual_info_score(classes, found), abs=1e-12
    )


def test_accuracy_matches_clusters_to_classes_one_to_one():
    assert metrics.accuracy(np.array(list("aabbb")), np.array([7, 7, 0, 0, 1])) == pytest.approx(0.8)


def test_angles_do_not_depend_on_the_scale_or_order_of_components():
    rng = np.random.default_rng(0)
    W, scale = rng.random((6, 3)), np.array([1e3, 1, 1e-3])
    assert metrics.spectral_angle(W, (W * scale)[:, ::-1]) == pytest.approx(0, abs=1e-5)
    assert metrics.spectral_angle(np.eye(2), np.array([[1, 1], [1, 0]])) == pytest.approx(22.5)


@pytest.mark.parametrize("form", [np.array, sparse.csc_array])
def test_prediction_error_against_a_loop_over_scipy(form):
    rng = np.random.default_rng(0)
    V, W = rng.random((15, 4)), rng.random((15, 3))
    folds, predicted = np.random.default_rng(1).permutation(15) % factorisation_metrics.FOLDS, np.empty_like(V)
    for i, j in np.ndindex(V.shape):
        predicted[i, j] = W[i] @ optimize.nnls(W[folds != folds[i]], V[folds != folds[i], j])[0]
    expected = np.linalg.norm(V - predicted) / np.linalg.norm(V)
    assert factorisation_metrics.prediction_error(form(V), W, np.random.default_rng(1)) == pytest.approx(expected)


def test_every_metric_in_a_study(results_of, V):
    Path("classes.txt").write_text("x\ny\n" * 20)
    Path("own.py").write_text("def worst(V, W, H): return abs(V - W @ H).max()\ndef faulty(V, W, H): W[0] = 1")
    results = results_of("""
        metrics = ["accuracy", "nmi", "psnr", "spectral_angle", "sparsity", "held_out_error", "own.py:worst", "own.py:faulty"]
        budget.epochs = 300
        data.V = { source = "V.npy", rank = 3, labels = "classes.txt" }
        data.planted = { source = "planted:rows=30,columns=80,rank=3,noise=0,sparsity=0.6", rank = 3 }
        solver.hals.use = "plain-hals"
    """)  # noqa: E501
    own, planted = (results.runs[results.runs.data == name] for name in ("V", "planted"))
    mean_square = own.relative_error**2 * np.mean(V**2)
    np.testing.assert_allclose(own.psnr, 10 * np.log10(V.max() ** 2 / mean_square))
    assert own.accuracy.between(0.5, 0.8).all() and own.spectral_angle.isna().all()
    assert (own.held_out_error > own.relative_error).all() and (own.worst**2 > mean_square).all()
    assert (
        (planted.spectral_angle < 1).all() and (planted.held_out_error < 0.01).all() and (planted.sparsity > 0.1).all()
    )
    assert results.runs.faulty.isna().all() and set(results.runs.status) == {"max_iterations"}
    notices = " ".join(results.notices)
    assert "faulty is left empty" in notices and "spectral_angle needs true components" in notices


def test_every_empty_metric_is_explained_and_none_is_held_against_the_solver(results_of):
    Path("own.py").write_text(
        "def raises(V, W, H): 1 / 0\ndef exits(V, W, H): raise SystemExit\ndef nan(V, W, H): return float('nan')"
    )
    results = results_of('metrics = ["own.py:raises", "own.py:exits", "own.py:nan"]\nsolver.mu.use = "mu"')
    assert results.runs.error.notna().all()
    for name, cause in [("raises", "ZeroDivisionError"), ("exits", "SystemExit"), ("nan", "NaN")]:
        assert any(f"{name} is left empty in 2 of 2 runs" in each and cause in each for each in results.notices)
