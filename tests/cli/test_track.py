"""`replicate track` follows a user's solver over their own commits."""

import json
import subprocess
from pathlib import Path

import pandas as pd
import pytest

STUDY = """
seeds = 3
budget.epochs = 5
data.planted = { source = "planted:rows=10,columns=20,rank=2,noise=0.1", rank = 2 }
solver.mine.use = "mine.py:Mine"
solver.mu.use = "mu"
"""
SOLVER = """
from steps import POWER

class Mine:
    def iterates(self, problem, W, H, rng):
        while True:
            H *= ((W.T @ problem.V) / (W.T @ W @ H)) ** POWER
            W *= ((problem.V @ H.T) / (W @ H @ H.T)) ** POWER
            yield W, H
"""


def git(*arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def commits(tmp_path, monkeypatch):
    """The step is good, poor, good, good with a comment, and broken. The working tree has a further edit."""
    monkeypatch.chdir(tmp_path)
    git("init")
    Path("paper").mkdir()
    Path("paper/mine.py").write_text(SOLVER)
    made = []
    for text in ("POWER = 1", "POWER = 0.1", "POWER = 1", "POWER = 1  # This is best.", "POWER ="):
        Path("paper/steps.py").write_text(text)
        git("add", ".")
        git("commit", "-m", text)
        made.append(git("rev-parse", "HEAD"))
    Path("paper/steps.py").write_text("POWER = 0.5")
    Path("paper/study.toml").write_text(STUDY)
    return made


def test_each_commit_runs_its_own_code_and_the_working_tree_is_left_alone(commits, replicate):
    before = git("status", "--porcelain"), git("diff"), git("rev-parse", "HEAD")
    out = Path(".git/out")
    done = replicate("track", "paper/study.toml", "--out", out)
    assert done.code == 1 and "3 runs failed" in done.out
    assert (git("status", "--porcelain"), git("diff"), git("rev-parse", "HEAD")) == before
    history = pd.read_csv(out / "history.csv")
    errors = history[history.label == "mine"].groupby("commit", sort=False).error.mean()
    assert list(errors.index) == commits and (out / "history.png").exists()
    assert errors.iloc[0] == errors.iloc[2] == errors.iloc[3] < 0.9 * errors.iloc[1] and pd.isna(errors.iloc[4])
    assert json.loads((out / "manifest.json").read_text())["users_commit"] == f"{commits[-1]}+changes"


@pytest.mark.parametrize(("last", "code"), [(1, 1), (2, 0), (3, 0)])
def test_only_a_worse_last_commit_fails(commits, replicate, last, code):
    assert replicate("track", "paper/study.toml", f"{commits[last - 1]}..{commits[last]}").code == code


def test_an_unknown_range_is_explained(commits, replicate):
    done = replicate("track", "paper/study.toml", "nowhere..HEAD")
    assert done.code == 1 and "git knows no commits" in done.err
