"""With very many columns, `auto` fits samples of them first."""

import numpy as np
import pytest
from scipy import sparse

from replication import nmf

N = 12_000


@pytest.fixture(scope="module")
def V():
    """Three common components, and one in rows of its own that only the last column in a thousand uses."""
    rng = np.random.default_rng(0)
    W, H = np.zeros((24, 4)), np.zeros((4, N))
    W[:18, :3], W[18:, 3] = rng.random((18, 3)) ** 2, 1
    H[:3, :-12], H[3, -12:] = rng.random((3, N - 12)) ** 2, 1
    return W @ H * rng.uniform(0.98, 1.02, (24, N))


@pytest.mark.parametrize("loss", ["frobenius", "kl"])
@pytest.mark.parametrize("seed", range(3))
def test_a_rare_kind_of_column_is_not_lost(V, loss, seed):
    result = nmf.factorize(V, 4, loss=loss, rng=seed, max_epochs=30)
    assert "SamplesFirst" in result.solver and (np.diff(result.history.objective) <= 0).all()
    assert np.linalg.norm(V[:, -12:] - result.W @ result.H[:, -12:]) < 0.05 * np.linalg.norm(V[:, -12:])


def mapped(V, tmp_path):
    np.save(tmp_path / "V.npy", V)
    return np.load(tmp_path / "V.npy", mmap_mode="r")


FORMS = {
    "float32": lambda V, _: V.astype(np.float32),
    "huge": lambda V, _: V * 1e100,
    "sparse": lambda V, _: sparse.csr_array(V),
    "blocks": lambda V, _: [V[:, :5000], sparse.csc_array(V[:, 5000:])],
    "mapped": mapped,
    "tall": lambda V, _: V.T,
    "tall and mapped": lambda V, path: mapped(V.T.copy(), path),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_first_epoch_comes_near_the_end_in_a_few_passes_and_is_scored_truly(V, form, tmp_path):
    passes = []
    result = nmf.factorize(FORMS[form](V, tmp_path), 4, max_epochs=1, callback=lambda now: passes.append(now.passes))
    fitted = (result.W @ result.H).astype(float) / (1e100 if form == "huge" else 1)
    error = np.linalg.norm(V - (fitted.T if "tall" in form else fitted)) / np.linalg.norm(V)
    assert result.relative_error == pytest.approx(error, rel=1e-4) and passes[0] < 10
    assert error < 0.5 * nmf.factorize(V, 4, "hals", max_epochs=3).relative_error


def test_a_better_start_is_kept(V):
    ended = nmf.factorize(V, 4, max_epochs=60)
    assert nmf.factorize(V, 4, init=ended, max_epochs=1).objective <= ended.objective * (1 + 1e-9)


def test_samples_are_drawn_from_a_matrix_on_a_cluster(client, V):
    import dask.array as da

    passes = []
    result = nmf.factorize(
        da.from_array(V, (24, 5000)), 4, max_epochs=1, callback=lambda now: passes.append(now.passes)
    )
    assert "SamplesFirst" in result.solver and passes[0] < 10
    assert result.relative_error == pytest.approx(np.linalg.norm(V - result.W @ result.H) / np.linalg.norm(V), rel=1e-4)
    assert result.relative_error < 0.5 * nmf.factorize(V, 4, "hals", max_epochs=3).relative_error
