import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from replication.experiments.runs.runner import Runner
from replication.experiments.studies import comparing, tuning
from replication.experiments.studies.judging import judge
from replication.experiments.studies.study_file import read_study


@pytest.fixture
def V(tmp_path, monkeypatch):
    """A small matrix in V.npy, in the folder that the test works in."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    matrix = rng.random((20, 3)) @ rng.random((3, 40)) + 0.1 * rng.random((20, 40))
    np.save("V.npy", matrix)
    return matrix


@pytest.fixture
def read(V):
    """It reads a study. If the text has no data, the study is on V.npy at rank 3."""

    def study(text):
        content = tomllib.loads(text)
        content.setdefault("data", {"V": {"source": "V.npy", "rank": 3}})
        return read_study({"seeds": 2} | content, "study.toml", Path())

    return study


@pytest.fixture
def results_of(read, worker):
    """It runs a study up to its tidy tables, and draws nothing."""

    def results(text):
        study, runner = read(text), Runner(worker)
        tuned = tuning.tune(study, runner)
        results = comparing.tabulate(study, tuned, comparing.make_runs(study, tuned, runner))
        return replace(results, claims=judge(study, results.runs))

    return results
