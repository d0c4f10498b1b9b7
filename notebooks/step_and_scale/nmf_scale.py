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
# # When does sampling pay?
#
# Stochastic methods are meant for large data, yet the paper's matrices have a few hundred columns. We cut from a
# thousand to a million patches out of the faces, and give every solver the same passes over them, and the same seconds.
#
# Each solver is tuned for its error after those passes, on other seeds, and may take an α above 1. At 1000 columns the
# search covers all its settings and goes on until it has settled. Up to 100,000 it starts from the settings for the
# size before, and tries larger batches and a shorter step. A million columns take those for 100,000, with ten times the
# batch. At every size the batch is at least a thousandth of the columns.

# %%
import pandas as pd

from replication import nmf
from replication.experiments.analysis.statistics import bands
from replication.experiments.paper.experiment import Experiment
from replication.papers.shi2021 import rivals
from replication.papers.shi2021.step_and_scale import FOLDER, patch_runs, tuning
from replication.reports import Panel, lines, outcomes

experiment = Experiment("nmf_scale", FOLDER)
faces, passes, microseconds = experiment.data("faces"), experiment.size(10, 4), 5
sizes = experiment.size([1000, 10_000, 100_000, 1_000_000], [500, 1000])
solvers = tuning.tuned(experiment.runner, faces, sizes, passes, experiment.size(None, 2))
setting = {"data": faces, "passes": passes, "seed": experiment.seeds}
runs = pd.concat(
    experiment.grid(
        patch_runs.within_budgets, True, columns=N, solver=solvers[N], allowed_seconds=microseconds * N / 1e6, **setting
    )
    for N in sizes
)

# %%
table = bands(runs, ["solver", "columns"], "error").merge(bands(runs, ["solver", "columns"], "seconds_error"))
panels = [
    Panel("columns", "error", f"After {passes} passes", log="x"),
    Panel("columns", "seconds_error", f"After {microseconds} µs for each column", log="xy", axes={"ylabel": ""}),
]
experiment.save(
    "nmf_scale",
    lines(table, panels),
    table,
    f"The error by the number of columns, on {patch_runs.SIDE}×{patch_runs.SIDE} patches, K = {patch_runs.RANK}",
    f"Median and range over {len(experiment.seeds)} seeds, after the last epoch that ends within the budget. A "
    "snapshot costs a pass. The solvers were tuned for the passes, and the times are those of one thread. One that "
    "ends no epoch in time keeps the error of its start, and one with a failed run has no mark in (A).",
    runs,
)

# %% [markdown]
# ## Where the methods break down, and why
#
# With their default step and a fixed batch, the stochastic methods get worse as N grows. An aged snapshot would be the
# obvious cause. But then SMU, which has no snapshot, should be safe.
#
# There is another. WH does not change if a column of W grows and its row of H shrinks, so nothing holds the lengths of
# W's columns, and they wander a little in each step. A column of H that was stored early in an epoch then belongs to
# another W. If that is the cause, W is still good at its own best H, and holding the lengths is a cure.

# %%
epochs, parts = experiment.size(5, 2), []


def at_best_H(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.assign(error=runs.at_best_H)


def against_mu(runs: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """The outcome of each setting, with its median error and drift. A run that diverged has no error."""
    keys = ["solver", "columns", "batch_size"]
    last = runs.assign(error=runs.error.str[-1].mask(runs.status == "diverged"))
    medians = last.groupby(keys, sort=False)[["error", "drift"]].median(skipna=False).reset_index()
    return rivals.against(runs, baseline, keys).merge(medians)


for N in experiment.size([1000, 10_000, 100_000], [1000]):
    setting = {"data": faces, "columns": N, "epochs": epochs, "seed": experiment.seeds}
    baseline = experiment.grid(patch_runs.drift, solver={"MU": nmf.MU()}, **setting)
    for size in (size for size in (1, 10, 100, 1000) if 10_000 * size >= N):
        solvers = {
            "SMU": nmf.SMU(batch_size=size),
            "SVPAGMU": nmf.SVPAGMU(batch_size=size),
            "SVRMU": nmf.SVRMU(batch_size=size),
            "Fixed lengths": patch_runs.FixedLengths(nmf.SVRMU(batch_size=size)),
        }
        runs = experiment.grid(patch_runs.drift, solver=solvers, **setting).assign(batch_size=size)
        rescored = at_best_H(runs[runs.solver == "SVRMU"]).assign(solver="Best H")
        parts += [against_mu(runs, baseline), against_mu(rescored, at_best_H(baseline))]
table = pd.concat(parts, ignore_index=True)
texts = table.error.map(lambda error: f"{error:.2f}"[1:] if error < 0.995 else "×")
panels = [
    Panel("batch_size", "columns", name, {"solver": name}, axes={"xlabel": "Batch, b", "ylabel": "Columns, N"})
    for name in table.solver.unique()
]
experiment.save(
    "nmf_breakdown",
    outcomes(table.assign(text=texts), panels),
    table,
    "Where the stochastic updates break down, with two controls for SVRMU",
    f"The median relative error over {len(experiment.seeds)} seeds after {epochs} epochs at α = 1; × marks one of 1 or "
    "more. The colour compares it with MU's after as many epochs. (D) is SVRMU with the lengths of W's columns held "
    "fixed. (E) scores the W of (C) at its best H, and MU's likewise.",
    runs,
)
