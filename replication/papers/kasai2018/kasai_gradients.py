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
# # Does variance reduction speed up the stochastic multiplicative update?
#
# Kasai's face demo sets SMU against SVRMU by the number of gradients. We run it from several starts, and add the
# accelerated form, which repeats the update of h. All solvers are scored after every six passes over the data.

# %%
from dataclasses import replace

import pandas as pd

from replication.experiments.analysis.statistics import bands
from replication.experiments.paper.experiment import Experiment
from replication.reports import Panel, lines

experiment = Experiment("kasai_gradients")
tasks = experiment.load("tasks.py")
data, rounds = tasks.prepared(experiment.data("faces")), experiment.size(tasks.ROUNDS, 4)
setting = {"data": data, "rank": tasks.RANK, "rounds": rounds, "seed": experiment.seeds}


def curves(runs: pd.DataFrame) -> pd.DataFrame:
    """The start is left out, since it lies far above the rest."""
    return bands(runs, ["solver"], "error", "passes").query("iteration > 0")


def late_axes(table: pd.DataFrame) -> dict[str, object]:
    """Limits that show the last three quarters of the run, where the curves differ by a few percent."""
    late = table[table.iteration >= rounds // 4]
    return {
        "xlim": (late.passes.min(), 1.02 * late.passes.max()),
        "ylim": (0.99 * late.error_low.min(), 1.01 * late.error_high.max()),
    }


def last_errors(table: pd.DataFrame) -> str:
    last = table[table.iteration == rounds]
    return "; ".join(f"{error:.4f} for {name}" for name, error in zip(last.solver, last.error, strict=True))


solvers = {name: tasks.SOLVERS[name] for name in ("SMU", "SVRMU", "Accelerated SVRMU")}
demo = experiment.grid(tasks.fit, solver=solvers, **setting)
table = curves(demo)
panels = [
    Panel("passes", "error", "The whole run", log="x"),
    Panel("passes", "error", "Its last three quarters", axes=late_axes(table)),
]
experiment.save(
    "kasai_demo",
    lines(table, panels),
    table,
    f"SMU and SVRMU in the setting of Kasai's face demo, K = {tasks.RANK}",
    f"Median and range over {len(experiment.seeds)} seeds. The last errors are {last_errors(table)}.",
    demo,
)

# %% [markdown]
# ## The dull explanations
#
# SVRMU differs from SMU in more than its variance. At α = 1 its step is about a third as long, and its accelerated form
# also works harder on h. So we give SMU the shorter step, and then the repeated updates. We also tune α and its decay
# for all four, on another seed, until each search has settled.

# %%
shorter = {"SMU, α = 1/3": replace(tasks.SOLVERS["SMU"], step_ratio=1 / 3)}
short_step = experiment.grid(tasks.fit, solver=shorter, **setting)

step_ratios, parts = experiment.load("tuning.py:step_ratios"), []
for entry in experiment.tuned("faces", tasks.RANK):
    solver = replace(tasks.SOLVERS[entry["solver"]], **entry["settings"])
    runs = experiment.grid(tasks.fit, solver={entry["solver"]: solver}, **setting)
    at_edge = not min(step_ratios(solver)) < solver.step_ratio < max(step_ratios(solver))
    parts.append(runs.assign(step_ratio=solver.step_ratio, decay=solver.decay, at_edge=at_edge))
tuned = pd.concat(parts)

same_step, after_tuning = curves(pd.concat([demo[demo.solver != "Accelerated SVRMU"], short_step])), curves(tuned)
table = pd.concat([same_step.assign(tuned=False), after_tuning.assign(tuned=True)])
panels = [
    Panel("passes", "error", "SMU at SVRMU's effective step", {"tuned": False}, "x"),
    Panel("passes", "error", "The last three quarters of (A)", {"tuned": False}, axes=late_axes(same_step)),
    Panel("passes", "error", "After equal tuning of α", {"tuned": True}, "x"),
    Panel("passes", "error", "The last three quarters of (C)", {"tuned": True}, axes=late_axes(after_tuning)),
]
experiment.save(
    "kasai_controls",
    lines(table, panels),
    table,
    f"SVRMU against SMU with the same advantages, K = {tasks.RANK}",
    f"Median and range over {len(experiment.seeds)} seeds. After tuning, the last errors are "
    f"{last_errors(after_tuning)}.",
    tuned,
)
experiment.judge("K1", demo, tuned)
experiment.judge("K2", demo, tuned)
experiment.judge("K3", demo, tuned, short_step)
