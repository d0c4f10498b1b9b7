"""One small file of each format, as release 0.1.0 wrote it, opens whole."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from replication import datasets, nmf
from replication.experiments.folders import read_folder
from replication.experiments.paper.tuned import Tuned
from replication.experiments.runs.store import read_run
from replication.papers.shi2021.tuning import best_solver

STORED = Path(__file__).parent / "v0.1.0"
ERROR = 0.043621596074009554  # This is MU's error on matrix.csv after three epochs from seed 0.


def test_a_saved_result_opens_and_continues():
    V, result = datasets.load(STORED / "matrix.csv").matrix, nmf.Result.load(STORED / "result.npz")
    assert result.row_labels == ("a", "b", "北京", "=d") and result.column_labels == ("x", "y", "z")
    assert result.status == "max_iterations" and result.solver == "MU()" and len(result.history.seconds) == 4
    assert np.linalg.norm(V - result.W @ result.H) / np.linalg.norm(V) == pytest.approx(ERROR)
    assert nmf.factorize(V, 2, "mu", result, max_epochs=2).history.relative_error[3] == pytest.approx(ERROR)


def test_a_stored_run_opens():
    run = read_run(STORED / "stored_run.npz")
    assert run["final"] == pytest.approx(ERROR) and run["error"][-1] == pytest.approx(ERROR) and run["threads"] == 1


def test_a_folder_of_figures_opens_and_verifies(replicate):
    manifest, claims = read_folder(shutil.copytree(STORED / "figures", Path("old")))
    assert manifest["seeds"] == [0, 1, 2] and [claim["id"] for claim in claims] == ["Q1", "Q2"]
    assert "Q2   reproduced" in replicate("claims", "--dir", "old").out
    assert replicate("verify", "--dir", "old").code == 0


def test_tuned_settings_open():
    tuned = Tuned.read(STORED / "tuned.json")
    entries = tuned.matching(datasets.load("orl").sha256, 30)
    assert len(entries) == 5 and best_solver(entries, "SVPAGMU", 20).theta_min == 0.6


def test_compare_keeps_the_columns_and_numbers_of_its_table(replicate):
    options = "--rank 2 --seeds 2 --max-epochs 3 --solver mu --solver smu --out out"
    assert replicate("compare", STORED / "matrix.csv", *options.split()).code == 0
    old, new = pd.read_csv(STORED / "runs.csv"), pd.read_csv("out/runs.csv")
    assert set(old) <= set(new)
    old["problem"] = old.problem.str.replace("real, ", "")  # We cannot know whether a user's file is real.
    repeatable = ["problem", "data", "rank", "solver", "seed", "status", "error", "epochs", "threads", "message"]
    pd.testing.assert_frame_equal(new[repeatable], old[repeatable])


def test_a_saved_result_gains_the_problem_that_it_solved():
    V, result = datasets.load(STORED / "matrix.csv").matrix, nmf.Result.load(STORED / "result.npz")
    assert (result.loss, result.l1, result.l2, result.sum_to_one) == ("frobenius", (0, 0), (0, 0), False)
    assert result.objective == pytest.approx(np.sum((V - result.W @ result.H) ** 2) / 2)
    assert np.linalg.norm(V - result.W @ result.transform(V)) / np.linalg.norm(V) <= ERROR
