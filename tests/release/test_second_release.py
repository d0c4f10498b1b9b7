"""What release 0.2.0 stored opens whole, and its study files and its paper's folder still run."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from replication import datasets, nmf
from replication.core.files import read_archive
from replication.experiments.paper.tuned import Tuned
from replication.experiments.runs.store import read_run

STORED = Path(__file__).parent / "v0.2.0"


@pytest.fixture
def copy(replicate):
    return shutil.copytree(STORED, Path("released"))


def test_a_saved_result_opens_with_its_problem_and_its_rescaling():
    V, result = datasets.load(STORED / "matrix.csv").matrix, nmf.Result.load(STORED / "result.npz")
    assert (result.loss, result.l1, result.l2, result.fixed_columns) == ("kl", (0, 0.1), (0.2, 0), 1)
    assert result.row_labels[-2:] == ("北京", "=f") and result.clusters().tolist() == [0, 0, 0, 0, 0, 0, 1, 2]
    assert result.W.sum(axis=0) == pytest.approx(1) and result.as_fitted().W[:, 0] == pytest.approx(1)
    again = nmf.factorize(V, 3, "mu", result, max_epochs=1, loss="kl", l1=result.l1, l2=result.l2, fixed_W=np.ones(6))
    assert again.history.objective[4] == pytest.approx(16.029064845966985) and again.objective < result.objective


def test_a_stored_run_opens():
    run = read_run(STORED / "stored_run.npz")
    assert run["curve"][-1, 3] == run["metric relative_error"] == pytest.approx(0.20157711173088272)


def test_kept_factors_open():
    row = pd.read_csv(STORED / "study/written/runs.csv").iloc[0]
    header, factors = read_archive(STORED / "study/written" / row.factors)
    V = datasets.load(STORED / "matrix.csv").matrix
    assert header["label"] == row.label
    assert np.linalg.norm(V - factors["W"] @ factors["H"]) / np.linalg.norm(V) == pytest.approx(row.error)


def test_tuned_settings_open():
    entries = Tuned.read(STORED / "tuned.json").matching(datasets.load("orl").sha256, 30)
    assert entries == json.loads((STORED / "tuned.json").read_bytes())["entries"]


@pytest.mark.parametrize("folder", ["figures", "study/written", "study/race"])
def test_a_folder_opens_and_verifies(replicate, copy, folder):
    assert replicate("claims", "--dir", copy / folder).code == 0
    verified = replicate("verify", "--dir", copy / folder)
    assert verified.code == 0, verified.out + verified.err


def test_a_folder_of_figures_is_written_again(replicate, copy):
    assert replicate("pages", "--dir", copy / "figures").code == 0
    assert replicate("figures", "roots", "--paper", copy / "paper", "--out", copy / "figures").code == 0
    assert "H2" in replicate("claims", "--dir", copy / "figures").out


@pytest.mark.parametrize(("study", "folder"), [("study.toml", "written"), ("race.toml", "race")])
def test_a_study_runs_into_its_old_folder_and_keeps_its_columns(replicate, copy, study, folder):
    assert replicate("run", copy / "study" / study, "--out", copy / "study" / folder).code == 0
    old, new = (pd.read_csv(root / "study" / folder / "runs.csv") for root in (STORED, copy))
    assert set(old) <= set(new) and new.solver.tolist() == old.solver.tolist()
    assert (copy / "study" / folder / {"written": "ranking.md", "race": "table.md"}[folder]).exists()
