"""Each solver's mean on each problem, and its paired differences from the reference."""

import numpy as np
import pandas as pd

from replication.experiments.analysis import statistics
from replication.experiments.analysis.results import FAILED, Measure, Results
from replication.experiments.analysis.statistics import Interval

SMALLEST_ERROR = 1e-14  # A relative error below this is rounding. It counts as this, so that it has a logarithm.
SAME = 1e-12  # Two values that differ by less than this share of their size are equal but for rounding.
SIGNIFICANCE = 0.05

_DIFFERENCE_COLUMNS = [
    "budget", "measure", "problem", "label", "reference", "effect", "estimate", "low", "high", "p", "pairs", "runs",
    "failed", "reference_failed",
]  # fmt: skip


def _values_and_floor(results: Results, budget: str, measure: Measure, problem: str) -> tuple[pd.DataFrame, float]:
    runs = results.runs[(results.runs.budget == budget) & (results.runs.problem == problem)]
    values, floor = runs[measure.column].astype(float).where(~runs.status.isin(FAILED)), np.nan
    if measure.ratio_scale:
        # The error is relative already. Any other measure has the units of the data, which may be of any size.
        scale = 1.0 if measure == results.measures[0] else values[np.isfinite(values)].median()
        floor = max(measure.floor, SMALLEST_ERROR * scale if scale > 0 else 1e-300)
        values = values.clip(lower=floor)
    table = runs[["seed", "label"]].assign(value=values).pivot(index="seed", columns="label", values="value")
    return table.reindex(index=list(results.seeds), columns=[entry.label for entry in results.entries]), floor


def values_by_seed(results: Results, budget: str, measure: Measure, problem: str) -> pd.DataFrame:
    """A row for each seed and a column for each label. A run that failed, or that has no such measure, is NaN."""
    return _values_and_floor(results, budget, measure, problem)[0]


def _average(values: pd.Series, ratio_scale: bool) -> Interval:
    if not ratio_scale:
        return statistics.mean(values)
    with np.errstate(over="ignore"):  # The interval of two very unequal values may have no upper end.
        return Interval(*np.exp(statistics.mean(np.log(values))).tolist())


def summarise(results: Results, budget: str, measure: Measure) -> pd.DataFrame:
    """A row for each problem and label, with the mean over the seeds that gave a value, and the place that it earns.

    The mean is geometric for a measure on a ratio scale. Solvers with fewer runs without a value come first, whatever
    their means, and equal solvers share a place. A solver is `complete` if every one of its runs has a value. It is
    `at_floor` if one of them was too small to tell from rounding. Its mean is then only an upper bound.
    """
    runs = results.runs[results.runs.budget == budget]
    failures = runs.status.isin(FAILED).groupby([runs.problem, runs.label]).sum()
    parts = []
    for problem in results.problems:
        values, floor = _values_and_floor(results, budget, measure, problem.title)
        part = pd.DataFrame([_average(values[label].dropna(), measure.ratio_scale) for label in values])
        largest = values.abs().max().replace(0, 1)  # Without this scaling, the squares of huge values would overflow.
        part["deviation"] = (largest * (values / largest).std()).to_numpy()
        part["runs"] = len(values)
        part["failed"] = [failures.get((problem.title, label), 0) for label in values]
        part["values"] = values.count().to_numpy()
        part["complete"] = part["values"] == part.runs
        part["at_floor"] = (values <= floor).any().to_numpy()
        part["place"] = _places(part["values"], -part.estimate if measure.higher_is_better else part.estimate)
        names = {"budget": budget, "measure": measure.column, "problem": problem.title, "label": list(values)}
        parts.append(pd.DataFrame(names).join(part))
    return pd.concat(parts, ignore_index=True)


def applies(summary: pd.DataFrame) -> bool:
    """A measure does not apply to a problem if runs succeeded on it, and yet none of them has a value."""
    return bool(summary["values"].any() or (summary.failed == summary.runs).all())


def _places(counts: pd.Series, scores: pd.Series) -> np.ndarray:
    """One more than the number of solvers that have more values, or as many values and a lower score."""
    count, score = counts.to_numpy()[:, None], scores.to_numpy()[:, None]
    lower = (score > score.T) & ~np.isclose(score.T, score, rtol=SAME, atol=0)
    return 1 + ((count < count.T) | ((count == count.T) & lower)).sum(axis=1)


def paired_effect(ours: pd.Series, theirs: pd.Series, ratio_scale: bool) -> tuple[Interval, float, int]:
    """The mean ratio or difference over the seeds on which both have a value, its p-value, and the number of seeds."""
    both = ours.notna() & theirs.notna()
    ours, theirs = ours[both], theirs[both]
    equal = np.isclose(ours, theirs, rtol=SAME, atol=0)
    if ratio_scale:
        ratios = (ours / theirs).mask(equal, 1.0).clip(lower=1e-300)
        return _average(ratios, ratio_scale), statistics.t_test(np.log(ratios)), len(ours)
    gaps = (ours - theirs).mask(equal, 0.0)
    return statistics.mean(gaps), statistics.t_test(gaps), len(ours)


def differences(results: Results, budget: str, measure: Measure, summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each problem and label but the reference. Together they are one family for Holm's correction."""
    rows = []
    for problem, part in summary.groupby("problem", sort=False):
        if not applies(part):
            continue
        values = values_by_seed(results, budget, measure, problem)
        solvers = part.set_index("label")
        reference = solvers.place.idxmin() if results.reference is None else results.reference
        effect = "ratio" if measure.ratio_scale else "difference"
        for label in solvers.index.drop(reference):
            interval, p, pairs = paired_effect(values[label], values[reference], measure.ratio_scale)
            counts = [pairs, len(values), solvers.failed[label], solvers.failed[reference]]
            rows.append([budget, measure.column, problem, label, reference, effect, *interval, p, *counts])
    table = pd.DataFrame(rows, columns=_DIFFERENCE_COLUMNS)
    tests = table.groupby("problem").p.count()
    if results.reference is None:
        # The best solver was chosen after seeing the results, so every pair of solvers could have been tested.
        tests = tests * (tests + 1) // 2
    table["family_size"] = int(tests.sum())
    table["p_holm"] = statistics.holm(table.p, int(tests.sum()))
    table["outcome"] = [_outcome(row, measure, results.unsettled(budget, row.problem)) for _, row in table.iterrows()]
    return table


def _outcome(row: pd.Series, measure: Measure, unsettled: set[str]) -> str:
    """What the row shows about its solver. The seeds that survive a failure are no fair sample, and show nothing."""
    if row.pairs < row.runs:
        return "incomplete"
    if np.isnan(row.p_holm):
        return "no test"
    if row.p_holm >= SIGNIFICANCE:
        return "unclear"
    higher = row.estimate > (1 if measure.ratio_scale else 0)
    outcome, loser = ("better", row.reference) if higher == measure.higher_is_better else ("worse", row.label)
    return "inconclusive" if loser in unsettled else outcome
