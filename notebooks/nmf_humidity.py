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
# # Stochastic NMF on humidity: Figs. 5–7
#
# The paper's matrix holds ten-year means of daily relative humidity at 661 Chinese stations, and may not be passed
# on. By default this notebook uses a synthetic matrix of that shape. `china-cswd` has real stations, and a folder of
# CMA files gives the paper's own data. The solvers are tuned and started as on the faces, and their errors are
# taken at the stored H. The curves nearly coincide, so the lower panels show each one's distance from SMU's.

# %%

from replication import nmf
from replication.experiments.analysis.statistics import bands
from replication.experiments.rank_choice import held_out, spectrum
from replication.papers.shi2021 import claims, rivals, stations, tuning
from replication.papers.shi2021.experiment import NMFExperiment
from replication.papers.shi2021.sensitivity import standings
from replication.papers.shi2021.tasks import reconstruction
from replication.reports import Panel, lines

experiment = NMFExperiment("nmf_humidity")
humidity, compared = experiment.data("humidity"), experiment.compare_solvers("humidity")
runs = compared[compared.solver.isin(tuning.KINDS)]
authors_data = stations.is_authors_data(humidity)
order = " ".join(f"At K = {K} the order is {rivals.ranking(group)}." for K, group in runs.groupby("rank"))
table, ranks = experiment.curves(runs), tuning.RANKS["humidity"]
panels = [Panel("iteration", y, f"K = {K}", {"rank": K}, zoom=y == "error") for y in ("error", "change") for K in ranks]
how = (
    f"Above, the median and range over {len(experiment.seeds)} seeds, at the stored H. Below, the paired change from "
    "SMU's error with its 95% interval."
)
experiment.save(
    "nmf_fig5",
    lines(table, panels),
    table.filter(regex="^(?!seconds)"),
    "Fig. 5. The stochastic solvers on humidity, by iteration",
    f"{how} {order} Here < is a win by {rivals.MARGIN}%.",
    runs,
)
experiment.judge("N6", runs, standings.summary(humidity.title, "humidity", claims.CLEAR_MARGIN))
experiment.judge("N7", runs, authors_data)

# %% [markdown]
# The same runs by time. The clock stops while an iterate is scored. The paper finds SAGMU the slowest. That depends
# on whether its table is summed afresh at every step, so N8 times both codings.

# %%
columns = ("error", "seconds_change")
panels = [Panel("seconds", y, f"K = {K}", {"rank": K}, zoom=y == "error") for y in columns for K in ranks]
experiment.save(
    "nmf_fig6",
    lines(table, panels),
    table,
    "Fig. 6. The stochastic solvers on humidity, by time",
    f"{how} The runs have one thread. SVRMU and the snapshot reading form each batch's terms twice.",
    runs,
)
experiment.judge("N8", compared)

# %% [markdown]
# ## A year at four stations
#
# We use the paper's stations where the data has them, and otherwise the nearest. Measured series are not ours to pass
# on, so for real data the CSV file holds the errors only.

# %%
setting = {"data": humidity, "rank": 30, "columns": tuple(stations.choose(humidity).values())}
svpagmu = {"SVPAGMU": experiment.solvers("humidity", 30)["SVPAGMU"]}
fits = experiment.grid(reconstruction, **setting, solver=svpagmu, epochs=experiment.epochs, seed=experiment.seeds)
scores = stations.scores(humidity, fits, experiment.grid(spectrum, **setting).fitted[0])
series, first = stations.series(humidity, fits.fitted[0]), scores[scores.seed == 0]
axes = {"ylabel": "Relative humidity (%)"}
panels = [
    Panel("day", "humidity", f"{s.station}: {s.error:.4f}", {"station": s.station}, axes=axes)
    for s in first.itertuples()
]
experiment.save(
    "nmf_fig7",
    lines(series, panels, "series", width=0.7),
    series if humidity.synthetic else first.drop(columns="data"),
    "Fig. 7. Humidity and SVPAGMU's reconstruction, with the mean relative error, K = 30",
    f"The first seed, after {experiment.epochs} iterations, at the stored H.",
    fits,
)
experiment.judge("N9", scores, authors_data)

# %% [markdown]
# ## Filling gaps
#
# Weather records have holes. We hide a fifth of the entries, factorise the rest with a mask, and compare the filled
# values with each station's mean.

# %%
setting = {
    "rank": [1, 3, 5, 10, 20],
    "epochs": experiment.size(25, 3),
    "share": 0.2,
    "seed": range(experiment.size(5, 2)),
}
runs = experiment.grid(held_out, data=humidity, solver={"auto": nmf.HALS(mixed_precision=True)}, **setting)
names = {"held_out": "NMF, hidden entries", "fit": "NMF, observed entries", "by_means": "station means, hidden entries"}
table = bands(
    runs.rename(columns=names).melt(["rank"], list(names.values()), "series", "error"), ["series", "rank"], "error"
)
hidden = runs.groupby("rank").held_out.median()
experiment.save(
    "nmf_missing",
    lines(table, [Panel("rank", "error")], "series"),
    table,
    "Filling hidden humidity values",
    f"Median and range over {runs.seed.nunique()} masks. NMF's error on the hidden entries is {hidden.min():.4f} "
    f"at K = {hidden.idxmin()}, against {runs.by_means.median():.4f} for station means.",
    runs,
)
