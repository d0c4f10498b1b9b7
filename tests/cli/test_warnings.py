"""The commands and the studies show what a result warns of."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

V = np.random.default_rng(0).poisson(3, (3, 8)) + 1.0


@pytest.fixture
def spelt_differently(replicate):
    pd.DataFrame(V, ["A[C>A]A", "A[C>A]C", "A[C>A]G"]).add_prefix("s").to_csv("V.csv")
    pd.DataFrame(V[:, :2], ["C>A / ACA", "C>A / ACC", "C>A / ACG"], ["SBS1", "SBS5"]).to_csv("W.csv")


def test_rows_that_share_no_label_are_matched_by_position_with_a_warning(replicate, spelt_differently):
    fit = replicate("factorize", "V.csv", "--rank", 3, "--fixed-w", "W.csv", "--out", "fit", "--json")
    for done in (fit, replicate("solve", "W.csv", "V.csv", "--nnls"), replicate("transform", "fit", "W.csv")):
        (line,) = [each for each in done.err.splitlines() if each.startswith("Warning: ")]
        assert done.code == 0 and "'A[C>A]A'" in line and "'C>A / ACA'" in line and "by position" in line
    assert "by position" in json.loads(fit.out)["warnings"][0]
    assert list(pd.read_csv("fit/W.csv"))[1:] == list(pd.read_csv("fit/top_rows.csv"))[1:]
    for folder in ("fit", "results/W-transformed"):
        assert pd.read_csv(f"{folder}/H.csv").label.tolist() == ["SBS1", "SBS5", "component 3"]


def test_transform_of_a_file_the_wrong_way_round(replicate):
    np.save("V.npy", V), np.save("turned.npy", V.T)
    replicate("factorize", "V.npy", "--rank", 2, "--out", "fit")
    assert "--transpose" in replicate("transform", "fit", "turned.npy").err


def test_a_study_lists_the_warnings_of_its_data_and_of_its_runs(replicate, spelt_differently):
    options = "--rank 3 --fixed-w W.csv --l1 0,1 --solver mu --seeds 2 --max-epochs 3"
    done = replicate("compare", "V.csv", *options.split())
    assert "no minimum" in done.out and "by position" in done.out
    assert pd.read_csv("results/compare/runs.csv").warnings.str.contains("no minimum").all()
    assert "no minimum" in Path("results/compare/index.html").read_text("utf-8")


def test_names_that_the_manual_gives_are_taken(replicate):
    assert "@article{lee1999" in replicate("cite", "lee1999").out
    assert replicate("compare", "qp-obstacle", "--solver", "pgd", "--seeds", 1, "--max-epochs", 2).code == 0


def test_numba_that_is_switched_off_gets_a_plain_message():
    command = [sys.executable, "-m", "replication.cli", "factorize", "planted", "--rank", "2"]
    done = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True)
    assert done.returncode == 1 and "Unset NUMBA_DISABLE_JIT" in done.stderr and "Traceback" not in done.stderr
