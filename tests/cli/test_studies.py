"""`replicate new`, `run` and `verify`, as a user meets them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from replication import experiments

STUDY = """
title = "<b>$x_1$ & 100%"
seeds = 2
reference = "mine"
claims = "claims.py"
keep_factors = true
tolerances = [0.1]
budget = { epochs = 5, seconds = 0.2 }
tuning = { trials = 2, seeds = 1 }
data.small = { source = "planted:rows=20,columns=30,rank=2,noise=0.1", rank = 2 }
solver.mine = { use = "mine.py:Momentum", tune = { momentum = [0.1, 0.5] } }
solver.mu.use = "mu"
solver.peer.use = "sklearn-cd"
"""
HANGING = """
import os, time

class Hangs:
    def iterates(self, problem, W, H, rng):
        open(f"{os.getpid()}.pid", "w").close()
        time.sleep(600)
        yield W, H
"""


def test_a_study_from_new_to_verify(replicate):
    assert replicate("new", "paper").code == 0 and "not overwritten" in replicate("new", "paper").err
    Path("paper/study.toml").write_text(STUDY)
    outcome = experiments.run("paper/study.toml", out="paper/out")
    runs = pd.read_csv("paper/out/runs.csv")
    assert len(runs) == len(outcome.runs) == 12 and runs.relative_error.notna().all()
    assert (runs.seconds[runs.budget == "seconds"] <= 0.2).all()
    starts = outcome.curves[outcome.curves.epochs == 0].groupby("seed").error
    np.testing.assert_allclose(starts.min(), starts.max())
    assert np.load(Path("paper/out", runs.factors[0]))["W"].shape == (20, 2)
    assert "pedregosa2011" in Path("paper/out/references.bib").read_text("utf-8")
    assert "C1 " in replicate("claims", "--dir", "paper/out").out
    assert str(Path.cwd()) not in Path("paper/out/manifest.json").read_text("utf-8")

    shutil.copytree("paper/out", "copy")
    assert replicate("verify", "--dir", "copy").code == 0
    runs.assign(error=runs.error * 1.01).to_csv("paper/out/runs.csv", index=False)
    Path("paper/out/table-epochs-error.tex").write_text("Ours is best.")
    Path("paper/mine.py").write_text(Path("paper/mine.py").read_text("utf-8") + "# An edit.", "utf-8")
    done = replicate("verify", "--dir", "paper/out")
    assert done.code == 1 and [line.partition(":")[0] for line in done.out.splitlines()[:-1]] == [
        "code",
        "table-epochs-error.tex",
        "runs.csv",
    ]


def test_a_qp_study_takes_the_users_files(replicate):
    Path("A.csv").write_text(",u,v\nv,0,1\nu,2,0\n")
    Path("b.csv").write_text("name,b\nv,-3\nu,-1\n")
    Path("qp.toml").write_text(
        'problem = "qp"\nseeds = 2\nmetrics = ["kkt_residual"]\ndata.own = { A = "A.csv", b = "b.csv" }\n'
        'solver.mu.use = "mu"\nsolver.scipy.use = "scipy"\nsolver.lbfgsb.use = "l-bfgs-b"'
    )
    assert replicate("run", "qp.toml", "--quick").code == 0
    runs = pd.read_csv("results/qp-quick/runs.csv")
    assert runs.objective.tolist() == pytest.approx([-4.75] * 6, rel=1e-3) and runs.kkt_residual.notna().all()
    assert json.loads(Path("results/qp-quick/manifest.json").read_bytes())["options"] == {"quick": True}


@pytest.mark.skipif(os.name != "posix", reason="It sends signals.")
@pytest.mark.parametrize("stop", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_a_stop_ends_the_workers_and_keeps_the_finished_runs(tmp_path, stop):
    (tmp_path / "mine.py").write_text(HANGING)
    options = "compare planted --rank 2 --seeds 2 --solver mu --solver mine:Hangs --jobs 2"
    command = subprocess.Popen(
        [sys.executable, "-m", "replication.cli", *options.split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    store = Path(os.environ["REPLICATION_CACHE"], "runs")
    while len(list(tmp_path.glob("*.pid"))) < 2 or len(list(store.glob("[!.]*.npz"))) < 2:
        assert command.poll() is None
        time.sleep(0.1)
    command.send_signal(stop)
    # The workers share this pipe, so it closes only when they have ended too. They would otherwise sleep for minutes.
    errors = command.communicate(timeout=60)[1]
    assert command.returncode == (130 if stop == signal.SIGINT else -stop) and b"Traceback" not in errors
