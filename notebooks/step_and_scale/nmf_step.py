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
# # Is variance reduction here only a change of step?
#
# All the stochastic methods set W ← W − αW ⊙ (Q − P) ⊘ Q, where Q − P estimates the gradient. Near a good fit each term
# of Q is about D = WHHᵀ/N. SMU's Q has one such term. The others have two with the weight c = θ/N and one with the
# weight 1, so their Q is about (2c + 1)D. Their **effective step**, as a share of Lee and Seung's, is α/(2c + 1).
#
# If a better estimate of the gradient mattered, the methods would differ at equal effective steps. So we hold α and c
# fixed through each run, and plot the last error against α and then against the effective step. Nothing is tuned.

# %%
import pandas as pd

from replication import nmf
from replication.experiments.analysis.statistics import bands
from replication.experiments.paper.experiment import Experiment
from replication.nmf.solvers import TableSVPAGMU
from replication.papers.shi2021 import rivals, tuning
from replication.papers.shi2021.step_and_scale import FOLDER, patch_runs, steps
from replication.papers.shi2021.tasks import fit
from replication.reports import Panel, lines, outcomes

experiment = Experiment("nmf_step", FOLDER)
epochs, specs = experiment.size(tuning.EPOCHS, 3), []
for role in ("faces", "small_faces", "stations"):
    for step in experiment.size((0.05, 0.1, 0.2, 0.35, 0.6, 1.0), (0.1, 0.35)):
        for name, method in steps.METHODS.items():
            solver = method.at_step(step, tuning.BATCH_SIZE)
            setting = {"data": experiment.data(role), "rank": 30, "epochs": epochs, "seed": experiment.seeds}
            columns = {"step": step, "alpha": solver.step_ratio}
            specs += experiment.specs(fit, columns, solver={name: solver}, give_up=True, **setting)
runs = experiment.run(specs)

# %%
keys = ["data", "solver", "step", "alpha"]
against_smu = pd.concat(
    rivals.against(group, group[group.solver == "SMU"], keys) for _, group in runs.groupby(["data", "step"], sort=False)
)
table = against_smu.merge(bands(runs.assign(error=runs.final.mask(rivals.unstable(runs))), keys, "error"))
panels = [
    Panel(x, "error", rivals.short(data), {"data": data}, "x") for x in ("alpha", "step") for data in runs.data.unique()
]
experiment.save(
    "nmf_step",
    lines(table, panels, columns=3),
    table,
    "The error against the step ratio and against the effective step, K = 30",
    f"Median and range over {len(experiment.seeds)} seeds after {epochs} epochs, with batches of {tuning.BATCH_SIZE} "
    "and no decay. Both rows show the same runs. A setting with an unstable run has no mark. “Snapshot” and “table” "
    "are our two readings of SVPAGMU with a fixed weight c = θ/N, and α above 1 is our extension.",
    runs,
)

# %% [markdown]
# ## Why a snapshot cannot bear a small weight
#
# With c < 1 the snapshot reading follows c∇F(W) + (1 − c)∇F(W̃), and so keeps pushing along a gradient that it has
# already used up. In a linear model, T steps of the effective size η multiply the error in the stiffest direction by
# 1 − (1 − (1 − ηc)ᵀ)/c. That passes −1 in a long epoch if c < 1/2. We test this prediction, which has no free constant,
# on patches of the faces. The table reading is the control, since its old gradients are replaced one by one.

# %%
faces, columns, step, epochs = experiment.data("faces"), 4096, 1 / 3, experiment.size(20, 3)
patches, parts = patch_runs.patches_of(faces, columns), []
setting = {"data": patches, "rank": patch_runs.RANK, "epochs": epochs, "seed": experiment.seeds, "give_up": True}
for reading, kind in (("Snapshot", nmf.SVPAGMU), ("Table", TableSVPAGMU)):
    for length in experiment.size((2, 4, 8, 16, 32, 64), (2, 32)):
        weights = experiment.size((1.0, 0.8, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1), (1.0, 0.2))
        solvers = {c: steps.Method(kind, c).at_step(step, columns // length) for c in weights}
        runs = experiment.grid(fit, solver=solvers, **setting).assign(reading=reading, steps=length)
        runs = runs.assign(weight=runs.solver)
        parts.append(rivals.against(runs, runs[runs.weight == 1], ["reading", "steps", "weight"]))
table = pd.concat(parts, ignore_index=True)
growth = steps.growth_in_an_epoch(step, table.weight, table.steps)
table = table.assign(predicted_growth=growth.where(table.reading == "Snapshot"))
texts = table.predicted_growth.map("{:.2f}".format).replace("nan", "").str.replace("-", "−")
axes = {"xlabel": "Steps in an epoch, T", "ylabel": "Weight c = θ/N"}
panels = [Panel("steps", "weight", name, {"reading": name}, axes=axes) for name in table.reading.unique()]
experiment.save(
    "nmf_overshoot",
    outcomes(table.assign(text=texts), panels, row_height=0.25),
    table,
    "SVPAGMU with a fixed weight against c = 1, at the effective step 1/3",
    f"Each cell compares the errors after {epochs} epochs over {len(experiment.seeds)} seeds, with a margin of "
    f"{rivals.MARGIN}%. Its number is the factor by which the linear model says that an epoch multiplies an error, so "
    "the model predicts failure below −1.",
    runs,
)
