"""A study of models: entries with their own objectives, drawn classes, and baselines that only cluster."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse
from sklearn.metrics import normalized_mutual_info_score

from replication import InputError, nmf
from replication.datasets import Dataset, preparing
from replication.experiments.problems import metrics

OBJECTS = """
budget.epochs = 20
data.V = { source = "objects.mat:X", labels = "objects.mat:y", normalize = "l2", classes = [2, 3], rank = "classes" }
"""


@pytest.fixture
def objects(V):
    """Five classes of twelve samples, each of which lies near its own block of rows."""
    classes = np.repeat(np.arange(5), 12)
    X = (np.repeat(np.arange(5), 4)[:, None] == classes) + 0.1 * np.random.default_rng(0).random((20, 60))
    io.savemat("objects.mat", {"X": X, "y": classes[:, None]})
    return Dataset("objects", X, classes=classes)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_each_normalisation_follows_its_formula(form):
    counts = np.array([[3.0, 0, 1, 0], [1, 1, 1, 0], [0, 0, 0, 0], [0, 5, 0, 0]])

    def normalised(*methods):
        matrix = preparing.normalised(Dataset("", form(counts)), methods).matrix
        return sparse.csr_array(matrix).toarray()

    assert normalised("l1").sum(axis=0) == pytest.approx([1, 1, 1, 0])
    assert np.linalg.norm(normalised("tfidf", "l2"), axis=0) == pytest.approx([1, 1, 1, 0])
    assert normalised("tfidf")[:, 0] == pytest.approx([(1 + np.log(3)) * np.log(4 / 2), np.log(4 / 3), 0, 0])
    assert normalised("ncut")[:, :3] == pytest.approx(counts[:, :3] / np.sqrt((counts.T @ counts).sum(axis=0)[:3]))


def test_nmi_over_the_larger_entropy_agrees_with_scikit_learn():
    classes, found = np.random.default_rng(0).integers([[3], [6]], size=(2, 50))
    expected = normalized_mutual_info_score(classes, found, average_method="max")
    assert metrics.normalized_mutual_information(classes, found, over_larger=True) == pytest.approx(expected)


def test_an_entry_minimises_its_own_objective_on_the_classes_that_its_seed_draws(results_of, objects):
    results = results_of(f"""
        rank_by = "nmi"
        clusters = "kmeans"
        {OBJECTS}
        solver.gnmf = {{ use = "mu", terms = ["graph"], set = {{ "graph.weight" = 3 }} }}
        solver.kl = {{ use = "mu", loss = "kl", normalize = "l1" }}
        solver.kmeans.use = "kmeans"
        solver.pca.use = "pca"
        solver.spectral.use = "spectral"
    """)
    runs = results.runs.set_index(["label", "rank", "seed"])
    drawn = preparing.with_some_classes(preparing.normalised(objects, ["l2"]), 3, seed=1)
    with pytest.warns(UserWarning, match="no minimum"):
        direct = nmf.factorize(drawn.matrix, 3, "mu", max_epochs=20, tol=0, rng=1, terms=["graph:weight=3"])
    assert drawn.matrix.shape == (20, 36) and runs.objective["gnmf", 3, 1] == pytest.approx(direct.objective)
    assert len({tuple(preparing.with_some_classes(objects, 2, seed).classes) for seed in range(6)}) > 1
    baselines = runs.loc[["kmeans", "pca", "spectral"]]
    assert baselines.nmi.to_numpy() == pytest.approx(1) and baselines.error.isna().all()
    assert not results.errors_compare and not [notice for notice in results.notices if "left empty" in notice]


def test_tuning_goes_by_the_ranking_metric(results_of, objects):
    """The objective is lowest at the smallest weight, and the size of the factors is not."""
    Path("model.py").write_text(
        "from dataclasses import dataclass\nfrom replication import nmf\n"
        "@dataclass(frozen=True)\nclass Lasso(nmf.Term):\n    weight: float = 0.0\n"
        "    def value(self, V, W, H): return self.weight * (H.sum() + W.sum())\n"
        "    def parts_in_H(self, V, W, H): return 0 * H, self.weight + 0 * H\n"
        "    def parts_in_W(self, V, W, H): return 0 * W, self.weight + 0 * W\n"
    )
    entry = 'solver.a = { use = "mu", terms = "model.py:Lasso", tune = { "Lasso.weight" = [0.0, 0.1] } }'
    Path("small.py").write_text("def size(V, W, H): return W.sum() + H.sum()")
    assert set(results_of(f'rank_by = "small.py:size"\n{OBJECTS}{entry}').runs.settings) == {"Lasso.weight=0.1"}
    assert set(results_of(f'rank_by = "relative_error"\n{OBJECTS}{entry}').runs.settings) == {"Lasso.weight=0.0"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('solver.a.use = "mu"\nsolver.b = { use = "mu", terms = "graph" }', "`rank_by`.*objectives differ"),
        ('rank_by = "objective"\nsolver.a.use = "mu"\nsolver.b = { use = "mu", loss = "kl" }', "objectives differ"),
        ('rank_by = "psnr"\nsolver.a.use = "kmeans"', "only clusters"),
        ('solver.a = { use = "mu", terms = "grph" }', "Did you mean 'graph'"),
        ('solver.a = { use = "mu", set = { "graph.weight" = 1 } }', "which this entry lacks"),
        ('solver.a = { use = "mu", terms = "graph", sweep = { "graph.wieght" = [1] } }', "Did you mean 'weight'"),
        ('clusters = "k-means"\nsolver.a.use = "mu"', "kmeans"),
    ],
)
def test_mistakes_are_explained(read, objects, text, message):
    with pytest.raises(InputError, match=message):
        read(f"{text}\n{OBJECTS}")


def test_the_new_model_is_sound_and_runs(replicate):
    assert replicate("new", "--model", "paper").code == 0
    names = {"__name__": __name__}
    exec(Path("paper/model.py").read_text("utf-8"), names)
    nmf.check_term(names["Exclusive"]())
    assert replicate("run", "paper/study.toml", "--quick", "--out", "out").code == 0
    for pattern in ("settings.tex", "sweep-*.pdf", "components-*.pdf", "tuning-*.pdf", "curves-*.pdf"):
        assert list(Path("out").glob(pattern))
    assert not list(Path("out").glob("table-*-error.*")) and pd.read_csv("out/runs.csv").nmi.notna().all()
