import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, special

from replication import InputError, nmf, reports

rng = np.random.default_rng(0)
V, NEW = np.hsplit(rng.random((12, 3)) ** 2 @ rng.random((3, 24)) + 0.05 * rng.random((12, 24)), [20])
PROBLEMS = [
    {},
    {"l1": (0.01, 0.02), "l2": (0.04, 0.03)},
    {"loss": "kl", "l1": (0.1, 0.2)},
    {"loss": "is"},
    {"sum_to_one": True, "fixed_W": V[:, :1]},
]


def objective(h, fit, v, observed):
    v, y = v[observed], np.maximum(fit.W[observed] @ h, 1e-12)
    loss = {"frobenius": (v - y) ** 2 / 2, "kl": special.kl_div(v, y), "is": v / y - np.log(v / y) - 1}[fit.loss]
    return loss.sum() + fit.l1[1] * h.sum() + fit.l2[1] * h @ h / 2


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("problem", PROBLEMS)
def test_transform_is_as_good_as_a_general_optimiser(problem, masked):
    fit = nmf.factorize(V, 3, max_epochs=30, **problem)
    observed = np.random.default_rng(1).random(NEW.shape) > 0.3 * masked
    H = fit.transform(np.where(observed, NEW, np.nan), observed if masked else None)
    assert H.min() >= 0 and (not fit.sum_to_one or np.allclose(H.sum(axis=0), 1))
    for h, v, seen in zip(H.T, NEW.T, observed.T, strict=True):
        sums = [optimize.LinearConstraint(np.ones(3), 1, 1)] if fit.sum_to_one else []
        best = optimize.minimize(
            objective, np.full(3, 1 / 3), (fit, v, seen), "SLSQP", bounds=[(0, None)] * 3, constraints=sums, tol=1e-13
        )
        assert objective(h, fit, v, seen) <= best.fun * (1 + 1e-6)


@pytest.mark.parametrize("loss", ["frobenius", "kl"])
def test_transform_takes_any_form_and_unit(loss):
    fit = nmf.factorize(V, 3, max_epochs=30, loss=loss)
    H = fit.transform(NEW)
    np.testing.assert_allclose(fit.transform(sparse.csr_array(NEW)), H, atol=1e-4)
    np.testing.assert_allclose(fit.transform(1e200 * NEW) / 1e200, H, atol=1e-4)
    np.testing.assert_allclose(fit.transform(NEW[:, 1]), H[:, 1], atol=1e-4)
    assert fit.transform(NEW.astype(np.float32)).dtype == np.float32 and not fit.transform(0 * NEW).any()


def test_transform_refuses_other_rows_and_warns_of_an_unfinished_answer():
    fit = nmf.factorize(pd.DataFrame(V), 3, max_epochs=5, loss="kl")
    with pytest.raises(InputError, match="12 rows"):
        fit.transform(NEW.T)
    with pytest.raises(InputError, match="reindex"):
        fit.transform(pd.DataFrame(NEW)[::-1])
    with pytest.warns(UserWarning, match="not optimal"):
        fit.transform(NEW, max_epochs=1)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_normalised_result_is_the_same_fit_and_is_saved_whole(problem, tmp_path):
    fit = nmf.factorize(V, 3, max_epochs=30, **problem)
    fit.normalized().save(tmp_path / "fit.npz")
    scaled = nmf.Result.load(tmp_path / "fit.npz")
    for name in ("objective", "loss", "l1", "l2", "fixed_columns", "sum_to_one", "status"):
        assert getattr(scaled, name) == getattr(fit, name)
    np.testing.assert_allclose(scaled.W.sum(axis=0), 1)
    np.testing.assert_allclose(scaled.W @ scaled.H, fit.W @ fit.H)
    np.testing.assert_allclose(scaled.W @ scaled.transform(NEW), fit.W @ fit.transform(NEW), atol=1e-4)
    np.testing.assert_allclose(scaled.normalized().H, scaled.H)
    assert (np.diff(scaled.H.sum(axis=1)) <= 0).all()
    np.testing.assert_array_equal(scaled.rescaling.order[scaled.clusters()], fit.clusters())
    assert nmf.factorize(V, 3, init=scaled, max_epochs=0, **problem).objective == pytest.approx(fit.objective)


def test_labels_top_rows_and_a_component_of_zeros():
    frame = pd.DataFrame(np.ones((3, 2)), ["a", "b", "c"], ["x", "y"])
    W, H = np.array([[0, 0, 100], [0, 3, 0], [0, 1, 200.0]]), np.array([[5, 5], [1, 0], [0.001, 1]])
    fit = nmf.factorize(frame, 3, init=(W, H), max_epochs=0)
    assert fit.clusters().tolist() == [1, 2]
    scaled = fit.normalized()
    assert scaled.top_rows(3).T.to_numpy().tolist() == [["c", "a", None], ["b", "c", None], [None] * 3]
    W, H = scaled.frames()
    assert (W @ H).loc["b", "x"] == pytest.approx(3) and not H.loc[2].any()
    picture = reports.coefficients(scaled.H, scaled.column_labels).axes[0]
    np.testing.assert_allclose(picture.images[0].get_array(), [[0.001, 1], [1, 0], [0, 0]])


def test_the_best_of_several_starts_is_kept():
    options = {"solver": "mu", "max_epochs": 5, "loss": "kl"}
    objectives = nmf.consensus(V, 3, runs=6, **options).objectives
    assert objectives[0] == nmf.factorize(V, 3, **options).objective > objectives.min()
    assert nmf.factorize(V, 3, starts=6, **options).objective == objectives.min()
    seen = []
    nmf.factorize(V, 3, starts=6, callback=lambda progress: seen.append(progress) or True)
    assert len(seen) == 1
    with pytest.raises(InputError, match="alike"):
        nmf.factorize(V, 3, init="nndsvd", starts=2)


def test_a_kl_fit_leads_with_its_loss_and_scores_new_columns_by_it():
    counts = np.random.default_rng(0).poisson(3, (8, 12))
    fit, new = nmf.factorize(counts[:, :9], 2, loss="kl").normalized(), counts[:, 9:]
    assert repr(fit).index("objective") < repr(fit).index("relative_error")
    for V_new in (new, new[:, 0]):
        H = fit.transform(V_new)
        assert fit.score(V_new, H).objective == pytest.approx(special.kl_div(V_new, fit.W @ H).sum())
