# %%
import pandas as pd

from replication.experiments.paper.experiment import Experiment
from replication.reports import Panel, lines

experiment = Experiment("sums")
runs = experiment.grid(experiment.load("tasks.py:total"), data=experiment.data("numbers"))
table = pd.DataFrame({"series": "sum", "column": [1, 2], "total": runs.total[0]})
experiment.save("totals", lines(table, [Panel("column", "total")], "series"), table, "Sums", "By column.", runs)
experiment.judge("H2", runs)
