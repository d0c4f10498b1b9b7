import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse

from replication import InputError, datasets, nmf, reports
from replication.nmf import matched_components
from replication.nmf.agreement import agreement

GROUPS = np.arange(24) % 3
rng = np.random.default_rng(0)
V = (np.kron(np.eye(3), np.ones((5, 1))) + 0.05 * rng.random((15, 3)))[:, GROUPS] * (1 + rng.random((15, 24)))


def test_the_matrix_and_the_coefficient_of_a_case_worked_by_hand():
    found = agreement(np.array([[0, 0, 1], [1, 1, 0], [0, 0, 1], [0, 1, 1]]), 2)
    np.testing.assert_allclose(found.matrix, [[1, 0.75, 0], [0.75, 1, 0.25], [0, 0.25, 1]])
    assert found.cophenetic == pytest.approx(np.corrcoef([0.25, 1, 0.75], [0.25, 0.875, 0.875])[0, 1])
    assert found.labels.tolist() == [0, 0, 1]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda V: 1e200 * V])
def test_clear_groups_are_found_by_every_run(form):
    found = nmf.consensus(form(V), 3, runs=4)
    np.testing.assert_array_equal(found.matrix, GROUPS[:, None] == GROUPS)
    np.testing.assert_array_equal(found.labels, found.best.clusters())
    assert found.cophenetic == pytest.approx(1) and found.stability.min() > 0.999
    assert np.count_nonzero(np.diff(GROUPS[found.order])) == 2


def test_a_surplus_rank_is_unstable_and_the_best_run_is_kept():
    found = nmf.consensus(V, 6, runs=8, solver="mu", max_epochs=30, rng=1)
    assert found.cophenetic < 0.999 and found.stability.min() < 0.95 and len(set(found.objectives)) == 8
    assert found.best.history.objective[-1] == found.objectives.min()
    np.testing.assert_array_equal(found.matrix, nmf.consensus(V, 6, runs=8, solver="mu", max_epochs=30, rng=1).matrix)


def test_an_empty_column_joins_no_cluster_and_one_cluster_agrees_fully():
    found = nmf.consensus(np.c_[V, np.zeros(15)], 3, runs=3, solver="mu")
    assert found.labels[-1] == -1 and np.bincount(found.labels[:-1]).tolist() == [8, 8, 8]
    assert nmf.consensus(V, 1, runs=2).cophenetic == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"runs": 1}, "runs is 1"), ({"init": "nndsvd"}, "start alike"), ({"V": V[:, :1]}, "one column")],
)
def test_what_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        nmf.consensus(**{"V": V, "rank": 1} | options)


def test_the_heat_map_shows_the_ordered_matrix_with_labels_as_text(tmp_path):
    found = nmf.consensus(pd.DataFrame(V).add_prefix(r"$\x$"), 3, runs=2)
    figure = reports.consensus_map(found)
    reports.save(figure, tmp_path / "consensus")
    np.testing.assert_array_equal(figure.axes[0].images[0].get_array(), np.kron(np.eye(3), np.ones((8, 8))))
    assert figure.axes[0].get_yticklabels()[0].get_text() == rf"\$\x\${found.order[0]}"


def test_the_medians_ignore_the_order_and_scale_of_components_and_drop_an_outlier():
    rng = np.random.default_rng(1)
    truth = rng.random((30, 3)) ** 4
    runs = [(truth + 0.01 * rng.random((30, 3)))[:, rng.permutation(3)] * rng.uniform(0.5, 2, 3) for _ in range(7)]
    outlier = np.c_[truth[:, :2], rng.random(30) ** 4]
    found = matched_components.medians([outlier, *runs], outlier)
    assert found.recurrence.tolist() == [1, 1, 7 / 8]
    np.testing.assert_allclose(found.W / found.W.max(axis=0), truth / truth.max(axis=0), atol=0.02)
    without = matched_components.medians(runs, truth).W[:, 2]
    np.testing.assert_allclose(found.W[:, 2], without)


def test_H_is_fitted_to_the_medians_and_both_are_normalised_in_the_order_of_the_best_run():
    found = nmf.consensus(V, 3, runs=4, solver="mu", max_epochs=8)
    assert not np.allclose(found.W, found.best.W, rtol=0.01)
    np.testing.assert_allclose(found.H.T, [optimize.nnls(found.W, v)[0] for v in V.T], atol=1e-4)
    scaled = found.normalized()
    np.testing.assert_allclose(scaled.W.sum(axis=0), 1)
    np.testing.assert_allclose(scaled.W @ scaled.H, found.W @ found.H)
    np.testing.assert_allclose(scaled.median.transform(V), scaled.H, atol=1e-3)
    np.testing.assert_array_equal(scaled.median.clusters(), scaled.best.clusters())


def test_the_medians_keep_the_problem_of_the_runs():
    found = nmf.consensus(V, 3, runs=3, loss="kl", fixed_W=V[:, :1], sum_to_one=True, max_epochs=20)
    np.testing.assert_array_equal(found.W[:, 0], V[:, 0])
    np.testing.assert_allclose(found.H.sum(axis=0), 1)
    assert (found.median.loss, found.median.fixed_columns) == ("kl", 1)


def test_many_columns_need_no_memory_for_their_pairs():
    groups = np.arange(30_000) % 3
    wide = np.c_[V[:, groups], np.zeros(15)]
    nmf.consensus(V, 3, runs=2)  # Compilation and imports are not to be measured.
    tracemalloc.start()
    found = nmf.consensus(wide, 3, runs=3)
    reports.consensus_map(found)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e8 and found.labels[-1] == -1  # The matrix alone would take 7e9 bytes.
    np.testing.assert_array_equal(found.labels, found.best.clusters())
    assert np.count_nonzero(np.diff(found.labels[found.order])) == 3 and len(set(found.order)) == 30_001


def test_the_tree_of_a_sample_stands_for_that_of_all_columns(monkeypatch):
    rng = np.random.default_rng(2)
    noisy = np.where(rng.random((20, 900)) < 0.2, rng.integers(3, size=(20, 900)), np.arange(900) % 3)
    whole = agreement(noisy, 3)
    monkeypatch.setattr("replication.nmf.agreement.MOST_LEAVES", 200)
    sampled = agreement(noisy, 3)
    assert np.mean(sampled.labels == whole.labels) > 0.99
    assert sampled.cophenetic != whole.cophenetic and sampled.cophenetic == pytest.approx(whole.cophenetic, abs=0.02)


def test_stability_finds_a_planted_rank_and_says_when_no_rank_is_stable():
    planted = datasets.planted(40, 80, 4, noise=0.05, sparsity=0.5).matrix
    choice = nmf.choose_rank(planted, range(2, 7), by="stability", progress=False)
    assert choice.rank == 4 and not choice.warnings and choice.table.fit_error.is_monotonic_decreasing
    assert "none of these ranks" in nmf.choose_rank(planted, [7, 8], by="stability", progress=False).warnings[0]
    for options, message in (({"by": "luck"}, "stability"), ({"runs": 5}, "leave runs out")):
        with pytest.raises(InputError, match=message):
            nmf.choose_rank(planted, [2], **options)
