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
# # Tables 3 to 5
#
# The experiment is `study.toml`, which `replicate run` turns into the tables of all numbers of classes. Here we run
# the same file, whose runs are stored, and set its averages beside the published ones.

# %%
from tempfile import TemporaryDirectory

import pandas as pd

from replication import experiments
from replication.experiments.published import in_full
from replication.reports import Panel, intervals

experiment = experiments.Experiment("cai_tables")
folder, options = experiment.paper.folder, experiment.options
with TemporaryDirectory() as out:
    where = {"fresh": options.fresh, "jobs": options.jobs, "scheduler": options.scheduler}
    runs = experiments.run(folder / "study.toml", out, quick=options.quick, **where).runs
published = pd.read_csv(folder / "published.csv", dtype=str)
table = experiment.load("claims.py:averages")(runs, published[published.source == "Tables 3 to 5"])

# %%
names = {"accuracy": "Accuracy", "nmi_max": "NMI"}
panels = [Panel("gap", "row", name, {"measure": measure}) for measure, name in names.items()]
drawn = table.assign(solver=table.method, row=table.data + ", " + table.method)
experiment.save(
    "cai_tables",
    intervals(drawn, panels, "Ours less the published average (points)"),
    in_full(table),
    "Our averages against the published ones",
    "The averages over the numbers of classes, with the 95% interval of each difference.",
    table,
)
experiment.judge("G1", table)
experiment.judge("G3", runs)
