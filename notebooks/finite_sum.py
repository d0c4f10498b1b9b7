# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # SVAG and its relatives
#
# SVPAGMU takes its weight θ from SVAG, a stochastic gradient method for sums of N terms. Shi and Bai state that SVAG
# contains SAG and SAGA, and that it beats SVRG and the others. We test this where the optimum is known: on least
# squares and logistic regression.
#
# Each method is tuned until its search has settled, on other problems than the reported ones. SVAG must keep θ strictly
# between its two ends, since those are rivals here.

# %%
import pandas as pd

from replication.experiments.analysis.statistics import bands
from replication.experiments.paper.experiment import Experiment
from replication.papers import shi2021
from replication.papers.shi2021 import finite_sum_tasks as tasks
from replication.papers.shi2021.finite_sum_tuning import tuned
from replication.reports import Panel, lines

experiment = Experiment("finite_sum", shi2021.FOLDER)
losses, trials, passes = ["squares", "logistic"], experiment.size(None, 2), experiment.size(20, 6)
solvers, edges = {}, {}
for loss in losses:
    solvers[loss], edges[loss] = tuned(experiment.runner, loss, passes, trials)
seeds = range(experiment.size(20, 3))
runs = pd.concat(
    experiment.grid(tasks.fit, solver=solvers[loss], loss=loss, passes=passes, seed=seeds) for loss in losses
)

# %%
table = bands(runs, ["loss", "solver"], "gap", "passes")
titles = {"squares": "Least squares", "logistic": "Logistic regression"}
panels = [Panel("passes", "gap", titles[loss], {"loss": loss}, "y") for loss in losses]
thetas = " and ".join(f"{solvers[loss]['SVAG'].theta:g}" for loss in losses)
experiment.save(
    "finite_sum",
    lines(table, panels),
    table,
    "Stochastic gradient methods at equal work",
    f"Median and range over {len(seeds)} problems with N = {tasks.TERMS} and {tasks.FEATURES} features, "
    f"after tuning. SVAG's θ is {thetas}. SVRG's snapshot costs a pass. Gaps are relative "
    "to that of the start.",
    runs,
)
experiment.judge("S1", experiment.grid(tasks.identity, loss=losses, seed=experiment.seeds))
experiment.judge("S2", runs, [f"{setting} ({loss})" for loss in losses for setting in edges[loss]])
