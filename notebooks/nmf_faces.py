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
# # Stochastic NMF on faces: Figs. 2–4
#
# Is SVPAGMU better than SMU, SVRMU and SAGMU? Each has been tuned on other seeds until its search settled. They
# use batches of 20 columns and, for each seed, the same start. An iteration visits each column once. No fit of rank
# K can go under the truncated SVD's error, which is drawn as a floor.
#
# Errors are taken at the stored H. Each column of it was last updated with its batch, and so is up to an epoch older
# than W. SVPAGMU appears in both of our readings: with the snapshot that the paper names, and with SVAG's table. The
# curves nearly coincide, so the lower panels show each one's distance from SMU's.

# %%
from dataclasses import replace

import numpy as np
import pandas as pd

from replication import nmf
from replication.experiments.analysis.statistics import bands
from replication.papers.shi2021 import rivals
from replication.papers.shi2021.experiment import NMFExperiment
from replication.papers.shi2021.sensitivity import standings
from replication.papers.shi2021.tasks import inner_steps
from replication.reports import Panel, lines

experiment = NMFExperiment("nmf_faces")
faces, compared = experiment.data("faces"), experiment.compare_solvers("faces")
table = experiment.curves(compared)
panels = [Panel("iteration", "error", "By iteration", zoom=True), Panel("seconds", "error", "By time", zoom=True)]
differences = [Panel("iteration", "change", "At equal iterations"), Panel("seconds", "seconds_change", "At equal time")]
experiment.save(
    "nmf_fig2",
    lines(table, panels + differences),
    table,
    "Fig. 2. The stochastic solvers on faces, K = 30",
    f"Above, the median and range over {len(experiment.seeds)} seeds, at the stored H. Below, the paired change from "
    f"SMU's error with its 95% interval. The order of the last errors is {rivals.ranking(compared)}, where < is a win "
    f"by {rivals.MARGIN}%.",
    compared,
)
experiment.judge("N2", compared, standings.summary(faces.title, "faces"))
experiment.judge("N3", compared)

# %% [markdown]
# ## The rank
#
# More components can fit more, and each costs time. How much of that shows within the iterations allowed? The seeds
# are new: with those of Fig. 2, the stored runs at K = 30 would be reused, and not timed beside the others.

# %%
svpagmu, seeds = {"SVPAGMU": experiment.solvers("faces", 30)["SVPAGMU"]}, range(experiment.size(4, 2))
runs = experiment.fits("faces", [20, 30, 40, 50], svpagmu, seed=[len(experiment.seeds) + s for s in seeds], timed=True)
table = bands(runs.assign(K="K = " + runs["rank"].astype(str)), ["K"], "error", "seconds")
last = ", ".join(f"{error:.4f}" for error in runs.groupby("rank").final.median())
experiment.save(
    "nmf_fig3",
    lines(table, panels, "K"),
    table,
    "Fig. 3. SVPAGMU on faces, by rank",
    f"Median and range over {len(seeds)} seeds, at the stored H. From K = 20 to 50 the last errors are {last}.",
    runs,
)
experiment.judge("N4", runs)

# %% [markdown]
# ## Inside an iteration
#
# We score every inner step, and subtract the best objective that the fast solver finds from three starts. The stored H
# lags behind W, and that alone can make the objective rise. So each snapshot is also scored at a refreshed H, which has
# had update (9) once more, and at the best H for its W. The solver sees neither.
#
# Our tuning asks for a steady descent, so a steady descent is no surprise. As a control we also run the first
# iterations with smaller weights, which make the step longer.

# %%
best = experiment.fits(
    "faces", 30, {"auto": nmf.HALS(mixed_precision=True)}, epochs=experiment.size(500, 50), seed=range(3)
)
runs = experiment.grid(inner_steps, data=faces, solver=svpagmu, rank=30, epochs=experiment.epochs, seed=seeds)
longer = {"θ/N = 0.6 or 0.8": replace(svpagmu["SVPAGMU"], theta_min=0.6, theta_max=0.8, epsilon=1.0)}
control = experiment.grid(inner_steps, data=faces, solver=longer, rank=30, epochs=experiment.size(10, 3), seed=seeds)
parts, least = [], best.objective.min()
for name, chosen in (("tuned", runs), ("longer step", control)):
    chosen, steps = chosen.assign(run=name), chosen.steps[0]
    every = bands(chosen.assign(excess=chosen.objective - least), ["run"], "excess")
    every = every.assign(step=every.iteration, iteration=every.iteration / steps)
    parts += [every.assign(series="every step"), every[every.step % steps == 0].assign(series="snapshot")]
    for H in ("refreshed", "best"):
        excess = [np.r_[np.nan, curve - least] for curve in chosen[H]]  # The start is scored only at its own H.
        parts.append(bands(chosen.assign(excess=excess), ["run"], "excess").assign(series=f"{H} H"))
table, axes = pd.concat(parts).dropna(subset="excess"), {"ylabel": "Objective minus the best known"}
panels = [
    Panel("iteration", "excess", "As tuned", {"run": "tuned"}, "y", axes),
    Panel("iteration", "excess", f"A control with {control.solver[0]}", {"run": "longer step"}, "y", axes),
]
experiment.save(
    "nmf_fig4",
    lines(table, panels, "series"),
    table,
    "Fig. 4. SVPAGMU's objective at every inner step, K = 30",
    f"Median and range over {len(seeds)} seeds. The line and the dots are at the stored H, which is up to an epoch "
    "old. The refreshed H has had one more update, and the best H is the exact one for that W. The best known "
    f"objective is {least:.4g}, a relative error of {best.final.min():.4f}.",
    runs,
)
experiment.judge("N5", runs, compared[compared.solver == "SVPAGMU"], control)
