"""The main table of a paper: a row for each problem, a column for each solver, and the averages below."""

import numpy as np
import pandas as pd

from replication.core.wording import counted
from replication.experiments.analysis import comparisons
from replication.experiments.analysis.comparisons import Comparison
from replication.experiments.analysis.report_tables import AT_MOST, marked_labels, note_on_floor, notes_on_marks
from replication.experiments.analysis.results import Results
from replication.experiments.problems.measuring import Measure
from replication.reports import numbers
from replication.reports.paper_tables import Cell, Table

SIGNIFICANT = "*"
MOST_COLUMNS = 8  # More solvers than this get a row each.


def means(comparison: Comparison) -> Table:
    """Problems and solvers to which the measure does not apply are left out, unless that leaves none."""
    results, budget, measure, summary = comparison.results, comparison.budget, comparison.measure, comparison.summary
    differing = comparison.differences[comparison.differences.outcome.isin(["better", "worse"])]
    summary = summary.assign(
        estimate=measure.shown_scale * summary.estimate,
        deviation=measure.shown_scale * summary.deviation,
        data=summary.problem.map({problem.title: problem.data for problem in results.problems}),
        differs=pd.MultiIndex.from_frame(summary[["problem", "label"]]).isin(
            set(zip(differing.problem, differing.label, strict=True))
        ),
    )
    applies = summary.problem.map({title: comparisons.applies(part) for title, part in summary.groupby("problem")})
    shown = summary[applies] if applies.any() else summary
    labels = [
        label for label, part in shown.groupby("label", sort=False) if comparisons.applies(part) or part.failed.any()
    ]
    shown = shown[shown.label.isin(labels)] if labels else shown
    decimals = 1 if measure.in_percent else numbers.decimals_for(shown.estimate.tolist())

    rows, rules = [], []
    for data, of_data in shown.groupby("data", sort=False):
        rows += [_row(results.heading(title), part, decimals) for title, part in of_data.groupby("problem", sort=False)]
        if 1 < of_data.problem.nunique() < shown.problem.nunique():
            rows.append(_row(f"{data}, average", _averages(of_data, measure), decimals))
            rules.append(len(rows))
    if shown.problem.nunique() > 1:
        rules.append(len(rows))
        rows.append(_row("Average", _averages(shown, measure), decimals))
    absent = [results.heading(title) for title in summary.problem.unique() if title not in set(shown.problem)]
    table = Table(
        header=["Data", *shown.label.drop_duplicates().map(marked_labels(results, budget))],
        alignment="l" + "r" * shown.label.nunique(),
        rows=rows,
        title=f"{measure.shown_label} within {results.budget_phrase(budget)}",
        notes=[" ".join([*_legend(results, measure, shown, absent), *notes_on_marks(results, budget)])],
        rules_above=rules,
    )
    return table.transposed("Solver") if shown.label.nunique() > max(MOST_COLUMNS, len(rows)) else table


def _averages(summary: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """A solver has an average only if every one of its runs has a value."""
    values = np.log(summary.estimate) if measure.ratio_scale else summary.estimate
    average = values.where(summary.complete).groupby(summary.label, sort=False).mean(skipna=False)
    average = np.exp(average) if measure.ratio_scale else average
    place = average.rank(method="min", ascending=not measure.higher_is_better)
    table = pd.DataFrame({"estimate": average, "place": place, "complete": average.notna()})
    table["at_floor"] = summary.groupby("label").at_floor.any() & table.complete
    return table.assign(deviation=np.nan, runs=1, failed=0, values=1, differs=False)


def _row(heading: str, part: pd.DataFrame, decimals: int) -> list[Cell]:
    """A mean that is printed just like the best one is in bold too."""

    def mean(value: float) -> str:
        return numbers.plus_minus(value, np.nan, decimals)

    best = set(map(mean, part.estimate[part.complete & (part.place == 1)]))
    cells = [Cell(_text(row, decimals), row.complete and mean(row.estimate) in best) for _, row in part.iterrows()]
    return [Cell(heading), *cells]


def _text(row: pd.Series, decimals: int) -> str:
    if row.failed == row.runs:
        return f"{row.failed}/{row.runs} failed"
    text = numbers.plus_minus(row.estimate, np.nan if row.at_floor else row.deviation, decimals)
    text = (AT_MOST if row.at_floor else "") + text + (SIGNIFICANT if row.differs else "")
    if row.failed:
        text += f" ({row.failed}/{row.runs} failed)"
    missing = row.runs - row.failed - row["values"]
    if missing and row["values"]:
        text += f" ({missing}/{row.runs} missing)"
    return text


def _legend(results: Results, measure: Measure, shown: pd.DataFrame, absent: list[str]) -> list[str]:
    sentences = [
        f"{'Geometric mean' if measure.ratio_scale else 'Mean'} ± standard deviation over "
        f"{counted(len(results.seeds), 'seed')}; {'higher' if measure.higher_is_better else 'lower'} is better, and "
        "the best is in bold."
    ]
    if shown.differs.any():
        against = results.reference or "the best"
        sentences.append(
            f"{SIGNIFICANT} Differs from {against} (paired t-test, Holm's p < {comparisons.SIGNIFICANCE})."
        )
    if shown.at_floor.any():
        sentences.append(note_on_floor(results, measure))
    if shown.failed.any():
        sentences.append("A mean leaves out the failed runs that are counted beside it, and is then never in bold.")
    if absent:
        sentences.append(f"There is no value for {'; '.join(absent)}.")
    return sentences
