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
# # The seeded example
#
# The authors' code comes with an example that fixes MATLAB's seed and prints an NMI for each method on all classes. If
# our update and our graph are theirs, then the same random numbers must give the same digits.

# %%
import pandas as pd

from replication.experiments import Experiment
from replication.experiments.published import in_full, with_verdicts
from replication.papers.cai2011.example import printed_nmi
from replication.reports import Panel, lines

experiment = Experiment("cai_example")
published = pd.read_csv(experiment.paper.folder / "published.csv", dtype=str)
table = published[
    (published.source == "seeded example") & published.data.isin(experiment.size(published.data, ["coil20"]))
]
specs = [
    spec
    for row in table.itertuples()
    for spec in experiment.specs(printed_nmi, data=experiment.data(row.data), method=row.method)
]
runs = experiment.run(specs)
table = with_verdicts(table.assign(ours=runs.ours.to_numpy()))

# %%
experiment.save(
    "cai_example",
    lines(table.astype({"published": float}), [Panel("published", "ours", points=True)], "method"),
    in_full(table),
    "The NMI of the seeded example",
    "Each point is one method on one data set. The CSV has our values with all their digits.",
    runs,
)
experiment.judge("G2", table)
