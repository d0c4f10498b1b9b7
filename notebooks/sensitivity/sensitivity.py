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
# # The choices that Shi and Bai leave open
#
# Our copy of the paper gives no budget for its comparisons, and no count of h updates. It samples one column in a
# step, where the main figures take 20. Here we change one choice at a time at K = 30, and keep the other settings as
# they were tuned. We also draw settings of SVPAGMU at random, to see how much of their space is as good as the best.
# `make sensitivity` runs this notebook, and `nmf_sensitivity` judges the table that it writes. The faces and the
# synthetic humidity cost more than the real stations, so they get half the seeds.

# %%
import pandas as pd

from replication.papers.shi2021 import rivals
from replication.papers.shi2021.experiment import NMFExperiment
from replication.papers.shi2021.sensitivity import FOLDER, choices, standings
from replication.reports import Panel, lines, outcomes

experiment = NMFExperiment("sensitivity", FOLDER)
seeds = {"faces": experiment.seeds[:5], "humidity": experiment.seeds[:5], "stations": experiment.seeds}
runs = pd.concat([choices.runs_of(experiment, role, own) for role, own in seeds.items()], ignore_index=True)
table = choices.tidy(runs)
cells = standings.table(table)
cells = cells.assign(group=cells.choice, text=(1000 * cells.error).map("{:.0f}".format).replace("nan", "×"))
panels = [Panel("solver", "setting", rivals.short(data), {"data": data}) for data in runs.data.unique()]
experiment.save(
    "sensitivity_runs",
    outcomes(cells, panels, row_height=0.19),
    table,
    "The median relative error under each setting, in thousandths, K = 30",
    "The CSV file has every run: its last error at the stored H, which is empty if it failed, and its lowest. The "
    "colours are those of nmf_sensitivity, and × marks a solver with an unstable run.",
    runs,
)

# %% [markdown]
# ## The budget, epoch by epoch
#
# SMU's steps are noisy, so its tuned ρ is smaller than the others' and they die out soon after the budget that it was
# tuned for. A crossing of the curves could be due to that alone. The lower panels stretch each ρ to the longer budget.

# %%
longest = runs[(runs.choice == choices.EPOCHS) & (runs.epochs == runs.epochs.max())]
table = pd.concat(
    rivals.against_smu(group, experiment.epochs // 2).assign(setting=setting, data=data)
    for (setting, data), group in longest.groupby(["setting", "data"], sort=False)
)
table, axes = table.dropna(axis=1, how="all"), {"ylabel": "Error against SMU's (%)"}
panels = [
    Panel("iteration", "change", rivals.short(data), {"setting": setting, "data": data}, axes=axes | {"xlabel": label})
    for setting, label in zip(longest.setting.unique(), ("Epoch, ρ as tuned", "Epoch, slower decay"), strict=True)
    for data in runs.data.unique()
]
experiment.save(
    "sensitivity_budget",
    lines(table, panels, columns=3),
    table,
    "Each solver against SMU as the budget grows, K = 30",
    "Paired changes with 95% intervals. Below zero a solver is ahead of SMU. A solver with a failed run is left out.",
    runs,
)
