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
# # Does the consensus of NMF runs find the classes of leukaemia?
#
# Brunet, Tamayo, Golub and Mesirov factorise the expression of 5000 genes in 38 samples under the KL loss, from many
# starts. Each run puts a sample in its largest component, and the consensus is the share of the runs in which two
# samples fall together. The runs never see the diagnoses.

# %%
import numpy as np
import pandas as pd

from replication import InputError
from replication.experiments.paper.experiment import Experiment
from replication.nmf.agreement import agreement
from replication.reports import Panel, lines

experiment = Experiment("brunet_leukaemia")
tasks, rules, pictures = (experiment.load(file) for file in ("tasks.py", "claims.py", "pictures.py"))
data = experiment.data("expression")
if data.classes is None:
    raise InputError(f"{data.name} has no known classes to set the clusters against. Use all-aml.")
ranks, (count, fewer, most) = [2, 3, 4, 5], experiment.size((50, 20, tasks.MOST_ITERATIONS), (4, 3, 40))

kl = experiment.grid(tasks.clusterings, data=data, rank=ranks, loss="kl", runs=count, most=most, seed=[0])
found = [agreement(assignments, rank) for rank, assignments in zip(ranks, kl.scaled, strict=True)]
rows, columns = np.triu_indices(len(data.classes), 1)
table = pd.concat(
    pd.DataFrame({"rank": each.rank, "sample": rows + 1, "other": columns + 1, "share": each.matrix[rows, columns]})
    for each in found
)
experiment.save(
    "brunet_consensus",
    pictures.maps_with_classes(found, data.classes),
    table,
    "The consensus of KL NMF on leukaemia",
    f"Each map has {count} runs, with W's columns scaled to unit sums. The samples are in the order of the map's own "
    "tree, and the mark beside a row is that sample's diagnosis.",
    kl,
)

# %% [markdown]
# The classes might be so plain that any method finds them. So the verdicts also show the same procedure under squared
# error, and a tree of the samples themselves.

# %%
squared = experiment.grid(tasks.clusterings, data=data, rank=[2, 3], loss="frobenius", runs=count, most=most, seed=[0])
experiment.judge("B1", kl, squared, data.matrix, data.classes)
experiment.judge("B2", kl, squared, data.matrix, data.classes)

# %% [markdown]
# ## Stability
#
# The cophenetic coefficient is 1 if all runs agree. More components also converge more slowly, so runs at K = 5 might
# disagree only because they have stopped too soon. As a control, we let some make all their iterations.

# %%
table = pd.DataFrame(
    {"reading": words, "rank": rank} | rules.interval(rules.cophenetic(kl, rank, reading)).columns("cophenetic")
    for reading, words in rules.READINGS.items()
    for rank in ranks
)
lengths = ", ".join(f"{np.median(iterations):.0f}" for iterations in kl.iterations)
experiment.save(
    "brunet_stability",
    lines(table, [Panel("rank", "cophenetic")], "reading"),
    table,
    "The stability of the consensus, by rank",
    f"The bands are the middle 95% of resamples of the {count} runs. From K = 2 to 5, the median run stops after "
    f"{lengths} iterations.",
    kl,
)
longer = experiment.grid(
    tasks.clusterings, data=data, rank=5, loss="kl", runs=fewer, most=most, patience=most, seed=[0]
)
experiment.judge("B3", kl, longer)
