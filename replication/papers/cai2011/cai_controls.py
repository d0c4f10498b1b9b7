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
# # The weight of the graph, and when to stop
#
# The paper says that λ hardly matters between 10 and 1000, and that 100 iterations suffice. We test both, and ask
# whether the clusters stay as good when the objective is minimised further.

# %%
import pandas as pd

from replication.experiments import Experiment, bands
from replication.papers.cai2011.tasks import fit
from replication.reports import Panel, lines

experiment = Experiment("cai_controls")
classes = experiment.size({"coil20": 10, "pie": 20, "tdt2": 10}, {"coil20": 4})


def runs_of(name: str, weight: list[int], epochs: tuple[int, ...], init: str = "unit") -> pd.DataFrame:
    """A row for each run and each of these epochs."""
    shared = {"data": experiment.data(name), "classes": classes[name], "seed": experiment.seeds}
    runs = experiment.grid(fit, weight=weight, epochs=epochs, init=init, **shared).rename(columns={"epochs": "epoch"})
    measured = ["epoch", "nmi", "objective", "error"]
    return runs.explode(measured).astype(dict.fromkeys(measured, float) | {"epoch": int}).assign(set=name)


# %%
swept = pd.concat(runs_of(name, [0, 1, 10, 100, 1000, 10000], (100,)) for name in classes)
table = bands(swept, ["set", "weight"], "nmi")
caption = "The median and range over subsets, after 100 iterations. The CSV also has plain NMF, as λ = 0."
experiment.save("cai_weight", lines(table, [Panel("weight", "nmi", log="x")], "set"), table, "NMI by λ", caption, swept)
experiment.judge("G4", swept)

# %%
epochs = (1, 10, 30, 100, 300, 1000, 3000)
followed = pd.concat(runs_of(name, [100], epochs[:-1] if name == "tdt2" else epochs) for name in classes)
table = bands(followed, ["set", "epoch"], "nmi", "objective", "error")
panels = [Panel("epoch", "nmi", log="x"), Panel("epoch", "objective", log="xy", axes={"ylabel": "Objective"})]
caption = "The median over subsets at λ = 100, with the range of the NMI."
experiment.save("cai_stopping", lines(table, panels, "set"), table, "GNMF by iterations", caption, followed)
experiment.judge("G5", followed)
rescaled = pd.concat(runs_of(name, [100], (100,), "random") for name in classes)
experiment.judge("G6", followed, swept[swept.weight == 0], rescaled)
