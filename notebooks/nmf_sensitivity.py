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
# # Does the winner depend on our choices?
#
# Figs. 2–7 use one budget, one batch size and one update of h. The paper gives no budget for its comparisons, and its
# batch is a single column. `make sensitivity` changes one choice at a time, and its table of runs is kept with the code
# because it takes long to make. This notebook judges that table, whatever data the other figures use.
#
# Each solver is set against the best of its rivals that is stable. The rows share their seeds and most of their
# settings, so they are no independent votes.

# %%

from replication.papers.shi2021 import rivals
from replication.papers.shi2021.experiment import NMFExperiment
from replication.papers.shi2021.sensitivity import standings
from replication.reports import Panel, outcomes

experiment = NMFExperiment("nmf_sensitivity")
runs = standings.read()
table = standings.table(runs)
cells = table.assign(group=table.choice, text=standings.labels(table))
panels = [Panel("solver", "setting", rivals.short(data), {"data": data}) for data in table.data.unique()]
seeds = ", ".join(
    f"{count} on {rivals.short(data)}" for data, count in table.groupby("data", sort=False).seeds.max().items()
)
experiment.save(
    "nmf_sensitivity",
    outcomes(cells, panels, row_height=0.19),
    table,
    "Who wins where: each solver's error against its best rival's (%), K = 30",
    f"Each row changes one choice of the main setting, and nothing is tuned again. A solver wins or loses if the 95% "
    f"interval of its paired change lies beyond ±{rivals.MARGIN}%, and is equivalent if it lies within. The seeds "
    f"number {seeds}. ×n counts unstable runs, and ? marks an inconclusive cell. The two readings of SVPAGMU are not "
    "each other's rivals.",
    runs,
)
