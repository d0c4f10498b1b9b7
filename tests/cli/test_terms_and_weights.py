import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from replication import datasets, nmf, reports
from replication.cli import factor_pictures

rng = np.random.default_rng(0)
TRUTH = pd.DataFrame(datasets.planted(12, 20, 2, sparsity=0.3).matrix, [f"ion{i}" for i in range(12)]).add_prefix("h")
V = TRUTH + 0.05 * rng.random(TRUTH.shape)
UNCERTAINTY = 0 * V + 10 ** rng.uniform(-2, 0, V.shape)
READINGS = TRUTH + UNCERTAINTY * rng.standard_normal(V.shape)  # Some are negative.
MINE = """
from dataclasses import dataclass
from replication import nmf

@dataclass(frozen=True)
class Ridge(nmf.Term):
    weight: float = 1.0

    def value(self, V, W, H):
        return self.weight / 2 * (H**2).sum()

    def parts_in_H(self, V, W, H):
        return 0 * H, self.weight * H

class Squares(nmf.Term):
    def value(self, V, W, H):
        return ((V - W @ H) ** 2).sum() / 2

    def parts_in_H(self, V, W, H):
        return W.T @ V, W.T @ W @ H

    def parts_in_W(self, V, W, H):
        return V @ H.T, W @ H @ H.T
"""


@pytest.fixture
def run(replicate, monkeypatch):
    """The JSON of a command that succeeds, or else its errors."""
    monkeypatch.setattr(factor_pictures, "draw", lambda *_: None)
    monkeypatch.setattr(reports, "save", lambda *_: None)
    for name, table in {"V": V, "readings": READINGS, "unc": UNCERTAINTY}.items():
        table.to_csv(f"{name}.csv")
    Path("mine.py").write_text(MINE)

    def call(words):
        done = replicate(*words.split(), "--json")
        return done.err if done.code else json.loads(done.out)

    return call


@pytest.mark.parametrize(
    ("words", "options"),
    [
        (
            "--term graph:weight=0.1,neighbours=3 --term orthogonal --l2 0.1",
            {"terms": ["graph:weight=0.1,neighbours=3", "orthogonal"], "l2": (0.1, 0.1)},
        ),
        ("--loss l21", {"loss": "l21"}),
        ("--loss nonsmooth:theta=0.2", {"loss": "nonsmooth:theta=0.2"}),
        ("--signed-w", {"signed_W": True}),
    ],
)
def test_a_problem_is_that_of_python_and_is_continued_and_applied_to_new_columns(run, words, options):
    found = run(f"factorize V.csv --rank 2 --max-epochs 3 --tol 0 --normalize --out a {words}")
    expected = nmf.factorize(V, 2, max_epochs=3, tol=0, **options)
    assert found["objective"] == pytest.approx(expected.objective) and found["terms"] == list(expected.terms)
    continued = run("factorize V.csv --rank 2 --max-epochs 2 --tol 0 --init a --out b")
    assert continued["epochs"] == 5 and all(continued[key] == found[key] for key in ("loss", "terms", "signed_W"))
    assert run("transform a V.csv --out c")["loss"] == found["loss"]
    best = nmf.factorize(V, 2, fixed_W=expected.W, tol=1e-6, max_epochs=1000, **options)
    product = pd.read_csv("a/W.csv", index_col=0) @ pd.read_csv("c/H.csv", index_col=0)
    np.testing.assert_allclose(product, best.W @ best.H, atol=1e-2)


def test_a_users_term_and_loss_are_loaded_and_must_be_named_again(run):
    words = "factorize V.csv --rank 2 --l2 0.5,0 --max-epochs 2000"
    found = run(f"{words} --term mine.py:Ridge:weight=2 --loss mine.py:Squares --out a")
    assert found["objective"] == pytest.approx(nmf.factorize(V, 2, l2=(0.5, 2)).objective, rel=1e-3)
    assert "Squares(), and holds only its name" in run("transform a V.csv")
    assert "Ridge(weight=2), and holds only its name" in run(f"{words} --init a --loss mine.py:Squares")
    again = run("transform a V.csv --term mine.py:Ridge:weight=2 --loss mine.py:Squares")
    assert again["relative_error"] == pytest.approx(found["relative_error"], rel=1e-2)


