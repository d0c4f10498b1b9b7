"""A study's figures, each as PDF, PNG and the CSV of what it shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from replication.core import wording
from replication.experiments.analysis import convergence, statistics
from replication.experiments.analysis.comparisons import SMALLEST_ERROR
from replication.experiments.analysis.results import ProblemFacts, Results
from replication.reports import charts, style
from replication.reports.charts import Panel
from replication.reports.study_page import Picture
from replication.reports.tables import write_csv

LARGEST_DRAWN = 1e100  # A larger error is drawn as this one.
MOST_CURVES = 8  # A figure with more solvers than this shows only the leaders.
_COST_AXES = {"epochs": "Epochs", "passes": "Passes over the data", "seconds": "Time (s)"}
_FACTOR_AXES = {
    "epochs": "Epochs, as a multiple of the fewest",
    "passes": "Passes over the data, as a multiple of the fewest",
    "seconds": "Time, as a multiple of the shortest",
}
_SHARE_AXIS = {"ylabel": "Share of runs solved", "ylim": (-0.03, 1.03)}


@dataclass(frozen=True)
class FigureWriter:
    """Each method writes figures into the folder, and returns what the page needs to show them."""

    results: Results
    folder: Path
    order: Sequence[str]
    """The labels, the best first."""

    def curves(self, budget: str) -> list[Picture]:
        """The error against the budget's cost, for each problem."""
        results, pictures = self.results, []
        iterates = convergence.sound_curves(results, budget)
        slugs = wording.slugs(problem.title for problem in results.problems)
        for problem in results.problems:
            own = iterates[iterates.problem == problem.title]
            table = convergence.budget_curves(own, budget, results.budgets[budget])
            title = f"{problem.title}, within {results.budget_phrase(budget)}"
            picture = Picture(f"curves-{budget}-{slugs[problem.title]}", title, self._curve_caption())
            if results.errors_compare:
                drawn = _drawable(self._of_leaders(table))
                panel = self._error_panel(drawn, "label", budget, _COST_AXES[budget])
                figure = charts.column_lines(drawn, panel, "label", self._looks(), self._legend(budget, problem))
                pictures.append(self.save(picture, figure, table))
            elif len(table):
                pictures.append(self.save(replace(picture, wide=True), self._own_panels(table, budget), table))
        return pictures

    def profiles(self, budget: str) -> list[Picture]:
        """The performance profile of the budget's cost, at each tolerance."""
        results, pictures = self.results, []
        for tolerance in dict.fromkeys(results.tolerances):
            table = convergence.profile(results, budget, tolerance)
            panel = Panel("factor", "share", log="x", steps=True, axes={"xlabel": _FACTOR_AXES[budget], **_SHARE_AXIS})
            figure = charts.column_lines(self._of_leaders(table), panel, "label", self._looks(), self._legend(budget))
            nearness = f"{tolerance:g}" if results.measures[0].floor else f"{100 * tolerance:g}%"
            picture = Picture(
                f"profile-{budget}-{str(tolerance).replace('.', '_')}",  # LaTeX may take a dot for the extension's.
                f"Performance profile at a tolerance of {nearness}, within {results.budget_phrase(budget)}",
                _profile_caption(nearness) + self._on_leaders(),
            )
            pictures.append(self.save(picture, figure, table))
        return pictures

    def overview(self) -> list[Picture]:
        """The page-wide figures `curves` and `profile`, for the first budget."""
        results = self.results
        budget = next(iter(results.budgets))
        curves = convergence.curves_by_epoch(convergence.sound_curves(results, budget))
        panels = []
        for problem in results.problems:
            own = self._of_leaders(curves[curves.problem == problem.title], "solver")
            panels.append(self._error_panel(own, "solver", "iteration", _COST_AXES["epochs"], problem.title))
            panels.append(self._error_panel(own, "solver", "seconds", _COST_AXES["seconds"], problem.title))
        figure = charts.lines(_drawable(self._of_leaders(curves, "solver")), panels, looks=self._looks())
        if budget == "seconds":
            curves = curves.assign(budget=budget)  # This marks every row as one that depends on the clock.
        by_epoch = Picture("curves", "Error by epoch and by time", self._curve_caption(), wide=True)
        self.save(by_epoch, figure, curves)

        profile = statistics.profile(convergence.costs_by_start(results, budget, convergence.seconds_to_solve(results)))
        axes = {"xlabel": _FACTOR_AXES["seconds"], **_SHARE_AXIS}
        panel = Panel("seconds_factor", "seconds_share", log="x", axes=axes)
        caption = _profile_caption(f"{convergence.WITHIN:.0%}") + self._on_leaders()
        by_time = Picture("profile", "Performance profile of the time", caption, wide=True)
        self.save(by_time, charts.lines(self._of_leaders(profile, "solver"), [panel], looks=self._looks()), profile)
        return [by_epoch, by_time]

    def column_figure(self, picture: Picture, table: pd.DataFrame, panel: Panel) -> Picture:
        """One panel with a line for each of the first values of `label` in the table."""
        labels = list(table.label.unique())
        if len(labels) > MOST_CURVES:
            picture = replace(picture, caption=f"{picture.caption} The first {MOST_CURVES} are shown; the CSV has all.")
        names = {label: label for label in labels[:MOST_CURVES]}
        looks = self._looks() if names.keys() <= self._looks().keys() else style.distinct_looks(names)
        return self.save(
            picture, charts.column_lines(table[table.label.isin(names)], panel, "label", looks, names), table
        )

    def save(self, picture: Picture, figure: Figure, table: pd.DataFrame | None) -> Picture:
        """Nothing is written into a figure but the mark of a quick run, and its title if the study asks for that."""
        title = picture.title if self.results.titled_figures else ""
        style.save(figure, self.folder / picture.name, title, self.results.quick_mark)
        if table is not None:
            write_csv(self.folder / f"{picture.name}.csv", table, digits=7)
        return replace(picture, has_table=table is not None)

    @property
    def leaders(self) -> list[str]:
        """The labels that a figure shows, in the study's order. The reference is always among them."""
        labels = [entry.label for entry in self.results.entries]
        ranked = dict.fromkeys(filter(None, [self.results.reference, *self.order]))
        return [label for label in labels if label in list(ranked)[:MOST_CURVES]]

    def _of_leaders(self, table: pd.DataFrame, series: str = "label") -> pd.DataFrame:
        return table[table[series].isin(self.leaders)]

    def _on_leaders(self) -> str:
        is_cut = len(self.results.entries) > MOST_CURVES
        return f" Only the {MOST_CURVES} leaders are drawn; the CSV has all." if is_cut else ""

    def _curve_caption(self) -> str:
        caption = "Median and range over seeds; failed runs are left out."
        return caption + (self._on_leaders() if self.results.errors_compare else " Each entry has its own objective.")

    def _own_panels(self, table: pd.DataFrame, budget: str) -> Figure:
        """A panel for each label, since objectives that differ cannot share an axis."""
        panels = [
            replace(self._error_panel(own, "label", budget, _COST_AXES[budget]), title=label, where={"label": label})
            for label, own in table.groupby("label", sort=False)
        ]
        return charts.lines(_drawable(table), panels, "label", 2 if len(panels) < 5 else 3, looks=self._looks())

    def _looks(self) -> style.Looks:
        return style.distinct_looks(dict.fromkeys([*self.leaders, *(entry.label for entry in self.results.entries)]))

    def _legend(self, budget: str, problem: ProblemFacts | None = None) -> dict[str, str]:
        """Each label, with the count of its failed runs if it has any."""
        runs = self.results.runs_within(budget)
        if problem:
            runs = runs[runs.problem == problem.title]
        names = {}
        for label in self.leaders:
            failed = runs.failed[runs.label == label]
            names[label] = f"{label} ({failed.sum()}/{len(failed)} failed)" if failed.any() else label
        return names

    def _error_panel(self, curves: pd.DataFrame, series: str, cost: str, cost_label: str, problem: str = "") -> Panel:
        """A panel whose limits include the end of every curve. The first errors, which are far higher, may be cut."""
        axes: dict[str, object] = {"xlabel": cost_label, "ylabel": self.results.measures[0].label}
        log = "x" if cost == "seconds" else ""
        curves = _drawable(curves)
        curves = curves[np.isfinite(curves.error)]
        if len(curves):
            by_solver = curves.groupby(series).error
            early = curves[curves.error != by_solver.transform("first")].groupby(series).error.first().median()
            least, most = curves.error_low.min(), np.fmax(by_solver.last().max(), early)
            if least > 0 and (self.results.measures[0].floor or most > 3 * least):
                log += "y"
                axes["ylim"] = (least / (most / least) ** 0.04 / 1.05, most * (most / least) ** 0.08 * 1.05)
            elif most > least + 1e-9 * abs(least):
                axes["ylim"] = (least - 0.04 * (most - least), most + 0.08 * (most - least))
        return Panel(
            cost, "error", problem and self.results.heading(problem), {"problem": problem} if problem else {}, log, axes
        )


def _drawable(curves: pd.DataFrame) -> pd.DataFrame:
    """An error of zero would vanish from a logarithmic axis, and the ticks of one that reaches 1e300 overflow."""
    errors = curves[["error", "error_low", "error_high"]]
    return curves.assign(**errors.mask(errors.abs() < SMALLEST_ERROR, SMALLEST_ERROR).clip(upper=LARGEST_DRAWN))


def _profile_caption(nearness: str) -> str:
    return (
        f"A run has solved its problem once its error is within {nearness} of the lowest with which any solver ended "
        "from that start. A failed run never has."
    )
