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
# # Does extrapolation speed up HALS and ANLS?
#
# Ang and Gillis move each factor on by β times its last change, and take the move back if the error rises. Our plain
# forms are the same code with β = 0. Both forms of HALS make the number of sweeps that tuning found best for the plain
# one, on other seeds.

# %%
from dataclasses import replace

import pandas as pd
from matplotlib import ticker

from replication.experiments.analysis.statistics import bands
from replication.experiments.paper.experiment import Experiment
from replication.reports import Panel, lines

experiment = Experiment("ang_extrapolation")
tasks, methods, rules = (experiment.load(file) for file in ("tasks.py", "extrapolation.py", "claims.py"))
momenta = experiment.load("tuning.py:MOMENTA")
iterations, plain_first, after_branching = experiment.size((100, 20, 40), (10, 2, 4))

main_parts, branched_parts, tuned_parts = [], [], []
for role, rank in tasks.RANKS.items():
    data = tasks.prepared(experiment.data(role), role)
    sweeps = {each["solver"]: each["settings"]["sweeps"] for each in experiment.tuned(role, rank)}
    tuned = {name: methods.ExtrapolatedHALS(momentum=momenta[name], sweeps=count) for name, count in sweeps.items()}
    solvers = {
        "HALS": tuned["HALS"],
        "Extrapolated HALS": replace(tuned["Extrapolated HALS"], sweeps=tuned["HALS"].sweeps),
        "ANLS": methods.ExtrapolatedANLS(momentum=0),
        "Extrapolated ANLS": methods.ExtrapolatedANLS(),
    }
    setting = {"data": data, "rank": rank, "seed": experiment.seeds}
    main_parts.append(experiment.grid(tasks.fit, solver=solvers, iterations=iterations, **setting).assign(role=role))

    # The first control lets both forms go on from one point, and the second gives each its own best sweeps.
    runs = experiment.grid(tasks.fit, solver=solvers, iterations=after_branching, plain_first=plain_first, **setting)
    branched_parts.append(runs.assign(role=role))
    runs = experiment.grid(tasks.fit, solver=tuned, iterations=iterations, **setting)
    sizes = (*data.matrix.shape, data.matrix.size, rank)
    work = [tuned[name].multiplications(*sizes) for name in runs.solver]
    tuned_parts.append(
        runs.assign(role=role, sweeps=[tuned[name].sweeps for name in runs.solver], multiplications=work)
    )
runs, branched, tuned_runs = map(pd.concat, (main_parts, branched_parts, tuned_parts))

# %% [markdown]
# ## The curves
#
# The errors differ in their third digit, so we subtract the least that any run found on the same data.

# %%
least = runs.assign(least=runs.error.map(min)).groupby("role").least.transform("min")
excess = [(curve - lowest).clip(1e-6) for curve, lowest in zip(runs.error, least, strict=True)]
table = bands(runs.assign(excess=excess), ["role", "solver"], "excess", "error")
table["method"] = table.solver.str.removeprefix("Extrapolated ")
panels = [
    Panel("iteration", "excess", f"{method} on the {role}, K = {rank}", {"role": role, "method": method}, "y")
    for method in ("HALS", "ANLS")
    for role, rank in tasks.RANKS.items()
]
experiment.save(
    "ang_convergence",
    lines(table, panels),
    table,
    "HALS and ANLS, with and without extrapolation",
    f"Median and range over {len(experiment.seeds)} seeds. Differences under 1e-6 are drawn at that level. A curve "
    "that levels off has settled in a local minimum.",
    runs,
)
experiment.judge("A1", runs, branched, tuned_runs, experiment.load("tuning.py:SWEEPS"))

# %% [markdown]
# ## Seed by seed
#
# The two forms may end in different local minima, which can outweigh any gain in speed. So we show every seed, both
# from the random start and from a point that the plain form has reached.

# %%
starts = {"from the start": runs, f"after {plain_first} plain iterations": branched}
parts = []
for start, chosen in starts.items():
    for role in tasks.RANKS:
        for method in ("HALS", "ANLS"):
            plain, extrapolated = rules.needed(chosen[chosen.role == role], method)
            labels = {"start": start, "role": role, "solver": f"Extrapolated {method}", "seed": experiment.seeds}
            parts.append(pd.DataFrame(labels | {"plain": plain, "extrapolated": extrapolated}))
table = pd.concat(parts)
table["speedup"] = table.plain / table.extrapolated
axes = {"ylabel": "Speed-up in iterations", "ylim": (min(0.8, table.speedup.min() / 1.3), 1.3 * table.speedup.max())}
panels = [
    Panel("seed", "speedup", f"{role.capitalize()}, {start}", {"start": start, "role": role}, "y", axes, points=True)
    for start in starts
    for role in tasks.RANKS
]
figure = lines(table, panels)
for ax in figure.axes:
    ax.yaxis.set(major_locator=ticker.LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter="")
    ax.axhline(1, color="black", linewidth=0.8)
    ax.axhline(rules.FACTOR, color="black", linewidth=0.8, linestyle=":")
experiment.save(
    "ang_speedup",
    figure,
    table,
    "The speed-up from extrapolation, seed by seed",
    "The plain form's iterations over the extrapolated form's, to an error that both reach. The dotted line is the "
    f"margin of {rules.FACTOR}, and below the solid line extrapolation is the slower.",
    runs,
)
experiment.judge("A2", runs, branched)