@pytest.mark.parametrize(
    ("option", "table"),
    [
        ("--uncertainty", UNCERTAINTY.iloc[::-1, ::-1]),
        ("--uncertainty", UNCERTAINTY.T),
        ("--uncertainty", UNCERTAINTY.assign(spare=np.nan).iloc[:, ::-1]),
        ("--weights", UNCERTAINTY.iloc[::-1] ** -2),
        ("--weights", pd.DataFrame(UNCERTAINTY.to_numpy() ** -2, V.index.str.upper(), V.columns)),
    ],
)
def test_weights_are_matched_by_their_labels(run, option, table):
    table.to_csv("given.csv")
    found = run(f"factorize readings.csv --rank 2 {option} given.csv")
    expected = nmf.factorize(READINGS, 2, weights=UNCERTAINTY**-2)
    assert found["loss_over_expected"] == pytest.approx(expected.loss_over_expected, rel=1e-4)
    assert any("by position" in each for each in found["warnings"]) == (table.index[0] == "ION0")


def test_weights_follow_a_transposed_file_with_gaps_and_the_rows_of_new_columns(run):
    gaps = np.eye(*V.shape, dtype=bool)
    READINGS.mask(gaps).T.to_csv("gaps.csv")
    UNCERTAINTY.mask(gaps).T.to_csv("gaps-unc.csv")
    found = run("factorize gaps.csv --rank 2 --transpose --missing --uncertainty gaps-unc.csv --out a")
    expected = nmf.factorize(READINGS, 2, mask=~gaps, weights=UNCERTAINTY**-2)
    assert found["objective"] == pytest.approx(expected.objective, rel=1e-4) and found["filled"]["entries"] == 12

    READINGS.mask(gaps).iloc[::-1].to_csv("new.csv")
    assert "Give --weights or --uncertainty" in run("transform a V.csv")
    again = run("transform a new.csv --missing --uncertainty unc.csv")
    assert again["objective"] == pytest.approx(found["objective"], rel=1e-3)


def test_a_consensus_and_a_choice_of_rank_take_weights_and_a_signed_W(run):
    assert run("choose-rank readings.csv --rank 1-4 --uncertainty unc.csv")["rank"] == 2
    (V - V.to_numpy().mean(axis=0)).to_csv("centred.csv")
    assert run("choose-rank centred.csv --rank 1-3 --signed-w")["rank"] == 2
    found = run("factorize readings.csv --rank 2 --uncertainty unc.csv --consensus 3 --out a")
    W, H = (pd.read_csv(f"a/median_{name}.csv", index_col=0) for name in "WH")
    assert (((W @ H - READINGS) / UNCERTAINTY) ** 2).to_numpy().sum() / 2 == pytest.approx(found["objective"], rel=0.1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("factorize V.csv --term grap", "Did you mean 'graph'"),
        ("factorize V.csv --term mine.py", "mine.py:Class"),
        ("factorize V.csv --term mine.py:Ridge:wait=2", "Did you mean 'weight'"),
        ("factorize V.csv --term mine.py:dataclass", "not a term"),
        ("factorize V.csv --weights unc.csv --uncertainty unc.csv", "Leave one of them out"),
        ("factorize V.csv --weights absent.csv", "no file absent.csv"),
        ("factorize V.csv --weights short.csv", "lacks 1 row of V.csv: 'ion0'"),
        ("factorize V.csv --uncertainty zero.csv", "is 0, for row 'ion0' and column 'h3'"),
        ("factorize V.csv --weights out/H.csv --out out", "written over"),
        ("factorize readings.csv", "negative"),
        ("choose-rank V.csv --term orthogonal", "by stability"),
    ],
)
def test_what_is_refused(run, words, message):
    UNCERTAINTY[1:].to_csv("short.csv")
    UNCERTAINTY.assign(h3=0).to_csv("zero.csv")
    assert message in run(f"{words} --rank 2")
