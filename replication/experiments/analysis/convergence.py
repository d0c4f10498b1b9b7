"""What the runs' curves show: the median error at each cost, and the cost of coming near the best error."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from replication.experiments.analysis.results import Results
from replication.experiments.problems.interface import FAILED

RUN = ["problem", "label", "seed", "budget"]
MOST_POINTS = 60  # A curve in a figure has at most so many points.
WITHIN = 0.01  # For `seconds_to_solve`, a run has solved its problem once it is within this share of the best error.
SLACK = 1e-9  # An error this near to the target has reached it, even if the target is zero.
LEAST_COST = 1e-9  # A run that starts at its target has this cost, so that costs can be divided.


def sound_curves(results: Results, budget: str) -> pd.DataFrame:
    """The iterates of the runs that did not fail under this budget."""
    runs = results.runs_within(budget)
    numeric = dict.fromkeys(["epochs", "passes", "seconds", "error"], float)
    return results.curves.merge(runs.loc[~runs.failed & runs.error.notna(), RUN], on=RUN).astype(numeric)


def thinned(costs: pd.Series, most: int = MOST_POINTS) -> np.ndarray:
    """The distinct costs, or at most `most` of them. The early ones, where the error falls fastest, lie closer."""
    distinct = np.unique(costs.dropna())
    if len(distinct) <= most:
        return distinct
    # Each step is one position at least, and the remaining positions are spread quadratically.
    extra = (len(distinct) - most) * np.linspace(0, 1, most) ** 2
    return distinct[np.arange(most) + extra.round().astype(int)]


def median_curve(iterates: pd.DataFrame, cost: str, points: np.ndarray, beside: Sequence[str] = ()) -> pd.DataFrame:
    """One solver's median error over seeds at each point, with its range and the medians of the columns `beside`.

    At any cost a run stands at the last iterate that it has paid for. Nothing is interpolated.
    """
    standing = []
    for _, run in iterates.groupby("seed"):
        latest = np.searchsorted(run[cost].to_numpy(), points, side="right") - 1
        standing.append(run[["error", *beside]].to_numpy()[np.maximum(latest, 0)])
    stack = np.array(standing)  # seeds × points × columns
    table = pd.DataFrame(np.median(stack, axis=0), columns=["error", *beside])
    table.insert(0, cost, points)
    return table.assign(error_low=stack[:, :, 0].min(axis=0), error_high=stack[:, :, 0].max(axis=0))


def budget_curves(iterates: pd.DataFrame, budget: str, limit: float) -> pd.DataFrame:
    """Each label's median curve on one problem, against the budget's own cost, up to where the longest one ends."""
    iterates = iterates.dropna(subset=[budget])
    spent = iterates[budget][iterates[budget] > 0]
    first, last = (spent.min(), spent.max()) if len(spent) else (limit, limit)
    parts = []
    for label, own in iterates.groupby("label", sort=False):
        # No two runs share their times, so these are read off one grid, which suits a logarithmic axis.
        points = np.geomspace(first, last, MOST_POINTS) if budget == "seconds" else thinned(own[budget])
        parts.append(median_curve(own, budget, np.union1d(points, [0, last])).assign(budget=budget, label=label))
    return joined(parts, ["budget", "label", budget, "error", "error_low", "error_high"])


def curves_by_epoch(iterates: pd.DataFrame) -> pd.DataFrame:
    """For each problem and label, the median error and time at each epoch."""
    parts = []
    for (problem, label), own in iterates.dropna(subset=["epochs"]).groupby(["problem", "label"], sort=False):
        curve = median_curve(own, "epochs", thinned(own.epochs, 2 * MOST_POINTS), beside=["seconds"])
        parts.append(curve.rename(columns={"epochs": "iteration"}).assign(problem=problem, solver=label))
    return joined(parts, ["problem", "solver", "iteration", "error", "seconds", "error_low", "error_high"])


def joined(parts: Sequence[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """These columns of all parts. There are no parts if every run failed."""
    return pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(columns=columns, dtype=float)


def cost_to_solve(results: Results, cost: str, factor: float = 1.0, gap: float = 0.0) -> pd.Series:
    """For each run, the cost at which its error first is at most `factor` times the best one, plus `gap`.

    The best error is the lowest with which any solver ended on that problem, from that start, under that budget. The
    cost is infinite for a run that failed or never came so near.
    """
    runs = results.runs
    errors = runs.error.astype(float).where(~runs.status.isin(FAILED)).clip(lower=0)
    best = errors.groupby([runs.problem, runs.seed, runs.budget]).transform("min")
    targets = runs[RUN].assign(target=factor * best + gap + SLACK)[errors.notna()]
    iterates = results.curves.merge(targets, on=RUN)
    costs = iterates[iterates.error <= iterates.target].groupby(RUN)[cost].min()
    aligned = costs.reindex(pd.MultiIndex.from_frame(runs[RUN])).to_numpy(float)
    return pd.Series(aligned, index=runs.index).fillna(np.inf).clip(lower=LEAST_COST)


def seconds_to_solve(results: Results) -> pd.Series:
    """For each row of `results.runs`, the time to come within 1% of the best error from its start, or infinity."""
    return cost_to_solve(results, "seconds", factor=1 + WITHIN)


def costs_by_start(results: Results, budget: str, costs: pd.Series) -> pd.DataFrame:
    """The costs under one budget, with a row for each problem and seed and a column for each label."""
    runs = results.runs.assign(cost=costs)[results.runs.budget == budget]
    table = runs.pivot(index=["problem", "seed"], columns="label", values="cost")
    return table.reindex(columns=[entry.label for entry in results.entries]).fillna(np.inf)


def profile(results: Results, budget: str, tolerance: float) -> pd.DataFrame:
    """Dolan and Moré's profile: the `share` of starts that a label solves within a `factor` of the least cost.

    A factorisation is solved at (1 + tolerance) times the best error. A QP's error is a relative gap, of which the
    best is near zero, so a QP is solved at the best gap plus the tolerance. There is a row for each step of a curve.
    """
    nearness = {"gap": tolerance} if results.measures[0].floor else {"factor": 1 + tolerance}
    costs = costs_by_start(results, budget, cost_to_solve(results, budget, **nearness))
    ratios = costs.div(costs.min(axis=1), axis=0).to_numpy()
    widest = 1.5 * ratios[np.isfinite(ratios)].max(initial=2)
    parts = []
    for label, own in zip(costs, ratios.T, strict=True):
        factors = np.union1d(own[np.isfinite(own)], [1, widest])
        shares = (own <= factors[:, None]).mean(axis=1)
        names = {"budget": budget, "tolerance": tolerance, "label": label}
        parts.append(pd.DataFrame(names | {"factor": factors, "share": shares}))
    return pd.concat(parts, ignore_index=True)
