"""Answers that were wrong or absurd: each is now right, or says why it may not be."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from replication import InputError, ResultWarning, datasets, finite_sum, nmf, nqp
from replication.core.warnings import collected

rng = np.random.default_rng
COUNTS = rng(0).poisson(3, (30, 20))


def test_ordinary_calls_give_no_warning(recwarn):
    results = [
        *(nmf.factorize(COUNTS, 3, loss=loss) for loss in ("frobenius", "kl")),
        nmf.factorize(COUNTS, 3, l1=(0.1, 0.1), mask=rng(1).random(COUNTS.shape) < 0.8),
        nmf.factorize(COUNTS, 3, "mu", max_epochs=3),
        nmf.factorize(COUNTS, 3, sum_to_one=True, fixed_W=COUNTS[:, :3]),
        nmf.consensus(datasets.planted(30, 40, 3, sparsity=0.7).matrix, 3, runs=4),
        nmf.choose_rank(COUNTS, [1, 2], progress=False),
        nqp.solve([[2, 1], [1, 2]], [-1, 1]),
        nqp.nnls(COUNTS, np.ones(30)),
        finite_sum.minimize(np.eye(2), [1, 2]),
    ]
    assert [each.warnings for each in results] == [()] * len(results) and not recwarn.list


def test_a_warning_is_listed_issued_once_at_the_callers_line_and_saved(tmp_path):
    with pytest.warns(ResultWarning) as issued:
        result = nmf.factorize(COUNTS, 3, l1=(1e3, 1e3), starts=3)
    assert [str(each.message) for each in issued] == list(result.warnings) and issued[0].filename == __file__
    assert len(issued) == 1 and "WH is zero" in result.warnings[0] and "l1" in result.warnings[0]
    result.save(tmp_path / "r.npz")
    assert nmf.Result.load(tmp_path / "r.npz").warnings == result.warnings


@settings(max_examples=250)
@given(st.integers(0, 2**32))
def test_every_valid_call_gives_finite_factors(seed):
    draw = rng(seed)
    M, N, K = draw.integers(1, [9, 9, 4]).tolist()
    V = draw.poisson(0.7, (M, N)) * (draw.random((M, 1)) < 0.8) * (draw.random(N) < 0.8) * draw.choice([0, 1, 1, 1])
    V = ((V + draw.choice([0, 0, 0.01, 1e-30])) * draw.choice([1, 1, 1e-6, 1e6])).astype(draw.choice(["f4", "f8"]))
    options = {
        "loss": draw.choice([2, 2, 1, 1, 0, -1, 0.5, 3]),
        "l1": tuple(draw.choice([0, 0, 0.1, 100], 2)),
        "l2": tuple(draw.choice([0, 0, 0.1], 2)),
        "sum_to_one": draw.random() < 0.4,
        "fixed_W": draw.poisson(1, (M, draw.integers(K + 1))) if draw.random() < 0.4 else None,
        "mask": [None, (observed := draw.random((M, N)) < 0.7), sparse.csr_array(observed)][draw.integers(3)],
        "solver": draw.choice(["auto", "auto", "mu"]),
    }
    try:
        with collected():
            result = nmf.factorize(sparse.csr_array(V) if draw.random() < 0.3 else V, K, max_epochs=60, **options)
            H = result.normalized().transform(V, options["mask"], max_epochs=20)
    except InputError:
        return
    assert all(np.isfinite(each).all() and each.min() >= 0 for each in (result.W, result.H, H))


def test_zeros_with_every_constraint():
    options = {"loss": "kl", "fixed_W": np.ones((4, 1)), "sum_to_one": True, "l2": (0.1, 0.1)}
    assert nmf.factorize(np.zeros((4, 5)), 2, **options).H.sum(axis=0) == pytest.approx(1)


def test_a_loss_that_levels_off_does_not_let_W_overflow():
    result = nmf.factorize((rng(3).poisson(0.7, (60, 40)) + 0.01).astype("f4"), 3, loss=-1, sum_to_one=True)
    assert np.isfinite(result.W).all() and np.isfinite(result.relative_error)


def test_normalising_keeps_the_shares_of_a_column_of_zeros():
    W, H = np.array([[1.0, 0], [2, 0]]), np.array([[0.9, 0.2, 0.6], [0.1, 0.8, 0.4]])
    result = nmf.factorize(W @ H, 2, fixed_W=W, sum_to_one=True)
    normalized = result.normalized()
    assert normalized.clusters().tolist() == result.clusters().tolist() == [0, 1, 0]
    assert pytest.approx(result.H, abs=1e-15) == normalized.as_fitted().H


@pytest.mark.parametrize("l1", [(0, 100), (100, 0), (0, 1e4)])
def test_a_heavy_penalty_on_one_factor_does_not_end_at_zero(l1):
    with pytest.warns(ResultWarning, match="no minimum"):
        result, plain = (nmf.factorize(COUNTS, 3, solver, l1=l1, max_epochs=1000) for solver in ("auto", "mu"))
    assert result.objective <= 1.01 * plain.objective


@pytest.mark.parametrize("weight", [0.05, 0.1, 0.15, 0.2])
def test_a_penalty_on_both_ends_as_low_as_the_multiplicative_update(weight):
    V = rng(0).poisson(rng(1).gamma(0.3, size=(200, 4)) @ rng(2).gamma(0.3, size=(4, 60))) + np.eye(200, 60)
    V /= np.linalg.norm(V, axis=0)
    result, plain = (nmf.factorize(V, 4, solver, l1=(weight, weight), max_epochs=500) for solver in ("auto", "mu"))
    assert result.objective <= 1.01 * plain.objective


@pytest.mark.parametrize("options", [{"loss": "kl"}, {"loss": 0.5}, {"loss": "kl", "sum_to_one": True}])
def test_equal_components_are_a_saddle(options):
    V, ones = np.array([[4, 1, 0], [8, 2, 0], [0, 1, 3], [0, 3, 9]]), (np.ones((4, 2)), np.ones((2, 3)))
    lowest = nmf.factorize(V, 2, starts=3, **options).objective
    assert nmf.factorize(V, 2, init=ones, **options).objective == pytest.approx(lowest, abs=1e-4)
    assert not nmf.factorize(V, 2, "mu", ones, loss=options["loss"]).converged


@pytest.mark.parametrize("sum_to_one", [True, False])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_column_that_was_never_observed_has_no_cluster(sum_to_one, form):
    mask = np.ones(COUNTS.shape, bool)
    mask[:, 4] = False
    with pytest.warns(ResultWarning, match="1 column of V has no observed entry"):
        result = nmf.factorize(COUNTS, 3, mask=form(mask), sum_to_one=sum_to_one)
    assert np.flatnonzero(result.clusters() == -1).tolist() == [4] and result.normalized().clusters()[4] == -1


@pytest.mark.parametrize("offset", [1e-300, np.finfo(float).tiny, 5e-324])
@pytest.mark.parametrize("turned", [False, True])
def test_silence_under_itakura_saito(offset, turned):
    V = rng(0).gamma(2, size=(30, 40)) * (np.arange(40) >= 3)
    V = V.T if turned else V
    result, ordinary = (nmf.factorize(V + each, 3, loss="is", max_epochs=500) for each in (offset, 1e-12))
    assert result.converged and result.objective == pytest.approx(ordinary.objective, rel=0.02)
    assert (result.W @ result.H)[V == 0].max() <= 100 * offset


def test_fixed_columns_keep_their_names(tmp_path):
    known = pd.DataFrame({"soot": COUNTS[:, 0] / 100, "salt": COUNTS[:, 1]})
    result = nmf.factorize(COUNTS, 3, fixed_W=known)
    assert list(result.frames()[0]) == list(result.frames()[1].index) == ["soot", "salt", "component 3"]
    result.normalized().save(tmp_path / "r.npz")
    loaded = nmf.Result.load(tmp_path / "r.npz")
    assert loaded.frames()[0]["salt"].to_numpy() == pytest.approx(COUNTS[:, 1] / COUNTS[:, 1].sum())
    assert set(loaded.top_rows()) > {"soot", "salt"}


def test_wild_values_in_the_gaps():
    V, draw = datasets.load("humidity-synthetic").matrix[:, :200], rng(0)
    observed = (np.arange(365)[:, None] - draw.integers(365, size=200)) % 365 >= 150
    with pytest.warns(ResultWarning, match=r"overfit.*l2"):
        wild = nmf.factorize(V, 30, mask=observed, max_epochs=60)
    assert (wild.W @ wild.H).max() > 200
    assert not nmf.factorize(V, 30, mask=observed, max_epochs=60, l2=(100, 100)).warnings


@pytest.mark.parametrize(("unit", "words"), [(3, "worse than WH = 0"), (1e-3, "hardly better than WH = 0")])
def test_fixed_columns_in_another_unit(unit, words):
    with pytest.warns(ResultWarning, match=f"{words}.*fixed_W.*unit"):
        nmf.factorize(COUNTS, 3, fixed_W=unit * COUNTS[:, :3], sum_to_one=True)


def test_a_consensus_that_the_best_run_contradicts(data_file):
    V = datasets.load(data_file("us_tmy3_rh.csv")).matrix
    with pytest.warns(ResultWarning, match=r"sizes \d+, \d+, \d+ and \d+.* \d\d% of the columns"):
        assert nmf.consensus(V, 4).warnings


def test_transform_says_what_it_could_not_do():
    V = COUNTS + 0.01
    fit = nmf.factorize(V, 3, loss=-1)
    with pytest.warns(ResultWarning, match="did not converge"):
        fit.transform(V)
    table = pd.DataFrame(COUNTS, [f"gene {i}" for i in range(30)])
    fit = nmf.factorize(table.mul(np.arange(30) > 1, axis=0), 3)
    with pytest.warns(ResultWarning, match="2 rows.*gene 0.*gene 1"):
        fit.transform(table)
