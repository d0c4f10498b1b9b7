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
# # The comparison in the vignette of R's NMF package
#
# The vignette factorises 200 genes of the leukaemia data at rank 3 by three methods, from one seed. We draw R's random
# numbers, take the same steps with our own gradients, and compare the digits.

# %%
import pandas as pd

from replication.experiments import Experiment, bands
from replication.experiments.published import in_full, with_verdicts
from replication.papers.gaujoux2010.tasks import fit
from replication.reports import Panel, lines

experiment = Experiment("vignette")
data = experiment.data("expression")
published = pd.read_csv(experiment.paper.folder / "published.csv", dtype={"published": str})
losses = published[published.measure == "loss"].set_index("method")
runs = pd.concat(
    experiment.grid(fit, data=data, method=method, iterations=int(n)) for method, n in losses.iterations.items()
)
measured = runs.melt("method", ["loss", "purity", "entropy"], "measure", "ours")
table = with_verdicts(published.merge(measured)).merge(runs[["method", "plain_mu"]].assign(measure="loss"), how="left")

# %%
excess = [abs(run.curve / float(losses.published[run.method]) - 1) for run in runs.itertuples()]
curves = bands(runs.assign(excess=excess), ["method"], "excess", thin=True)
experiment.save(
    "vignette",
    lines(curves, [Panel("iteration", "excess", log="y")], "method"),
    in_full(table),
    "Three runs that end at the published losses",
    "The CSV has our values with all their digits. Its last column is the loss of our `mu` without R's safeguards.",
    runs,
)
experiment.judge("R1", table)
experiment.judge("R2", table)
