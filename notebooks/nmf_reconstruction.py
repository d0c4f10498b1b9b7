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
# # Testing our reconstruction of SVPAGMU
#
# The paper puts SVPAGMU's gain down to the switch of θ. There are two duller explanations. A weight c = θ/N below 1
# lengthens the step by 3/(2c + 1), which a larger α would do as well. And one fixed θ might be as good as two.
#
# So we set each of our readings against the solver that it becomes at θ = N: SVRMU for the snapshot, and SAGMU for the
# table. Beside it go that solver at the same effective step, and a grid of fixed θ. The faces cost six times as much as
# humidity, so they get fewer seeds.

# %%
from dataclasses import replace

import pandas as pd

from replication.papers.shi2021 import controls, rivals, tuning
from replication.papers.shi2021.experiment import NMFExperiment
from replication.reports import Panel, intervals, outcomes

experiment = NMFExperiment("nmf_reconstruction")
seeds = {"faces": experiment.seeds[:4], "humidity": experiment.seeds}
runs = pd.concat([controls.runs_of(experiment, role, 30, own) for role, own in seeds.items()], ignore_index=True)
tables, panels = [], []
for (reading, data), group in runs.sort_values("reading", kind="stable").groupby(["reading", "data"], sort=False):
    is_parent = group.variant == controls.PARENT
    tables.append(rivals.against(group[~is_parent], group[is_parent], ["data", "reading", "variant", "solver"]))
    title = f"{rivals.short(data)}, {rivals.READINGS[reading]}"
    panels.append(Panel("change", "row", title, {"data": data, "reading": reading}))
table = pd.concat(tables, ignore_index=True)
stable = table.outcome != "unstable"
rows = table.assign(
    row=table.solver.where(stable, table.solver + " (" + table.unstable.astype(str) + " unstable)"),
    solver=table.variant,
    **{column: table[column].where(stable) for column in ("change", "change_low", "change_high")},
)
figure = intervals(rows, panels, "")
for ax, panel in zip(figure.axes, panels, strict=True):
    ax.axvspan(-rivals.MARGIN, rivals.MARGIN, color="#dcdcdc", alpha=0.5, lw=0, zorder=0)
    ax.set_xlabel(f"Error against {tuning.PARENTS[panel.where['reading']]}'s (%)", fontsize=8)
experiment.save(
    "nmf_theta",
    figure,
    table,
    "SVPAGMU's switch against a longer step and against fixed θ, K = 30",
    f"Paired changes at the stored H with 95% intervals, over {len(seeds['faces'])} seeds on the faces and "
    f"{len(seeds['humidity'])} on humidity. The grey band is the margin of {rivals.MARGIN}%. The second row of each "
    "panel has the switch's effective step; an α above 1 is our extension. A variant with an unstable run has no mark.",
    runs,
)
experiment.judge("N10", runs)

# %% [markdown]
# ## A map of the settings
#
# The paper's θmin and ε are lost, so we try a grid of them on humidity at K = 15. At each batch size SVPAGMU takes the
# tuned α and ρ of SVRMU, and θmax = N, so that the switch is the only difference. The grid ends at ε = 1:
# well above it the switch never acts, and SVPAGMU is SVRMU.

# %%
found, tables, tuned = [], [], experiment.solvers("humidity", 15)
for size in experiment.size((20, 40, 80), (20, 80)):
    svrmu = replace(tuned["SVRMU"], batch_size=size)
    start = replace(tuned["SVPAGMU"], batch_size=size, step_ratio=svrmu.step_ratio, decay=svrmu.decay, theta_max=1.0)
    baseline = experiment.fits("humidity", 15, {"SVRMU": svrmu})
    for c in experiment.size((0.9, 0.6, 0.3, 0.1), (0.9, 0.3)):
        solvers = {epsilon: replace(start, theta_min=c, epsilon=epsilon) for epsilon in (0.1, 0.3, 1.0)}
        runs = experiment.fits("humidity", 15, solvers, give_up=True)
        found.append(runs := runs.assign(batch_size=size, theta_min=c, epsilon=runs.solver))
        tables.append(rivals.against(runs, baseline, ["batch_size", "theta_min", "epsilon"]))
table, axes = pd.concat(tables, ignore_index=True), {"xlabel": "ε", "ylabel": "θmin/N"}
stable = table.outcome != "unstable"
details = table.change.map("{:+.2f}%".format).where(stable, "in " + table.unstable.astype(str))
panels = [
    Panel("epsilon", "theta_min", f"Batches of {b}", {"batch_size": b}, axes=axes) for b in table.batch_size.unique()
]
experiment.save(
    "nmf_map",
    outcomes(table.assign(text=table.outcome + "\n" + details), panels),
    table,
    "SVPAGMU's error against SVRMU's, by its settings, K = 15",
    f"A cell wins or loses if its 95% interval over {len(experiment.seeds)} paired seeds lies beyond "
    f"±{rivals.MARGIN}%, and is equivalent if it lies within. It is unstable if a run failed, or ended far above its "
    "own best.",
    *found,
)
