"""The default solver's head start on the heavy lines of a sparse matrix."""

import numpy as np
import pytest
from scipy import sparse

from replication import nmf
from replication.matrices.inputs import as_data_matrix
from replication.nmf.solvers.heavy_part import heavy_part

RANK = 8
LAYOUTS = {
    "rows": lambda V: V,
    "rows by columns": sparse.csc_array,
    "columns": lambda V: sparse.csr_array(V.T),
    "columns by columns": lambda V: V.T,
    "dense": lambda V: V.toarray(),
    "float32": lambda V: V.astype(np.float32),
    "huge": lambda V: V * 1e150,
}


@pytest.fixture(scope="module")
def corpus():
    """Each document draws its words from one topic, in which their frequencies fall off as a power of their place."""
    rng, (words, documents), total = np.random.default_rng(0), (4000, 900), 60_000
    columns, frequencies = rng.integers(documents, size=total), 1 / np.arange(4, words + 4)
    orders = np.array([rng.permutation(words) for _ in range(RANK)])
    rows = orders[columns % RANK, rng.choice(words, total, p=frequencies / frequencies.sum())]
    return sparse.csr_array((np.ones(total), (rows, columns)), (words, documents))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_has_the_same_heavy_part(corpus, layout):
    expected, part = (heavy_part(as_data_matrix(V), RANK) for V in (corpus, LAYOUTS[layout](corpus)))
    assert part.is_of_rows != layout.startswith("columns")
    assert len(np.setxor1d(part.kept, expected.kept)) <= (len(part.kept) // 10 if layout == "huge" else 0)  # ties
    assert part.matrix.norm == pytest.approx(np.linalg.norm(part.matrix.entries.data.astype(float)))
    assert part.matrix.nonzero == part.matrix.entries.nnz < corpus.nnz / 2


def test_even_weights_a_huge_line_and_high_ranks_have_no_heavy_part(corpus):
    assert (
        heavy_part(as_data_matrix(sparse.vstack([corpus, sparse.csr_array(corpus.sum(0)[None])], "csr")), RANK) is None
    )
    assert heavy_part(as_data_matrix(corpus.sign()), RANK) is None
    assert heavy_part(as_data_matrix(corpus), 200) is None


def test_weights_that_are_spread_over_many_lines_have_no_heavy_part(corpus, monkeypatch):
    """The common words still hold much of the weight, but none stands out among them, as under tf-idf."""
    norms = np.sqrt(corpus.power(2).sum(axis=1))
    cap = np.sort(norms)[-60]
    evened = as_data_matrix(sparse.csr_array(sparse.diags_array(cap / np.maximum(norms, cap)) @ corpus))
    assert heavy_part(evened, RANK) is None
    monkeypatch.setattr("replication.nmf.solvers.heavy_part.LEAST_IN_TEN_LINES", 0)
    assert heavy_part(evened, RANK) is not None


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_first_epoch_gets_further_than_three_without_a_head_start(corpus, layout):
    V, passes = LAYOUTS[layout](corpus), []
    result = nmf.factorize(V, RANK, max_epochs=2, tol=0, callback=lambda progress: passes.append(progress.passes))
    assert result.history.relative_error[1] < nmf.factorize(V, RANK, "hals", max_epochs=3).relative_error
    assert passes[-2] > 4
    assert passes[-1] - passes[-2] == pytest.approx(2)
    entries = sparse.csr_array(V).toarray().astype(float)
    error = np.linalg.norm(entries - result.W.astype(float) @ result.H) / np.linalg.norm(entries)
    assert result.relative_error == pytest.approx(error, rel=1e-6)


def test_it_converges_as_far_and_a_good_start_is_kept(corpus):
    result, plain = (nmf.factorize(corpus, RANK, solver, starts=3) for solver in ("auto", "hals"))
    assert result.converged
    assert result.relative_error <= plain.relative_error * (1 + 1e-6)
    early = nmf.factorize(corpus, RANK, "hals", max_epochs=6, tol=0)
    continued, expected = (nmf.factorize(corpus, RANK, solver, early, max_epochs=1) for solver in ("auto", "hals"))
    assert continued.relative_error == pytest.approx(expected.relative_error, rel=1e-6)
