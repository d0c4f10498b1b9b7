"""The committed figures are those of today's code, as far as a few seconds can show. If not, make them again.

Only early iterations are compared. Rounding has not grown by then, so other BLAS kernels give the same numbers.
"""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from replication import papers
from replication.experiments.folders import read_folder
from replication.experiments.paper import pages
from replication.experiments.paper.experiment import Experiment
from replication.experiments.paper.options import Options
from replication.experiments.runs.specs import described
from replication.papers.sha2007.tasks import descend
from replication.papers.shi2021 import tuning
from replication.papers.shi2021.experiment import NMFExperiment
from replication.papers.shi2021.tasks import fit

OUTDATED = "The committed figures are out of date. Make them again with the command in their manifest.json."
RTOL = 1e-5
FOLDERS = ["figures", "figures/real-data", "figures/kasai2018", "figures/ang2019", "figures/brunet2004"]


def check_band(committed, column, curves):
    """The committed median, least and greatest values are those of the curves, for as long as these last."""
    curves = np.array(curves)
    rows = committed[committed.iteration < curves.shape[1]].dropna(subset=column)
    assert len(rows) > 2
    for suffix, statistic in (("", np.median), ("_low", np.min), ("_high", np.max)):
        computed = statistic(curves, axis=0)[rows.iteration]
        np.testing.assert_allclose(computed, rows[column + suffix], rtol=RTOL, err_msg=OUTDATED)


def papers_of(folder):
    return papers.find(Options.from_recorded(read_folder(folder)[0]["options"], folder).paper)


@pytest.fixture(scope="module")
def experiment():
    return NMFExperiment("nmf_humidity", options=Options())


@pytest.mark.parametrize("method", ["MU", "PGD", "EG"])
def test_the_first_steps_of_the_qp_solvers(root, experiment, method):
    table = pd.read_csv(root / "figures/qp_convergence.csv")
    check_band(table[table.method == method], "gap", [descend(method, 40, seed)["gap"] for seed in experiment.seeds])


@pytest.mark.parametrize("name", tuning.KINDS)
def test_the_first_epochs_of_the_stochastic_solvers(root, experiment, name):
    table, data = pd.read_csv(root / "figures/nmf_fig5.csv"), experiment.data("humidity")
    solver = experiment.solvers("humidity", 15)[name]
    curves = [fit(data, solver, 15, 3, seed)["error"] for seed in experiment.seeds]
    check_band(table[(table.solver == name) & (table["rank"] == 15)], "error", curves)


@pytest.mark.parametrize("role", tuning.RANKS)
def test_the_tuned_settings(root, experiment, role):
    grids = read_folder(root / "figures")[0]["notebooks"][f"nmf_{role}"]["grids"]
    for rank in tuning.RANKS[role]:
        used = next(grid["solver"] for grid in grids if grid["task"] == "fit" and grid["rank"] == rank)
        tuned = json.loads(json.dumps(described(experiment.solvers(role, rank))))
        assert {name: used[name] for name in tuned} == tuned, OUTDATED


@pytest.mark.parametrize("name", FOLDERS)
def test_the_claims_and_their_rules(root, name):
    stated = []
    for paper in papers_of(root / name):
        load = Experiment("", paper.folder, Options()).load
        stated += [load(f"{paper.claims}:{function}") for function in paper.claim_functions.values()]
    judged = [(claim["id"], claim["claim"], claim["rule"]) for claim in read_folder(root / name)[1]]
    assert judged == [(claim.id, claim.statement, claim.rule) for claim in stated], OUTDATED


def test_the_article_reports_the_committed_results(root, tmp_path):
    def words(folder):
        return re.sub(r"<style>.*?</style>|<[^>]*>|\s", "", (folder / "article.html").read_text("utf-8"), flags=re.S)

    copy = shutil.copytree(root / "figures", tmp_path / "figures", ignore=shutil.ignore_patterns("*leaderboard"))
    assert pages.write(papers.find(), copy) is None, OUTDATED
    assert words(copy) == words(root / "figures"), "The article is out of date. Run `replicate pages`."
