"""One ranking of the solvers over all problems, from their places on each."""

import numpy as np
import pandas as pd

from replication.experiments.analysis import statistics
from replication.experiments.analysis.comparisons import Comparison

ON_THE_FLOOR = ["any_at_floor", "median_value", "median_at_floor"]  # These columns are not written to ranking.csv.


def overall(comparison: Comparison) -> pd.DataFrame:
    """A row for each label, the best first, from the comparison by the ranking measure.

    Solvers are ordered by their mean rank over the problems, then by their failed runs, and then by `ratio_to_best`.
    That is the geometric mean of a solver's error over the lowest one, on the `complete_problems`: those on which none
    of its runs failed. A measure that has no ratios has the mean `gap_to_best` instead. Friedman's test takes
    each data set once, since its ranks K are not independent of each other.

    If `any_at_floor`, the ratios depend on that floor. A reader is then shown the `median_value` over the complete
    problems, which is the higher of two middle ones.
    """
    results, measure, summary = comparison.results, comparison.measure, comparison.summary
    values = summary.estimate.where(summary.complete)
    losses = (np.log(values) if measure.ratio_scale else values) * (-1 if measure.higher_is_better else 1)
    behind, restored = ("ratio_to_best", np.exp) if measure.ratio_scale else ("gap_to_best", np.positive)
    rows = summary.assign(
        rank=summary.groupby("problem").place.rank(),
        lag=losses - losses.groupby(summary.problem).transform("min"),
        first=(summary.place == 1) & summary.complete,
        data=summary.problem.map({problem.title: problem.data for problem in results.problems}),
    )
    solvers = rows.groupby("label", sort=False)
    table = pd.DataFrame(
        {
            "mean_rank": solvers["rank"].mean(),
            behind: restored(solvers.lag.mean()),
            "complete_problems": solvers.complete.sum(),
            "first_places": solvers["first"].sum(),
            "failed": solvers.failed.sum(),
            "runs": solvers.runs.sum(),
        }
    )
    ascending = summary[summary.complete].sort_values("estimate").groupby("label")
    middle = ascending[["estimate", "at_floor"]].agg(lambda own: own.iloc[len(own) // 2])
    table["any_at_floor"] = (summary.at_floor & summary.complete).any()
    table["median_value"], table["median_at_floor"] = middle.estimate, middle.at_floor
    table["tuned"] = pd.Series({entry.label: bool(entry.tuned) for entry in results.entries})
    table["friedman_p"] = statistics.friedman(rows.pivot_table(index="data", columns="label", values="rank"))
    # The rounding lets solvers that differ only by rounding share a place.
    order = table[["mean_rank", "failed", behind]].round(10).fillna(np.inf).apply(tuple, axis=1)
    table = table.reset_index()
    table.insert(0, "place", [1 + sum(other < own for other in order) for own in order])
    table.insert(0, "budget", comparison.budget)
    return table.sort_values("place", kind="stable", ignore_index=True)
