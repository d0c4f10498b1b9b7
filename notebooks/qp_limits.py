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
# # Where the QP updates are slow, and where they fail
#
# The post argues for the multiplicative update by what its rivals get wrong. It shows none of this, so the experiments
# here are ours.
#
# ## The step size
#
# Projected and exponentiated gradient need a step. We sweep it over four decades about the default, on the post's
# problems, and record the gap that is left and how often F goes up.

# %%
import numpy as np
import pandas as pd

from replication.datasets import qp_problems
from replication.experiments.analysis.statistics import bands
from replication.experiments.paper.experiment import Experiment
from replication.papers import sha2007
from replication.papers.sha2007 import tasks as qp
from replication.reports import Panel, lines

experiment = Experiment("qp_limits", sha2007.FOLDER)
steps, multiples = experiment.size(500, 100), [0.01, 0.1, 0.3, 1.0, 2.0, 4.0, 10.0, 30.0, 100.0]
sweep = experiment.grid(qp.descend, method=["PGD", "EG"], multiple=multiples, steps=steps, seed=experiment.seeds)
table = bands(sweep, ["method", "multiple"], "final").merge(bands(sweep, ["method", "multiple"], "rises"))
step = {"xlabel": "Step over the default step"}
panels = [
    Panel("multiple", "final", f"After {steps} steps", log="xy", axes=step | {"ylabel": "Relative gap to the optimum"}),
    Panel("multiple", "rises", "Oscillation", log="x", axes=step | {"ylabel": "Share of steps that raise F"}),
]
experiment.save(
    "qp_steps",
    lines(table, panels, "method"),
    table,
    "Projected and exponentiated gradient by step size",
    f"Median and range over {len(experiment.seeds)} of the post's problems. A run that diverges keeps its last value.",
    sweep,
)
experiment.judge("Q4", sweep)

# %% [markdown]
# ## Sparse and dense solutions
#
# We plant a solution with a chosen share of nonzero entries, in a matrix of mixed signs and in a nonnegative one such
# as NMF produces. The gradient methods get the best of seven steps on each problem, as a careful user would give them.

# %%
limit, found = experiment.size(2000, 300), []
for matrix in qp_problems.SIGNS:
    families = {share: f"{matrix} {share}" for share in qp_problems.SHARES}
    setting = {"family": families, "n": 40, "multiples": (64.0, 16.0, 8.0, 4.0, 1.9, 1.0, 0.5), "limit": limit}
    found.append(
        experiment.grid(qp.steps_to_target, method=["MU", "PGD", "EG"], **setting, seed=experiment.seeds).assign(
            matrix=matrix
        )
    )
counts = pd.concat(found).rename(columns={"family": "nonzero"})
table = bands(counts, ["matrix", "method", "nonzero"], "steps")
axes = {"xlabel": "Share of the solution that is nonzero", "ylabel": "Steps to a relative gap of 10⁻⁶"}
axes |= {"xlim": (0, 1.03), "ylim": (3, 1.5 * limit)}
panels = [
    Panel("nonzero", "steps", f"The entries of A: {matrix}", {"matrix": matrix}, "y", axes)
    for matrix in qp_problems.SIGNS
]
experiment.save(
    "qp_sparsity",
    lines(table, panels, "method"),
    table,
    "Multiplicative and additive updates by the sparsity of the solution",
    f"Median and range over {len(experiment.seeds)} problems of 40 variables. "
    f"{(~counts.reached).sum()} of {len(counts)} runs missed the target, and count as the limit of {limit} steps.",
    counts,
)

# %% [markdown]
# ## A few digits, or many
#
# The post does not say how accurate an answer it has in mind. A multiplicative update shrinks an entry that should be
# zero by a factor in each step, where a projection sets it to zero at once. So the lead may change hands as the gap
# closes. We take the sparsest solutions, and larger problems too.

