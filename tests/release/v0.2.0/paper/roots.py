# %%
from replication.experiments.analysis.statistics import bands
from replication.experiments.paper.experiment import Experiment
from replication.reports import Panel, lines

experiment = Experiment("roots")
task = experiment.load("tasks.py:approach_root")
runs = experiment.grid(task, method=["Heron", "bisection"], steps=8, seed=experiment.seeds)
table = bands(runs, ["method"], "error")
figure = lines(table, [Panel("iteration", "error", log="y")], "method")
experiment.save("errors", figure, table, "Two ways to a square root", "Median and range over seeds.", runs)
experiment.judge("H1", runs)
