import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special

from replication import nmf, reports
from replication.cli import factor_files, factor_pictures
from replication.nmf.imputation import impute

rng = np.random.default_rng(0)
ROWS = [f"word{i}" for i in range(12)]
V = pd.DataFrame(rng.random((12, 2)) ** 3 @ rng.random((2, 20)) ** 3 + 0.01 * rng.random((12, 20)), ROWS).add_prefix(
    "d"
)


@pytest.fixture
def factorize(replicate):
    V.to_csv("V.csv")
    return lambda words: replicate("factorize", "V.csv", "--rank", 2, "--json", *words.split())


def test_a_stated_problem_is_solved_continued_and_applied_to_new_columns(factorize, replicate, monkeypatch):
    monkeypatch.setattr(factor_pictures, "draw", lambda *_: None)
    V.iloc[::-1, :1].to_csv("known.csv")
    first = factorize(
        "--loss 1.5 --l1 0.01,0 --l2 0.02 --fixed-w known.csv --sum-to-one --starts 2 --max-epochs 3 --out a"
    )
    stated = {"loss": 1.5, "l1": (0.01, 0), "l2": (0.02, 0.02), "fixed_W": V.iloc[:, :1], "sum_to_one": True}
    expected = nmf.factorize(V, 2, max_epochs=3, starts=2, **stated)
    assert json.loads(first.out)["objective"] == pytest.approx(expected.objective)

    continued = json.loads(factorize("--init a --max-epochs 2 --out b").out)
    assert [continued[key] for key in ("loss", "fixed_columns", "sum_to_one", "epochs")] == [1.5, 1, True, 5]

    V.iloc[::-1, :3].to_csv("new.csv")
    assert replicate("transform", "a", "new.csv", "--out", "c").code == 0
    np.testing.assert_allclose(pd.read_csv("c/H.csv", index_col=0), expected.transform(V.iloc[:, :3]), atol=1e-5)
    assert "written over" in replicate("transform", "a", "new.csv", "--out", "b").err


def test_a_consensus_and_its_files(factorize):
    summary = json.loads(factorize("--loss kl --consensus 3 --normalize --out out").out)
    clusters, W = pd.read_csv("out/clusters.csv"), pd.read_csv("out/W.csv", index_col=0)
    assert summary["cophenetic"] > 0.95 and min(summary["stability"]) > 0.99
    assert set(clusters.cluster) == {1, 2} and (clusters.cluster == clusters.consensus).all()
    np.testing.assert_allclose(W.sum(), 1)
    assert pd.read_csv("out/top_rows.csv", index_col=0).loc[1].tolist() == W.idxmax().tolist()
    assert {path.name for path in Path("out").iterdir()} == set(factor_files.OF_A_FIT) - {factor_files.FILLED}
    median_W, median_H = (pd.read_csv(f"out/median_{name}.csv", index_col=0) for name in "WH")
    assert median_W.corrwith(W).min() > 0.95
    assert np.linalg.norm(median_W @ median_H - V) < 0.1 * np.linalg.norm(V) and summary["recurrence"] == [1, 1]


@pytest.fixture
def drawn(monkeypatch):
    """The figures of a command by name. They are not saved, which takes most of the time."""
    figures = {}
    monkeypatch.setattr(reports, "save", lambda figure, stem, *_: figures.update({stem.name: figure}))
    return figures


def test_gaps_are_filled_as_in_python_in_the_layout_of_the_file(replicate, drawn):
    gappy = V.mask(np.random.default_rng(1).random(V.shape) < 0.1)
    gappy.T.to_csv("gaps.csv")
    words = ["factorize", "gaps.csv", "--rank", 2, "--missing", "--transpose", "--out", "out"]
    found, expected = json.loads(replicate(*words, "--json").out)["filled"], impute(gappy, 2)
    assert found["entries"] == gappy.isna().sum().sum() and found["error"] == pytest.approx(expected.error, rel=1e-3)
    filled = pd.read_csv("out/filled.csv", index_col=0).rename_axis(None)
    pd.testing.assert_frame_equal(filled, expected.filled.T, atol=1e-3)

    assert "has WH in place of" in replicate(*words, "--l2", 0.5).out
    W, H = nmf.Result.load("out/result.npz").frames()
    np.testing.assert_allclose(pd.read_csv("out/filled.csv", index_col=0), gappy.fillna(W @ H).T)


def test_a_kl_fit_leads_with_its_loss_and_transform_reports_that_of_the_new_columns(factorize, replicate, drawn):
    assert replicate("factorize", "V.csv", "--rank", 2, "--loss", "kl", "--out", "a").out.startswith("Objective ")
    V.iloc[:, :4].to_csv("new.csv")
    reported = json.loads(replicate("transform", "a", "new.csv", "--out", "b", "--json").out)["objective"]
    product = pd.read_csv("a/W.csv", index_col=0) @ pd.read_csv("b/H.csv", index_col=0)
    assert reported == pytest.approx(special.kl_div(V.iloc[:, :4], product).to_numpy().sum())
    assert f"{reported:.8g} (KL loss)" in replicate("transform", "a", "new.csv", "--out", "b").out


def test_the_pictures_suit_the_data(factorize, replicate, drawn):
    factorize("--image-shape 4x5")
    assert drawn["coefficients"].axes[0].images[0].get_array().shape == (4, 5)
    np.save("words.npy", np.random.default_rng(0).random((1500, 6)))
    np.save("spectra.npy", 1 + np.sin(np.outer(np.linspace(0, 3, 1500), range(1, 7))))
    for name, bars in (("words", 10), ("spectra", 0)):
        replicate("factorize", f"{name}.npy", "--rank", 2)
        assert len(drawn["components"].axes[0].patches) == bars


def test_choose_rank_by_stability(factorize, replicate, drawn):
    done = replicate("choose-rank", "V.csv", "--rank", "2,6", "--by", "stability", "--runs", 4, "--json")
    assert json.loads(done.out)["rank"] == 2 and "all 4 runs" in done.out and len(drawn["ranks"].axes) == 2


def test_choose_rank(factorize, replicate):
    done = replicate("choose-rank", "V.csv", "--rank", "1-3", "--json", "--out", "out")
    assert json.loads(done.out)["rank"] == 2 and "Rank 3: held-out loss" in done.err
    assert pd.read_csv("out/ranks.csv")["rank"].tolist() == [1, 2, 3] and Path("out/ranks.png").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--loss huber", "'kl'"),
        ("--l1 a,b", "l1 is 'a'"),
        ("--loss kl --solver smu", "cannot take"),
        ("--consensus 3 --starts 2", "Leave --starts out"),
        ("--image-shape 3x3", "each of the 20 columns"),
        ("--fixed-w out/W.csv --out out", "written over"),
    ],
)
def test_bad_options_are_refused(factorize, words, message):
    done = factorize(words)
    assert done.code == 1 and message in done.err


def test_compare_refuses_a_loss_for_a_qp(replicate):
    assert "--loss is an option of NMF" in replicate("compare", "qp-random", "--loss", "kl").err
