"""The committed leaderboards are those of today's solvers. A part of each is run again, with its tuned settings."""

import json
import tomllib

import pandas as pd
import pytest

from replication import experiments, peers
from replication.experiments.folders import read_manifest
from replication.experiments.tuning import Tuned

BOARDS = ("leaderboard", "qp-leaderboard", "model-leaderboard")
# Each part has its board, its data with the file that this needs, and the solvers to run if not all of ours.
PARTS = [
    ("leaderboard", "orl", None, None),
    ("leaderboard", "tdt2", "TDT2.mat", ("auto", "hals", "mu")),
    ("qp-leaderboard", "random", None, None),
    ("qp-leaderboard", "deblurring", None, None),
    ("model-leaderboard", "coil20", "COIL20.mat", None),
]


def study_of(root, board):
    return tomllib.loads((root / "benchmarks" / f"{board}.toml").read_text("utf-8"))


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {as_toml(each)}' for key, each in value.items()) + "}"
    return json.dumps(value)


@pytest.mark.parametrize("board", BOARDS)
def test_a_leaderboard_was_made_by_today_s_study_file(root, board):
    assert read_manifest(root / "figures" / board)["study"] == study_of(root, board), f"Run `make {board}`."


@pytest.mark.parametrize(("board", "data", "file", "names"), PARTS)
def test_our_solvers_still_give_the_committed_errors(root, tmp_path, data_file, monkeypatch, board, data, file, names):
    if file:
        monkeypatch.setenv("REPLICATION_DATA", str(data_file(file).parent))
    study, folder = study_of(root, board), root / "figures" / board
    committed = pd.read_csv(folder / "runs.csv").query("data == @data and seed == 0 and budget != 'seconds'")
    problem, budget = committed.problem.iloc[0], committed.budget.iloc[0]
    entries = Tuned.read(folder / "tuned.json").entries
    tuned = {
        each["solver"]: each["settings"] for each in entries if (each["data"], each["budget"]) == (problem, budget)
    }
    solvers = {
        name: entry | {"set": tuned.get(name, {}), "tune": False}
        for name, entry in study["solver"].items()
        if entry["use"] not in {*peers.NMF_PEERS, *peers.QP_PEERS, *peers.CLUSTERERS} and name in (names or [name])
    }
    study |= {"seeds": 1, "budget": {budget: study["budget"][budget]}, "data": {data: study["data"][data]}}
    if "metrics" in study:  # Only one data set, which no part has, holds the true components.
        study["metrics"] = [name for name in study["metrics"] if name != "spectral_angle"]
    lines = [f"{key} = {as_toml(value)}" for key, value in (study | {"solver": solvers}).items() if key != "tuning"]
    (tmp_path / "part.toml").write_text("\n".join(lines), "utf-8")
    today = experiments.run(tmp_path / "part.toml", out=tmp_path / "out").runs.set_index("solver").error
    expected = committed.set_index("solver").error[list(solvers)].to_dict()
    assert today.to_dict() == pytest.approx(expected, rel=2e-4, abs=1e-9, nan_ok=True), f"Run `make {board}`."
