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
# # A fair comparison, and what to use today
#
# Curves that overlap hide who is ahead. Here SVPAGMU's error is set against each rival's, seed by seed, in three ways:
# after equal iterations; after equal passes over the data, where a snapshot costs one; and after equal time. Left of
# zero, SVPAGMU is ahead. The upper panels are our reading with a snapshot, and the lower ones that with a table.

# %%
import pandas as pd

from replication import nmf
from replication.experiments.analysis.statistics import bands
from replication.papers.shi2021 import rivals, tuning
from replication.papers.shi2021.experiment import NMFExperiment
from replication.reports import Panel, intervals, lines

experiment = NMFExperiment("nmf_contest")
shared = pd.concat([experiment.compare_solvers(role) for role in tuning.RANKS], ignore_index=True)
shared = shared[shared.solver.isin(tuning.KINDS)]
table = rivals.changes(shared)
measures = {"by_epochs": "iterations", "by_gradients": "passes", "seconds_equal": "time"}
panels = [
    Panel(column + suffix, "row", f"{reading}: {measure}")
    for reading, suffix in (("Snapshot", ""), ("Table", "_table"))
    for column, measure in measures.items()
]
rows = table.assign(row=table.problem + ": " + table.solver)
experiment.save(
    "nmf_contest",
    intervals(rows, panels, "Change of error (%)", columns=3),
    table,
    "Both readings of SVPAGMU against each rival, at equal iterations, passes and time",
    f"Paired changes at the stored H, with 95% intervals over {len(experiment.seeds)} seeds.",
    shared,
)

# %% [markdown]
# ## Beside MU and HALS
#
# The stochastic solvers are meant to improve on Lee and Seung's update. A reader with data to factorise also wants to
# know how they compare with the best full-batch method, which is what `"auto"` runs.

# %%
parts = [shared[shared["rank"] == 30]]
for role in tuning.RANKS:
    parts.append(experiment.fits(role, 30, {"MU": nmf.MU()}, epochs=4 * experiment.epochs, timed=True))
    parts.append(
        experiment.fits(role, 30, {"auto": nmf.HALS(mixed_precision=True)}, epochs=2 * experiment.epochs, timed=True)
    )
runs = pd.concat(parts, ignore_index=True)
table = bands(runs, ["data", "solver"], "error", "seconds", "floor")
panels = [Panel("seconds", "error", data, {"data": data}, "x", zoom=True) for data in runs.data.unique()]
last = runs.groupby(["data", "solver"], sort=False).final.median()
best = "; ".join(f"{solver} with {last[data, solver]:.4f} on {data}" for data, solver in last.groupby("data").idxmin())
experiment.save(
    "nmf_today",
    lines(table, panels),
    table,
    "All solvers by time, K = 30",
    f"Median and range over {len(experiment.seeds)} seeds, on one thread: {experiment.epochs} iterations of the "
    f"stochastic solvers, {4 * experiment.epochs} of MU and {2 * experiment.epochs} of auto (HALS). "
    f"The lowest errors are those of {best}.",
    runs,
)
experiment.judge("N1", runs)
