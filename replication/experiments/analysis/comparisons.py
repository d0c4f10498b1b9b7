"""Each solver's mean on each problem, and its paired differences from the reference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from replication.experiments.analysis import statistics
from replication.experiments.analysis.results import Results
from replication.experiments.analysis.statistics import Interval
from replication.experiments.problems.measuring import Measure

SMALLEST_ERROR = 1e-14  # A relative error below this is rounding. It counts as this, so that it has a logarithm.
SAME = 1e-12  # Two values that differ by less than this share of their size are equal but for rounding.
SIGNIFICANCE = 0.05

_DIFFERENCE_COLUMNS = [
    "budget", "measure", "problem", "label", "reference", "effect", "estimate", "low", "high", "p", "pairs", "runs",
    "failed", "reference_failed",
]  # fmt: skip


@dataclass(frozen=True)
class Comparison:
    """All solvers on all problems, by one measure under one budget."""

    results: Results
    budget: str
    measure: Measure

    @property
    def within(self) -> str:
        return f"within {self.results.budget_phrase(self.budget)}"

    @cached_property
    def values(self) -> dict[str, pd.DataFrame]:
        """For each problem, a row for each seed and a column for each label. A run without a value has NaN."""
        runs = self.results.runs_within(self.budget)
        values = self.results.runs.loc[runs.index, self.measure.column].astype(float).mask(runs.failed)
        table = runs.assign(value=values).pivot(index=["problem", "seed"], columns="label", values="value")
        seeds, labels = list(self.results.seeds), [entry.label for entry in self.results.entries]
        return {each.title: table.loc[each.title].reindex(seeds, columns=labels) for each in self.results.problems}

    def floor(self, problem: str) -> float:
        """Any smaller value on this problem is rounding, and counts as this one."""
        if not self.measure.ratio_scale:
            return np.nan
        # The error is relative already. Any other measure has the units of the data, which may be of any size.
        values = pd.Series(self.values[problem].to_numpy().ravel())
        scale = 1.0 if self.measure == self.results.measures[0] else values[np.isfinite(values)].median()
        return max(self.measure.floor, SMALLEST_ERROR * scale if scale > 0 else 1e-300)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each problem and label, with the mean over the seeds that gave a value, and the place it earns.

        The mean is geometric for a measure on a ratio scale. Solvers with fewer runs without a value come first,
        whatever their means, and equal solvers share a place. A solver is `complete` if every one of its runs has a
        value. It is `at_floor` if one of them is only rounding, and its mean is then an upper bound.
        """
        measure, parts = self.measure, []
        failures = self.results.runs_within(self.budget).groupby(["problem", "label"]).failed.sum()
        for problem, given in self.values.items():
            values = given.clip(lower=self.floor(problem))
            part = pd.DataFrame([_average(values[label].dropna(), measure.ratio_scale) for label in values])
            largest = values.abs().max().replace(0, 1)  # Without this scaling, squares of huge values would overflow.
            part["deviation"] = (largest * (values / largest).std()).to_numpy()
            part["runs"] = len(values)
            part["failed"] = [failures.get((problem, label), 0) for label in values]
            part["values"] = values.count().to_numpy()
            part["complete"] = part["values"] == part.runs
            part["at_floor"] = (values <= self.floor(problem)).any().to_numpy()
            part["place"] = _places(part["values"], -part.estimate if measure.higher_is_better else part.estimate)
            names = {"budget": self.budget, "measure": measure.column, "problem": problem, "label": list(values)}
            parts.append(pd.DataFrame(names).join(part))
        return pd.concat(parts, ignore_index=True)

    def paired(self, problem: str, label: str, reference: str) -> tuple[Interval, float, int]:
        """The mean ratio or difference over the seeds on which both have a value, its p-value, and their number."""
        both = self.values[problem][[label, reference]].dropna().clip(lower=self.floor(problem))
        ours, theirs = both.iloc[:, 0], both.iloc[:, 1]
        equal = np.isclose(ours, theirs, rtol=SAME, atol=0)
        if self.measure.ratio_scale:
            ratios = (ours / theirs).mask(equal, 1.0).clip(lower=1e-300)
            return _average(ratios, ratio_scale=True), statistics.t_test(np.log(ratios)), len(ours)
        gaps = (ours - theirs).mask(equal, 0.0)
        return statistics.mean(gaps), statistics.t_test(gaps), len(ours)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """A row for each problem and label but the reference. Together they are one family for Holm's correction."""
        rows, effect = [], "ratio" if self.measure.ratio_scale else "difference"
        for problem, part in self.summary.groupby("problem", sort=False):
            solvers = part.set_index("label")
            reference = self.results.reference or solvers.place.idxmin()
            for label in solvers.index.drop(reference) if applies(part) else ():
                interval, p, pairs = self.paired(problem, label, reference)
                counts = [pairs, solvers.runs[label], solvers.failed[label], solvers.failed[reference]]
                rows.append(
                    [self.budget, self.measure.column, problem, label, reference, effect, *interval, p, *counts]
                )
        table = pd.DataFrame(rows, columns=_DIFFERENCE_COLUMNS)
        tests = table.groupby("problem").p.count()
        if self.results.reference is None:
            # The best solver was chosen after seeing the results, so every pair of solvers could have been tested.
            tests = tests * (tests + 1) // 2
        table["family_size"] = int(tests.sum())
        table["p_holm"] = statistics.holm(table.p, int(tests.sum()))
        table["outcome"] = [self._outcome(row) for _, row in table.iterrows()]
        return table

    def _outcome(self, row: pd.Series) -> str:
        """What the row shows about its solver. The seeds that survive a failure are no fair sample."""
        if row.pairs < row.runs:
            return "incomplete"
        if np.isnan(row.p_holm):
            return "no test"
        if row.p_holm >= SIGNIFICANCE:
            return "unclear"
        higher = row.estimate > (1 if self.measure.ratio_scale else 0)
        outcome, loser = ("better", row.reference) if higher == self.measure.higher_is_better else ("worse", row.label)
        return "inconclusive" if loser in self.results.unsettled(self.budget, row.problem) else outcome


def _average(values: pd.Series, ratio_scale: bool) -> Interval:
    if not ratio_scale:
        return statistics.mean(values)
    with np.errstate(over="ignore"):  # The interval of two very unequal values may have no upper end.
        return Interval(*np.exp(statistics.mean(np.log(values))).tolist())


def applies(summary: pd.DataFrame) -> bool:
    """A measure does not apply to a problem if runs succeeded on it, and yet none of them has a value."""
    return bool(summary["values"].any() or (summary.failed == summary.runs).all())


def _places(counts: pd.Series, scores: pd.Series) -> np.ndarray:
    """One more than the number of solvers that have more values, or as many values and a lower score."""
    count, score = counts.to_numpy()[:, None], scores.to_numpy()[:, None]
    lower = (score > score.T) & ~np.isclose(score.T, score, rtol=SAME, atol=0)
    return 1 + ((count < count.T) | ((count == count.T) & lower)).sum(axis=1)
