import numpy as np
import pandas as pd
import pytest

from replication import datasets, nmf
from replication.experiments.paper.tuned import Tuned
from replication.papers.shi2021 import FOLDER, tuning
from replication.papers.shi2021.tasks import fit

DATA = datasets.Dataset("random", np.random.default_rng(0).random((12, 90)))


class Recording:
    """Stands in for the runner, and remembers what it was asked to run."""

    def __init__(self):
        self.seen = []

    def results(self, specs, label, alone):
        self.seen += [spec.arguments for spec in specs]
        return [spec.task(**spec.arguments) for spec in specs]


def test_tuning_is_equal_uses_other_seeds_and_keeps_the_best():
    runner = Recording()
    tuned = tuning.search(runner, [(DATA, 2)], trials=6, epochs=2, steadiness_seeds=[1002])
    table = pd.DataFrame(runner.seen).assign(kind=lambda t: t.solver.map(lambda s: (type(s).__name__, s.batch_size)))
    assert set(table.groupby("kind").solver.nunique()) == {6} and table.seed.min() >= 15
    assert all(each.theta_min < each.theta_max for each in table.solver if isinstance(each, nmf.SVPAGMU))
    assert all(each.decay < 1 for each in table.solver)
    scores = {
        solver: np.mean([np.log(fit(DATA, solver, 2, 2, seed)["final"]) for seed in tuning.SEEDS])
        for solver in table.solver[table.kind == ("SMU", 20)]
    }
    assert tuning.best_solver(tuned.matching(DATA.sha256, 2), "SMU", 20) == min(scores, key=scores.get)


def test_edges_are_named():
    assert tuning.edges(nmf.SVPAGMU(decay=0.97, theta_min=0.6, theta_max=0.8, epsilon=0.3)) == ["α = 1", "ε = 0.3"]


@pytest.mark.parametrize(
    ("role", "name", "file"),
    [
        ("faces", "orl", None),
        ("humidity", "humidity-synthetic", None),
        ("humidity", "china-cswd", "china_cswd_rh.csv"),
    ],
)
def test_the_named_data_sets_are_tuned_in_full(role, name, file, data_file, monkeypatch):
    if file:
        monkeypatch.setenv("REPLICATION_DATA", str(data_file(file).parent))
    tuned, data = Tuned.read(FOLDER / "tuned.json"), datasets.load(name, nonnegative=True)
    for rank in tuning.RANKS[role]:
        entries = tuned.matching(data.sha256, rank)
        assert {entry["solver"] for entry in entries} == set(tuning.KINDS)
        assert all(entry["settled"] for entry in entries)
        assert all(entry["rise"] <= tuning.LARGEST_RISE and entry["settings"]["decay"] < 1 for entry in entries)