# %%
found, sparsest = [], min(qp_problems.SHARES)
for matrix in qp_problems.SIGNS:
    larger = setting | {"family": f"{matrix} {sparsest}", "n": experiment.size([40, 400], [40, 80])}
    runs = experiment.grid(qp.steps_to_target, method=["MU", "PGD", "EG"], **larger, seed=experiment.seeds)
    found.append(runs.assign(matrix=matrix, gap=[qp.GAPS] * len(runs)).explode(["gap", "steps_by_gap"]))
by_gap = pd.concat(found, ignore_index=True).infer_objects()
by_gap = by_gap.assign(steps=by_gap.steps_by_gap.clip(1, limit), reached=np.isfinite(by_gap.steps_by_gap))
table = bands(by_gap, ["matrix", "n", "method", "gap"], "steps")
axes = {"xlabel": "Relative gap to the optimum", "ylabel": "Steps", "xlim": (0.2, 5e-7)}
panels = [
    Panel("gap", "steps", f"{matrix.capitalize()}, n = {n}", {"matrix": matrix, "n": n}, "xy", axes)
    for n in by_gap.n.unique()
    for matrix in qp_problems.SIGNS
]
experiment.save(
    "qp_accuracy",
    lines(table, panels, "method"),
    table,
    "Multiplicative and additive updates by the accuracy that is asked",
    f"Median and range over {len(experiment.seeds)} problems, in which {sparsest:.0%} of the solution is nonzero. "
    f"A run that misses a gap counts as the limit of {limit} steps.",
    by_gap,
)
experiment.judge("Q5", by_gap, counts[counts.nonzero == counts.nonzero.max()])

# %% [markdown]
# ## Three ways to go wrong
#
# Gradient descent ignores the constraint. The simple rule (6) divides by Ax, which may be negative. And the general
# rule (11) is proved to descend for a symmetric semidefinite A, which is not the same as a nonnegative one. That last
# failure is not certain on any one problem, so it takes many. Making A symmetric leaves F as it is, and is the control.

# %%
seeds, steps = range(experiment.size(40, 10)), 100
descent = experiment.grid(qp.descend, method="GD", steps=steps, seed=seeds)
simple = experiment.grid(qp.simple_rule, steps=steps, seed=seeds)
batches = experiment.grid(qp.merely_nonnegative, steps=steps, problems=experiment.size(100, 10), seed=experiment.seeds)
problems = batches.explode(["first_rise", "first_rise_if_symmetric", "indefinite"]).infer_objects()
first_failures = {
    ("infeasible", "GD"): [qp.first_step(smallest < 0) for smallest in descent.smallest],
    ("infeasible", "Rule (6)"): [qp.first_step(smallest < 0) for smallest in simple.smallest],
    ("rise", "Rule (11), A not symmetric"): problems.first_rise,
    ("rise", "Rule (11), A made symmetric"): problems.first_rise_if_symmetric,
}
table = pd.DataFrame(
    {"failure": failure, "method": method, "iteration": step, "share": 100 * np.mean(np.array(first) <= step)}
    for (failure, method), first in first_failures.items()
    for step in range(1, steps + 1)
)
axes = {"ylabel": "Problems so far (%)", "ylim": (-4, 104)}
panels = [
    Panel("iteration", "share", "An entry of x turns negative", {"failure": "infeasible"}, "x", axes, steps=True),
    Panel("iteration", "share", "F rises, with a nonnegative A", {"failure": "rise"}, "x", axes, steps=True),
]
experiment.save(
    "qp_failures",
    lines(table, panels, "method"),
    table,
    "Updates used outside their conditions",
    f"The share of the problems on which an update has gone wrong by each iteration. (A) Gradient descent (GD) and the "
    f"simple rule (6) on {len(seeds)} of the post's problems. (B) The general rule (11) on {len(problems)} matrices "
    "that are nonnegative, but not semidefinite.",
    simple,
)
experiment.judge("Q3", descent)
experiment.judge("Q6", simple)
experiment.judge("Q7", problems)
