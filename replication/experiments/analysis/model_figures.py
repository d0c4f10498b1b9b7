"""The figures of a paper on a model: the effect of each swept setting, and the components that were found."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from replication.core import wording
from replication.experiments.analysis.comparisons import Comparison
from replication.experiments.analysis.report_figures import FigureWriter
from replication.experiments.analysis.results import EntryFacts, Results
from replication.experiments.tuning.ladders import is_number
from replication.reports import pictures, style
from replication.reports.charts import Panel
from replication.reports.study_page import Picture


def sweeps(writer: FigureWriter, comparison: Comparison) -> list[Picture]:
    """For each swept setting and problem, the ranking measure against that setting. Other entries are flat lines."""
    results, budget, summary, drawn = comparison.results, comparison.budget, comparison.summary, []
    swept = dict.fromkeys((each.entry, setting) for each in results.entries for setting in each.point)
    names = {key: f"{key[0][0]}-{key[0][1]}-{key[1].heading}" for key in product(swept, results.problems)}
    slugs = wording.slugs(names.values())
    for ((entry, setting), problem), name in names.items():
        points = [each for each in results.entries if each.entry == entry and each.point]
        values = list({str(each.point[setting]): each.point[setting] for each in points}.values())
        table = _sweep_table(results, summary[summary.problem == problem.title], points, setting, values)
        axes: dict[str, Any] = {"xlabel": style.plain(setting), "ylabel": style.plain(comparison.measure.shown_label)}
        if not _are_numbers(values):
            axes |= {"xticks": range(len(values)), "xticklabels": list(map(style.plain, values))}
        is_log = _are_numbers(values) and 0 < 30 * table.x.min() <= table.x.max()
        title = f"{entry} by {setting} on {problem.title}, within {results.budget_phrase(budget)}"
        picture = Picture(f"sweep-{budget}-{slugs[name]}", title, "The mean over seeds, with its 95% interval.")
        panel = Panel("x", "y", log="x" if is_log else "", axes=axes)
        drawn.append(writer.column_figure(picture, table.assign(budget=budget), panel))
    return drawn


def _are_numbers(values: list[object]) -> bool:
    return all(map(is_number, values)) and bool(np.isfinite(np.array(values, float)).all())


def _sweep_table(
    results: Results, summary: pd.DataFrame, points: list[EntryFacts], setting: str, values: list[object]
) -> pd.DataFrame:
    means = summary.set_index("label")[["estimate", "low", "high"]] * results.ranked_by.shown_scale
    positions = dict(zip(map(str, values), values if _are_numbers(values) else range(len(values)), strict=True))
    rows: list[list[Any]] = []
    for each in points:
        others = ", ".join(f"{name}={value}" for name, value in each.point.items() if name != setting)
        series = f"{each.entry} ({others})" if others else each.entry
        rows.append([series, each.point[setting], positions[str(each.point[setting])], *means.loc[each.label]])
    rows.sort(key=lambda row: row[2])
    levels = summary[summary.label.isin([each.label for each in results.entries if each.label == each.entry])]
    for label, end in product(levels.sort_values("place").label, (rows[0], rows[-1])):
        rows.append([label, end[1], end[2], means.estimate[label], np.nan, np.nan])
    return pd.DataFrame(rows, columns=["label", "value", "x", "y", "y_low", "y_high"])


def components(writer: FigureWriter, summary: pd.DataFrame) -> list[Picture]:
    """For each problem, the columns of W from the first seed of the best entry that has factors."""
    results, drawn = writer.results, []
    slugs = wording.slugs(problem.heading for problem in results.problems)
    for problem in results.problems:
        labels = summary[summary.problem == problem.title].sort_values("place", kind="stable").label
        if label := next((label for label in labels if (problem.title, label) in results.components), None):
            title = f"The components of {label} on {problem.title}"
            picture = Picture(f"components-{slugs[problem.heading]}", title, "They are from the first seed.", wide=True)
            drawn.append(writer.save(picture, pictures.components(*results.components[problem.title, label]), None))
    return drawn
